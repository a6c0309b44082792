"""Keeps work from waiting in a busy worker while another has nothing to do."""

import asyncio
import math
import time
from typing import NoReturn

from actorq.broker.port import Connection, Delivery
from actorq.link.link import Link
from actorq.wire.addresses import DISPATCHER, IDLE_WORKERS, work_queue
from actorq.wire.codec import encode, unpack
from actorq.wire.messages import Idle
from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.report import Reporter
from actorq.worker.window import STALE

LOOK_INTERVAL = 0.1
IDLE_INTERVAL = 0.5
UNSUBSCRIBE_DELAY = 5.0


class Sharing:
    """Only a worker with waiting turns listens, so a fleet that is all idle delivers nothing to anyone.

    Turns go back only for an idle worker's sake: during a backlog that would send them to the tail.
    """

    def __init__(self, link: Link, lines: ReadyQueues, reporter: Reporter, worker: str) -> None:
        self.idle_since: float | None = None
        self.gave_up_at = -math.inf
        self._link = link
        self._lines = lines
        self._reporter = reporter
        self._idle = Idle(worker, list(lines.by_queue))
        self._wanted: set[str] = set()

    async def run(self, connection: Connection) -> NoReturn:
        listener, last_needed, last_said = None, 0.0, 0.0
        while True:
            now = time.monotonic()
            if self.idle_since is not None and now - self.idle_since >= LOOK_INTERVAL:
                if now - last_said >= IDLE_INTERVAL:
                    last_said = now
                    self._link.publish(IDLE_WORKERS, [encode(self._idle)], IDLE_INTERVAL)
            elif self._lines.has_work():
                last_needed = now
                listener = listener or (await self._link.reconnector.listen(connection, self._hear, IDLE_WORKERS))[1]
                await self._give_up(now)
            if listener and now - last_needed > UNSUBSCRIBE_DELAY:
                await connection.cancel(listener)
                listener = None
            self._wanted = set() if now > last_needed else self._wanted
            await asyncio.sleep(LOOK_INTERVAL)

    def _hear(self, delivery: Delivery) -> None:
        for message in unpack(delivery.body, IDLE_WORKERS.name):
            if isinstance(message, Idle) and message.worker != self._idle.worker:
                self._wanted.update(message.queues)

    async def _give_up(self, now: float) -> None:
        wanted, self._wanted = self._wanted, set()
        lines = self._lines
        stale = {
            queue
            for queue in wanted & lines.by_queue.keys()
            if now - (lines.oldest(lines.by_queue[queue]) or now) > STALE
            # A worker can be idle for a moment between two deliveries of a backlog.
            and not (await self._link.reconnector.depth(work_queue(queue))).messages
        }
        # They travel through the dispatcher. Without one they are better off waiting here.
        if stale and (await self._link.reconnector.depth(DISPATCHER)).consumers:
            self.gave_up_at = now
            for local in lines.remove(lambda local: local.queue in stale):
                self._reporter.hand_back(local)
