"""Tells the ledger of plain jobs, which went straight to their work queues."""

import asyncio
from functools import partial

import anyio

from actorq.link.link import Link
from actorq.link.sender import PARCEL_BYTES
from actorq.wire.addresses import DISPATCHER
from actorq.wire.codec import encode
from actorq.wire.messages import Notice

# Notices are gathered for up to this long, so a stream of lone enqueues costs the ledger four messages a second.
SEND_DELAY = 0.25
# A timer may fire this much early.
TIMER_SLACK = 0.005
TIMEOUT = 60.0
# A notice holds its whole job, and a mailbox can be slower to confirm than a work queue.
UNCONFIRMED_BYTES = 4 << 20


class Notices:
    """Gathers and sends notices. A slow mailbox delays enqueues by up to `longest_wait`; a stuck one gets no more."""

    def __init__(self, loop: asyncio.AbstractEventLoop, link: Link, longest_wait: float) -> None:
        self._loop = loop
        self._link = link
        self._longest_wait = longest_wait
        self._gathered: list[bytes] = []
        self._gathered_bytes = 0  # Threads may race for it, which only moves a flush.
        self._is_ticking = False  # Only the loop changes it.
        self._unconfirmed_bytes = 0
        self._room = asyncio.Event()
        self._room.set()
        self._wait_until = 0.0

    @property
    def has_room(self) -> bool:
        return self._room.is_set()

    async def wait_for_room(self) -> None:
        if not self.has_room:
            with anyio.move_on_after(self._wait_left()):
                await self._room.wait()

    def add(self, jobs: list[bytes], size: int) -> None:
        """From any thread. In a steady stream of small jobs it does not wake the loop."""
        if not self.has_room and self._wait_left() <= 0:
            return  # The ledger will first hear of these from their workers.
        self._gathered.extend(jobs)
        self._gathered_bytes += size
        if self._gathered_bytes >= PARCEL_BYTES and asyncio._get_running_loop() is self._loop:
            self.flush()
        elif self._gathered_bytes >= PARCEL_BYTES:
            self._loop.call_soon_threadsafe(self.flush)
        elif not self._is_ticking:
            self._loop.call_soon_threadsafe(self._tick_later)

    def flush(self) -> None:
        self._gathered_bytes = 0
        notices = list(map(encode, map(Notice, self._gathered.copy())))
        del self._gathered[: len(notices)]  # Another thread may have added more meanwhile.
        for publication in self._link.publish(DISPATCHER, notices, TIMEOUT) if notices else ():
            self._count(publication.size)
            publication.outcome.add_done_callback(partial(self._count, -publication.size))

    def _tick_later(self) -> None:
        """All producers send at the same moments of the clock, so that their notices share the syncs to disk."""
        if self._is_ticking:
            return
        self._is_ticking = True
        due_in = SEND_DELAY - self._link.now() % SEND_DELAY
        self._loop.call_later(due_in if due_in > TIMER_SLACK else due_in + SEND_DELAY, self._tick)

    def _tick(self) -> None:
        self._is_ticking = False
        if self._gathered:  # More are likely to come.
            self._tick_later()
        self.flush()

    def _wait_left(self) -> float:
        return self._wait_until - self._loop.time()

    def _count(self, size: int, _outcome: object = None) -> None:
        self._unconfirmed_bytes += size
        if self._unconfirmed_bytes <= UNCONFIRMED_BYTES:
            self._room.set()
        elif self._room.is_set():
            self._room.clear()
            self._wait_until = self._loop.time() + self._longest_wait
