"""What operators are shown: jobs in brief, queues, workers, schedules, and what `health` and `doctor` find."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from actorq.model.settings import DEFAULT_LEASE
from actorq.model.status import QueueStats, State

# The task of a job that was `put`. No worker runs it; it waits to be taken.
RAW_TASK = "actorq.raw"


class JobFilter(Struct, frozen=True, kw_only=True):
    """`match` is text in the arguments' JSON, or KEY=VALUE for a whole number or the start of a text.

    `error` is text in the error.
    """

    state: State | None = None
    queue: str | None = None
    task: str | None = None
    tag: str | None = None
    match: str | None = None
    error: str | None = None


class JobSummary(Struct, frozen=True, kw_only=True):
    """`args` is the start of their JSON. In a graph, `step` is the job's name, and `needs` the ids before it."""

    id: str
    task: str
    queue: str
    state: State
    changed_at: datetime
    due_at: datetime | None
    attempt: int
    worker: str | None
    leased: bool
    args: str
    reason: str | None
    error: str | None
    tags: list[str]
    progress: tuple[int, int] | None
    batch: str | None
    step: str | None
    needs: list[str]


class QueueInfo(Struct, frozen=True, kw_only=True):
    name: str
    paused: bool
    workers: int
    stats: QueueStats


class WorkerInfo(Struct, frozen=True, kw_only=True):
    """One worker process. `running` has the jobs that have run long enough to be reported."""

    name: str
    queues: list[str]
    concurrency: int
    since: datetime
    silent_seconds: float
    running: list[JobSummary]

    @property
    def is_silent(self) -> bool:
        """Whether it has missed more than the gap between two heartbeats."""
        return self.silent_seconds > DEFAULT_LEASE / 2


class TaskStats(Struct, frozen=True, kw_only=True):
    """Running totals of attempts. `mean_seconds` is the run time of those that succeeded."""

    name: str
    succeeded: int
    failed: int
    mean_seconds: float | None


class ScheduleInfo(Struct, frozen=True, kw_only=True):
    name: str
    expression: str
    paused: bool
    next_at: datetime | None
    last_at: datetime | None


class Taken(Struct, frozen=True, kw_only=True):
    """A job that was taken by hand. `body` is what was put, or a task's arguments."""

    id: str
    body: Any
    task: str | None
    queue: str
    returns_at: datetime


class ActorHealth(Struct, frozen=True, kw_only=True):
    """`lag_seconds` is how long a message takes to be dealt with, or None if no answer came.

    An actor that is "silent" has a process, which hangs or is far behind. `backlog` counts unread parcels.
    """

    name: str
    state: Literal["up", "silent", "away"]
    lag_seconds: float | None
    backlog: int

    @property
    def ok(self) -> bool:
        return self.state == "up"


class Finding(Struct):
    """The outcome of one check. It has a `fix` if, and only if, something is wrong. `ids` are the jobs concerned."""

    check: Literal[
        "broker",
        "alarms",
        "rights",
        "limits",
        "policies",
        "topology",
        "actors",
        "workers",
        "versions",
        "clocks",
        "schedules",
        "queues",
        "jobs",
    ]
    detail: str
    fix: str | None = None
    ids: list[str] = []

    @property
    def ok(self) -> bool:
        return self.fix is None
