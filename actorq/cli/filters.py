"""Acts on every job that matches a filter."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, cast

from cyclopts import Parameter

from actorq.cli.options import ClientOptions
from actorq.cli.output import as_json
from actorq.cli.usage import UsageError
from actorq.client.admin import BulkVerb
from actorq.client.queries import Filters
from actorq.model.errors import ActorqError
from actorq.model.status import State
from actorq.model.words import PAST, counted

IRREVERSIBLE = ("cancel", "delete")

DryRun = Annotated[bool, Parameter(help="Say how many jobs it would change, and change none.")]
Yes = Annotated[bool, Parameter(name=("--yes", "-y"), help="On a terminal, do not ask first.")]


@Parameter(name="*", group="Filter")
@dataclass(frozen=True)
class Filter:
    state: Annotated[State | None, Parameter(help="In this state.")] = None
    queue: Annotated[str | None, Parameter(help="In this queue.")] = None
    task: Annotated[str | None, Parameter(help="Of this task.")] = None
    tag: Annotated[str | None, Parameter(help="With this tag.")] = None
    match: Annotated[str | None, Parameter(help="With these words, or this KEY=VALUE, in the arguments.")] = None
    error: Annotated[str | None, Parameter(help="With this text in the error.")] = None
    cause: Annotated[str | None, Parameter(help="With this cause, from `actorq failures`.")] = None
    batch: Annotated[str | None, Parameter(help="In this batch or graph.")] = None
    key: Annotated[str | None, Parameter(help="With this order key or fairness key.")] = None

    def keywords(self) -> Filters:
        for name, value in asdict(self).items():
            if value == "":  # As from a shell variable that is not set. It would match every job.
                raise UsageError(f"--{name} is empty.")
        return cast(Filters, asdict(self))


def apply_to_matching(verb: BulkVerb, matching: Filter, common: ClientOptions, *, dry_run: bool, yes: bool) -> None:
    with common.client() as client:
        apply = partial(client.apply_to_all, verb, **matching.keywords())
        if not sys.stderr.isatty():
            count = apply(dry_run=dry_run)
        else:
            with _progress_bar("Counting", None) as progress:
                count = apply(dry_run=True, progress=progress)
            if count and not dry_run:
                if verb in IRREVERSIBLE and not yes and sys.stdin.isatty():
                    _confirm(f"{verb.capitalize()} {counted(count, 'job')}?")
                with _progress_bar(PAST[verb].capitalize(), count) as progress:
                    count = apply(progress=progress)
    report(verb, count, json=common.json, dry_run=dry_run)


def report(verb: str, count: int, *, json: bool, dry_run: bool = False, more: str = "") -> None:
    if json:
        print(as_json({f"would_{verb}" if dry_run else PAST[verb]: count}))
    else:
        print(f"Would {verb}" if dry_run else PAST[verb].capitalize(), f"{counted(count, 'job')}.{more}")


def _confirm(question: str) -> None:
    print(f"{question} This cannot be undone. [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise ActorqError("Nothing was changed.")


@contextlib.contextmanager
def _progress_bar(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    columns = (label, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        line = bar.add_task(label, total=total)
        yield lambda count: bar.update(line, completed=count)
