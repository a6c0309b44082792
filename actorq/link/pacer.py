"""Slows down whoever gives the dispatcher work faster than it can do it, so that status stays fresh."""

import asyncio

from actorq.link.link import Link
from actorq.link.tasks import start_quietly
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Ping

# Messages between two looks at the lag: light traffic is never probed.
PROBE_EVERY = 2000
TOLERATED_LAG = 0.5
LONGEST_HOLD = 0.25
PROBE_TIMEOUT = 60.0


class Pacer:
    """Times a ping through the mailbox. A dispatcher that is away slows nobody: its mailbox just grows.

    The mailbox's depth would be a poor guide, since parcels vary in size and a busy broker can report 0.
    """

    def __init__(self, link: Link) -> None:
        self._link = link
        self._unprobed = 0
        self._probe: asyncio.Task[None] | None = None
        self._probed_at = 0.0

    async def pace(self, sent: int) -> None:
        now = asyncio.get_running_loop().time()
        self._unprobed += sent
        if self._probe is not None and not self._probe.done():
            if now - self._probed_at > TOLERATED_LAG:
                await asyncio.wait([self._probe], timeout=LONGEST_HOLD)
        elif self._unprobed >= PROBE_EVERY:
            self._unprobed, self._probed_at = 0, now
            self._probe = start_quietly(self._link.ask(DISPATCHER, Ping, None, PROBE_TIMEOUT, absence=0))

    def close(self) -> None:
        if self._probe is not None:
            self._probe.cancel()
