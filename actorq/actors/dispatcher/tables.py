"""What the dispatcher stores."""

import math

from msgspec import Struct, field

from actorq.actors.dispatcher.step_tables import SIGNALS, STEP_LOGS, STEPS
from actorq.actors.dispatcher.waits import ForGates, ForSlot, ForUniqueKey, Wait, read_wait
from actorq.model.endings import CALLBACK_TASK
from actorq.model.groups import Inputs, Membership, StepResult
from actorq.model.paging import countdown
from actorq.model.placement import Placement
from actorq.model.schedules import CronRule
from actorq.model.settings import DEFAULT_LEASE
from actorq.model.status import State
from actorq.model.tables import Row, Table, join_key
from actorq.wire.addresses import Address, address_from_key
from actorq.wire.cancels import Cancel
from actorq.wire.feed import FeedEntry
from actorq.wire.messages import TaskInfo, Usage


class HistoryLine(Struct, array_like=True):
    at: float
    event: str
    attempt: int = 0
    worker: str = ""
    detail: str = ""


class Position(Struct, array_like=True, gc=False):
    """Where a job with a placement stands in its line and in its backlog."""

    placement: Placement
    in_line: bool = False
    # The ids of its neighbours in line.
    previous: str = ""
    next: str = ""
    # The key of the backlog that counts it as held or as sent, and its virtual time there.
    backlog: str = ""
    time: int = 0


class Extras(Struct, array_like=True, gc=False):
    """How a job is bound to tags, keys, gates and groups. A plain job has none of it."""

    # For each tag, the number that cancels are compared with: its own, or the one it inherited.
    stamps: dict[str, int] | None = None
    key: str = ""
    duplicate: bool = False
    has_followers: bool = False
    membership: Membership | None = None
    inputs: Inputs | None = None
    # The coordinator may have a permit, or a place in line, for its present turn.
    gated: bool = False
    # Why it must not run again. Its present attempt may still finish.
    cancel_reason: str = ""
    purged: bool = False
    # Its row stays only so that a copy of it which surfaces is not taken for a new job.
    deleted: bool = False
    scheduled: bool = False
    # The latest request of an operator that changed it.
    last_command: str = ""
    # Its batch or graph has been told that it ended, and may be forgotten by the time that it ends again.
    counted: bool = False
    # It never ran, because a step before it failed. Its reason names that step.
    skipped: bool = False
    # The id of the callback job for its latest ending.
    callback: str = ""
    # In a callback job, the stamps of the job that ended, and in a pipeline's step, those of the steps before it.
    # A purge finds it by them, and a cancel does not.
    purge_stamps: dict[str, int] | None = None
    # The coordinator has heard of it, and may have a gate that is named after its arguments.
    met_gates: bool = False
    position: Position | None = None
    # The key of its `StepLogRow`, once it has made a durable call or been sent a signal.
    steps: str = ""
    # For a child job or an undo job: the log and the number of the step that it belongs to.
    parent_step: tuple[str, int] | None = None
    # It is an undo job or an `on_failure` call, so only a cancel by its id stops it.
    is_cleanup: bool = False
    # It is a child of such a job, at any depth.
    serves_cleanup: bool = False
    # The latest turn on which it was woken at gates, and the place that it had in their line.
    woken: tuple[int, int] | None = None

    @property
    def all_stamps(self) -> dict[str, int]:
        """Those by which a purge finds the job."""
        return (self.purge_stamps or {}) | (self.stamps or {})


