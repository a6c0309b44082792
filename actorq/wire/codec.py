"""Parcels: each broker message is the MessagePack array `[version, [message, ...]]`."""

import contextlib
import functools
import operator
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import msgspec

from actorq.model.envelope import Envelope
from actorq.model.values import CODEC_ERRORS
from actorq.wire import cancels, cron, feed, gates, groups, listings, messages, operations, placement, steps
from actorq.wire.messages import Message, Turn, Unreadable

VERSION = 1
# The most that `pack` adds to the messages of a parcel.
PARCEL_OVERHEAD = 7
# What is kept of an unreadable body; more could not be passed on within RabbitMQ's 16 MiB.
KEPT_BYTES = 8 << 20
# Each entry of a body can become a row in one transaction.
_BOUNDED = msgspec.Meta(max_length=100_000)
Entries = Annotated[list[msgspec.Raw], _BOUNDED]

_KINDS = [
    kind
    for module in (messages, placement, feed, cancels, gates, groups, cron, operations, steps, listings)
    for kind in vars(module).values()
    if isinstance(kind, type) and issubclass(kind, Message) and kind.__struct_config__.tag is not None
]

encode = msgspec.msgpack.Encoder().encode
_ANY_KIND: Any = functools.reduce(operator.or_, _KINDS)
decode_message = msgspec.msgpack.Decoder[Message](_ANY_KIND).decode
_decode_messages = msgspec.msgpack.Decoder[list[Message]](Annotated[list[_ANY_KIND], _BOUNDED]).decode
decode_job = msgspec.msgpack.Decoder(Envelope).decode
_decode_parcel = msgspec.msgpack.Decoder(tuple[int, msgspec.Raw]).decode
_decode_list = msgspec.msgpack.Decoder(Entries).decode


def pack(encoded: Iterable[bytes]) -> bytes:
    return encode((VERSION, list(map(msgspec.Raw, encoded))))


def is_parcel(body: bytes) -> bool:
    return body.startswith(b"\x92")  # An array of two; no JSON text starts so.


def unpack(body: bytes, source: str) -> list[Message]:
    """The messages of a parcel. Whatever cannot be read comes back as `Unreadable`, and spoils nothing else."""
    try:
        version, content = _decode_parcel(body)
        if version != VERSION:
            return [unreadable(source, f"it has format {version}, and this actorq reads format {VERSION}", body)]
        with contextlib.suppress(*CODEC_ERRORS):
            return _decode_messages(content)
        parts = _decode_list(content)
    except CODEC_ERRORS as error:
        return [unreadable(source, f"it is not an actorq parcel ({error})", body)]
    found = []
    for part in parts:
        try:
            found.append(decode_message(part))
        except CODEC_ERRORS as error:
            found.append(unreadable(source, f"this actorq does not know it ({error})", pack([bytes(part)])))
    return found


def job_of(message: Message, queue: str, decode: Callable[[bytes], Envelope] = decode_job) -> Envelope | Unreadable:
    """For a message from a work queue."""
    if not isinstance(message, Turn):
        return message if isinstance(message, Unreadable) else set_aside(f"queue {queue}", "it is not a job", message)
    try:
        return decode(message.job)
    except CODEC_ERRORS as error:
        return set_aside(f"queue {queue}", f"its job cannot be read ({error})", message)


def unreadable(source: str, reason: str, body: bytes) -> Unreadable:
    if len(body) > KEPT_BYTES:
        reason += f"; only the first {KEPT_BYTES:,} of its {len(body):,} bytes are kept"
    return Unreadable(source, reason[:1000], body[:KEPT_BYTES])


def set_aside(source: str, reason: str, message: Message) -> Unreadable:
    return unreadable(source, reason, pack([encode(message)]))
