"""Takes deliveries out of the bytes from the broker, and leaves all other frames to aiormq.

Another publisher's routing key or properties can be any bytes. pamqp ends the connection on those that it cannot
decode, and would do so again at each redelivery. Decoding them, and aiormq's queues and tasks for each frame, would
also take about a quarter of a worker's time for a lone job.
"""

import struct
import time
from collections.abc import Callable

from msgspec import Struct
from pamqp.constants import FRAME_HEADER, FRAME_METHOD
from pamqp.heartbeat import Heartbeat

REPEAT = "repeat"
# aiormq gives up a connection on which it sees no frame, and a busy broker sends no heartbeats. So while deliveries
# arrive, aiormq is given a heartbeat this often.
HEARTBEAT_INTERVAL = 0.5

_START = struct.Struct(">BHI")  # A frame's kind, channel and size. One more byte ends it.
_TAG_AND_FLAG = struct.Struct(">Q?")
_BODY_SIZE = struct.Struct(">4xQ")
_DELIVER = struct.pack(">HH", 60, 60)
_REPEAT = bytes([len(REPEAT)]) + REPEAT.encode()


class Incoming(Struct, gc=False):
    """A delivery, while its frames arrive. `missing` counts the bytes of its body that have yet to come."""

    consumer: bytes
    tag: int
    redelivered: bool
    parts: list[bytes]
    missing: int = 0
    sent_twice: bool = False


class DeliveryFilter:
    """Splits a socket's bytes: each whole delivery goes to `deliver`, and every other frame to `pass_on`."""

    def __init__(self, pass_on: Callable[[bytes], None], deliver: Callable[[Incoming], None]) -> None:
        self._pass_on = pass_on
        self._deliver = deliver
        self._rest = b""
        self._by_channel: dict[int, Incoming] = {}
        self._heartbeat_at = 0.0

    def feed(self, data: bytes) -> None:
        data, start = self._rest + data, 0
        while start + _START.size < len(data):
            kind, channel, size = _START.unpack_from(data, start)
            if (end := start + _START.size + size) >= len(data):
                break
            if not self._take(kind, channel, data[start + _START.size : end]):
                self._pass_on(data[start : end + 1])
            start = end + 1
        self._rest = data[start:]

    def _take(self, kind: int, channel: int, payload: bytes) -> bool:
        """Returns whether the frame is part of a delivery."""
        if kind == FRAME_METHOD:
            if is_delivery := payload.startswith(_DELIVER):
                tag_at = len(_DELIVER) + 1 + payload[len(_DELIVER)]  # After the consumer's name and its length.
                tag, redelivered = _TAG_AND_FLAG.unpack_from(payload, tag_at)
                self._by_channel[channel] = Incoming(payload[len(_DELIVER) + 1 : tag_at], tag, redelivered, [])
            return is_delivery
        if (incoming := self._by_channel.get(channel)) is None:
            return False
        if kind == FRAME_HEADER:
            (incoming.missing,) = _BODY_SIZE.unpack_from(payload)
            # Another's message that passes for a repeat costs only a claim.
            incoming.sent_twice = _REPEAT in payload[_BODY_SIZE.size :]
        else:
            incoming.parts.append(payload)
            incoming.missing -= len(payload)
        if not incoming.missing:
            self._deliver(self._by_channel.pop(channel))
        if (now := time.monotonic()) > self._heartbeat_at:
            self._heartbeat_at = now + HEARTBEAT_INTERVAL
            self._pass_on(Heartbeat.value)
        return True
