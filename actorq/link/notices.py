"""Tells the ledger of plain jobs, which went straight to their work queues."""

import asyncio
from functools import partial

from actorq.link.link import Link
from actorq.link.sender import PARCEL_BYTES
from actorq.link.tasks import wait_up_to
from actorq.wire.addresses import DISPATCHER
from actorq.wire.codec import encode
from actorq.wire.messages import Notice

# Notices are gathered for this long, so a stream of lone enqueues costs the ledger ten messages a second.
SEND_DELAY = 0.1
TIMEOUT = 60.0
# A notice holds its whole job, and a mailbox can be slower to confirm than a work queue.
UNCONFIRMED_BYTES = PARCEL_BYTES


class Notices:
    """Gathers and sends notices. A slow mailbox delays enqueues by up to `longest_wait`; a stuck one gets no more."""

    def __init__(self, link: Link, longest_wait: float) -> None:
        self._link = link
        self._longest_wait = longest_wait
        self._gathered: list[bytes] = []
        self._gathered_bytes = 0
        self._timer: asyncio.TimerHandle | None = None
        self._unconfirmed_bytes = 0
        self._room = asyncio.Event()
        self._room.set()
        self._wait_until = 0.0

    async def wait_for_room(self) -> None:
        if not self._room.is_set():
            await wait_up_to(self._wait_left(), self._room.wait())

    def add(self, jobs: list[bytes], size: int) -> None:
        if not self._room.is_set() and self._wait_left() <= 0:
            return  # The ledger will first hear of these from their workers.
        self._gathered += map(encode, map(Notice, jobs))
        self._gathered_bytes += size
        if self._gathered_bytes >= PARCEL_BYTES:
            self.flush()
        elif self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(SEND_DELAY, self.flush)

    def flush(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        if self._gathered:
            for publication in self._link.publish(DISPATCHER, self._gathered, TIMEOUT):
                self._count(publication.size)
                publication.outcome.add_done_callback(partial(self._count, -publication.size))
            self._gathered, self._gathered_bytes = [], 0

    def _wait_left(self) -> float:
        return self._wait_until - asyncio.get_running_loop().time()

    def _count(self, size: int, _outcome: object = None) -> None:
        self._unconfirmed_bytes += size
        if self._unconfirmed_bytes <= UNCONFIRMED_BYTES:
            self._room.set()
        elif self._room.is_set():
            self._room.clear()
            self._wait_until = asyncio.get_running_loop().time() + self._longest_wait
