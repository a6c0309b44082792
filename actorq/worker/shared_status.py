"""What each slot is running, in memory that the supervisor can read.

A job that holds the GIL, or kills its process, leaves the process no way to speak for itself.
"""

import ctypes
import mmap
import struct
from enum import IntEnum
from typing import NamedTuple

from actorq.model.names import MAX_NAME_BYTES
from actorq.worker.local_job import LocalJob

_TIME = struct.Struct("d")
_SLOT = struct.Struct(f"ddqq{MAX_NAME_BYTES}s")


class ConnectionState(IntEnum):
    NO_CONSUMER = 0
    CUT_OFF = 1
    # Also while it is full, or its queues are paused.
    WORKING = 2


class Health(ctypes.Structure):
    """When the process last ticked (0 before that), and when its last confirmed heartbeat was sent. Monotonic."""

    _fields_ = (("beat", ctypes.c_double), ("renewed_at", ctypes.c_double), ("standing", ctypes.c_int))


_HEAD = ctypes.sizeof(Health)


class Posting(NamedTuple):
    started_at: float
    limit: float
    turn: int
    attempt: int
    id: str


def shared_size(slots: int) -> int:
    return _HEAD + slots * _SLOT.size


class SharedStatus:
    def __init__(self, descriptor: int, slots: int) -> None:
        self._memory = mmap.mmap(descriptor, shared_size(slots))
        self.health = Health.from_buffer(self._memory)

    def post(self, slot: int, local: LocalJob) -> None:
        turn = local.turn
        offset = _HEAD + slot * _SLOT.size
        _SLOT.pack_into(
            self._memory, offset, local.started_at, local.limit, turn.number, turn.attempt, local.job.id.encode()
        )

    def clear(self, slot: int) -> None:
        _TIME.pack_into(self._memory, _HEAD + slot * _SLOT.size, 0.0)

    def postings(self) -> list[Posting]:
        return [
            Posting(started_at, limit, turn, attempt, job_id.rstrip(b"\0").decode(errors="replace"))
            for started_at, limit, turn, attempt, job_id in _SLOT.iter_unpack(self._memory[_HEAD:])
            if started_at
        ]
