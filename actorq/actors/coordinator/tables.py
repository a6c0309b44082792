"""What the coordinator stores."""

from msgspec import field

from actorq.actors.coordinator.breaker import Breaker
from actorq.actors.coordinator.concurrency import Concurrency
from actorq.actors.coordinator.rate import Rate
from actorq.model.gates import Rule
from actorq.model.paging import countdown
from actorq.model.tables import Row, Table, join_key

Limit = Rate | Concurrency | Breaker


class GateRow(Row):
    """A gate that is in use. `woken` has the jobs that room is kept for, and since when."""

    key: str
    limit: Limit
    waiting: int
    woken: dict[str, float]
    # Whether the feed says that this breaker is not closed.
    in_feed: bool = False
    # For each priority, the virtual times of the last job that was woken and of the newest that has a fairness key.
    clocks: dict[int, int] = field(default_factory=dict)
    last_fair: dict[int, int] = field(default_factory=dict)

    @property
    def rank(self) -> str:
        return join_key(countdown(self.waiting), int(not self.in_feed), self.key)


class LineRow(Row):
    """The jobs that wait for the same gates. They stand at `gate`, and `place` is that of the first."""

    key: str
    rules: list[Rule]
    gate: str
    place: int
    waiting: int = 0


class WaiterRow(Row):
    """`line` is None once the job has been woken."""

    id: str
    turn: int
    gates: list[str]
    line: str | None
    place: int
    tenant: str = ""


class TenantRow(Row):
    """A fairness key that has jobs waiting at a gate, and the virtual time of the newest."""

    key: str
    waiting: int = 0
    last_time: int = 0


class PermitRow(Row):
    id: str
    turn: int
    gates: list[str]
    token: int
    # The request that it answers, to tell a repeat from a new one.
    request: str
    start_at: float
    audit_at: float


class LastUseRow(Row):
    """The latest job to use a gate whose name was made from arguments."""

    gate: str
    job: str


class HeardRow(Row):
    """The latest signals that the breakers have counted."""

    sender: str
    number: int
    sent_at: float


GATES = Table("gates", GateRow, indexes=(("rank",),))
LINES = Table("lines", LineRow, indexes=(("gate", "place"),))
WAITERS = Table("waiters", WaiterRow, indexes=(("line", "place"),))
PERMITS = Table("permits", PermitRow, indexes=(("audit_at",),))
LAST_USES = Table("last_uses", LastUseRow, indexes=(("job",),))
TENANTS = Table("gate_tenants", TenantRow)
HEARD = Table("heard", HeardRow)

TABLES = (GATES, LINES, WAITERS, PERMITS, HEARD, LAST_USES, TENANTS)
