"""What operators are shown: jobs in brief, queues, workers, schedules, and what `health` and `doctor` find."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from actorq.model.settings import DEFAULT_LEASE
from actorq.model.status import QueueStats, State

# The task of a job that was `put`. No worker runs it; it waits to be taken.
RAW_TASK = "actorq.raw"


class JobFilter(Struct, frozen=True, kw_only=True):
    """Which jobs to list or act on. A field that is None matches every job.

    `match` is words or KEY=VALUE in the arguments, `error` is text in the error, and `cause` a `FailureGroup`'s.
    `worker` finds the jobs that a process is running, `gate` those in line at "KIND NAME", and `batch` its members.
    """

    state: State | None = None
    queue: str | None = None
    task: str | None = None
    tag: str | None = None
    match: str | None = None
    error: str | None = None
    cause: str | None = None
    worker: str | None = None
    gate: str | None = None
    batch: str | None = None
    ended: bool | None = None
    # Leaves out jobs that have changed state since the ledger gave out this number.
    moved_before: int | None = None
    # An order key or a fairness key.
    key: str | None = None


class JobSummary(Struct, frozen=True, kw_only=True):
    """A job in a list. `args` is the start of its JSON. In a graph, `step` is its name and `needs` its inputs' ids."""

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
    cause: str | None = None
    started_at: datetime | None = None
    order_key: str | None = None
    fair_key: str | None = None
    priority: int = 0


class FailureGroup(Struct, frozen=True, kw_only=True):
    """The buried, or else the retrying, jobs of one task whose errors differ only in their ids and numbers.

    `cause` is the group's id, and `error` what those errors have in common.
    """

    cause: str
    task: str
    buried: bool
    count: int
    error: str
    latest_id: str
    latest_error: str
    latest_at: datetime


class LineInfo(Struct, frozen=True, kw_only=True):
    """The jobs that share an order key. It is `blocked` while its first job, `head`, is buried.

    `task`, `queue` and `state` are the head's, and `since` is when that entered its state.
    """

    key: str
    length: int
    blocked: bool
    head: str
    task: str
    queue: str
    state: State
    since: datetime


class TenantInfo(Struct, frozen=True, kw_only=True):
    """How many jobs of one fairness key wait for a slot, in one queue and at one priority."""

    key: str
    queue: str
    priority: int
    ready: int


class QueueInfo(Struct, frozen=True, kw_only=True):
    name: str
    paused: bool
    workers: int
    stats: QueueStats
    # How many of its ready jobs are still in the ledger, to go out by priority and fairness.
    held_back: int = 0


class WorkerInfo(Struct, frozen=True, kw_only=True):
    """One worker process. `running` has the jobs that have run long enough to be reported, the longest first.

    `memory_bytes` and `jobs_started` are as of its last heartbeat.
    """

    name: str
    queues: list[str]
    concurrency: int
    since: datetime
    silent_seconds: float
    running: list[JobSummary]
    memory_bytes: int | None = None
    jobs_started: int | None = None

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
    """A schedule. Its ticks since `skipped_since`, if set, were skipped because the job `skipped_for` had not ended."""

    name: str
    expression: str
    paused: bool
    next_at: datetime | None
    last_at: datetime | None
    skipped_since: datetime | None = None
    skipped_for: str | None = None
    # The task that it runs. That is also the `name` of a schedule that is `in_code`, and not made at run time.
    task: str = ""
    in_code: bool = True


class Taken(Struct, frozen=True, kw_only=True):
    """A job that was taken by hand. `body` is what was put, or a task's arguments."""

    id: str
    body: Any
    task: str | None
    queue: str
    returns_at: datetime


class ActorHealth(Struct, frozen=True, kw_only=True):
    """An actor's answer to a ping. `lag_seconds` is how long a message takes to be handled, or None without an answer.

    A "silent" actor has a process that hangs or is far behind, and one that is "away" has none. `backlog` counts the
    unread messages in its mailbox.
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
