"""The handle of a job, and how a handle waits."""

from collections import deque
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Generic, TypeVar

from actorq.client.session import Session
from actorq.client.sync import Blocking, twins
from actorq.model.errors import JobFailed, JobNotFound, ResultTimeout
from actorq.model.status import JobStatus
from actorq.model.times import Duration, seconds

R_co = TypeVar("R_co", covariant=True)
T = TypeVar("T")

# Time for one question, so that even `timeout=0` gives what has already ended.
SHORTEST_WAIT = 0.25


class BaseJob(Generic[R_co]):
    """`duplicate` says whether the enqueue met a job with the same unique key, or is None if nobody could tell."""

    __slots__ = ("_read_result", "_session", "duplicate", "id")

    def __init__(
        self,
        id: str,
        session: Callable[[], Session],
        read_result: Callable[[bytes, bytes], Any],
        duplicate: bool | None = False,
    ) -> None:
        self.id = id
        self.duplicate = duplicate
        self._session = session
        self._read_result = read_result

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    async def _status(self) -> JobStatus:
        """The job as the ledger has it now."""
        session = self._session()
        return (await session.portal.call(session.record(self.id))).to_status()

    async def _result(self, timeout: Duration | None = None) -> R_co:
        """Wait for what the task returned. Raises JobFailed if the job ends any other way, or ResultTimeout."""
        session = self._session()
        watch = partial(session.ending, self.id)
        record = await wait_for_end(session, watch, timeout, complaint=f"Job {self.id} did not end", actor="dispatcher")
        if record.status.state != "done" or record.status.reason == "purged":
            raise JobFailed(record.to_status())
        result: R_co = self._read_result(record.result, record.result_hints)
        return result

    async def _cancel(self, *, wait: bool = False) -> bool:
        """Returns False if the job had already ended. With `wait`, returns only once its code has stopped."""
        session = self._session()
        return await session.portal.call(self._cancel_in(session, wait)) > 0

    async def _cancel_in(self, session: Session, wait: bool) -> int:
        try:
            record = await session.record(self.id)  # The id may be that of a duplicate, and lead to another.
        except JobNotFound:
            await session.cancel("id", [self.id], wait=False)  # In case only its notice was lost.
            raise
        return await session.cancel("id", [record.status.id], wait=wait)

    status, status_sync = twins(_status)
    result, result_sync = twins(_result)
    cancel, cancel_sync = twins(_cancel)


class Job(BaseJob[R_co]):
    __slots__ = ()


class SyncJob(BaseJob[Any], Blocking):
    """The handle that `SyncClient` gives, whose methods block."""

    __slots__ = ()


async def wait_for_end(
    session: Session,
    watch: Callable[[Callable[[str], None]], Coroutine[Any, Any, T]],
    timeout: Duration | None,
    *,
    complaint: str,
    actor: str,
) -> T:
    """Wait in real time. `watch` runs in the portal, and is given a way to say what it is still waiting for."""
    limit = None if timeout is None else max(seconds("timeout", timeout), SHORTEST_WAIT)
    why_not = deque([f"The {actor} has not answered."], maxlen=1)
    try:
        return await session.portal.call(watch(why_not.append), limit)
    except ResultTimeout:
        raise  # From a harness, which knows that the wait could never end.
    except TimeoutError:
        raise ResultTimeout(f"{complaint} within {limit:g} s. {why_not[0]}") from None
