"""What the batches actor stores. It has no job's arguments or result: those stay in the ledger."""

from msgspec import field

from actorq.model.groups import MemberError
from actorq.model.paging import countdown
from actorq.model.status import State
from actorq.model.tables import Row, Table, join_key


class GroupRow(Row):
    """`counts` follows the marks, which are the truth. `callbacks` has (members to wait for, job id, turn)."""

    id: str
    created_at: float
    changed_at: float
    counts: dict[State, int]
    errors: list[MemberError]
    callbacks: list[tuple[int, str, int]]
    total: int | None = None
    highest: int = -1
    is_graph: bool = False
    completed: bool = False
    # The seal comes straight from the client, so it can be far ahead of the last callback's ticket.
    has_callbacks: bool = False
    called_back: bool = False
    # As in `BatchStatus`.
    unburied: dict[State, int] = field(default_factory=dict)
    # The buried steps that others follow. A kick may resume the graph from them, so it is kept while there are any.
    kickable: set[int] = field(default_factory=set)
    # For each step that a kick has resumed, the number of the latest `Reopen`.
    reopened: dict[int, int] = field(default_factory=dict)

    @property
    def rank(self) -> str:
        has_buried = self.counts.get("buried", 0) > sum(self.unburied.values())
        created = int(self.created_at * 1e6)
        if not self.completed or "ready" in self.unburied:
            return join_key(0 if has_buried else 1, f"{created:017}", self.id)
        return join_key(2 if has_buried else 3, countdown(created), self.id)


class UnburiedRow(Row):
    """The state now of a member that was counted as buried, by the latest `MemberChanged`."""

    key: str
    state: State
    number: int


class MarksRow(Row):
    """A bit for each of a run of members, set once it has ended. A set, so no member can count twice."""

    key: str
    ended: bytearray


class SetbackRow(Row):
    """A step that others follow ended without a result."""

    key: str
    explanation: str


class EdgeRow(Row):
    """A job waits for the step that the key names."""

    key: str
    waiter: str


class WaiterRow(Row):
    id: str
    turn: int
    remaining: int


GROUPS = Table("groups", GroupRow, indexes=(("created_at",), ("rank",)))
MARKS = Table("marks", MarksRow)
SETBACKS = Table("setbacks", SetbackRow)
EDGES = Table("edges", EdgeRow)
WAITERS = Table("waiters", WaiterRow)
UNBURIED = Table("unburied", UnburiedRow)

TABLES = (GROUPS, UNBURIED, MARKS, SETBACKS, EDGES, WAITERS)
