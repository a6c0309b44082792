"""What a client does to jobs, queues and schedules: the queue verbs, cancels and pauses."""

import random
from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, Unpack, get_args

from actorq.client import queries
from actorq.client.queries import PAGE, Filters, JobSearch
from actorq.client.transport import Transport
from actorq.model.errors import (
    ActorqError,
    ActorUnavailable,
    ConfigError,
    JobNotFound,
    WrongState,
    check_choice,
    suggest,
)
from actorq.model.ids import new_id
from actorq.model.listings import JobSummary
from actorq.model.names import check_name, check_queue
from actorq.model.options import MAX_LISTED
from actorq.model.status import ENDED
from actorq.model.times import Duration, seconds
from actorq.wire.addresses import DISPATCHER, SCHEDULER, TAGS
from actorq.wire.cancels import Cancel, CancelBy, CountTags
from actorq.wire.cron import PauseSchedule
from actorq.wire.messages import Ping
from actorq.wire.operations import AdminCommand, AdminResult, Pacing, Pause, Verb

BulkVerb = Literal["kick", "cancel", "delete", "bury"]

DEFAULT_PACING = Pacing()
# From the moment tags has a pause until every worker has acted on it.
PAUSE_SPREAD = 0.15
# A cancel is asked again this often: a dispatcher that dies just after its commit takes the answer with it.
CANCEL_RENEWAL = 2.0


async def ack(transport: Transport, *ids: str) -> None:
    """End taken jobs as done."""
    await _run_command(transport, "ack", ids)


async def delete(transport: Transport, *ids: str) -> None:
    """Remove jobs that no worker is running, without counting them."""
    await _run_command(transport, "delete", ids)


async def delay(
    transport: Transport, *ids: str, by: Duration | None = None, shortest: Duration = 1, longest: Duration = 3600
) -> None:
    """Put jobs off `by` so long. Without it: by `shortest` the first time, then about twice as long each time."""
    fixed = None if by is None else seconds("by", by)
    pacing = Pacing(fixed, random.uniform(1.5, 2.5), seconds("shortest", shortest), seconds("longest", longest))
    await _run_command(transport, "delay", ids, pacing)


async def bury(transport: Transport, *ids: str) -> None:
    await _run_command(transport, "bury", ids)


async def kick(transport: Transport, *ids: str) -> None:
    """Send buried jobs to the back of their queues, with all their attempts again."""
    await _run_command(transport, "kick", ids)


async def kickall(transport: Transport, queue: str | None = None) -> int:
    """Kick every buried job, of one queue or of all. Gives how many."""
    return await apply_to_all(transport, "kick", state="buried", queue=queue)


async def apply_to_all(
    transport: Transport,
    verb: BulkVerb,
    *,
    dry_run: bool = False,
    progress: Callable[[int], object] | None = None,
    **filters: Unpack[Filters],
) -> int:
    """Do this to every job that matches and can take it. Gives how many did or, on a dry run, would."""
    check_choice("bulk verb", verb, get_args(BulkVerb))
    count, search = 0, JobSearch(transport, await queries.check_filters(transport, filters))
    while not search.finished:
        jobs = list((await search.look(PAGE)).items.values())
        count += await apply_to_jobs(transport, verb, jobs, dry_run=dry_run)
        if progress is not None:
            progress(count)
    return count


async def apply_to_jobs(transport: Transport, verb: BulkVerb, jobs: list[JobSummary], *, dry_run: bool) -> int:
    if verb != "cancel":
        return await apply_to_each(transport, verb, [job.id for job in jobs], dry_run=dry_run)
    ids = [job.id for job in jobs if job.state not in ENDED]
    return len(ids) if dry_run or not ids else await cancel_jobs(transport, "id", ids, wait=False)


async def cancel_jobs(
    transport: Transport, by: CancelBy, subjects: list[str], *, wait: bool, purge: bool = False, request: str = ""
) -> int:
    """Cancel jobs, and say how many. With the `request` of an earlier call, it asks after that cancel instead."""
    request, settle = request or new_id(), transport.notice_lag
    question = partial(Cancel, request=request, by=by, subjects=subjects, wait=wait, purge=purge, settle=settle)
    while True:
        try:
            return await transport.ask(DISPATCHER, question, int, timeout=CANCEL_RENEWAL)
        except ActorqError as error:
            if not transport.is_outage(error):
                raise
        try:  # A cancel may take long, so it has no timeout. A ping shows an actor that is away or hangs.
            await transport.ask(DISPATCHER, Ping, None)
            await transport.ask(TAGS, partial(CountTags, start="", limit=1), dict[str, int])
        except ActorUnavailable as error:
            error.add_note("The cancel is queued, and takes effect when that actor gets to it.")
            raise


