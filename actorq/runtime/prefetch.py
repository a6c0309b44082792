"""Deliveries that the broker has sent and the actor has yet to read."""

import os
import tempfile
from collections import deque
from typing import IO

from actorq.broker.port import Delivery

MEMORY_BYTES = 32 << 20


class Prefetched:
    """A queue of deliveries that keeps bodies beyond `MEMORY_BYTES` in a temporary file.

    The broker limits a prefetch by count alone. A smaller count would need a new consumer, and a mailbox goes to a
    standby as soon as its consumer is cancelled.
    """

    def __init__(self) -> None:
        # Each with the offset and length of its body, if that is in the file.
        self._deliveries: deque[tuple[Delivery, tuple[int, int] | None]] = deque()
        self._in_memory = 0
        self._file: IO[bytes] | None = None
        self._in_file = 0

    def __len__(self) -> int:
        return len(self._deliveries)

    def append(self, delivery: Delivery) -> None:
        body = delivery.body
        if self._in_memory + len(body) > MEMORY_BYTES and (place := self._write(body)):
            self._deliveries.append((Delivery(b"", delivery.tag, delivery.repeat), place))
        else:
            self._in_memory += len(body)
            self._deliveries.append((delivery, None))

    def take(self, size: int) -> list[Delivery]:
        """The oldest deliveries, until they add up to `size` bytes."""
        taken = []
        while self._deliveries and size > 0:
            delivery, place = self._deliveries.popleft()
            if place is None:
                self._in_memory -= len(delivery.body)
            else:
                delivery.body = self._read(*place)
            taken.append(delivery)
            size -= len(delivery.body)
        return taken

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None

    def _write(self, body: bytes) -> tuple[int, int] | None:
        """None if there is no disk to write to, which must not lose the delivery."""
        try:
            self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            offset = self._file.seek(0, os.SEEK_END)
            if self._file.write(body) != len(body):
                return None
        except OSError:
            return None
        self._in_file += 1
        return offset, len(body)

    def _read(self, offset: int, length: int) -> bytes:
        assert self._file is not None
        body = os.pread(self._file.fileno(), length, offset)
        self._in_file -= 1
        if not self._in_file:
            self.close()
        return body
