"""Batches: any number of independent jobs, counted together."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, Generic, TypeVar

from actorq.client.bulk import Bulk, Calls
from actorq.client.envelopes import JobMaker
from actorq.client.job import Job, SyncJob, wait_for_end
from actorq.client.request import Request
from actorq.client.session import Session
from actorq.client.sync import Blocking, twins
from actorq.model import values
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

# A batch of up to this many members reports progress after each; a larger one, this many times.
PROGRESS_REPORTS = 100
# Members' ids add to the group's.
MAX_GROUP_ID_BYTES = MAX_NAME_BYTES - 40


class BaseBatch(Generic[J]):
    _handle: type[J]

    def __init__(self, id: str, session: Callable[[], Session]) -> None:
        self.id = id
        self._session = session

    def __repr__(self) -> str:
        return f"Batch({self.id!r})"

    def member(self, index: int) -> J:
        """The job of the call at this position, from 0."""
        return self._handle(member_id(self.id, index), self._session, values.read_untyped)

    @property
    def callback(self) -> J:
        """The `on_complete` job."""
        return self._handle(member_id(self.id, "complete"), self._session, values.read_untyped)

    async def _status(self) -> BatchStatus:
        session = self._session()
        return await session.portal.call(self._ask(session))

    async def _wait(self, timeout: Duration | None = None) -> BatchStatus:
        """Wait until every member has ended, through outages."""
        session = self._session()
        watch, complaint = partial(self._completed, session), f"Batch {self.id} was not complete"
        return await wait_for_end(session, watch, timeout, complaint=complaint, actor="batches actor")

    status, status_sync = twins(_status)
    wait, wait_sync = twins(_wait)

    async def _ask(self, session: Session) -> BatchStatus:
        status: BatchStatus | None = await session.ask(
            BATCHES, partial(InquireGroup, group=self.id), BatchStatus | None
        )
        if status is None:
            raise JobNotFound(f"There is no batch {self.id!r}. Check the id and the namespace; ended ones are pruned.")
        return status

    async def _completed(self, session: Session, progress: Callable[[str], None]) -> BatchStatus:
        while True:
            with session.riding_out_outage(progress):
                if (status := await self._ask(session)).complete:
                    return status
                progress(why_not := f"Of the batch's {status.total:,} members, {status.ended:,} have ended.")
                await session.pause(why_not)


class Batch(BaseBatch[Job[Any]]):
    _handle = Job


class SyncBatch(BaseBatch[SyncJob], Blocking):
    """The handle that `SyncClient` gives, whose methods block."""

    _handle = SyncJob


async def enqueue_batch(
    session: Session,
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
        total = await Bulk(session).enqueue(calls, make_member)
    except Exception as error:
        error.add_note(f"The batch is unfinished. Enqueue it again with id={group!r}, which adds no job twice.")
        raise
    # Callbacks are jobs from the start, so that cancels and purges reach them as they wait.
    reports = min(total, PROGRESS_REPORTS) if on_progress else 0
    marks = [-(-total * report // reports) for report in range(1, reports + 1)]
    callbacks = [(on_progress, f"progress:{mark}", mark) for mark in marks] + [(on_complete, "complete", total)]
    now = session.link.now()
    jobs = [
        place(maker, call, now, member_id(group, name), Membership(group, CALLBACK, after=after))
        for call, name, after in callbacks
        if call is not None
    ]
    await finish_group(session, group, total, jobs)
    return group


async def finish_group(session: Session, group: str, total: int, jobs: list[Envelope]) -> None:
    """Send the group's last jobs, then say that no more will come."""
    callbacks = sum(job.membership.index == CALLBACK for job in jobs if job.membership)
    seal = Seal(group, total, callbacks > 0)
    tracing.describe_batch(total + callbacks)
    await Bulk(session).send(jobs)
    try:
        await session.portal.call(session.link.send(BATCHES, seal, timeout=session.timeout))
    except BrokerError as error:
        fix = f"Enqueue it again with id={group!r}, which adds no job twice."
        raise EnqueueUnknown(
            f"Its jobs were enqueued, but {group} may not be sealed. {error} {fix}", [group], total
        ) from error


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
