"""Cuts from each delivery what actorq does not read, before pamqp decodes it.

Another publisher's routing key or properties can be any bytes. pamqp ends the connection on those that it cannot
decode, and would do so again at each redelivery.
"""

import asyncio
import io
import struct

REPEAT = "repeat"

_START = struct.Struct(">BHI")  # A frame's kind, channel and size. One more byte ends it.
_METHOD, _HEADER = 1, 2
_DELIVER = struct.pack(">HH", 60, 60)
_TYPE_FLAG, _REPEAT = b"\x00\x20", bytes([len(REPEAT)]) + REPEAT.encode()


def trim(kind: int, payload: bytes) -> bytes:
    if kind == _HEADER:
        # The body's size stays. Another's message that passes for a repeat costs only a claim.
        return payload[:12] + (_TYPE_FLAG + _REPEAT if _REPEAT in payload[12:] else b"\0\0")
    if kind == _METHOD and payload.startswith(_DELIVER):
        # The consumer, the delivery's tag and its flag stay. The exchange and the routing key become empty.
        return payload[: 5 + payload[4] + 9] + b"\0\0"
    return payload


class TrimmingReader:
    """The part of a `StreamReader` that aiormq uses. It never reads across the end of a frame."""

    def __init__(self, reader: asyncio.StreamReader) -> None:
        self.at_eof = reader.at_eof
        self._read = reader.readexactly
        self._frame = io.BytesIO()

    async def readexactly(self, count: int) -> bytes:
        if part := self._frame.read(count):
            return part
        kind, channel, size = _START.unpack(await self._read(_START.size))
        rest = await self._read(size + 1)
        payload = trim(kind, rest[:-1])
        self._frame = io.BytesIO(_START.pack(kind, channel, len(payload)) + payload + rest[-1:])
        return self._frame.read(count)
