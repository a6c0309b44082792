"""A client's questions about queues, jobs, workers, tags, gates, batches and schedules. They change nothing."""

import math
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, TypedDict, TypeVar, Unpack

import msgspec

from actorq.client.transport import Transport
from actorq.model.errors import ActorUnavailable, ConfigError, JobNotFound, check_choice, suggest
from actorq.model.gates import BreakerState, GateStatus, gate_key
from actorq.model.groups import BatchStatus, member_id
from actorq.model.ids import is_generated
from actorq.model.keys import shorten
from actorq.model.listings import (
    FailureGroup,
    JobFilter,
    JobSummary,
    LineInfo,
    QueueInfo,
    ScheduleInfo,
    TenantInfo,
    WorkerInfo,
)
from actorq.model.names import check_name
from actorq.model.options import check_keywords, check_limit
from actorq.model.paging import Listing, PageRequest
from actorq.model.status import ENDED, STATES, JobStatus, QueueStats, State
from actorq.wire.addresses import BATCHES, COORDINATOR, DISPATCHER, SCHEDULER, TAGS, work_queue
from actorq.wire.cancels import CountTags, HasOutstanding, ListTagged
from actorq.wire.cron import ListSchedules
from actorq.wire.gates import FindHolds, Hold, ListGates
from actorq.wire.groups import InquireGroup, ListGroups
from actorq.wire.listings import RankFailures
from actorq.wire.messages import Inquire
from actorq.wire.operations import Hits, ListQueues, ListWorkers, Search
from actorq.wire.placement import RankLines, RankTenants
from actorq.wire.record import Record

# The most jobs that one question names.
PAGE = 500
# How many times an unknown id is asked for, since its notice may be on its way from another process.
FIND_TRIES = 10
# Seconds by which the time in a job's id may be before the ledger's time for a job that was ahead of it.
CLOCK_SLACK = 5.0
# The rows that one question reads. It starts low, since a row may hold megabytes.
FIRST_EFFORT = 64
MOST_EFFORT = 2048
BYTES_PER_QUESTION = 2 << 20
# While jobs are moving, a search leaves the dispatcher this many times as long as it takes from it.
REST_FACTOR = 4
HOLDS_TIMEOUT = 2.0

Waiting = TypeVar("Waiting", JobSummary, JobStatus)


class Filters(TypedDict, total=False):
    """See `JobFilter`."""

    state: State | None
    queue: str | None
    task: str | None
    tag: str | None
    match: str | None
    error: str | None
    cause: str | None
    worker: str | None
    gate: str | None
    batch: str | None
    ended: bool | None
    key: str | None


