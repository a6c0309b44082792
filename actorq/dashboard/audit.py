"""What operators have done through this dashboard."""

import asyncio
import logging
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

KEPT = 500

# An action is "unconfirmed" if it was sent and got no answer, so that it may still take effect.
Result = Literal["under way", "done", "refused", "unconfirmed"]

log = logging.getLogger("actorq.dashboard")


@dataclass
class Entry:
    """One use of the action `name`. `outcome` tells how far it has come. `stopping` has jobs that it told to stop."""

    id: str
    operator: str
    name: str
    parameters: dict[str, str]
    description: str
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    result: Result = "under way"
    outcome: str = "Waiting for the actors."
    stopping: list[str] = field(default_factory=list)
    task: asyncio.Task[None] | None = None


class AuditLog:
    """The latest entries by id, the oldest first. The lasting record is the process's log."""

    def __init__(self) -> None:
        self.entries: dict[str, Entry] = {}
        self.finished = 0

    def add(self, entry: Entry) -> None:
        self.entries[entry.id] = entry
        if len(self.entries) > KEPT:
            del self.entries[next(iter(self.entries))]

    def finish(self, entry: Entry, result: Result, outcome: str) -> None:
        entry.result, entry.outcome = result, outcome
        self.finished += 1
        log.info("Operator %r: %s. %s", entry.operator, entry.description, outcome)
