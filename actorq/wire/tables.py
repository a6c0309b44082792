"""The tables that every actor has."""

from actorq.model.tables import Row, Table
from actorq.wire.addresses import Address
from actorq.wire.feed import FeedEntry


class Outgoing(Row):
    """Messages that were committed and still await the broker's confirm."""

    number: int
    address: Address
    messages: list[bytes]
    spread: bool

    @property
    def weight(self) -> int:
        """Its share of what may be in flight: one, and one more for every 64 KiB."""
        return 1 + (sum(map(len, self.messages)) >> 16)


class Timer(Row):
    key: str
    at: float
    message: bytes


class Leader(Row):
    """Whoever raised `epoch` last may commit. `origin` is when the store was first used, or adopted."""

    name: str
    epoch: int
    origin: float
    next_number: int = 1
    feed_version: int = 0
    store_id: str = ""
    commits: int = 0


class FeedRow(Row):
    key: str
    entry: FeedEntry


OUTGOING = Table("outbox", Outgoing)
TIMERS = Table("timers", Timer, indexes=(("at",),))
LEADER = Table("leader", Leader)
FEED = Table("feed", FeedRow)

RUNTIME_TABLES = (OUTGOING, TIMERS, LEADER, FEED)
