"""How an actor stands with its broker and its store."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from actorq.runtime.database import StoreError

T = TypeVar("T")

STORE_RETRY_PAUSE = 1.0

log = logging.getLogger("actorq")


@dataclass
class ActorStatus:
    """The runtime keeps it up to date, for probes to read."""

    name: str
    has_broker: bool = False
    has_store: bool = False
    leads: bool = False
    # Set once the actor leads, or has found that its store is the leader's.
    store_accepted: asyncio.Event = field(default_factory=asyncio.Event, repr=False)
    _complaint: str = field(default="", repr=False)

    @property
    def ready(self) -> bool:
        """True of a standby too, or a rollout would wait for it for ever."""
        return self.has_broker and self.has_store

    async def await_store(self, work: Callable[[], Awaitable[T]]) -> T:
        """Try `work` until the store lets it through."""
        while True:
            try:
                result = await work()
            except StoreError as error:
                if str(error) != self._complaint:
                    log.error("%s The %s actor waits, and tries again.", error, self.name)
                self.has_store, self._complaint = False, str(error)
                await asyncio.sleep(STORE_RETRY_PAUSE)
            else:
                if self._complaint:
                    log.info("The %s actor has its store again.", self.name)
                self.has_store, self._complaint = True, ""
                return result
