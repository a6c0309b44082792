"""Long-lived slots that take turns from the lines and run them. They live on the jobs' event loop."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable

from actorq.client.portal import Portal
from actorq.wire.messages import Verdict
from actorq.worker.attempt import Performer
from actorq.worker.board import Board
from actorq.worker.children import Children
from actorq.worker.clearance import Clearance
from actorq.worker.held import Held
from actorq.worker.lines import Lines

# Tasks that never await would keep the loop from all others, so a slot yields after this long.
YIELD_AFTER = 0.002


class Slots:
    def __init__(
        self, count: int, lines: Lines, performer: Performer, children: Children, board: Board, portal: Portal
    ) -> None:
        self.current: list[Held | None] = [None] * count
        self.last_start = 0.0
        self.ended = False
        self.loop = asyncio.get_running_loop()
        self.tasks: list[asyncio.Task[None]] = []
        self.lines = lines
        self.performer = performer
        self.board = board
        # The desk sets these. It needs the slots first, and is made on another loop.
        self.clearance: Clearance
        self.finish: Callable[[Held, Verdict | None], None]
        self.on_free: Callable[[], None]
        self.note_duration: Callable[[float], None]
        self._portal = portal
        self._children = children
        self._parked: deque[asyncio.Future[None]] = deque()
        self._rousing = False

    def any_free(self) -> bool:
        return bool(self._parked)

    def rouse(self) -> None:
        """From any thread. Wakes one slot, which wakes the next if there is more to do."""
        if not self._rousing:
            self._rousing = True
            self.loop.call_soon_threadsafe(self._wake_one)

    async def run(self) -> None:
        """Returns once the lines are closed and every attempt has ended."""
        self.tasks = [asyncio.create_task(self._serve(slot)) for slot in range(len(self.current))]
        await asyncio.gather(*self.tasks)
        self.ended = True
        self.performer.threads.shutdown()

    def _wake_one(self) -> None:
        self._rousing = False
        if self._parked and not (parked := self._parked.pop()).done():
            parked.set_result(None)

    async def _serve(self, slot: int) -> None:
        lines, yield_at = self.lines, 0.0
        while not lines.closed:
            held = self.current[slot] = lines.take()
            if held is None:
                self._parked.append(parked := self.loop.create_future())
                self.on_free()
                await parked
                continue
            if self._parked and lines.waiting:
                self._wake_one()
            verdict: Verdict | None
            if self.clearance.is_needed(held) and (answer := await self._clear(held)) is not True:
                verdict = answer or None
            elif held.place == "loop":
                held.stop = self._cancel_soon
                verdict = self._begin(slot, held)
                if verdict is None and held.routine is not None:
                    verdict = await self.performer.run_async(held, held.routine)
            else:
                held, verdict = await self.loop.run_in_executor(self.performer.threads, self._run_in_thread, slot, held)
            if verdict is not None and held.routine is not None and held.routine.callbacks:
                held.stage, held.limit = "calling back", 0.0
                await _shake_off_cancel(self.tasks[slot])
                await self.performer.call_back(held, held.routine, verdict)
            self._end(slot, held, verdict)
            if self.last_start > yield_at or self.tasks[slot].cancelling():
                await _shake_off_cancel(self.tasks[slot])
                yield_at = time.monotonic() + YIELD_AFTER
        self.current[slot] = None
        self._wake_one()

    async def _clear(self, held: Held) -> Verdict | bool:
        while (answer := await self._portal.call(self.clearance.ask(held))) is True:
            if self.lines.closed:
                return self.performer.judge.other(held, "returned", self.performer.now())
            if self.performer.now() < held.start_by:  # Late starts could bunch up, so they ask again.
                break
        return answer

    def _run_in_thread(self, slot: int, held: Held) -> tuple[Held, Verdict | None]:
        """Goes on while the next turn is for a thread too: a trip through the loop costs more than a short job.

        Gives the last turn and its verdict, unless that has been reported.
        """
        while (routine := held.routine) is not None:
            if held.place == "child":
                verdict = self._children.run(held, routine, lambda held: self._begin(slot, held))
            else:
                verdict = self._begin(slot, held) or self.performer.run_blocking(held, routine)
            if routine.callbacks:
                return held, verdict
            self._end(slot, held, verdict)
            if (following := self.lines.take(self._fits_thread)) is None:
                break
            held = self.current[slot] = following
        return held, None

    def _fits_thread(self, held: Held) -> bool:
        return held.place != "loop" and not self.clearance.is_needed(held)

    def _begin(self, slot: int, held: Held) -> Verdict | None:
        performer, routine, cancels = self.performer, held.routine, self.clearance.cancels
        now = performer.now()
        if cancels.alert and cancels.covers(held):
            return performer.judge.other(held, "cancelled", now)
        refusal = performer.refuse(held, routine, now)
        if refusal is not None or routine is None:
            return refusal
        # Its thread or its process was slow to start, or it would be interrupted at once.
        if now > held.start_by or (cancels.alert and cancels.is_unsafe(held)):
            return performer.judge.other(held, "returned", now)
        held.started_at = now
        held.began = self.last_start = time.monotonic()
        if allowed := performer.time_allowed(held, routine, now):
            held.limit = held.began + allowed
        held.stage = "running"
        self.board.post(slot, held)
        return None

    def _end(self, slot: int, held: Held, verdict: Verdict | None) -> None:
        if held.stage != "over":
            self.board.clear(slot)
            if held.permit and held.began:
                self.note_duration(time.monotonic() - held.began)
            elif verdict is not None and verdict.outcome == "gated":
                self.note_duration(0.0)  # So that a crowd at a gate is turned away in lots, not one to a slot.
            held.error = held.arguments = held.stop = None
            self.finish(held, verdict)

    def _cancel_soon(self, held: Held) -> None:
        def cancel() -> None:
            if held.stage == "running":
                self.tasks[self.current.index(held)].cancel()

        self.loop.call_soon_threadsafe(cancel)


async def _shake_off_cancel(task: asyncio.Task[None]) -> None:
    """Yield to the loop. A cancel that was meant for the last job is raised here, and not in the next."""
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.sleep(0)
    while task.cancelling():
        task.uncancel()
