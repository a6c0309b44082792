"""Splits the outgoing rows of version 0.1, which put all of a transaction's mail into one, however large."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Protocol, runtime_checkable

import msgspec

from actorq.model.tables import Key, Rows
from actorq.wire.addresses import Address
from actorq.wire.tables import Outgoing
from actorq.wire.transaction import OUTGOING_ROW_BYTES

# More than a row of this version can take, with the largest message that there is.
OVERSIZED_BYTES = 20 << 20
READ_BYTES = 8 << 20
# MessagePack's first bytes of binaries, strings and arrays, and how many bytes of length follow each.
_LENGTH_BYTES = {0xC4: 1, 0xC5: 2, 0xC6: 4, 0xD9: 1, 0xDA: 2, 0xDB: 4, 0xDC: 2, 0xDD: 4}


@runtime_checkable
class ReadableInParts(Protocol):
    def all_sizes(self) -> list[tuple[Any, int]]:
        """The key and size of every row, in order."""

    def read_part(self, key: Key, start: int, size: int) -> bytes: ...


def split(outbox: Rows[Outgoing]) -> None:
    """Rows from the first oversized one on get new numbers, so that the mail keeps its order."""
    if not isinstance(outbox, ReadableInParts):
        return
    sizes = outbox.all_sizes()
    first = next((place for place, (_, size) in enumerate(sizes) if size > OVERSIZED_BYTES), len(sizes))
    last = sizes[-1][0] if sizes else 0
    for number, size in sizes[first:]:
        for row in _pieces(number, size, partial(outbox.read_part, number)):
            row.number = last = last + 1
            outbox.put(row)
            outbox.release()
        outbox.delete(number)


def _pieces(number: int, size: int, read_part: Callable[[int, int], bytes]) -> Iterator[Outgoing]:
    """The row is the array [number, [kind, name], [message, ...], spread]. msgspec can only decode it whole."""
    stream = io.BufferedReader(_Stream(read_part), min(READ_BYTES, size))

    def length() -> int:
        first = stream.read(1)[0]
        if first in _LENGTH_BYTES:
            return int.from_bytes(stream.read(_LENGTH_BYTES[first]))
        return first & (0x1F if first >= 0xA0 else 0x0F)  # A short string or array has its length in this byte.

    stream.read(1 + len(msgspec.msgpack.encode(number)))
    address = msgspec.convert([stream.read(length()).decode() for _ in range(length())], Address)
    spread = msgspec.msgpack.decode(read_part(size - 1, 1), type=bool)
    messages, total = list[bytes](), 0
    for left in reversed(range(length())):
        messages.append(stream.read(length()))
        total += len(messages[-1])
        if total > OUTGOING_ROW_BYTES or not left:
            yield Outgoing(number, address, messages, spread)
            messages, total = [], 0


class _Stream(io.RawIOBase):
    def __init__(self, read_part: Callable[[int, int], bytes]) -> None:
        self._read_part = read_part
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        part = self._read_part(self._position, len(buffer))
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)
