"""An actor's readiness and metrics. It is asked through its mailbox, so being measured changes no decision."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator
from typing import NoReturn

import anyio

from actorq.client.broker_transport import BrokerTransport
from actorq.client.queries import add_unnoticed
from actorq.link.link import Link
from actorq.model.errors import ActorqError
from actorq.model.status import STATES, QueueStats
from actorq.runtime.status import ActorStatus
from actorq.telemetry.metrics import BACKLOG, JOBS, LAG, LEADER, OLDEST_READY
from actorq.telemetry.readings import MOST_QUEUES, Cap, Reading
from actorq.wire.addresses import DISPATCHER, Address
from actorq.wire.messages import Count, Ping

SCRAPE_TIMEOUT = 3.0
ANSWER_TIMEOUT = 600.0
# Counts that came too late for one scrape serve the next, unless they are older than this.
FRESH_FOR = 30.0


class ActorMonitor:
    def __init__(self, mailbox: Address, link: Link) -> None:
        self.status = ActorStatus(mailbox.name)
        self._mailbox = mailbox
        self._link = link
        self._wanted, self._answered = asyncio.Event(), asyncio.Event()
        self._asked_at = self._answered_at = 0.0
        self._lag: float | None = None
        self._queues: dict[str, QueueStats] = {}
        self._cap = Cap(MOST_QUEUES)

    def trouble(self) -> str:
        if self.status.ready:
            return ""
        return f"The {self.status.name} actor cannot reach {'the broker' if self.status.has_store else 'its store'}."

    async def measure(self) -> list[Reading]:
        """The actor's metrics, while `run` runs. What is unknown is left out: an autoscaler would act on a 0."""
        status, labels = self.status, {"actorq.actor": self.status.name}
        lag = await self._measure_lag() if status.leads else None
        readings = [Reading(LEADER, labels, int(status.leads))]
        if status.leads and lag is not None:
            readings.append(Reading(LAG, labels, lag))
            if status.ready and time.monotonic() - self._answered_at < FRESH_FOR:
                readings += queue_readings(self._queues, self._cap)
        return readings

    async def run(self) -> NoReturn:
        """Ask the actor whenever a measurement wants that. An answer may come long after its scrape has ended."""
        while True:
            await self._wanted.wait()
            await self._ask()
            self._wanted.clear()
            self._answered.set()

    async def _measure_lag(self) -> float | None:
        """Only one question is open at a time, so the lag of an actor that hangs goes on growing."""
        if not self._wanted.is_set():
            self._asked_at = time.monotonic()
            self._answered.clear()
            self._wanted.set()
        with anyio.move_on_after(SCRAPE_TIMEOUT):
            await self._answered.wait()
            return self._lag
        return max(self._lag or 0.0, time.monotonic() - self._asked_at)

    async def _ask(self) -> None:
        question, kind = (Count, dict[str, QueueStats]) if self._mailbox == DISPATCHER else (Ping, None)
        lag = None
        with contextlib.suppress(ActorqError):
            await self._link.open_inbox()  # First, or the time that it takes to connect would pass for lag.
            await self._link.reconnector.ensure_declared(self._mailbox)
            began = time.monotonic()
            queues = await self._link.ask(self._mailbox, question, kind, ANSWER_TIMEOUT, absence=0) or {}
            lag = time.monotonic() - began
            await add_unnoticed(BrokerTransport(asyncio.get_running_loop(), self._link, ANSWER_TIMEOUT), queues)
            self._queues, self._answered_at = queues, began + lag
        self._lag = lag


def queue_readings(queues: dict[str, QueueStats], cap: Cap) -> Iterator[Reading]:
    grouped: defaultdict[str, list[QueueStats]] = defaultdict(list)
    for name, stats in queues.items():
        grouped[cap(name)].append(stats)
    for name, group in grouped.items():
        labels = {"actorq.queue": name}
        counts = {state: sum(getattr(stats, state) for stats in group) for state in STATES}
        yield from (Reading(JOBS, labels | {"actorq.state": state}, count) for state, count in counts.items())
        yield Reading(BACKLOG, labels, counts["ready"] + counts["running"])
        yield Reading(OLDEST_READY, labels, max(stats.oldest_ready_seconds for stats in group))
