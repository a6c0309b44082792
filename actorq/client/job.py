"""The handle of a job: its status, its result, its signals and its cancel."""

import math
import time
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar, cast

from actorq.client import deadlock
from actorq.client.admin import cancel_jobs
from actorq.client.queries import find_job, may_be_queued, no_such_job, with_current_reasons
from actorq.client.running import waiting
from actorq.client.signals import make_signal, send_signal
from actorq.client.sync import Blocking, twins
from actorq.client.transport import Transport
from actorq.model.errors import ActorqError, JobFailed, JobNotFound, ResultTimeout
from actorq.model.status import JobStatus
from actorq.model.times import Duration, seconds
from actorq.wire.messages import Verdict
from actorq.wire.record import Record

R_co = TypeVar("R_co", covariant=True)
T = TypeVar("T")

# Time for one question, so that even `timeout=0` gives what has already ended.
SHORTEST_WAIT = 0.25
# A wait asks again this often, since a dispatcher that restarts forgets who waits.
WATCH_RENEWAL = 5.0
QUEUED_POLL_INTERVAL = 0.5
# Looks at an unknown id that is in no queue. Together they outlast a producer's notice and a worker's first report.
MOST_MISSES = 6


class BaseJob(Generic[R_co]):
    """The handle of a job.

    `duplicate` says whether the enqueue met a job with the same id or unique key, or is None if nobody could tell.
    """

    __slots__ = ("_read_result", "_transport", "duplicate", "id")

    def __init__(
        self,
        id: str,
        transport: Callable[[], Transport],
        read_result: Callable[[bytes, bytes], Any],
        duplicate: bool | None = False,
    ) -> None:
        self.id = id
        self.duplicate = duplicate
        self._transport = transport
        self._read_result = read_result

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    async def _status(self) -> JobStatus:
        """The job as the ledger has it now."""
        transport = self._transport()
        [status] = await with_current_reasons(transport, [(await find_job(transport, self.id)).to_status()])
        return status

    async def _result(self, timeout: Duration | None = None) -> R_co:
        """Wait for what the task returned. Raises JobFailed if the job ends any other way, or ResultTimeout."""
        transport = self._transport()
        record = await wait_until(transport, _JobEnd(transport, self.id).look, timeout, f"Job {self.id} did not end")
        if isinstance(record, Record) and (record.status.state != "done" or record.status.reason == "purged"):
            raise JobFailed(record.to_status())
        result: R_co = self._read_result(record.result, record.result_hints)
        return result

    async def _cancel(self, *, wait: bool = False) -> bool:
        """Returns False if the job had already ended. With `wait`, returns only once its code has stopped."""
        return await self._cancel_in(self._transport(), wait) > 0

    async def _cancel_in(self, transport: Transport, wait: bool) -> int:
        try:
            record = await find_job(transport, self.id)  # The id may be that of a duplicate, and lead to another.
        except JobNotFound:
            await cancel_jobs(transport, "id", [self.id], wait=False)  # In case only its notice was lost.
            raise
        return await cancel_jobs(transport, "id", [record.status.id], wait=wait)

    async def _signal(self, name: str, value: Any = None, *, id: str | None = None) -> None:
        """Store a value for the job's `durable.wait_for(name)`. With `id`, sending it again adds nothing."""
        client = cast(Any, self._transport).__self__  # A handle is given its client's `transport` method.
        await send_signal(self._transport(), self.id, make_signal(name, value, id, client.codecs, client.max_bytes))

    signal, signal_sync = twins(_signal, enqueues=True)
    status, status_sync = twins(_status)
    result, result_sync = twins(_result)
    cancel, cancel_sync = twins(_cancel)


class Job(BaseJob[R_co]):
    __slots__ = ()


class SyncJob(BaseJob[Any], Blocking):
    """The handle that `SyncClient` gives, whose methods block."""

    __slots__ = ()


class _JobEnd:
    """Follows one job to its end."""

    def __init__(self, transport: Transport, job_id: str) -> None:
        self._transport = transport
        self._id = job_id
        self._misses = 0

    async def look(self, limit: float) -> Record | Verdict | str:
        await deadlock.check_job(self._transport, self._id)
        record = await self._transport.wait_for_end(self._id, min(limit, WATCH_RENEWAL))
        if record is None:
            return await self._wait_to_hear(limit)
        if isinstance(record, Verdict):
            return record
        status = record.status
        why = f": {status.explanation}" if status.explanation else ""
        return record if status.ended else f"It is {status.state}{why}."

    async def _wait_to_hear(self, limit: float) -> str:
        """For an id that the ledger does not have. If the job's producer died, a worker is the first to report it."""
        transport, unheard = self._transport, "The ledger has not heard of it."
        if transport.notice_lag and await may_be_queued(transport, self._id):
            self._misses = 0
            await transport.wait_for_work(min(limit, QUEUED_POLL_INTERVAL), unheard)
            return f"{unheard} It may still be in its queue."
        self._misses += 1
        if self._misses > MOST_MISSES:
            raise no_such_job(self._id)
        await transport.sleep(min(limit, transport.notice_lag / 2))
        return unheard


async def wait_until(
    transport: Transport, look: Callable[[float], Awaitable[T | str]], timeout: Duration | None, complaint: str
) -> T:
    """Call `look(seconds left)`, through outages, until it gives a value instead of the reason why it has none yet."""
    limit = math.inf if timeout is None else max(seconds("timeout", timeout), SHORTEST_WAIT)
    deadline, left = time.monotonic() + limit, limit
    with waiting():
        while True:
            try:
                if not isinstance(found := await look(max(left, SHORTEST_WAIT)), str):
                    return found
            except ActorqError as error:
                if not transport.is_outage(error):
                    raise
                found = str(error)
            if (left := deadline - time.monotonic()) <= 0:
                raise ResultTimeout(f"{complaint} within {limit:g} s. {found}")
