"""Commands that act on jobs and queues: put, take, ack, delay, bury, kick, delete, pause and resume."""

from collections.abc import Callable
from typing import Annotated

import msgspec
from cyclopts import Parameter

from actorq.cli.filters import DryRun, Filter, Yes, apply_to_matching, report
from actorq.cli.options import ClientOptions, Delay, Duration, JobId, Queue, checking_usage, duration
from actorq.cli.output import as_json, print_error
from actorq.cli.usage import UsageError
from actorq.client.admin import BulkVerb
from actorq.client.queries import no_such_queue
from actorq.model import values
from actorq.model.errors import ActorqError

Id = Annotated[JobId, Parameter(name="ID", help="One or more job ids. If one is in the wrong state, none is changed.")]


def put(
    queue: Annotated[str, Parameter(help="The queue, which is created if it is new.")],
    body: Annotated[str, Parameter(name="JSON", help="Any JSON value.")],
    /,
    *,
    delay: Delay = "0",
    tag: Annotated[list[str] | None, Parameter(help="A tag. May be repeated.")] = None,
    id: Annotated[str | None, Parameter(help="The job's id. Putting the same id again adds nothing.")] = None,
    common: ClientOptions = ClientOptions(),
) -> None:
    try:
        msgspec.json.decode(body)
    except values.CODEC_ERRORS as error:
        raise UsageError(f'The body must be JSON, such as {{"n": 1}} or \'"text"\': {error}.') from None
    written = msgspec.Raw(msgspec.json.format(body.encode(), indent=-1))  # So that no number is rounded.
    with common.client() as client:
        client.transport()  # A bad URL in the environment is not a usage error.
        with checking_usage():
            job_id = client.put(queue, written, delay=duration("--delay", delay), id=id, tags=tag)
    print(as_json({"id": job_id}) if common.json else job_id)


def take(
    queue: Annotated[Queue, Parameter(help="The queue to take from.")],
    /,
    *,
    wait: Annotated[Duration | None, Parameter(help="Fail if no job comes this soon. Default: wait for ever.")] = None,
    timeout: Annotated[
        Duration, Parameter(help="The job goes back unless it is acked, delayed, buried or deleted within this long.")
    ] = "30m",
    common: ClientOptions = ClientOptions(),
) -> None:
    longest_wait = None if wait is None else duration("--wait", wait)
    limit = duration("--timeout", timeout, positive=True)
    with common.client() as client:
        known = [each.name for each in client.list_queues()]
        unknown = None if queue in known else no_such_queue(queue, known)
        if unknown and longest_wait is None:  # It may be mistyped, or its first job may be yet to come.
            print_error(f"{unknown} Waiting for its first job.")
        taken = client.take(queue, wait=longest_wait, timeout=limit)
    if taken is None:
        raise unknown or ActorqError(f"Queue {queue!r} had no ready job within {longest_wait:g} s.")
    print(as_json(taken) if common.json else f"{taken.id}\n{as_json(taken.body)}")


def ack(*ids: Id, common: ClientOptions = ClientOptions()) -> None:
    _by_id("ack", ids, common)


def delay(
    *ids: Id,
    by: Annotated[
        Duration | None, Parameter(help="How long; 0 is now. Default: 1s, then about twice the last.")
    ] = None,
    common: ClientOptions = ClientOptions(),
) -> None:
    _by_id("delay", ids, common, by=None if by is None else duration("--by", by))


def _by_id_or_filter(verb: BulkVerb) -> Callable[..., None]:
    def command(
        *ids: Id,
        matching: Filter = Filter(),
        dry_run: DryRun = False,
        yes: Yes = False,
        common: ClientOptions = ClientOptions(),
    ) -> None:
        if bool(ids) == (matching != Filter()):
            raise UsageError(f"{verb} takes either job ids or a filter, such as --queue mail --state buried.")
        if not ids:
            apply_to_matching(verb, matching, common, dry_run=dry_run, yes=yes)
        elif dry_run:
            raise UsageError("--dry-run goes with a filter. To look at one job, use `actorq show ID`.")
        else:
            _by_id(verb, ids, common)

    return command


delete = _by_id_or_filter("delete")
bury = _by_id_or_filter("bury")
kick = _by_id_or_filter("kick")


def kickall(
    queue: Annotated[str | None, Parameter(help="Default: every queue.")] = None,
    /,
    *,
    dry_run: DryRun = False,
    common: ClientOptions = ClientOptions(),
) -> None:
    apply_to_matching("kick", Filter(state="buried", queue=queue), common, dry_run=dry_run, yes=True)


def pause(queue: Queue, /, *, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        client.pause(queue)
    print(as_json({"queue": queue, "paused": True}) if common.json else f"Paused queue {queue!r}. Running jobs go on.")


def resume(queue: Queue, /, *, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        client.resume(queue)
    print(as_json({"queue": queue, "paused": False}) if common.json else f"Resumed queue {queue!r}.")


def _by_id(verb: str, ids: tuple[str, ...], common: ClientOptions, **options: object) -> None:
    if not ids:
        raise UsageError(f"Which job? Give one or more ids: actorq {verb} ID...")
    with common.client() as client:
        getattr(client, verb)(*ids, **options)
    report(verb, len(set(ids)), json=common.json)
