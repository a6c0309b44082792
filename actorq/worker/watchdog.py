"""Enforces timeouts, and finds attempts that will not stop. It runs beside the jobs' loop, not on it."""

import asyncio
import time

from actorq.wire.messages import Verdict
from actorq.worker.held import Held
from actorq.worker.slots import Slots

# How long an attempt may take to stop once it is told to.
PATIENCE = 2.0
BLOCKED_AFTER = 0.5
LONGEST_BLOCK = 600.0


class Watchdog:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._pinged_at: float | None = None

    def busy(self) -> list[Held]:
        return [held for held in self._slots.current if held is not None and held.stage != "over"]

    def blocked_for(self, now: float) -> float:
        """How long the jobs' loop has not answered, or 0 if that is not worth noting."""
        pinged_at = self._pinged_at
        return now - pinged_at if pinged_at is not None and now - pinged_at > BLOCKED_AFTER else 0.0

    def patrol(self, now: float) -> None:
        busy = self.busy()
        if busy and self._pinged_at is None:
            self._pinged_at = now
            self._slots.loop.call_soon_threadsafe(setattr, self, "_pinged_at", None)
        for held in busy:
            if held.limit and now > held.limit:
                held.interrupt("timeout", now)
        if self.blocked_for(now) > LONGEST_BLOCK:
            for held in self._may_be_blocking():
                held.interrupt("timeout", now)

    def stuck(self, now: float) -> list[Held]:
        """Attempts that only the end of the process can stop."""
        # An attempt on a blocked loop cannot react, which is no fault of its own unless it is the cause.
        to_blame = self._may_be_blocking() if self.blocked_for(now) else None
        return [
            held
            for held in self.busy()
            if held.interruption
            and held.stage == "running"
            and now - held.interrupted_at > PATIENCE
            and (held.place != "loop" or to_blame is None or held in to_blame)
        ]

    def can_still_end(self, now: float) -> bool:
        """Whether it is worth waiting for the slots. One that looks idle may just have taken a turn."""
        if not (stuck := self.stuck(now)):
            return not self._slots.ended
        loop_is_lost = self.blocked_for(now) and any(held.place == "loop" for held in stuck)
        return any(held not in stuck and not (loop_is_lost and held.place == "loop") for held in self.busy())

    async def last_words(self) -> list[Verdict]:
        """Verdicts on the attempts that are left. They hold only once the process is dead."""
        verdicts, callbacks = [], []
        for held in self.busy():
            held.interrupt("shutdown", time.monotonic())
            if held.routine is not None:
                verdicts.append(verdict := self._slots.performer.interrupted(held, held.routine))
                if held.routine.callbacks:
                    calling = self._slots.performer.call_back(held, held.routine, verdict)
                    callbacks.append(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(calling, self._slots.loop)))
        if callbacks:
            await asyncio.wait(callbacks, timeout=PATIENCE)
        return verdicts

    def _may_be_blocking(self) -> list[Held]:
        slots = self._slots
        on_loop = [held for held in self.busy() if held.place == "loop"]
        task = asyncio.current_task(slots.loop)
        culprit = slots.current[slots.tasks.index(task)] if task in slots.tasks else None
        return [culprit] if culprit is not None else on_loop
