"""When a store that is a file gives back free space, and clears away what a purge has erased."""

import math
from typing import Protocol, runtime_checkable

from actorq.runtime.database import DatabaseInfo

COMPACT_DELAY = 5.0
RETRY_DELAY = 0.25
MAIL_DELAY = 2.0


@runtime_checkable
class Compactable(Protocol):
    def empty_log(self) -> bool: ...

    def compact(self, *, scrub: bool) -> bool:
        """Do a bounded amount of the work, and return whether it is all done."""


class Compactor:
    """Runs in the store's thread, between transactions."""

    def __init__(self, database: DatabaseInfo) -> None:
        self._database = database if database.durable and isinstance(database, Compactable) else None
        self._erased_at = self._scrubbed_at = -math.inf
        self.due_at = math.inf

    def after_commit(self, now: float, *, erased: bool) -> None:
        """The log is emptied at once. The rest waits, so that one scrub serves all the pages of a purge."""
        if self._database is not None:
            self.due_at = min(self.due_at, now + COMPACT_DELAY)
            if erased:
                self._erased_at = now
                self._database.empty_log()

    def run(self, now: float) -> None:
        # Mail that mentions the data is deleted a moment after the purge, so a scrub just then is not the last.
        scrub = self._scrubbed_at < self._erased_at + MAIL_DELAY
        if self._database is None or self._database.compact(scrub=scrub):
            self._scrubbed_at = now
            self.due_at = now + COMPACT_DELAY if now < self._erased_at + MAIL_DELAY else math.inf
        else:
            self.due_at = now + RETRY_DELAY
