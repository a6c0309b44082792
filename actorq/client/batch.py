"""Batches: any number of independent jobs, counted together."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from actorq.client import deadlock
from actorq.client.enqueue import Bulk, Calls
from actorq.client.job import Job, SyncJob, wait_until
from actorq.client.request import JobMaker, Request
from actorq.client.sync import Blocking, twins
from actorq.client.transport import Transport
from actorq.model.envelope import Envelope
from actorq.model.errors import BrokerError, ConfigError, EnqueueUnknown, JobNotFound
from actorq.model.groups import CALLBACK, BatchStatus, Membership, member_id
from actorq.model.ids import new_id
from actorq.model.names import MAX_NAME_BYTES, check_name
from actorq.model.times import Duration
from actorq.telemetry import tracing
from actorq.wire.addresses import BATCHES
from actorq.wire.groups import InquireGroup, Seal

J = TypeVar("J", Job[Any], SyncJob)

POLL_INTERVAL = 0.1
# A batch of up to this many members reports progress after each; a larger one, this many times.
PROGRESS_REPORTS = 100
# Members' ids add to the group's.
MAX_GROUP_ID_BYTES = MAX_NAME_BYTES - 40


class BaseBatch(Generic[J]):
    _handle: type[J]

    def __init__(self, id: str, transport: Callable[[], Transport], read_result: Callable[[bytes, bytes], Any]) -> None:
        self.id = id
        self._transport = transport
        self._read_result = read_result

    def __repr__(self) -> str:
        return f"Batch({self.id!r})"

    def member(self, index: int) -> J:
        """The job of the call at this position, from 0."""
        return self._handle(member_id(self.id, index), self._transport, self._read_result)

    @property
    def callback(self) -> J:
        """The `on_complete` job."""
        return self._handle(member_id(self.id, "complete"), self._transport, self._read_result)

    async def _status(self) -> BatchStatus:
        return await self._ask(self._transport(), math.inf)

    async def _wait(self, timeout: Duration | None = None) -> BatchStatus:
        """Wait until every member has ended, through outages."""
        transport = self._transport()
        return await wait_until(transport, partial(self._look, transport), timeout, f"Batch {self.id} was not complete")

    status, status_sync = twins(_status)
    wait, wait_sync = twins(_wait)

    async def _ask(self, transport: Transport, timeout: float) -> BatchStatus:
        question = partial(InquireGroup, group=self.id)
        status: BatchStatus | None = await transport.ask(BATCHES, question, BatchStatus | None, timeout=timeout)
        if status is None:
            raise JobNotFound(f"There is no batch {self.id!r}. Check the id and the namespace; ended ones are pruned.")
        return status

    async def _look(self, transport: Transport, limit: float) -> BatchStatus | str:
        await deadlock.check_group(transport, self.id)
        if (status := await self._ask(transport, limit)).complete:
            return status
        unfinished = f"Of the batch's {status.total:,} members, {status.ended:,} have ended."
        await transport.wait_for_work(POLL_INTERVAL, unfinished)
        return unfinished


class Batch(BaseBatch[Job[Any]]):
    _handle = Job


class SyncBatch(BaseBatch[SyncJob], Blocking):
    """The handle that `SyncClient` gives, whose methods block."""

    _handle = SyncJob


async def enqueue_batch(
    transport: Transport,
    maker: JobMaker,
    calls: Calls,
    on_complete: Request[Any] | None,
    on_progress: Request[Any] | None,
    batch_id: str | None,
) -> str:
    """Ids are derived from the batch's, so enqueueing the same batch again adds only what is missing."""
    group = group_id(batch_id)
    for name, callback in (("on_complete", on_complete), ("on_progress", on_progress)):
        if not isinstance(callback, Request | None):
            raise ConfigError(f"{name} must be a call, as in {name}=task.bind(...), not {type(callback).__name__}.")
        if callback is not None:
            _refuse_own_id(callback)  # Now, while no member has been sent.
    indexes = itertools.count()

    def make_member(call: Request[Any], now: float) -> Envelope:
        index = next(indexes)
        return place(maker, call, now, member_id(group, index), Membership(group, index))

    try:
        total = await Bulk(transport).enqueue(calls, make_member)
    except Exception as error:
        error.add_note(f"The batch is unfinished. Enqueue it again with id={group!r}, which adds no job twice.")
        raise
    # Callbacks are jobs from the start, so that cancels and purges reach them as they wait.
    reports = min(total, PROGRESS_REPORTS) if on_progress else 0
    marks = [-(-total * report // reports) for report in range(1, reports + 1)]
    callbacks = [(on_progress, f"progress:{mark}", mark) for mark in marks] + [(on_complete, "complete", total)]
    now = transport.now()
    jobs = [
        place(maker, call, now, member_id(group, name), Membership(group, CALLBACK, after=after))
        for call, name, after in callbacks
        if call is not None
    ]
    await finish_group(transport, group, total, jobs)
    return group


async def finish_group(transport: Transport, group: str, total: int, jobs: list[Envelope]) -> None:
    """Send the group's last jobs, then say that no more will come."""
    seal = make_seal(group, total, jobs)
    tracing.describe_batch(total + _count_callbacks(jobs))
    await Bulk(transport).send(jobs)
    try:
        await transport.send(BATCHES, seal)
    except BrokerError as error:
        fix = f"Enqueue it again with id={group!r}, which adds no job twice."
        raise EnqueueUnknown(
            f"Its jobs were enqueued, but {group} may not be sealed. {error} {fix}", [group], total
        ) from error


def make_seal(group: str, total: int, last_jobs: list[Envelope]) -> Seal:
    return Seal(group, total, _count_callbacks(last_jobs) > 0)


def _count_callbacks(jobs: list[Envelope]) -> int:
    return sum(job.membership.index == CALLBACK for job in jobs if job.membership)


def _refuse_own_id(call: Request[Any]) -> None:
    if call.options.id:
        raise ConfigError(
            f"A call of {call.name} has id=, but a member's id comes from its batch or graph. Give that one."
        )


def place(maker: JobMaker, call: Request[Any], now: float, job_id: str, membership: Membership) -> Envelope:
    _refuse_own_id(call)
    job = maker.make_job(call, now, job_id)
    job.membership = membership
    return job


def group_id(given: str | None) -> str:
    if given is not None and len(check_name("batch id", given).encode()) > MAX_GROUP_ID_BYTES:
        raise ConfigError(f"The id of a batch or graph can take {MAX_GROUP_ID_BYTES} bytes, not {len(given.encode())}.")
    return given or new_id()
