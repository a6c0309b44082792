"""One drain of a harness: it runs the jobs that are ready, and counts their attempts."""

import asyncio

from actorq.client.sync import complete
from actorq.model.endings import CALLBACK_TASK
from actorq.model.errors import RemoteError
from actorq.testing.worker import HarnessWorker
from actorq.wire.messages import Verdict
from actorq.worker.core.job import Start


class Drain:
    """Runs jobs until none is ready, `limit` attempts have run, or there is an `error` that the test should see."""

    def __init__(
        self, worker: HarnessWorker, limit: float, *, raise_errors: bool, twice: bool, skip_sleeps: bool = False
    ) -> None:
        self.attempts = 0
        self.error: BaseException | None = None
        self._worker = worker
        self._limit = limit
        self._raise_errors = raise_errors
        self._twice = twice
        self._skip_sleeps = skip_sleeps

    async def run(self) -> None:
        """If this is cancelled, the running job is interrupted and handed back, as at the end of a worker's grace."""
        working = asyncio.create_task(self._run_all())
        try:
            await asyncio.shield(working)
        except asyncio.CancelledError:
            self._limit = 0
            self._worker.stop()
            await asyncio.wait([working])
            raise

    async def _run_all(self) -> None:
        start = self._next()
        while start is not None:
            if self._worker.needs_loop(start):
                start = await self._run_one(start, on_loop=True)
            else:
                start = await self._worker.in_thread(self._run_blocking, start)

    def _run_blocking(self, start: Start | None) -> Start | None:
        """Run jobs until one needs the loop, and give that one. Crossing to a thread costs more than a short job."""
        while start is not None and not self._worker.needs_loop(start):
            start = complete(self._run_one(start, on_loop=False))
        return start

    async def _run_one(self, start: Start, *, on_loop: bool) -> Start | None:
        """Run one job, and start and return the next."""
        is_attempt = start.refusal is None and start.job.task != CALLBACK_TASK
        twice = self._twice and is_attempt
        verdict, error = await self._worker.run(start, twice=twice, on_loop=on_loop)
        self.attempts += is_attempt + (twice and verdict.outcome == "done")
        self._note(verdict, error)
        return self._next()

    def _next(self) -> Start | None:
        while self.error is None and self.attempts < self._limit:
            if isinstance(job := self._worker.next_job(), Verdict):
                self._note(job, None)
            elif job is not None or not (self._skip_sleeps and self._worker.skip_sleep()):
                return job
        return None

    def _note(self, verdict: Verdict, error: BaseException | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            self.error = error
        elif self._raise_errors and verdict.outcome in ("retry", "buried", "unknown"):
            cannot_run = RemoteError(f"Job {verdict.id} ({verdict.task}) cannot run: {verdict.reason}.")
            self.error = cannot_run if error is None else error
