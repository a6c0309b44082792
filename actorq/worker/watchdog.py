"""Enforces timeouts, and finds attempts that will not stop. It runs beside the jobs' loop, not on it."""

import asyncio
import time

from actorq.wire.messages import Verdict
from actorq.worker.local_job import LocalJob
from actorq.worker.slots import Slots

# How long an attempt may take to stop once it is told to.
STOP_TIMEOUT = 2.0
BLOCKED_AFTER = 0.5
LONGEST_BLOCK = 600.0


class Watchdog:
    def __init__(self, slots: Slots) -> None:
        self._slots = slots
        self._pinged_at: float | None = None

    def busy(self) -> list[LocalJob]:
        return [local for local in self._slots.current if local is not None and local.stage != "over"]

    def blocked_for(self, now: float) -> float:
        """How long the jobs' loop has not answered, or 0 if that is not worth noting."""
        pinged_at = self._pinged_at
        return now - pinged_at if pinged_at is not None and now - pinged_at > BLOCKED_AFTER else 0.0

    def patrol(self, now: float) -> None:
        busy = self.busy()
        if busy and self._pinged_at is None:
            self._pinged_at = now
            self._slots.loop.call_soon_threadsafe(setattr, self, "_pinged_at", None)
        for local in busy:
            if local.limit and now > local.limit:
                local.interrupt("timeout", now)
        if self.blocked_for(now) > LONGEST_BLOCK:
            for local in self._may_be_blocking():
                local.interrupt("timeout", now)

    def stuck(self, now: float) -> list[LocalJob]:
        """Attempts that only the end of the process can stop."""
        # An attempt on a blocked loop cannot react, which is no fault of its own unless it is the cause.
        to_blame = self._may_be_blocking() if self.blocked_for(now) else None
        return [
            local
            for local in self.busy()
            if local.interruption
            and local.stage == "running"
            and now - local.interrupted_at > STOP_TIMEOUT
            and (local.place != "loop" or to_blame is None or local in to_blame)
        ]

    def can_still_end(self, now: float) -> bool:
        """Whether it is worth waiting for the slots. One that looks idle may just have taken a turn."""
        if not (stuck := self.stuck(now)):
            return not self._slots.ended
        loop_is_lost = self.blocked_for(now) and any(local.place == "loop" for local in stuck)
        return any(local not in stuck and not (loop_is_lost and local.place == "loop") for local in self.busy())

    async def last_words(self) -> list[Verdict]:
        """Verdicts on the attempts that are left. They hold only once the process is dead."""
        verdicts, callbacks = [], []
        for local in self.busy():
            local.interrupt("shutdown", time.monotonic())
            if local.compiled is not None:
                verdicts.append(verdict := self._slots.runner.interrupted(local, local.compiled))
                if local.compiled.callbacks:
                    calling = self._slots.runner.call_back(local, local.compiled, verdict)
                    callbacks.append(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(calling, self._slots.loop)))
        if callbacks:
            await asyncio.wait(callbacks, timeout=STOP_TIMEOUT)
        return verdicts

    def _may_be_blocking(self) -> list[LocalJob]:
        slots = self._slots
        on_loop = [local for local in self.busy() if local.place == "loop"]
        task = asyncio.current_task(slots.loop)
        culprit = slots.current[slots.tasks.index(task)] if task in slots.tasks else None
        return [culprit] if culprit is not None else on_loop
