"""How many parcels of a queue a worker accepts at a time, and when it gives jobs up for an idle worker.

No fixed number suits both a stream of lone no-op jobs, which needs hundreds in flight, and slow jobs, for which one
spare parcel is hoarding. So the window grows only while it leaves slots empty.
"""

import math
from collections import Counter
from collections.abc import Container

from msgspec import Struct

from actorq.worker.core.effects import AnnounceIdle, CheckBacklog, Effect, ListenForIdle, Subscribe
from actorq.worker.core.ready import ReadyQueue, ReadyQueues

SMALLEST = 2
LARGEST = 512
GROWTH = 4
PACKED_JOBS = 64
PACKED_WINDOW = 32
# What may wait in a worker.
MOST_JOBS = 8192
MOST_BYTES = 16 << 20  # A waiting job takes twice its size: as it came, and decoded.
# A job that has waited this long in a worker shows that the worker has too much.
STALE = 0.5
PEAK_MEMORY = 2.0
# An idle worker says so after a moment, and then regularly.
IDLE_DELAY = 0.1
IDLE_INTERVAL = 0.5
UNSUBSCRIBE_DELAY = 5.0
# The parcels that a cancelled consumer left at the head of its queue reach the next one within this time.
RETURN_TIME = 0.5


class Demand(Struct, kw_only=True):
    open: int
    # The most that were open at once, and the largest, in the last few seconds.
    peak: int
    parcel_jobs: int
    parcel_bytes: int
    # How long the oldest job of this queue has waited here, if any does.
    waited: float | None
    free_slots: bool
    # Every slot has been busy for a while, or the worker must take nothing for another reason.
    stalled: bool


def next_window(window: int, demand: Demand) -> int:
    """0 means "do not consume". Each change costs a new consumer, so the steps are large."""
    if demand.stalled or (demand.waited or 0) > STALE:
        return 0
    affordable = min(LARGEST, MOST_JOBS // max(demand.parcel_jobs, 1), MOST_BYTES // max(demand.parcel_bytes, 1))
    # A new consumer's window comes on top of what is open, and nothing is acked while a report awaits its confirm.
    has_room = demand.waited is None and demand.open <= affordable
    if window == 0:
        return SMALLEST if has_room else 0
    if has_room and demand.free_slots and demand.open >= window and window * GROWTH <= affordable:
        return window * GROWTH
    if window > affordable * GROWTH or window > demand.peak * GROWTH**2:
        return max(window // GROWTH, SMALLEST)
    return window


class Subscription(Struct):
    """The consumer of one queue, and what has lately arrived on it."""

    ready: ReadyQueue
    window: int = 0
    changing: bool = False
    checking_backlog: bool = False
    # A window counts parcels, so large ones after small ones can overfill the worker. Only their receipts are kept,
    # to put them back once the consumer has gone.
    overflow: list[object] = []
    peak: int = 0
    parcel_jobs: int = 1
    parcel_bytes: int = 1
    peak_at: float = 0.0
    # RabbitMQ takes back the parcels that are on their way to a consumer when it is cancelled, and marks them as
    # delivered before. If the last parcel was new, then marked ones that come first to the next consumer are those.
    last_was_new: bool = False
    expects_returns_until: float = 0.0

    def note(self, open_parcels: int, jobs: int, size: int, now: float) -> None:
        self.parcel_jobs = jobs
        if now - self.peak_at > PEAK_MEMORY:
            self.peak, self.parcel_bytes, self.peak_at = open_parcels, size, now
        else:
            self.peak, self.parcel_bytes = max(self.peak, open_parcels), max(self.parcel_bytes, size)

    def is_crowded(self, open_parcels: int) -> bool:
        """Whether the broker will soon have to wait for acks."""
        return open_parcels >= max(min(self.window, LARGEST // GROWTH), 1)

    def next_window(self, open_parcels: int, now: float, *, free_slots: bool, stalled: bool) -> int:
        jobs = self.ready.jobs
        demand = Demand(
            open=open_parcels,
            peak=self.peak if now - self.peak_at <= 2 * PEAK_MEMORY else open_parcels,
            parcel_jobs=self.parcel_jobs,
            parcel_bytes=self.parcel_bytes,
            waited=now - jobs[0].received_at if jobs else None,
            free_slots=free_slots,
            stalled=stalled or bool(self.overflow),
        )
        window = next_window(self.window, demand)
        # The dispatcher packs these jobs only if they are short, and itself limits how many are out. They wait for
        # leases and confirms more than for slots, which would never show that the window is too small.
        is_packed = self.ready.address.kind != "work" and self.parcel_jobs >= PACKED_JOBS
        return max(window, PACKED_WINDOW) if window and is_packed else window


class Prefetch:
    """The subscriptions of one connection."""

    def __init__(self, ready: ReadyQueues) -> None:
        self.subscriptions = {name: Subscription(queue) for name, queue in ready.by_name.items()}
        self.gave_up_at = -math.inf
        self._ready = ready
        self._announce_at = math.inf
        self._listen_until = 0.0
        for queue in ready.by_name.values():
            ready.expect(queue, True)

    def include(self, queue: ReadyQueue) -> None:
        self.subscriptions[queue.name] = Subscription(queue)
        self._ready.expect(queue, True)
        self._ready.expect(self._ready.by_name[queue.address.name], True)

    def tune(
        self,
        effects: list[Effect],
        now: float,
        open_parcels: Counter[str],
        paused: Container[str],
        *,
        free_slots: bool,
        stalled: bool,
    ) -> None:
        for name, each in self.subscriptions.items():
            if not each.changing:
                is_paused = each.ready.address.name in paused
                window = each.next_window(open_parcels[name], now, free_slots=free_slots, stalled=stalled or is_paused)
                if window != each.window:
                    each.window, each.changing = window, True
                    if each.last_was_new:
                        each.expects_returns_until = now + RETURN_TIME
                    effects.append(Subscribe(name, window))
                if not window:
                    self._ready.expect(each.ready, not is_paused)
        for queue in self._ready.awaited():
            # With no consumer, nothing would tell of a job that came after the check.
            if (each := self.subscriptions[queue.name]).window and not each.changing:
                self._check_backlog(effects, each, for_peer=False)

    def share(self, effects: list[Effect], now: float, *, idle: bool, busy: bool) -> None:
        """Only a worker with waiting jobs listens for idle ones, so a fleet that is all idle delivers nothing."""
        if not idle:
            self._announce_at = math.inf
        elif self._announce_at == math.inf:
            self._announce_at = now + IDLE_DELAY
        elif now >= self._announce_at:
            self._announce_at = now + IDLE_INTERVAL
            effects.append(AnnounceIdle())
        if busy:
            if not self._listen_until:
                effects.append(ListenForIdle(True))
            self._listen_until = now + UNSUBSCRIBE_DELAY
        elif 0 < self._listen_until < now:
            self._listen_until = 0.0
            effects.append(ListenForIdle(False))

    def peer_idle(self, effects: list[Effect], queues: list[str]) -> None:
        """A worker can be idle between two deliveries of a backlog, where jobs that are handed back go to the tail."""
        for queue in queues:
            self._check_backlog(effects, self.subscriptions[queue], for_peer=True)

    def _check_backlog(self, effects: list[Effect], subscription: Subscription, *, for_peer: bool) -> None:
        if not subscription.checking_backlog:
            subscription.checking_backlog = True
            effects.append(CheckBacklog(subscription.ready.name, for_peer))