class JobRow(Row):
    """`job` is the envelope, empty if the ledger has heard of the job but has not seen it."""

    id: str
    task: str
    queue: str
    state: State
    changed_at: float
    job: bytes
    # Jobs and cancels are numbered together, in the order of the mailbox.
    number: int
    # From the same series, drawn at each change of state. Unlike a time it has no ties, so it can page.
    moved: int
    # The worker that has it leased, or else its `wait` as text.
    holder: str | None = None
    turn: int = 1
    # The latest attempt that started, and those that count against `Retry`.
    attempt: int = 0
    failures: int = 0
    worker: str = ""
    started_at: float = 0.0
    result: bytes = b""
    due_at: float = 0.0
    reason: str = ""
    error: str = ""
    traceback: str = ""
    releases: int = 0
    last_delay: float = 0.0
    # How often a process died while running it, and how often that was its own doing.
    losses: int = 0
    crashes: int = 0
    unknown_since: float = 0.0
    history: tuple[HistoryLine, ...] = ()
    # Inboxes to tell when it ends, each with the id that it asked for if that is a merged duplicate's.
    watchers: tuple[str, ...] = ()
    progress: tuple[int, int] | None = None
    extras: Extras | None = None
    # Its process was killed with the attempt past its timeout. A worker has yet to apply the retry policy to that.
    overran: bool = False
    result_hints: bytes = b""
    # The id of its `CauseRow`, while it is buried or being retried.
    cause: str = ""

    def ensure_extras(self) -> Extras:
        if self.extras is None:
            self.extras = Extras()
        return self.extras

    @property
    def wait(self) -> Wait | None:
        """What the job waits for, unless it is in a work queue, with a worker, or has ended."""
        if self.holder is not None:
            return read_wait(self.state, self.holder)
        if self.state == "waiting":  # Version 0.1 stored no holder for these two.
            return ForGates() if self.extras and self.extras.gated else ForUniqueKey()
        return None

    @property
    def is_cleanup(self) -> bool:
        """Whether it runs because another job has ended badly. Cancels of tags and queues spare it."""
        return self.task == CALLBACK_TASK or (self.extras is not None and self.extras.is_cleanup)

    @property
    def is_leased(self) -> bool:
        return self.holder is not None and self.state in ("ready", "running") and not self.is_held_back

    @property
    def position(self) -> Position | None:
        return None if self.extras is None else self.extras.position

    @property
    def order_key(self) -> str:
        return position.placement.order_key if (position := self.position) else ""

    @property
    def is_held_back(self) -> bool:
        """It is ready, but has not been sent to the broker yet."""
        return self.holder is not None and self.holder.startswith(ForSlot.prefix)

    @property
    def is_out(self) -> bool:
        """It is ready, and a copy of it is in the broker or with a worker."""
        return self.state == "ready" and not self.is_held_back

    @property
    def may_be_running(self) -> bool:
        """A job that is leased may be running unreported. One with a key, a permit or steps must be heard from."""
        extras, position = self.extras, self.position
        exclusive = extras and (extras.key or extras.gated or extras.steps or (position and position.in_line))
        return self.state == "running" or (self.is_leased and bool(exclusive))


class CauseRow(Row):
    """How many buried, or else retrying, jobs of a task failed in the same way."""

    id: str
    task: str
    buried: bool
    count: int = 0

    @property
    def rank(self) -> str:
        return join_key(self.buried, countdown(self.count), self.id)


class FailureRow(Row):
    """A job that has a cause. The index is kept apart from the jobs, so that it costs the others nothing."""

    id: str
    cause: str
    moved: int
    at: float
    error: str


class LostSearch(Struct, array_like=True):
    """How far the search for a queue's lost jobs has come. Its numbers are from the series of `JobRow.moved`."""

    next_at: float = 0.0
    # The latest marker that has come out of the queue, and the latest for which workers were told to claim.
    marker: int = 0
    claims_for: int = 0
    # The jobs that became ready up to here have been looked at.
    checked: int = 0


class QueueRow(Row):
    """Jobs in the ledger by state, and those that were pruned from it."""

    name: str
    kept: dict[State, int] = field(default_factory=dict)
    pruned: dict[State, int] = field(default_factory=dict)
    # When the latest of the pruned jobs ended.
    pruned_until: float = 0.0
    # The number of the pause that is in force, or 0.
    paused: int = 0
    # The latest requests to pause or resume it. A late copy of one must not undo the next.
    requests: tuple[str, ...] = ()
    lost: LostSearch = field(default_factory=LostSearch)


class LineRow(Row):
    """The jobs that share an order key, by the ids of the first and the last. It is `blocked` by a buried head."""

    key: str
    head: str
    tail: str
    length: int = 0
    blocked: bool = False
    # The buried job that an undo job or an `on_failure` call last went ahead of.
    passed: str = ""

    @property
    def rank(self) -> str:
        return join_key(int(not self.blocked), countdown(self.length), self.key)


class BacklogRow(Row):
    """The ready jobs of one ranked or low queue, whose address is the key."""

    key: str
    # For each priority, how many jobs are held back, and the virtual time of the last that went out.
    held: dict[int, int] = field(default_factory=dict)
    clocks: dict[int, int] = field(default_factory=dict)
    # The window: the jobs that are out and not known to be running, each with its priority and its `moved`.
    sent: dict[str, tuple[int | None, int]] = field(default_factory=dict)
    # How long its jobs take, and a fading count of the attempts that have ended.
    usual_seconds: float = math.inf
    lately_ended: float = 0.0
    refilled_at: float = 0.0
    announced_at: float = 0.0
    lost: LostSearch = field(default_factory=LostSearch)

    @property
    def address(self) -> Address:
        return address_from_key(self.key)


class TenantRow(Row):
    """A fairness key that has jobs held back, in one backlog and at one priority."""

    key: str
    held: int = 0
    # The virtual time of its newest job.
    last_time: int = 0

    @property
    def rank(self) -> str:
        return countdown(self.held) + self.key


class WorkerRow(Row):
    """A process that is taken to be alive. `missed` counts the ticks since its last heartbeat."""

    name: str
    since: float
    ticked_at: float
    missed: int = 0
    lease: float = DEFAULT_LEASE
    queues: tuple[str, ...] = ()
    catalogue: str = ""
    concurrency: int = 0
    usage: Usage | None = None


