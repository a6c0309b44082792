"""Whether an actor has its broker and its store, and whether it leads."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import TypeVar

from actorq.runtime.database import SILENCE_TIMEOUT, StoreError

T = TypeVar("T")

STORE_RETRY_DELAY = 1.0

_SILENT = f"The store has not answered for {SILENCE_TIMEOUT:g} s."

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
    _problem: str = field(default="", repr=False)

    @property
    def ready(self) -> bool:
        """True of a standby too, or a rollout would wait for it for ever."""
        return self.has_broker and self.has_store

    async def await_store(self, work: Callable[[], Awaitable[T]]) -> T:
        """Retry `work` until the store can do it. The actor is not ready while the store fails or is silent."""
        while True:
            # Not a timeout: a slow call, such as a migration, would never finish if it were cancelled.
            silence = asyncio.get_running_loop().call_later(SILENCE_TIMEOUT, self._lose_store, _SILENT)
            try:
                result = await work()
            except StoreError as error:
                self._lose_store(str(error))
            else:
                if self._problem:
                    log.info("The %s actor has its store again.", self.name)
                self.has_store, self._problem = True, ""
                return result
            finally:
                silence.cancel()
            await asyncio.sleep(STORE_RETRY_DELAY)

    def _lose_store(self, problem: str) -> None:
        if problem != self._problem and not (self._problem and problem == _SILENT):
            log.error("%s The %s actor waits, and tries again.", problem, self.name)
            self._problem = problem
        self.has_store = False
