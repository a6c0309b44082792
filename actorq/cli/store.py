"""Commands that look after the actors' stores."""

import asyncio
import contextlib
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from actorq.broker.rabbit import RabbitBroker
from actorq.cli.options import ClientOptions
from actorq.cli.output import as_json
from actorq.cli.usage import UsageError
from actorq.model.errors import suggest
from actorq.model.settings import Retention, store_location
from actorq.wire.transaction import Actor

if TYPE_CHECKING:
    from actorq.runtime.database import Database

ActorName = Annotated[str, Parameter(name="NAME", help="dispatcher, scheduler, coordinator, tags, batches, or all.")]
StoreOption = Annotated[
    str | None, Parameter(help="A folder for SQLite files or a postgresql:// URL, instead of ACTORQ_STORE.")
]

commands = App(name="store", help="Adopt or back up the actors' stores.")


@commands.command
def adopt(*names: ActorName, store: StoreOption = None, common: ClientOptions = ClientOptions()) -> None:
    """Make stopped actors accept a store that is empty, restored or moved. Whatever it lacks is forgotten."""
    from actorq.compose import adopt_store

    settings = common.settings()
    for actor, database in choose_stores(names, store, settings.namespace):
        adopted = asyncio.run(adopt_store(actor, RabbitBroker(settings.url), settings.namespace, database))
        line = f"{actor.name}: {'adopted' if adopted else 'already accepts'} {database.label}"
        print(as_json({"actor": actor.name, "store": database.label, "adopted": adopted}) if common.json else line)


@commands.command
def backup(*names: ActorName, to: Path, store: StoreOption = None, common: ClientOptions = ClientOptions()) -> None:
    """Copy SQLite stores into a new folder. The actors may be running."""
    from actorq.runtime.sqlite import Sqlite

    for actor, database in choose_stores(names, store, common.settings().namespace):
        if not isinstance(database, Sqlite):
            raise UsageError("This command copies SQLite files. Back up PostgreSQL with pg_dump.")
        copy = str(database.back_up(to))
        print(as_json({"actor": actor.name, "backup": copy}) if common.json else f"{actor.name}: {copy}")


def choose_stores(
    names: Sequence[str], store: str | None, namespace: str, retention: Retention = Retention()
) -> list[tuple[Actor, "Database"]]:
    """The actors that are named, each with its store."""
    from actorq.compose import all_actors
    from actorq.runtime.location import locate

    actors = all_actors(retention)
    choices = f"Name any of {', '.join(actors)}, or all."
    if not names:
        raise UsageError(f"Which actor? {choices}")
    for name in set(names) - {*actors, "all"}:
        raise UsageError(f"There is no actor {name!r}. {suggest(name, actors, choices)}")
    if not (location := store_location(store)):
        fix = "Set ACTORQ_STORE, or --store, to a folder or a postgresql:// URL."
        raise UsageError(f"An actor needs a store that outlives it. {fix}")
    return [(actor, locate(location, namespace, name)) for name, actor in actors.items() if {name, "all"} & set(names)]


@contextlib.contextmanager
def advising_adoption(names: Sequence[str], location: str, namespace: str) -> Iterator[None]:
    """Add the ways out to the refusal of a store: another namespace, or one command that adopts these stores."""
    from actorq.compose import NamespaceInUse
    from actorq.runtime.checkpoint import StoreRefused

    try:
        yield
    except (NamespaceInUse, StoreRefused) as error:
        other = _other_namespace(namespace)
        error.add_note(f"For another project, use another namespace, such as ACTORQ_NAMESPACE={other}.")
        if isinstance(error, StoreRefused):
            is_url = "://" in location  # It may hold a password.
            store = [] if is_url else ["--store", str(Path(location).expanduser().absolute())]
            command = shlex.join(["actorq", "store", "adopt", *names, *store, "--namespace", namespace])
            same = "ACTORQ_URL and ACTORQ_STORE" if is_url else "ACTORQ_URL"
            error.add_note(f"Or continue without what the store lacks: with the same {same}, run `{command}`.")
        raise


def _other_namespace(taken: str) -> str:
    """A namespace to suggest, named after the current folder."""
    name = "-".join(re.findall("[a-z0-9]+", Path.cwd().name.lower()))[:40]
    return name if name not in ("", taken) else f"{taken[:40]}-2"
