"""Counts this process's turns for the supervisor. A slot only leaves a note, and the desk's thread adds them up."""

import asyncio
from collections import deque
from collections.abc import Callable
from typing import NoReturn

from actorq.telemetry.readings import OTHER
from actorq.telemetry.tally import Tally
from actorq.wire.messages import Verdict
from actorq.worker.local_job import LocalJob

INTERVAL = 0.25


class Meter:
    def __init__(self, finish: Callable[[LocalJob, Verdict | None], None], send: Callable[[Tally], None]) -> None:
        self._finish = finish
        self._send = send
        self._notes: deque[tuple[Verdict, str, float]] = deque()

    def finish(self, local: LocalJob, verdict: Verdict | None) -> None:
        if verdict is not None:
            job = local.job
            due_at = max(job.enqueued_at, job.due_at) if local.turn.attempt == 1 and not local.turn.releases else 0.0
            self._notes.append((verdict, job.task if local.compiled else OTHER, due_at))
        self._finish(local, verdict)

    async def run(self) -> NoReturn:
        try:
            while True:
                await asyncio.sleep(INTERVAL)
                self._flush()
        finally:
            self._flush()

    def _flush(self) -> None:
        tally = Tally()
        for _ in range(len(self._notes)):
            tally.add(*self._notes.popleft())
        if tally.counts:
            self._send(tally)
