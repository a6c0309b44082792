"""Consumes the work queues, no faster than the slots can use them."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from actorq.broker.port import Connection, Delivery
from actorq.link.link import Link
from actorq.link.tasks import ThreadSafeEvent
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.codec import unpack
from actorq.wire.messages import Message, Unreadable
from actorq.worker.local_job import LocalJob, Parcel, hold
from actorq.worker.ready_queues import ReadyQueue
from actorq.worker.report import Reporter
from actorq.worker.slots import Slots
from actorq.worker.start_checks import StartChecks
from actorq.worker.window import Demand, next_window

PEAK_MEMORY = 2.0


@dataclass
class Subscription:
    line: ReadyQueue
    name: str
    consumer: str | None = None
    window: int = 0
    peak: int = 0
    peak_at: float = 0.0
    parcel_jobs: int = 1
    parcel_bytes: int = 1


class Intake:
    def __init__(
        self,
        link: Link,
        slots: Slots,
        reporter: Reporter,
        start_checks: StartChecks,
        is_stalled: Callable[[float], bool],
    ) -> None:
        self.changed = ThreadSafeEvent()
        self.consuming = False
        self._link = link
        self._slots = slots
        self._lines = slots.lines
        self._compiled_tasks = slots.runner.compiled_tasks
        self._reporter = reporter
        self._deliveries = reporter.deliveries
        self._start_checks = start_checks
        self._is_stalled = is_stalled
        self._stopped = asyncio.Event()
        self._stopped.set()
        self._setting_aside: set[asyncio.Task[None]] = set()

    async def run(self, connection: Connection) -> None:
        """Consume for as long as `connection` lasts."""
        await self._start_checks.cancels.asked.wait()  # A queue may hold jobs that were cancelled long ago.
        subscriptions = {}
        for queue, line in self._lines.by_queue.items():
            await self._link.reconnector.ensure_declared(work_queue(queue))
            subscriptions[line] = Subscription(line, self._link.reconnector.topology.name(work_queue(queue)))
            self._lines.expect(line, True)
        self._stopped.clear()
        try:
            while not self._lines.closed:
                for subscription in subscriptions.values():
                    await self._tune(connection, subscription)
                self.consuming = True
                for line in self._lines.awaited():
                    await self._check_expected(connection, subscriptions[line])
                await self.changed.wait()
            for subscription in subscriptions.values():
                await self._resubscribe(connection, subscription, 0)
            self._stopped.set()
            await connection.lost.wait()
        finally:
            self.consuming = False
            self._stopped.set()
            self._let_go()

    async def stop(self) -> None:
        """Cancel the consumers, then give back every turn that has not started."""
        self._lines.closed = True
        self.changed.set()
        await self._stopped.wait()
        await self._give_back(lambda queue: True)

    async def _give_back(self, of_queue: Callable[[str], bool]) -> None:
        waiting = self._lines.remove(lambda local: of_queue(local.queue))
        untouched = {
            parcel
            for parcel in self._deliveries.parcels
            if of_queue(parcel.queue)
            and parcel.turns
            and all(local.stage == "waiting" and local.told == "nothing" for local in parcel.turns)
        }
        for local in waiting:
            if local.parcel not in untouched:
                self._reporter.hand_back(local)
            else:
                self._reporter.forget(local)
        await self._deliveries.requeue(list(untouched))

    async def _tune(self, connection: Connection, subscription: Subscription) -> None:
        now, line = time.monotonic(), subscription.line
        if line.queue in self._start_checks.cancels.paused_queues:
            if subscription.window or line.expecting or line.turns:
                await self._resubscribe(connection, subscription, 0)
                await self._give_back(line.queue.__eq__)
                self._lines.expect(line, False)
                self._slots.wake()
            return
        open_now = self._deliveries.open[line.queue]
        if now - subscription.peak_at > PEAK_MEMORY:
            subscription.peak, subscription.peak_at = open_now, now
        oldest = self._lines.oldest(line)
        demand = Demand(
            open=open_now,
            peak=subscription.peak,
            parcel_jobs=subscription.parcel_jobs,
            parcel_bytes=subscription.parcel_bytes,
            waited=None if oldest is None else now - oldest,
            free_slots=self._slots.any_free(),
            stalled=self._is_stalled(now),
        )
        if (window := next_window(subscription.window, demand)) != subscription.window:
            await self._resubscribe(connection, subscription, window)
            self.changed.set()

    async def _resubscribe(self, connection: Connection, subscription: Subscription, window: int) -> None:
        """A consumer's window is fixed, so a new window is a new consumer."""
        if subscription.consumer is not None:
            await connection.cancel(subscription.consumer)
        subscription.consumer, subscription.window = None, window
        if window:
            receive = partial(self._receive, connection, subscription)
            subscription.consumer = await connection.consume(subscription.name, window, receive)
        else:
            self._lines.expect(subscription.line, True)

    async def _check_expected(self, connection: Connection, subscription: Subscription) -> None:
        if not subscription.window:
            return  # Nothing would tell of a job that came after the check, and lower queues would overtake it.
        if not (await connection.depth(subscription.name)).messages and not subscription.line.turns:
            self._lines.expect(subscription.line, False)
            self._slots.wake()

    def _receive(self, connection: Connection, subscription: Subscription, delivery: Delivery) -> None:
        line, now = subscription.line, time.monotonic()
        parcel = Parcel(connection, delivery.tag, line.queue, now, [])
        self._deliveries.add(parcel)
        fresh = self._unpack(parcel, delivery)
        open_now = self._deliveries.open[line.queue]
        subscription.parcel_jobs, subscription.parcel_bytes = len(parcel.turns), len(delivery.body)
        if open_now >= subscription.peak:
            subscription.peak, subscription.peak_at = open_now, now
        if open_now >= subscription.window:
            self.changed.set()
        if not line.expecting and (self._lines.strict or open_now >= subscription.window):
            self._lines.expect(line, True)
        self._lines.add(line, fresh)
        self._slots.wake()

    def _unpack(self, parcel: Parcel, delivery: Delivery) -> list[LocalJob]:
        """Fill the parcel, and give those of its turns that this process does not hold already."""
        source = f"queue {parcel.queue}"
        known = self._reporter.local
        fresh: list[LocalJob] = []
        unreadable: list[Message] = []
        for turn in unpack(delivery.body, source):
            local = hold(self._compiled_tasks, turn, parcel.queue)
            if isinstance(local, Unreadable):
                unreadable.append(local)
                continue
            local.parcel, local.received_at = parcel, parcel.received_at
            if delivery.repeat:
                local.repeat = local.must_claim = True
            parcel.turns.append(local)
            twin = known.get(local.job.id)
            if twin is not None and twin.turn.number == local.turn.number:
                self._reporter.lease(local)  # The twin runs. This copy may go once the ledger has the job.
            else:
                if twin is None or twin.turn.number < local.turn.number:  # A stale copy must not hide the live turn.
                    known[local.job.id] = local
                fresh.append(local)
                if local.guarded:
                    self._start_checks.lease_ahead(local)
        parcel.unreported = len(parcel.turns)
        if unreadable or not parcel.turns:
            parcel.unreported += 1
            task = asyncio.create_task(self._set_aside(parcel, unreadable))
            self._setting_aside.add(task)
            task.add_done_callback(self._setting_aside.discard)
        return fresh

    async def _set_aside(self, parcel: Parcel, unreadable: list[Message]) -> None:
        await self._link.send(DISPATCHER, *unreadable)
        parcel.unreported -= 1
        if not parcel.unreported:
            await self._deliveries.ack([parcel])

    def _let_go(self) -> None:
        """The broker gives the open deliveries to others. What has started, or was reported, stays ours."""
        for local in self._lines.remove(lambda local: local.parcel is not None and local.told == "nothing"):
            self._reporter.finish(local, None)
        for parcel in self._deliveries.parcels:
            for local in parcel.turns:
                local.must_claim = local.must_claim or local.parcel is not None
        self._deliveries.forget()
        for line in self._lines.by_queue.values():
            self._lines.expect(line, False)
        self._slots.wake()
