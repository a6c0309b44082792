"""What `memory://` gives: the actors and one worker inside the program itself, on the real clock."""

import asyncio
import logging
import math
import threading

from actorq.sdk.app import App
from actorq.testing.clock import RunningClock
from actorq.testing.drain import Drain
from actorq.testing.harness import Harness

IDLE_DELAY = 0.02

log = logging.getLogger("actorq")


class Trial(Harness):
    """A harness that drains by itself, for as long as the process lasts. It keeps nothing."""

    _new_clock = RunningClock

    def start(self) -> None:
        log.warning("With memory://, jobs run inside this process and are lost when it ends.")
        self.__enter__()
        self._worker.is_working = True  # Already, or a wait for the first result could give up before the work begins.
        threading.Thread(target=lambda: asyncio.run(self._work_for_ever()), name="actorq-trial", daemon=True).start()

    async def _work_for_ever(self) -> None:
        try:
            async with self._worker.working(None):
                while True:
                    await Drain(self._worker, math.inf, raise_errors=False, twice=False).run()
                    await asyncio.sleep(IDLE_DELAY)
        finally:
            self._worker.is_working = False


def start_trial(app: App) -> Harness:
    (trial := Trial(app)).start()
    return trial