async def cancel_tag(transport: Transport, tag: str, *, wait: bool = False) -> int:
    """Cancel every job with this tag, and say how many. With `wait`, return once each has stopped or been abandoned."""
    return await cancel_jobs(transport, "tag", [check_name("tag", tag)], wait=wait)


async def purge_tag(transport: Transport, tag: str, *, wait: bool = False) -> int:
    """As `cancel_tag`, then erase the arguments, meta, results and errors of all its jobs, ended ones too."""
    return await cancel_jobs(transport, "tag", [check_name("tag", tag)], wait=wait, purge=True)


async def pause(transport: Transport, queue: str) -> None:
    """Workers start no more jobs of this queue. Running ones go on, and enqueues still succeed."""
    await _set_paused(transport, queue, paused=True)


async def resume(transport: Transport, queue: str) -> None:
    await _set_paused(transport, queue, paused=False)


async def pause_schedule(transport: Transport, task: str) -> None:
    """`task` is the name of a task with a schedule, or the id of a schedule that was made at run time."""
    await _set_schedule_paused(transport, task, paused=True)


async def resume_schedule(transport: Transport, task: str) -> None:
    """Ticks that fell in the pause are not made up for."""
    await _set_schedule_paused(transport, task, paused=False)


async def apply_to_each(transport: Transport, verb: Verb, ids: list[str], *, dry_run: bool = False) -> int:
    """Apply the verb to those of the jobs that can take it, and give how many did."""
    count = 0
    for start in range(0, len(ids), PAGE):
        page = ids[start : start + PAGE]
        question = partial(AdminCommand, request=new_id(), verb=verb, ids=page, lenient=True, dry_run=dry_run)
        count += (await transport.ask(DISPATCHER, question, AdminResult)).changed
    return count


async def _run_command(transport: Transport, verb: Verb, ids: Sequence[str], pacing: Pacing = DEFAULT_PACING) -> None:
    if not 1 <= len(ids) <= MAX_LISTED:
        raise ConfigError(f"{verb} takes 1 to {MAX_LISTED:,} ids, not {len(ids):,}.")
    ids = [check_name("job id", each) for each in ids]
    # A question outlives its asker in the mailbox. This way an absent dispatcher does not act on it later.
    await transport.ask(DISPATCHER, Ping, None)
    question, awaited = partial(AdminCommand, request=new_id(), verb=verb, ids=ids, pacing=pacing), set()
    while True:
        outcome = await transport.ask(DISPATCHER, question, AdminResult)
        if outcome.refusal:
            raise WrongState(outcome.refusal)
        if not outcome.unknown:
            return
        if outcome.unknown in awaited:
            raise JobNotFound(f"There is no job {outcome.unknown!r} any more.")
        awaited.add(outcome.unknown)
        await queries.find_job(transport, outcome.unknown)  # Waits for a notice that is on its way, or raises.


async def _set_paused(transport: Transport, queue: str, *, paused: bool) -> None:
    barrier = partial(CountTags, start="", limit=1)  # It goes through the dispatcher to tags, as the pause does.
    await transport.ask(TAGS, barrier, dict[str, int])
    question = partial(Pause, queue=check_queue(queue), paused=paused, request=new_id())
    if (known := await transport.ask(DISPATCHER, question, list[str] | None)) is not None:
        raise queries.no_such_queue(queue, known)
    await transport.ask(TAGS, barrier, dict[str, int])
    await transport.sleep(PAUSE_SPREAD)


async def _set_schedule_paused(transport: Transport, task: str, *, paused: bool) -> None:
    question = partial(PauseSchedule, task=check_name("schedule id", task), paused=paused)
    await transport.ask(SCHEDULER, Ping, None)  # So that an absent scheduler does not act on it later.
    if not await transport.ask(SCHEDULER, question, bool):
        known = [each.name for each in await queries.schedules(transport)]
        raise ConfigError(f"There is no schedule {task!r}. {suggest(task, known, '`actorq cron list` shows them.')}")
