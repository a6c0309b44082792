"""What a client does to jobs, queues and schedules: the queue verbs, cancels and pauses."""

import asyncio
import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Unpack, get_args

from actorq.client import queries
from actorq.client.queries import PAGE, Filters
from actorq.client.request import Request
from actorq.client.searching import JobSearch
from actorq.client.session import Session
from actorq.model import values
from actorq.model.errors import ConfigError, InvalidArguments, JobNotFound, WrongState, check_choice, suggest
from actorq.model.ids import new_id
from actorq.model.listings import RAW_TASK
from actorq.model.names import check_name, check_queue
from actorq.model.options import MAX_LISTED, Options
from actorq.model.status import ENDED
from actorq.model.times import Duration, seconds
from actorq.wire.addresses import DISPATCHER, SCHEDULER, TAGS
from actorq.wire.cancels import CountTags
from actorq.wire.cron import PauseSchedule
from actorq.wire.messages import Ping
from actorq.wire.operations import AdminCommand, AdminResult, Pacing, Pause, Verb

if TYPE_CHECKING:
    from actorq.client.client import BaseClient

BulkVerb = Literal["kick", "cancel", "delete", "bury"]

DEFAULT_PACING = Pacing()
# From the moment tags has a pause until every worker has acted on it.
PAUSE_SPREAD = 0.15


async def put(
    client: "BaseClient",
    queue: str,
    body: Any,
    *,
    delay: Duration | None = None,
    id: str | None = None,
    tags: Sequence[str] | None = None,
) -> str:
    """Store any JSON value as a job with no task, for someone to `take`. Gives its id."""
    try:
        encoded = values.encode_finite(body)
    except values.CODEC_ERRORS as error:
        raise InvalidArguments(f"The body cannot be sent: {error}.") from None
    if len(encoded) > client.max_bytes:
        raise InvalidArguments(values.too_large("The body", len(encoded), client.max_bytes))
    id = new_id() if id is None else id
    options = Options().updated({"queue": check_queue(queue), "delay": delay, "id": id, "tags": tags})
    job_id, _ = await client.submit(Request(RAW_TASK, encoded, options, by_name=False))
    return job_id


async def ack(session: Session, *ids: str) -> None:
    """End taken jobs as done."""
    await _run_command(session, "ack", ids)


async def delete(session: Session, *ids: str) -> None:
    """Remove jobs that no worker is running, without counting them."""
    await _run_command(session, "delete", ids)


async def delay(
    session: Session, *ids: str, by: Duration | None = None, shortest: Duration = 1, longest: Duration = 3600
) -> None:
    """Put jobs off `by` so long. Without it: by `shortest` the first time, then about twice as long each time."""
    fixed = None if by is None else seconds("by", by)
    pacing = Pacing(fixed, random.uniform(1.5, 2.5), seconds("shortest", shortest), seconds("longest", longest))
    await _run_command(session, "delay", ids, pacing)


async def bury(session: Session, *ids: str) -> None:
    await _run_command(session, "bury", ids)


async def kick(session: Session, *ids: str) -> None:
    """Send buried jobs to the back of their queues, with all their attempts again."""
    await _run_command(session, "kick", ids)


async def kickall(client: "BaseClient", queue: str | None = None) -> int:
    """Kick every buried job, of one queue or of all. Gives how many."""
    return await apply_to_all(client, "kick", state="buried", queue=queue)


async def apply_to_all(
    client: "BaseClient",
    verb: BulkVerb,
    *,
    dry_run: bool = False,
    progress: Callable[[int], object] | None = None,
    **filters: Unpack[Filters],
) -> int:
    """Do this to every job that matches and can take it. Gives how many did or, on a dry run, would."""
    check_choice("bulk verb", verb, get_args(BulkVerb))
    session, count = client.session(), 0
    search = await session.portal.call(queries.search(session, filters))
    while not search.finished:
        count += await session.portal.call(_apply_to_page(session, search, verb, dry_run))
        if progress is not None:
            progress(count)  # In the caller's thread, where it cannot hold up the broker's.
    return count


