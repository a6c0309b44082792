"""The states of a job, and the statuses of jobs and queues that the ledger reports."""

from datetime import datetime
from typing import Any, Literal, get_args

from msgspec import Struct

State = Literal["delayed", "ready", "waiting", "running", "done", "discarded", "cancelled", "buried"]
STATES: tuple[State, ...] = get_args(State)
ENDED: frozenset[State] = frozenset({"done", "discarded", "cancelled", "buried"})


class Event(Struct, frozen=True):
    """One line of a job's history."""

    at: datetime
    event: str
    attempt: int = 0
    worker: str | None = None
    detail: str | None = None


# "value" is a `now()` or a `uuid()`.
StepKind = Literal["step", "sleep", "signal", "call", "value"]


class StepStatus(Struct, frozen=True):
    """A saved step or wait of a durable function. `detail` is the start of its result's JSON, or its error.

    `job` is the id of its child job or its undo job. A wait for several signals has their names on separate lines.
    """

    number: int
    kind: StepKind
    name: str
    state: Literal["waiting", "done", "failed", "undoing", "undone", "undo failed"]
    at: datetime
    due_at: datetime | None = None
    detail: str | None = None
    job: str | None = None


class JobStatus(Struct, frozen=True, kw_only=True):
    """What the ledger knows about a job. `attempt` is the number of the latest attempt to start, or 0."""

    id: str
    task: str
    queue: str
    state: State
    reason: str | None
    due_at: datetime | None
    worker: str | None
    attempt: int
    args: Any
    tags: list[str]
    meta: Any
    progress: tuple[int, int] | None = None
    batch: str | None = None
    result: Any
    error: str | None
    traceback: str | None
    history: list[Event]
    order_key: str | None = None
    fair_key: str | None = None
    priority: int = 0
    # The job at the head of its line, unless that is this one.
    behind: str | None = None
    # Of a durable function: its latest steps, oldest first, and the names of the signals that it waits for now.
    steps: list[StepStatus] = []
    awaited_signals: list[str] = []

    @property
    def ended(self) -> bool:
        return self.state in ENDED

    @property
    def explanation(self) -> str:
        return "; ".join(part for part in (self.reason, self.error) if part)


class QueueStats(Struct, kw_only=True):
    """Jobs by state. `done`, `discarded` and `cancelled` are running totals, which pruning does not lower."""

    delayed: int = 0
    ready: int = 0
    waiting: int = 0
    running: int = 0
    done: int = 0
    discarded: int = 0
    cancelled: int = 0
    buried: int = 0
    oldest_ready_seconds: float = 0.0