class JobSearch:
    """Pages through matching jobs: by id with a tag, in a batch's own order, or else the latest change first.

    So it ends even as jobs change. `backward` goes the other way from `cursor`.
    """

    def __init__(
        self,
        transport: Transport,
        wanted: JobFilter,
        cursor: str | None = None,
        *,
        backward: bool = False,
        effort: int = FIRST_EFFORT,
    ) -> None:
        self.cursor = cursor
        self.finished = False
        # The ledger's, when the search began. See `JobFilter.moved_before`.
        self.first_number = 0
        self._transport = transport
        self._wanted = wanted
        self._backward = backward
        self._effort = effort
        self._rest = 0.0
        self._members: int | None = None

    async def next_page(self, limit: int, duration: float = math.inf) -> list[JobSummary]:
        """Up to `limit` jobs. It asks no further question after `duration` seconds."""
        found: list[JobSummary] = []
        deadline = time.monotonic() + duration
        while len(found) < limit and not self.finished and time.monotonic() < deadline:
            found += (await self.look(limit - len(found))).items.values()
        return found

    async def look(self, limit: int) -> Listing[JobSummary]:
        """One read of the ledger. It may find nothing, though the search is not finished."""
        transport, wanted, clock = self._transport, self._wanted, time.monotonic
        if self._rest:
            await transport.sleep(self._rest)
        began = clock()
        search = partial(Search, filter=wanted, limit=limit, effort=self._effort)
        if wanted.tag is None and wanted.batch is None:
            cursor = int(self.cursor or 0) or None
            hits = await transport.ask(DISPATCHER, partial(search, cursor=cursor, oldest_first=self._backward), Hits)
            found = dict(zip(map(str, hits.positions), hits.jobs, strict=True))
            self.cursor = None if hits.cursor is None else str(hits.cursor)
        else:
            positions, self.cursor = await (self._batch_ids() if wanted.tag is None else self._tag_ids(wanted.tag))
            hits = await transport.ask(DISPATCHER, partial(search, ids=list(positions)), Hits)
            found = {positions[job.id]: job for job in hits.jobs}
            if hits.cursor is not None:  # It stopped at the limit.
                self.cursor = list(found)[-1]
        self.finished, self.first_number = self.cursor is None, self.first_number or hits.next_number
        roomy = hits.bytes_read < BYTES_PER_QUESTION
        self._effort = min(self._effort * 2, MOST_EFFORT) if roomy else max(self._effort // 2, 1)
        self._rest = min((clock() - began) * REST_FACTOR, 0.25) if hits.busy else 0.0
        if wanted.gate is not None:
            holds = await _holds(transport, [job.id for job in found.values()])
            found = {at: job for at, job in found.items() if job.id in holds and holds[job.id].gate == wanted.gate}
        return Listing(found, self.cursor, hits.examined)

    async def _tag_ids(self, tag: str) -> tuple[dict[str, str], str | None]:
        """The next ids, each with its position, and the cursor after them."""
        size, state = self._effort + 1, self._wanted.state
        live = self._wanted.ended is False or (state is not None and state not in ENDED)
        question = partial(ListTagged, tag=tag, after=self.cursor or "", limit=size, backward=self._backward)
        ids = await self._transport.ask(TAGS, partial(question, ended_too=not live), list[str])
        return {each: each for each in ids if each != self.cursor}, ids[-1] if len(ids) == size else None

    async def _batch_ids(self) -> tuple[dict[str, str], str | None]:
        batch = self._wanted.batch or ""
        if self._members is None:
            status = await self._transport.ask(BATCHES, partial(InquireGroup, group=batch), BatchStatus | None)
            self._members = status.total if status else 0
        at = -1 if self.cursor is None else int(self.cursor)
        ahead = range(min(at, self._members) - 1, -1, -1) if self._backward else range(at + 1, self._members)
        some = ahead[: self._effort]
        return {member_id(batch, each): str(each) for each in some}, str(some[-1]) if some != ahead else None


async def with_current_reasons(transport: Transport, jobs: list[Waiting]) -> list[Waiting]:
    """Name the gates that hold these jobs now. The ledger knows only those that first turned them away."""
    ids = [job.id for job in jobs if job.state == "waiting" and (job.reason or "").startswith("held by ")]
    try:
        holds = await _holds(transport, ids, timeout=HOLDS_TIMEOUT, if_running=True)
    except ActorUnavailable:
        holds = dict.fromkeys(ids, Hold("", "held at its gates, and the coordinator does not answer"))
    return [msgspec.structs.replace(job, reason=holds[job.id].reason) if job.id in holds else job for job in jobs]


async def _holds(transport: Transport, ids: list[str], **options: Any) -> dict[str, Hold]:
    return await transport.ask(COORDINATOR, partial(FindHolds, ids=ids), dict[str, Hold], **options) if ids else {}


async def find_job(transport: Transport, job_id: str) -> Record:
    """The ledger's record of a job. Raises JobNotFound."""
    for _ in range(FIND_TRIES):
        found: Record | None = await transport.ask(DISPATCHER, partial(Inquire, id=job_id), Record | None)
        if found is not None:
            return found
        await transport.sleep(2 * transport.notice_lag / FIND_TRIES)
    raise no_such_job(job_id)


def no_such_job(job_id: str) -> JobNotFound:
    return JobNotFound(f"There is no job {job_id!r}. Check the id and the namespace; ended jobs are pruned.")


async def may_be_queued(transport: Transport, job_id: str) -> bool:
    """Whether a work queue may hold a plain job with this id, of which the ledger has not heard.

    Such a job has a generated id, which tells its time. Workers take jobs in order, so it has left a queue in which
    only later ones are ready.
    """
    if not is_generated(job_id, since=0):
        return False
    for queue in await list_queues(transport):
        waited = queue.stats.oldest_ready_seconds
        passed = queue.workers and waited and not is_generated(job_id, since=transport.now() - waited - CLOCK_SLACK)
        if queue.stats.ready and (queue.paused or not passed):
            return True
    return False


async def jobs(transport: Transport, *, limit: int = 50, **filters: Unpack[Filters]) -> list[JobSummary]:
    """Jobs that match, the latest to change first."""
    found = await JobSearch(transport, await check_filters(transport, filters)).next_page(check_limit(limit))
    return await with_current_reasons(transport, found)


async def failures(transport: Transport, *, limit: int = 50) -> list[FailureGroup]:
    """Buried jobs by cause, and then those that are being retried: up to `limit` of the largest groups of each."""
    groups: list[FailureGroup] = []
    for buried in (True, False):
        question = partial(RankFailures, page=PageRequest(check_limit(limit)), buried=buried)
        groups += (await transport.ask(DISPATCHER, question, Listing[FailureGroup])).items.values()
    return groups


async def lines(transport: Transport, *, limit: int = 50) -> list[LineInfo]:
    """The lines of ordered jobs: those that a buried job blocks, and then the longest."""
    question = partial(RankLines, page=PageRequest(check_limit(limit)))
    return list((await transport.ask(DISPATCHER, question, Listing[LineInfo])).items.values())


async def tenants(transport: Transport, *, limit: int = 50) -> list[TenantInfo]:
    """The fairness keys that have the most jobs waiting for a slot."""
    question, found = PageRequest(check_limit(limit)), list[TenantInfo]()
    while True:  # Jobs with no fairness key are counted in rows too, which a page leaves out.
        page = await transport.ask(DISPATCHER, partial(RankTenants, page=question), Listing[TenantInfo])
        found += page.items.values()
        if page.cursor is None or len(found) == limit:
            return found
        question = PageRequest(limit - len(found), cursor=page.cursor)


async def check_filters(transport: Transport, filters: Filters) -> JobFilter:
    """A mistyped state or queue is refused: it would match nothing, and pass for an empty one."""
    check_keywords(filters, Filters)
    wanted = JobFilter(**filters)
    if wanted.state is not None:
        check_choice("state", wanted.state, STATES)
    if wanted.queue is not None and wanted.queue not in (known := [each.name for each in await list_queues(transport)]):
        raise no_such_queue(wanted.queue, known)
    for what, name in (("task name", wanted.task), ("tag", wanted.tag), ("batch id", wanted.batch)):
        if name is not None:
            check_name(what, name)
    return wanted


def no_such_queue(queue: str, known: list[str]) -> ConfigError:
    return ConfigError(f"There is no queue {queue!r}. {suggest(queue, known, 'It has had no job and no worker yet.')}")


async def summaries(transport: Transport, ids: Sequence[str]) -> list[JobSummary]:
    """These jobs in brief, leaving out any that the ledger does not have."""
    found: list[JobSummary] = []
    for start in range(0, len(ids), PAGE):
        question = partial(Search, filter=JobFilter(), limit=PAGE, effort=PAGE, ids=list(ids[start : start + PAGE]))
        found += (await transport.ask(DISPATCHER, question, Hits)).jobs
    return found


async def stats(transport: Transport) -> dict[str, QueueStats]:
    """How many jobs each queue has in each state."""
    return {queue.name: queue.stats for queue in await list_queues(transport)}


async def list_queues(transport: Transport) -> list[QueueInfo]:
    queues = await transport.ask(DISPATCHER, ListQueues, list[QueueInfo])
    await add_unnoticed(transport, {queue.name: queue.stats for queue in queues})
    return queues


async def add_unnoticed(transport: Transport, stats: dict[str, QueueStats]) -> None:
    """Count jobs whose producer died before its notices. A parcel holds at least one, unless that was cancelled."""
    for queue, counts in stats.items():
        if not counts.ready:
            parcels = (await transport.depth(work_queue(queue))).messages
            if parcels and not await transport.ask(DISPATCHER, partial(HasOutstanding, queue=queue), bool):
                counts.ready = parcels


async def workers(transport: Transport) -> list[WorkerInfo]:
    return await transport.ask(DISPATCHER, ListWorkers, list[WorkerInfo])


async def batches(transport: Transport, *, limit: int = 50) -> list[BatchStatus]:
    """The newest batches and graphs, without their errors."""
    return await transport.ask(BATCHES, partial(ListGroups, limit=check_limit(limit)), list[BatchStatus])


async def schedules(transport: Transport, *, after: str = "", limit: int = 10_000) -> list[ScheduleInfo]:
    """In order of name. For the next page, give the last name as `after`."""
    question = partial(ListSchedules, after=after, limit=check_limit(limit))
    return await transport.ask(SCHEDULER, question, list[ScheduleInfo])


async def tags(transport: Transport, prefix: str = "", *, limit: int = 1000) -> dict[str, int]:
    """How many jobs that have not ended each tag has, for the first tags that start with `prefix`."""
    counts = await transport.ask(TAGS, partial(CountTags, start=prefix, limit=check_limit(limit)), dict[str, int])
    return {tag: count for tag, count in counts.items() if tag.startswith(prefix)}


async def count_tag(transport: Transport, tag: str) -> int:
    """How many jobs with this tag have not ended."""
    return (await tags(transport, check_name("tag", tag), limit=1)).get(tag, 0)


async def list_tag(
    transport: Transport, tag: str, *, ended_too: bool = False, after: str = "", limit: int = 1000
) -> list[str]:
    """The ids of a tag's jobs, in order. For the next page, give the last as `after`."""
    question = partial(ListTagged, tag=check_name("tag", tag), after=after, limit=check_limit(limit))
    return await transport.ask(TAGS, partial(question, ended_too=ended_too), list[str])


async def gates(transport: Transport, *, limit: int = 1000) -> list[GateStatus]:
    """The gates that are in use: with a permit out, a job waiting, or a failure or a token to remember."""
    return await transport.ask(COORDINATOR, partial(ListGates, start="", limit=check_limit(limit)), list[GateStatus])


async def breaker_state(transport: Transport, name: str) -> BreakerState:
    """So that a producer can choose another way while a breaker is open."""
    question = partial(ListGates, start=gate_key("breaker", shorten(name)), limit=1)
    found = await transport.ask(COORDINATOR, question, list[GateStatus])
    return next((gate.state for gate in found if gate.name == shorten(name) and gate.state), "closed")