async def _apply_to_page(session: Session, search: JobSearch, verb: BulkVerb, dry_run: bool) -> int:
    jobs = await search.look(PAGE)
    if verb != "cancel":
        return await apply_to_each(session, verb, [job.id for job in jobs], dry_run=dry_run)
    ids = [job.id for job in jobs if job.state not in ENDED]
    return len(ids) if dry_run or not ids else await session.cancel("id", ids, wait=False)


async def cancel_tag(session: Session, tag: str, *, wait: bool = False) -> int:
    """Cancel every job with this tag, and say how many. With `wait`, return only once their code has stopped."""
    return await session.cancel("tag", [check_name("tag", tag)], wait=wait)


async def purge_tag(session: Session, tag: str, *, wait: bool = False) -> int:
    """As `cancel_tag`, then erase the arguments, meta, results and errors of all its jobs, ended ones too."""
    return await session.cancel("tag", [check_name("tag", tag)], wait=wait, purge=True)


async def pause(session: Session, queue: str) -> None:
    """Workers start no more jobs of this queue. Running ones go on, and enqueues still succeed."""
    await _set_paused(session, queue, paused=True)


async def resume(session: Session, queue: str) -> None:
    await _set_paused(session, queue, paused=False)


async def pause_schedule(session: Session, task: str) -> None:
    await _set_schedule_paused(session, task, paused=True)


async def resume_schedule(session: Session, task: str) -> None:
    """Ticks that fell in the pause are not made up for."""
    await _set_schedule_paused(session, task, paused=False)


async def apply_to_each(session: Session, verb: Verb, ids: list[str], *, dry_run: bool = False) -> int:
    """Apply the verb to those of the jobs that can take it, and give how many did."""
    count = 0
    for start in range(0, len(ids), PAGE):
        page = ids[start : start + PAGE]
        question = partial(AdminCommand, request=new_id(), verb=verb, ids=page, lenient=True, dry_run=dry_run)
        count += (await session.ask(DISPATCHER, question, AdminResult)).changed
    return count


async def _run_command(session: Session, verb: Verb, ids: Sequence[str], pacing: Pacing = DEFAULT_PACING) -> None:
    if not 1 <= len(ids) <= MAX_LISTED:
        raise ConfigError(f"{verb} takes 1 to {MAX_LISTED:,} ids, not {len(ids):,}.")
    ids = [check_name("job id", each) for each in ids]
    # A question outlives its asker in the mailbox. This way an absent dispatcher does not act on it later.
    await session.ask(DISPATCHER, Ping, None)
    question, awaited = partial(AdminCommand, request=new_id(), verb=verb, ids=ids, pacing=pacing), set()
    while True:
        outcome = await session.ask(DISPATCHER, question, AdminResult)
        if outcome.refusal:
            raise WrongState(outcome.refusal)
        if not outcome.unknown:
            return
        if outcome.unknown in awaited:
            raise JobNotFound(f"There is no job {outcome.unknown!r} any more.")
        awaited.add(outcome.unknown)
        await session.record(outcome.unknown)  # Waits for a notice that is on its way, or raises.


async def _set_paused(session: Session, queue: str, *, paused: bool) -> None:
    barrier = partial(CountTags, start="", limit=1)  # It goes through the dispatcher to tags, as the pause does.
    await session.ask(TAGS, barrier, dict[str, int])
    question = partial(Pause, queue=check_queue(queue), paused=paused, request=new_id())
    if (known := await session.ask(DISPATCHER, question, list[str] | None)) is not None:
        raise queries.no_such_queue(queue, known)
    await session.ask(TAGS, barrier, dict[str, int])
    await asyncio.sleep(0 if session.alone else PAUSE_SPREAD)


async def _set_schedule_paused(session: Session, task: str, *, paused: bool) -> None:
    question = partial(PauseSchedule, task=check_name("task name", task), paused=paused)
    await session.ask(SCHEDULER, Ping, None)  # So that an absent scheduler does not act on it later.
    if not await session.ask(SCHEDULER, question, bool):
        known = [each.name for each in await queries.schedules(session)]
        raise ConfigError(f"There is no schedule {task!r}. {suggest(task, known, 'No worker has announced one.')}")