class CatalogueRow(Row):
    """The tasks of one version of an app. A version that was first seen later is the newer."""

    digest: str
    first_seen: float
    tasks: list[TaskInfo]


class TaskRow(Row):
    name: str
    info: TaskInfo
    # The catalogue that its schedule came with, while it has one.
    scheduled_by: str | None = None


class TallyRow(Row):
    """`seconds` is the run time of all the attempts that succeeded."""

    task: str
    succeeded: int = 0
    failed: int = 0
    seconds: float = 0.0


class RunsRow(Row):
    """What a schedule has done so far. `task` is its name, which for one made at run time is its id."""

    task: str
    rule: CronRule | None = None
    covered_until: float = 0.0
    live_job: str = ""
    successes: int = 0
    # The scheduler has been told that ticks are being skipped.
    skipping: bool = False

    @property
    def is_finished(self) -> bool:
        return self.rule is not None and 0 < self.rule.max_runs <= self.successes


class CallRow(Row):
    """A schedule that was made at run time. `job` is the model of its ticks' jobs, as if enqueued at time 0."""

    id: str
    task: str
    rule: CronRule
    job: bytes
    # Those of the call and of its task.
    tags: tuple[str, ...] = ()


class ScheduleTagRow(Row):
    """Its key is a tag and the id of a schedule that has it."""

    key: str
    schedule: str


class KeyRow(Row):
    """A unique key. A `successor` takes it over once `job` has stopped."""

    key: str
    job: str
    held_until: float = 0.0
    successor: str = ""


class AliasRow(Row):
    """The id of a duplicate that was merged into `job`."""

    id: str
    job: str
    at: float


class OutputRow(Row):
    key: str
    output: StepResult
    # Under a `skipped_key`: the envelope of that step.
    job: bytes = b""
    # The stamps by which a purge finds the step that gave the result.
    stamps: dict[str, int] | None = None


class SweepRow(Row):
    """A cancel in progress. `cursor` is the page that it awaits, or None when it has found all its jobs."""

    id: str
    number: int
    reason: str
    began_at: float
    entries: list[FeedEntry]
    cancel: Cancel | None = None
    posted_at: float | None = None
    cursor: str | None = None
    swept_at: float = 0.0
    covered: int = 0
    # Turns that workers have yet to report on, how many of those have started, and since when there are none.
    outstanding: int = 0
    running: int = 0
    quiet_at: float = 0.0
    answered: bool = False

    @property
    def purges(self) -> bool:
        return self.cancel is not None and self.cancel.purge


class CutoffRow(Row):
    """The latest cancel of a tag or a queue, and its latest purge. Each covers the jobs numbered before it."""

    key: str
    sweep: str
    purge: str = ""


class OutstandingRow(Row):
    """A turn that was cancelled while it was out. `lane` is the address of its queue."""

    key: str
    lane: str
    number: int
    since: float
    holder: str | None
    running: bool
    sweeps: list[str]
    # The callback job that waits until this turn has been heard of.
    callback: str = ""


JOBS = Table("jobs", JobRow, indexes=(("state", "queue", "moved"), ("holder", "changed_at")))
QUEUES = Table("queues", QueueRow)
WORKERS = Table("workers", WorkerRow)
CATALOGUES = Table("catalogues", CatalogueRow)
TASKS = Table("tasks", TaskRow, indexes=(("scheduled_by",),))
TALLIES = Table("tallies", TallyRow)
RUNS = Table("runs", RunsRow)
CALLS = Table("scheduled_calls", CallRow)
SCHEDULE_TAGS = Table("schedule_tags", ScheduleTagRow)
KEYS = Table("unique_keys", KeyRow)
ALIASES = Table("aliases", AliasRow, indexes=(("at",),))
OUTPUTS = Table("outputs", OutputRow)
SWEEPS = Table("sweeps", SweepRow, indexes=(("posted_at",),))
CUTOFFS = Table("cutoffs", CutoffRow)
OUTSTANDING = Table("outstanding", OutstandingRow, indexes=(("holder",), ("lane", "number")))
CAUSES = Table("causes", CauseRow, indexes=(("rank",),))
FAILURES = Table("failures", FailureRow, indexes=(("cause", "moved"),))
LINES = Table("order_lines", LineRow, indexes=(("rank",),))
BACKLOGS = Table("backlogs", BacklogRow)
TENANTS = Table("tenants", TenantRow, indexes=(("rank",),))

TABLES = (
    JOBS,
    QUEUES,
    WORKERS,
    CATALOGUES,
    TASKS,
    TALLIES,
    RUNS,
    CALLS,
    SCHEDULE_TAGS,
    KEYS,
    ALIASES,
    OUTPUTS,
    SWEEPS,
    CUTOFFS,
    OUTSTANDING,
    CAUSES,
    FAILURES,
    LINES,
    BACKLOGS,
    TENANTS,
    STEP_LOGS,
    STEPS,
    SIGNALS,
)
