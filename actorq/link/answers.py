"""Answers that are larger than the broker's limit, such as a job's arguments and result together, go in parts."""

import msgspec

from actorq.wire.codec import encode
from actorq.wire.messages import Answer, AnswerPart

# The most that a part's three numbers and its headers add to its ref and data.
PART_OVERHEAD = 32


def split_answer(encoded: bytes, room: int) -> list[bytes]:
    """Messages of at most `room` bytes that together stand for this answer."""
    if len(encoded) <= room:
        return [encoded]
    answer = msgspec.msgpack.decode(encoded, type=Answer)
    step, size = room - len(answer.ref.encode()) - PART_OVERHEAD, len(answer.value)
    return [encode(AnswerPart(answer.ref, at, size, answer.value[at : at + step])) for at in range(0, size, step)]


class AnswerParts:
    """Joins the parts as they arrive. An answer that is sent again starts again from its first part."""

    def __init__(self) -> None:
        self._values: dict[str, bytearray] = {}

    def add(self, part: AnswerPart) -> Answer | None:
        """The whole answer, if this was its last part."""
        if part.offset == 0:
            self._values[part.ref] = bytearray()
        value = self._values.get(part.ref)
        if value is None or len(value) != part.offset:
            return None
        value += part.data
        return Answer(part.ref, bytes(self._values.pop(part.ref))) if len(value) == part.size else None

    def discard(self, ref: str) -> None:
        self._values.pop(ref, None)
