"""Long-lived slots that take turns from the lines and run them. They live on the jobs' event loop."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable

from actorq.client.portal import Portal
from actorq.wire.messages import Verdict
from actorq.worker.attempt import Runner
from actorq.worker.children import Children
from actorq.worker.local_job import LocalJob
from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.shared_status import SharedStatus
from actorq.worker.start_checks import StartChecks

# Tasks that never await would keep the loop from all others, so a slot yields after this long.
YIELD_AFTER = 0.002


class Slots:
    def __init__(
        self,
        count: int,
        lines: ReadyQueues,
        runner: Runner,
        children: Children,
        shared_status: SharedStatus,
        portal: Portal,
    ) -> None:
        self.current: list[LocalJob | None] = [None] * count
        self.last_start = 0.0
        self.ended = False
        self.loop = asyncio.get_running_loop()
        self.tasks: list[asyncio.Task[None]] = []
        self.lines = lines
        self.runner = runner
        self.shared_status = shared_status
        # The desk sets these. It needs the slots first, and is made on another loop.
        self.start_checks: StartChecks
        self.finish: Callable[[LocalJob, Verdict | None], None]
        self.on_free: Callable[[], None]
        self.note_duration: Callable[[float], None]
        self._portal = portal
        self._children = children
        self._parked: deque[asyncio.Future[None]] = deque()
        self._waking = False

    def any_free(self) -> bool:
        return bool(self._parked)

    def wake(self) -> None:
        """From any thread. Wakes one slot, which wakes the next if there is more to do."""
        if not self._waking:
            self._waking = True
            self.loop.call_soon_threadsafe(self._wake_one)

    async def run(self) -> None:
        """Returns once the lines are closed and every attempt has ended."""
        self.tasks = [asyncio.create_task(self._serve(slot)) for slot in range(len(self.current))]
        await asyncio.gather(*self.tasks)
        self.ended = True
        self.runner.threads.shutdown()

    def _wake_one(self) -> None:
        self._waking = False
        if self._parked and not (parked := self._parked.pop()).done():
            parked.set_result(None)

    async def _serve(self, slot: int) -> None:
        lines, yield_at = self.lines, 0.0
        while not lines.closed:
            local = self.current[slot] = lines.take()
            if local is None:
                self._parked.append(parked := self.loop.create_future())
                self.on_free()
                await parked
                continue
            if self._parked and lines.waiting:
                self._wake_one()
            verdict: Verdict | None
            if self.start_checks.is_needed(local) and (answer := await self._clear(local)) is not True:
                verdict = answer or None
            elif local.place == "loop":
                local.stop = self._cancel_soon
                verdict = self._begin(slot, local)
                if verdict is None and local.compiled is not None:
                    verdict = await self.runner.run_async(local, local.compiled)
            else:
                local, verdict = await self.loop.run_in_executor(self.runner.threads, self._run_in_thread, slot, local)
            if verdict is not None and local.compiled is not None and local.compiled.callbacks:
                local.stage, local.limit = "calling back", 0.0
                await _shake_off_cancel(self.tasks[slot])
                await self.runner.call_back(local, local.compiled, verdict)
            self._end(slot, local, verdict)
            if self.last_start > yield_at or self.tasks[slot].cancelling():
                await _shake_off_cancel(self.tasks[slot])
                yield_at = time.monotonic() + YIELD_AFTER
        self.current[slot] = None
        self._wake_one()

    async def _clear(self, local: LocalJob) -> Verdict | bool:
        while (answer := await self._portal.call(self.start_checks.ask(local))) is True:
            if self.lines.closed:
                return self.runner.judge.other(local, "returned", self.runner.now())
            if self.runner.now() < local.start_by:  # Late starts could bunch up, so they ask again.
                break
        return answer

    def _run_in_thread(self, slot: int, local: LocalJob) -> tuple[LocalJob, Verdict | None]:
        """Goes on while the next turn is for a thread too: a trip through the loop costs more than a short job.

        Gives the last turn and its verdict, unless that has been reported.
        """
        while (compiled := local.compiled) is not None:
            if local.place == "child":
                verdict = self._children.run(local, compiled, lambda local: self._begin(slot, local))
            else:
                verdict = self._begin(slot, local) or self.runner.run_blocking(local, compiled)
            if compiled.callbacks:
                return local, verdict
            self._end(slot, local, verdict)
            if (following := self.lines.take(self._fits_thread)) is None:
                break
            local = self.current[slot] = following
        return local, None

    def _fits_thread(self, local: LocalJob) -> bool:
        return local.place != "loop" and not self.start_checks.is_needed(local)

    def _begin(self, slot: int, local: LocalJob) -> Verdict | None:
        runner, compiled, cancels = self.runner, local.compiled, self.start_checks.cancels
        now = runner.now()
        if cancels.alert and cancels.covers(local):
            return runner.judge.other(local, "cancelled", now)
        refusal = runner.refuse(local, compiled, now)
        if refusal is not None or compiled is None:
            return refusal
        # Its thread or its process was slow to start, or it would be interrupted at once.
        if now > local.start_by or (cancels.alert and cancels.is_unsafe(local)):
            return runner.judge.other(local, "returned", now)
        local.started_at = now
        local.began = self.last_start = time.monotonic()
        if allowed := runner.time_allowed(local, compiled, now):
            local.limit = local.began + allowed
        local.stage = "running"
        self.shared_status.post(slot, local)
        return None

    def _end(self, slot: int, local: LocalJob, verdict: Verdict | None) -> None:
        if local.stage != "over":
            self.shared_status.clear(slot)
            if local.permit and local.began:
                self.note_duration(time.monotonic() - local.began)
            elif verdict is not None and verdict.outcome == "gated":
                self.note_duration(0.0)  # So that a crowd at a gate is turned away in lots, not one to a slot.
            local.error = local.arguments = local.stop = None
            self.finish(local, verdict)

    def _cancel_soon(self, local: LocalJob) -> None:
        def cancel() -> None:
            if local.stage == "running":
                self.tasks[self.current.index(local)].cancel()

        self.loop.call_soon_threadsafe(cancel)


async def _shake_off_cancel(task: asyncio.Task[None]) -> None:
    """Yield to the loop. A cancel that was meant for the last job is raised here, and not in the next."""
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.sleep(0)
    while task.cancelling():
        task.uncancel()
