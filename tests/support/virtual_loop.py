"""An event loop whose clock moves only when it is told to."""

import asyncio
import selectors
from typing import Any


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._now = 0.0
        self._runs: list[tuple[float, asyncio.Future[None]]] = []
        super().__init__(_Selector(self))
        self._clock_resolution = 1e-6  # The real clock's is lost in rounding once years have passed.

    def time(self) -> float:
        return self._now

    def jump(self, seconds: float) -> None:
        """Move the clock in one step. The timers on the way then fire late."""
        self._now += seconds

    async def run_for(self, seconds: float = 0) -> None:
        """Return when `seconds` have passed, with every timer on the way fired and nothing left to do."""
        self._runs.append((self._now + seconds, finished := self.create_future()))
        self._runs.sort(key=lambda run: run[0])
        await finished

    def on_idle(self, until_next_timer: float | None) -> bool:
        """Move on, if anyone asked for that. Returns whether there is work again."""
        if not self._runs:
            return False
        target, finished = self._runs[0]
        if until_next_timer is not None and self._now + until_next_timer <= target:
            self._now += until_next_timer
        else:
            self._now = max(self._now, target)
            del self._runs[0]
            if not finished.done():
                finished.set_result(None)
        return True


class _Selector(selectors.DefaultSelector):
    def __init__(self, loop: VirtualLoop) -> None:
        super().__init__()
        self._loop = loop

    def select(self, timeout: float | None = None) -> Any:
        events = super().select(0)
        if events or timeout == 0 or self._loop.on_idle(timeout):
            return events
        return super().select(None)  # Only another thread can bring work now.
