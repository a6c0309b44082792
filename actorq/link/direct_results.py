"""Verdicts that come straight from a worker, so that a short job's caller need not wait for the ledger.

The worker sends its report to the dispatcher first, so whoever then asks the ledger finds the job done.
"""

import asyncio
import contextlib
import math
import threading
import time
from collections import OrderedDict

from actorq.wire.messages import Verdict

# For this long after a wait for a result, new jobs are expected to be waited for too.
EXPECTED_FOR = 60.0
MOST_EXPECTED = 256
# After this long only the ledger is trusted, since the job may have been deleted or purged.
FRESH_FOR = 1.0


class DirectResults:
    """The verdicts that a client expects or has got. Any thread may call `expect`; only the link's loop, the rest."""

    def __init__(self) -> None:
        self._waited_at = -math.inf
        self._lock = threading.Lock()
        # By job id: None until its verdict arrives, and then that with the time.
        self._expected: OrderedDict[str, tuple[Verdict, float] | None] = OrderedDict()
        self._waiters: dict[str, asyncio.Future[Verdict]] = {}

    def expect(self, job_id: str) -> bool:
        """Returns False if nobody has lately waited for a result, so that none is worth sending."""
        if time.monotonic() - self._waited_at > EXPECTED_FOR:
            return False
        with self._lock:
            self._expected[job_id] = None
            if len(self._expected) > MOST_EXPECTED:
                self._expected.popitem(last=False)
        return True

    def add(self, verdict: Verdict) -> None:
        if (waiter := self._waiters.pop(verdict.id, None)) is not None:
            if not waiter.done():
                waiter.set_result(verdict)
            return
        with self._lock:
            if verdict.id in self._expected:
                self._expected[verdict.id] = verdict, time.monotonic()

    def clear(self) -> None:
        """Call it before a command, which may change a job."""
        with self._lock:
            self._expected.clear()

    async def wait(self, job_id: str, timeout: float) -> Verdict | None:
        """None if the verdict is not expected, or does not come in time."""
        self._waited_at = now = time.monotonic()
        with self._lock:
            if job_id not in self._expected:
                return None
            arrived = self._expected.pop(job_id)
        if arrived is not None:
            return arrived[0] if now - arrived[1] < FRESH_FOR else None
        waiter: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._waiters[job_id] = waiter
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    return await waiter
            return None
        finally:
            self._waiters.pop(job_id, None)
