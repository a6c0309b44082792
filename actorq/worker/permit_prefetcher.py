"""Asks for the permits of the turns that will start within milliseconds.

A slot that asks for its own permit spends a round trip on each job, which is most of a short job's time.
"""

import asyncio
import time
from collections.abc import Callable

from actorq.worker.local_job import LocalJob
from actorq.worker.ready_queues import ReadyQueues

FORESEEN = 0.02
MOST_FORESEEN = 1024
LOOK_INTERVAL = 0.002
# A turn that has not started this long after its answer came is given back, since its permit keeps others out.
UNUSED_PERMIT_TIMEOUT = 0.25


class PermitPrefetcher:
    def __init__(
        self, lines: ReadyQueues, wish_ahead: Callable[[LocalJob], None], hand_back: Callable[[LocalJob], None]
    ) -> None:
        self._lines = lines
        self._wish_ahead = wish_ahead
        self._hand_back = hand_back
        self._usual_duration = 1.0
        self._looked_at = 0.0
        self._waits: set[asyncio.Task[None]] = set()

    def note_duration(self, seconds: float) -> None:
        """From any thread."""
        self._usual_duration += (seconds - self._usual_duration) / 8

    def look(self) -> None:
        now, wall_time = time.monotonic(), time.time()
        if now - self._looked_at < LOOK_INTERVAL:
            return
        self._looked_at = now
        count = int(FORESEEN / max(self._usual_duration, FORESEEN / MOST_FORESEEN))
        wished: list[LocalJob] = []
        last = None
        for local in self._lines.upcoming(count):
            if not local.guarded:
                break  # Nothing says how long this one takes.
            if local.start_by < wall_time:
                local.wish_ahead = None
            if local.wish_ahead is None:
                self._wish_ahead(local)
                if local.wish_ahead is not None:
                    wished.append(local)
                    last = local.wish_ahead
        if last is not None:
            self._waits.add(wait := asyncio.create_task(self._give_back(wished, last.answered)))
            wait.add_done_callback(self._waits.discard)

    def close(self) -> None:
        for wait in self._waits:
            wait.cancel()

    async def _give_back(self, wished: list[LocalJob], answered: asyncio.Event) -> None:
        await answered.wait()
        await asyncio.sleep(UNUSED_PERMIT_TIMEOUT)
        if unused := {id(local) for local in wished if local.stage == "waiting"}:
            for local in self._lines.remove(lambda local: id(local) in unused):
                self._hand_back(local)
