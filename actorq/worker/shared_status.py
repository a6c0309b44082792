"""What each slot is running, in memory that the supervisor can read.

A job that holds the GIL, or kills its process, leaves the process no way to speak for itself.
"""

import ctypes
import mmap
import struct
from typing import NamedTuple

from actorq.model.names import MAX_NAME_BYTES
from actorq.worker.core.job import Start
from actorq.worker.core.running import SPARE_SLOTS

_TIME = struct.Struct("d")
_SLOT = struct.Struct(f"ddqq?{MAX_NAME_BYTES}s")


class Header(ctypes.Structure):
    """Monotonic times: when the process last polled (0 before that), and when its last confirmed heartbeat was sent."""

    _fields_ = (
        ("polled_at", ctypes.c_double),
        ("renewed_at", ctypes.c_double),
        ("connection_state", ctypes.c_int),
        ("jobs_started", ctypes.c_int64),
        # Running jobs that wait for other jobs.
        ("jobs_waiting", ctypes.c_int),
    )


_HEADER_SIZE = ctypes.sizeof(Header)


class RunningAttempt(NamedTuple):
    started_at: float
    # The end of its timeout and its clean-up time, or 0.
    overdue_at: float
    turn: int
    attempt: int
    exclusive: bool
    id: str


def shared_size(concurrency: int) -> int:
    return _HEADER_SIZE + (concurrency + SPARE_SLOTS) * _SLOT.size


class SharedStatus:
    def __init__(self, descriptor: int, concurrency: int) -> None:
        self._memory = mmap.mmap(descriptor, shared_size(concurrency))
        self.header = Header.from_buffer(self._memory)

    def set(self, start: Start, cleanup: float) -> None:
        self.header.jobs_started += 1
        _SLOT.pack_into(
            self._memory,
            _HEADER_SIZE + start.slot * _SLOT.size,
            start.started_at,
            start.timeout_at and start.timeout_at + cleanup,
            start.turn.number,
            start.turn.attempt,
            start.exclusive,
            start.job.id.encode(),
        )

    def clear(self, slot: int) -> None:
        _TIME.pack_into(self._memory, _HEADER_SIZE + slot * _SLOT.size, 0.0)

    def clear_timeout(self, slot: int) -> None:
        _TIME.pack_into(self._memory, _HEADER_SIZE + slot * _SLOT.size + _TIME.size, 0.0)

    def running(self) -> list[RunningAttempt]:
        return [
            RunningAttempt._make((*numbers, job_id.rstrip(b"\0").decode(errors="replace")))
            for *numbers, job_id in _SLOT.iter_unpack(self._memory[_HEADER_SIZE:])
            if numbers[0]
        ]
