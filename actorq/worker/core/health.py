"""Whether this process can still count on its leases, and on hearing of cancels."""

from enum import IntEnum

# As shares of the lease period, from the last sign of contact. Exclusive jobs are interrupted first and then ended by
# force, all before the dispatcher gives them to another worker. The others stop only at the last moment.
CUT_OFF_AFTER = 0.85
FORCE_AFTER = 0.93
DEAF_AFTER = 0.95
# The supervisor steps in, for a process whose job holds the GIL.
KILL_AFTER = 0.97


class ConnectionState(IntEnum):
    NO_CONSUMER = 0
    CUT_OFF = 1
    # Also while the process is full, or its queues are paused.
    WORKING = 2


def heartbeat_interval(lease: float) -> float:
    """Short, since an outage can begin just before a heartbeat and then has that much less of the lease."""
    return min(lease / 5, 3.0)


class Health:
    """Contact has two parts: the supervisor's heartbeats renew the lease, and the broker answers this process."""

    def __init__(self, lease: float, now: float) -> None:
        self.lease = lease
        # No job starts after this time, until the lease is renewed.
        self.safe_until = now + CUT_OFF_AFTER * lease
        self.cut_off = False
        self.must_force = False
        # The broker is silent too, so any job may have been cancelled. In an alarm it answers, and takes no cancel.
        self.deaf = False
        self._renewed_at = now
        self._silence = 0.0

    def broker_answered(self) -> None:
        self._silence = 0.0

    def update(self, now: float, renewed_at: float, listened: float) -> bool:
        """Returns whether the leases that it held may have lapsed.

        `listened` leaves out time in which this process could not listen, as when a job held the GIL.
        """
        had_gap = renewed_at - self._renewed_at > CUT_OFF_AFTER * self.lease
        self._renewed_at = renewed_at
        self._silence += listened
        elapsed = max(self._silence, now - renewed_at) / self.lease
        was_cut_off, self.cut_off = self.cut_off, elapsed > CUT_OFF_AFTER
        self.must_force = elapsed > FORCE_AFTER
        self.deaf = elapsed > DEAF_AFTER and self._silence > self.lease / 2
        self.safe_until = 0.0 if self.cut_off else renewed_at + CUT_OFF_AFTER * self.lease
        return had_gap or self.cut_off != was_cut_off
