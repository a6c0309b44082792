"""Moves jobs from Redis to the broker."""

import logging
import math
import random
import time
from collections.abc import Mapping

from actorq.client.transport import OutgoingJobs
from actorq.model.errors import ActorqError
from actorq.resque.calls import Calls
from actorq.resque.chunks import Chunk, Chunks, Ending, job_id
from actorq.resque.formats import failure
from actorq.sdk.app import App
from actorq.worker.settings import QueuePlan

log = logging.getLogger("actorq.resque")

# A chunk that has been moving this long is sent again, in case its bridge has died.
RESEND_AFTER = 5.0


def polling_order(plan: QueuePlan, rng: random.Random) -> list[str]:
    """The order in which to try the queues. With weights it is random, with the same odds as goworker's shuffle."""
    if plan.strict:
        return list(plan.weights)
    return sorted(plan.weights, key=lambda queue: rng.expovariate(plan.weights[queue]))


class Mover:
    def __init__(self, app: App, plan: QueuePlan, chunks: Mapping[str, Chunks], poller: str) -> None:
        self._app = app
        self._plan = plan
        self._chunks = chunks
        self._poller = poller
        self._calls = {queue: Calls(app, queue) for queue in chunks}
        self._rng = random.Random()
        self._in_order = False
        self._resent_at = 0.0

    async def step(self) -> bool:
        """Move one chunk. Returns whether there was one."""
        await self._app.transport().connect()  # Without a broker, jobs stay in their queues.
        # At the start and after a failure, all that is on its way goes before anything newer.
        in_order, self._in_order = self._in_order, False
        if not in_order or time.monotonic() > self._resent_at + 1:
            await self._resend_unconfirmed(time.time() - RESEND_AFTER if in_order else math.inf)
        chunk = None
        for queue in polling_order(self._plan, self._rng):
            if chunk := await self._chunks[queue].take():
                await self._move(self._chunks[queue], chunk)
                break
        self._in_order = True
        return chunk is not None

    async def _resend_unconfirmed(self, taken_before: float) -> None:
        for chunks in self._chunks.values():
            for name in await chunks.unconfirmed(taken_before):
                await self._move(chunks, await chunks.read(name, await chunks.positions(name)))
        self._resent_at = time.monotonic()

    async def _move(self, chunks: Chunks, chunk: Chunk) -> None:
        calls, maker, jobs = self._calls[chunks.queue], self._app.job_maker(), OutgoingJobs()
        refused: list[Ending] = []
        reason = ""
        for position, payload in chunk.payloads.items():
            try:
                job = maker.make_job(calls.read(payload), time.time(), job_id(chunk.name, position))
            except Exception as error:  # The app's hooks and types can raise anything.
                reason = str(error) if isinstance(error, ActorqError) else f"{type(error).__name__}: {error}"
                refused.append(
                    Ending(position, "failed", self._poller, failure(chunks.queue, payload, reason, self._poller))
                )
            else:
                jobs.add(job, plain=False)
        await self._app.transport().send_jobs(jobs)
        await chunks.settle(chunk.name, refused, check_in=0)
        if refused:
            log.warning(
                "Put %d from queue %s on Resque's failed list. The last: %s", len(refused), chunks.queue, reason
            )
