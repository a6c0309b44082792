"""Whether this process can still count on its leases, and on hearing of cancels."""

import asyncio
from typing import NoReturn

from actorq.broker.port import Connection
from actorq.worker.shared_status import Health

# Of the lease period. What must not run twice stops before the dispatcher gives it to another worker.
MARGIN = 0.8
# The other jobs stop only at the last moment, so that they outlast a short outage of the broker.
LAST_MARGIN = 0.95
PINGS_PER_LEASE = 5


class Contact:
    def __init__(self, health: Health, lease: float) -> None:
        self._health = health
        self._lease = lease
        self._silence = 0.0

    async def keep(self, connection: Connection, queue: str) -> NoReturn:
        """The broker's heartbeats take several lease periods to show a connection that is swallowed."""
        while True:
            await connection.exists(queue)
            self._silence = 0.0
            await asyncio.sleep(self._lease / PINGS_PER_LEASE)

    def is_lost(self, now: float, tick: float) -> bool:
        """Call it on each tick. Silence is counted in ticks, so that a job which holds the GIL adds none."""
        self._silence += tick
        return self._lapse(now) > MARGIN

    def is_deaf(self, now: float) -> bool:
        """A broker in an alarm renews no lease. But it answers, and it takes no cancel either."""
        return self._lapse(now) > LAST_MARGIN and self._silence > self._lease / 2

    def _lapse(self, now: float) -> float:
        return max(self._silence, now - self._health.renewed_at) / self._lease
