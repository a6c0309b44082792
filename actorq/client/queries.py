"""A client's questions about queues, jobs, workers, tags, gates, batches and schedules. They change nothing."""

from collections.abc import Sequence
from functools import partial
from typing import TypedDict, Unpack

from actorq.client.searching import JobSearch
from actorq.client.session import Session
from actorq.link.link import Link
from actorq.link.tasks import answered_within
from actorq.model.errors import ConfigError, check_choice, suggest
from actorq.model.gates import BreakerState, GateStatus, gate_key
from actorq.model.groups import BatchStatus
from actorq.model.keys import shorten
from actorq.model.listings import JobFilter, JobSummary, QueueInfo, ScheduleInfo, WorkerInfo
from actorq.model.names import check_name
from actorq.model.options import check_keywords, check_limit
from actorq.model.status import STATES, QueueStats, State
from actorq.wire.addresses import BATCHES, COORDINATOR, DISPATCHER, SCHEDULER, TAGS, work_queue
from actorq.wire.cancels import CountTags, HasOutstanding, ListTagged
from actorq.wire.cron import ListSchedules
from actorq.wire.gates import ListGates
from actorq.wire.groups import ListGroups
from actorq.wire.operations import Hits, ListQueues, ListWorkers, Search

# The most jobs that one question names.
PAGE = 500


class Filters(TypedDict, total=False):
    """See `JobFilter`."""

    state: State | None
    queue: str | None
    task: str | None
    tag: str | None
    match: str | None
    error: str | None


async def jobs(session: Session, *, limit: int = 50, **filters: Unpack[Filters]) -> list[JobSummary]:
    """Jobs that match, the latest to change first."""
    return await (await search(session, filters)).next_page(check_limit(limit))


async def search(session: Session, filters: Filters, cursor: str | None = None) -> JobSearch:
    """A mistyped state or queue is refused: it would match nothing, and pass for an empty one."""
    check_keywords(filters, Filters)
    wanted = JobFilter(**filters)
    if wanted.state is not None:
        check_choice("state", wanted.state, STATES)
    if wanted.queue is not None and wanted.queue not in (known := [each.name for each in await list_queues(session)]):
        raise no_such_queue(wanted.queue, known)
    for what, name in (("task name", wanted.task), ("tag", wanted.tag)):
        if name is not None:
            check_name(what, name)
    return JobSearch(session, wanted, cursor)


def no_such_queue(queue: str, known: list[str]) -> ConfigError:
    return ConfigError(f"There is no queue {queue!r}. {suggest(queue, known, 'It has had no job and no worker yet.')}")


async def summaries(session: Session, ids: Sequence[str]) -> list[JobSummary]:
    """These jobs in brief, leaving out any that the ledger does not have."""
    found: list[JobSummary] = []
    for start in range(0, len(ids), PAGE):
        question = partial(Search, filter=JobFilter(), limit=PAGE, effort=PAGE, ids=list(ids[start : start + PAGE]))
        found += (await session.ask(DISPATCHER, question, Hits)).jobs
    return found


async def stats(session: Session) -> dict[str, QueueStats]:
    """How many jobs each queue has in each state."""
    return {queue.name: queue.stats for queue in await list_queues(session)}


async def list_queues(session: Session) -> list[QueueInfo]:
    queues = await session.ask(DISPATCHER, ListQueues, list[QueueInfo])
    await add_unnoticed(session.link, {queue.name: queue.stats for queue in queues}, session.timeout)
    return queues


async def add_unnoticed(link: Link, stats: dict[str, QueueStats], timeout: float) -> None:
    """A producer may have died before its notices. Each parcel holds at least one job, unless that was cancelled."""
    for queue, counts in stats.items():
        if not counts.ready:
            async with answered_within(timeout):
                parcels = (await link.reconnector.depth(work_queue(queue))).messages
            if parcels and not await link.ask(DISPATCHER, partial(HasOutstanding, queue=queue), bool, timeout, timeout):
                counts.ready = parcels


async def workers(session: Session) -> list[WorkerInfo]:
    return await session.ask(DISPATCHER, ListWorkers, list[WorkerInfo])


async def batches(session: Session, *, limit: int = 50) -> list[BatchStatus]:
    """The newest batches and graphs, without their errors."""
    return await session.ask(BATCHES, partial(ListGroups, limit=check_limit(limit)), list[BatchStatus])


async def schedules(session: Session, *, after: str = "", limit: int = 10_000) -> list[ScheduleInfo]:
    """In order of name. For the next page, give the last name as `after`."""
    question = partial(ListSchedules, after=after, limit=check_limit(limit))
    return await session.ask(SCHEDULER, question, list[ScheduleInfo])


async def tags(session: Session, prefix: str = "", *, limit: int = 1000) -> dict[str, int]:
    """How many jobs that have not ended each tag has, for the first tags that start with `prefix`."""
    counts = await session.ask(TAGS, partial(CountTags, start=prefix, limit=check_limit(limit)), dict[str, int])
    return {tag: count for tag, count in counts.items() if tag.startswith(prefix)}


async def count_tag(session: Session, tag: str) -> int:
    """How many jobs with this tag have not ended."""
    return (await tags(session, check_name("tag", tag), limit=1)).get(tag, 0)


async def list_tag(
    session: Session, tag: str, *, ended_too: bool = False, after: str = "", limit: int = 1000
) -> list[str]:
    """The ids of a tag's jobs, in order. For the next page, give the last as `after`."""
    question = partial(ListTagged, tag=check_name("tag", tag), after=after, limit=check_limit(limit))
    return await session.ask(TAGS, partial(question, ended_too=ended_too), list[str])


async def gates(session: Session, *, limit: int = 1000) -> list[GateStatus]:
    """The gates that are in use: with a permit out, a job waiting, or a failure or a token to remember."""
    return await session.ask(COORDINATOR, partial(ListGates, start="", limit=check_limit(limit)), list[GateStatus])


async def breaker_state(session: Session, name: str) -> BreakerState:
    """So that a producer can choose another way while a breaker is open."""
    question = partial(ListGates, start=gate_key("breaker", shorten(name)), limit=1)
    found = await session.ask(COORDINATOR, question, list[GateStatus])
    return next((gate.state for gate in found if gate.name == shorten(name) and gate.state), "closed")
