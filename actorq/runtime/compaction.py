"""When a store that is a file gives back free space, and clears away what a purge has erased."""

import math
from typing import Protocol, runtime_checkable

from actorq.runtime.database import DatabaseInfo

COMPACT_DELAY = 5.0
RETRY_DELAY = 0.25
# Between the parts of a scrub, so that mail is not kept waiting.
SCRUB_DELAY = 0.01
MAIL_DELAY = 2.0


class Scrub(Protocol):
    """One pass over a file, which clears all that was erased before it began."""

    done: bool

    def advance(self) -> bool:
        """Do a bounded amount of the work. Returns False if that is not possible just now."""

    def after_commit(self) -> None: ...


@runtime_checkable
class Compactable(Protocol):
    def begin_scrub(self) -> Scrub | None:
        """None unless a transaction has requested one, perhaps in an earlier process."""

    def clear_scrub_request(self) -> None: ...

    def empty_log(self) -> bool: ...

    def shrink(self) -> bool:
        """Do a bounded amount of the work, and return whether it is all done."""


class Compactor:
    """Runs in the store's thread, between transactions."""

    def __init__(self, database: DatabaseInfo) -> None:
        self._database = database if database.durable and isinstance(database, Compactable) else None
        self._scrub: Scrub | None = None
        self._scrub_began_at = -math.inf
        # The last process may have been killed just after a purge, so the first run is at once, and scrubs.
        self._erased_at = math.inf
        self.due_at = -math.inf if self._database else math.inf

    def after_commit(self, now: float, *, erased: bool) -> None:
        """The log is emptied at once. The rest waits, so that one scrub serves all the pages of a purge."""
        if self._database is None:
            return
        self.due_at = min(self.due_at, now + COMPACT_DELAY)
        if self._scrub is not None:
            self._scrub.after_commit()
        if erased:
            self._erased_at = now
            self._database.empty_log()

    def run(self, now: float) -> None:
        self._erased_at = min(self._erased_at, now)
        self.due_at = now + self._work(self._database, now) if self._database else math.inf

    def _work(self, database: Compactable, now: float) -> float:
        """Gives the time until there is more to do."""
        if self._scrub is None:
            self._scrub, self._scrub_began_at = database.begin_scrub(), now
        # Mail that mentions the data is deleted a moment after the purge, so a scrub just then is not the last.
        is_last = self._scrub_began_at >= self._erased_at + MAIL_DELAY
        if self._scrub is not None:
            if not (self._scrub.done or self._scrub.advance()):
                return RETRY_DELAY
            if not self._scrub.done:
                return SCRUB_DELAY
        if not database.shrink():
            return RETRY_DELAY
        if self._scrub is not None and is_last:
            database.clear_scrub_request()
        self._scrub = None
        return math.inf if is_last else COMPACT_DELAY
