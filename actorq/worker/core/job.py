"""A job while it is in a worker process, and what the machine knows of its task."""

import contextlib
from collections.abc import Callable, Mapping
from enum import Enum, auto
from typing import Literal

import msgspec
from msgspec import Struct

from actorq.model.endings import CALLBACK_TASK, EndedJob
from actorq.model.envelope import Envelope
from actorq.model.gates import Gate, Rule
from actorq.model.outcomes import Interruption
from actorq.model.placement import Placement
from actorq.wire.codec import job_of, unpack
from actorq.wire.feed import NO_CANCEL
from actorq.wire.messages import Lease, Outcome, Turn, Unreadable, Verdict

# Where an attempt runs: on the jobs' event loop, in a thread, or in a child process.
Place = Literal["loop", "thread", "child"]
Gates = Mapping[Rule, Gate]


class JobState(Enum):
    QUEUED = auto()
    # These three have left their ready queue, and have a slot set aside for them.
    LEASING = auto()
    AWAITING_PERMIT = auto()
    STARTABLE = auto()
    RUNNING = auto()
    # It was interrupted, and its code has not ended yet.
    STOPPING = auto()
    REPORTING = auto()


QUEUED, LEASING, AWAITING_PERMIT, STARTABLE, RUNNING, STOPPING, REPORTING = JobState


class TaskSpec(Struct, frozen=True):
    """What the machine must know of a task. It is `limited` if it has a rate or concurrency limit."""

    place: Place
    timeout: float | None
    cleanup: float
    limited: bool = False
    # Gives a job's gates in a queue, or raises InvalidArguments.
    gates: Callable[[Envelope, str], Gates] | None = None
    # If the task has an order key: gives a job's placement from its arguments, or raises InvalidArguments.
    order: Callable[[bytes, Placement | None], Placement | None] | None = None
    # The clean-up time after a cancel or a timeout, for a job that has made a durable call.
    durable_cleanup: float = 0.0


class Refusal(Struct, frozen=True):
    """Why an attempt fails without running. It still gets a slot, since its retry policy and callbacks must run."""

    kind: Literal["expired", "overran", "breaker", "unfit"]
    detail: str = ""


class Start(Struct, frozen=True, gc=False):
    """A job that may start now. This is all that the code which runs attempts sees of the machine's state."""

    job: Envelope
    turn: Turn
    queue: str
    place: Place
    slot: int
    # By the wall clock.
    started_at: float
    # When it times out by the monotonic clock, or 0.
    timeout_at: float
    exclusive: bool
    gates: Gates | None
    permit: int | None
    refusal: Refusal | None


class Parcel(Struct, eq=False):
    """A delivery that the broker hands out again unless it is acked. `receipt` is what acks it."""

    receipt: object
    queue: str
    received_at: float
    sent_twice: bool = False
    jobs: list["LocalJob"] = []
    # How many of its messages no report covers yet.
    unreported: int = 0


class PermitWindow(Struct, frozen=True, gc=False):
    """A permit from the coordinator, and between which times it lets an attempt start."""

    token: int
    opens_at: float
    closes_at: float


class Interrupt(Struct, frozen=True, gc=False):
    why: Interruption
    at: float
    cleanup: float


class LocalJob(Struct, eq=False, gc=False):
    """One turn of a job. Its times are monotonic.

    The cycle collector would spend a fifth of a short job on these, so it does not track them. The one cycle, through
    `parcel`, is broken when the parcel is settled.
    """

    job: Envelope
    turn: Turn
    queue: str
    task: TaskSpec | None
    place: Place
    # It holds a unique key or its place in line, or needs a permit, so it must never run in two places.
    exclusive: bool
    # It needs no check before it starts, unless something is cancelled.
    plain: bool
    state: JobState = QUEUED
    received_at: float = 0.0
    # Until a report covers this turn, only the parcel keeps the job safe.
    parcel: Parcel | None = None
    redelivered: bool = False
    # Another worker may have this turn, so it may start only when the dispatcher says so.
    must_claim: bool = False
    # "reported" needs no answer; "claimed" is granted just before the start, and also rules out a cancel.
    lease: Literal["none", "reported", "requested", "granted", "claimed"] = "none"
    # The latest cancel of its queue that was known when it asked for its lease. A grant shows that it is not covered.
    known_cancel: int = NO_CANCEL
    gates: Gates | None = None
    permit: PermitWindow | None = None
    permit_requests: int = 0
    refusal: Refusal | None = None
    start: Start | None = None
    # When it began to run or, before that, to wait for its lease or its permit.
    began: float = 0.0
    timeout_at: float = 0.0
    interrupt: Interrupt | None = None
    progress: tuple[int, int] | None = None
    # The last lease that showed it as running, and when that was reported.
    last_lease: tuple[Lease, float] | None = None
    # Known already while its callbacks run.
    verdict: Verdict | None = None
    is_durable: bool = False
    # Whether a `LeaseAhead` was asked for.
    leases_ahead: bool = False
    # The seed of the job's `uuid()` values, once that lease is granted. It shows that there are no steps to load.
    seed: bytes = b""

    def distrust_lease(self) -> None:
        """Its lease may have lapsed, so it must ask again before it starts or saves a step."""
        self.leases_ahead, self.seed = False, b""
        if self.start is None and self.lease != "none":
            self.must_claim = True
            if self.lease != "requested":
                self.lease = "reported"


def local_job(tasks: Mapping[str, TaskSpec], turn: Turn, job: Envelope, queue: str) -> LocalJob:
    task = tasks.get(job.task)
    if job.task == CALLBACK_TASK and not job.timeout:
        with contextlib.suppress(msgspec.MsgspecError, KeyError):  # The runner reports either.
            job.timeout = tasks[msgspec.json.decode(job.args, type=EndedJob).task].timeout or 0.0
    if task is None:
        return LocalJob(job, turn, queue, None, "thread", turn.unique, False, must_claim=turn.start_mode != "none")
    if turn.start_mode == "none":
        plain = not (turn.unique or task.gates or job.deadline or task.order)
        return LocalJob(job, turn, queue, task, task.place, turn.unique or task.limited, plain)
    place = "child" if turn.start_mode == "isolate" else task.place
    return LocalJob(job, turn, queue, task, place, turn.unique or task.limited, False, must_claim=True)


def read_parcel(tasks: Mapping[str, TaskSpec], body: bytes, queue: str) -> tuple[list[LocalJob], list[Unreadable]]:
    jobs, unreadable = [], []
    for turn in unpack(body, f"queue {queue}"):
        if isinstance(job := job_of(turn, queue), Unreadable):
            unreadable.append(job)
        elif isinstance(turn, Turn):
            jobs.append(local_job(tasks, turn, job, queue))
    return jobs, unreadable


def new_verdict(
    of: LocalJob | Start, worker: str, outcome: Outcome, started_at: float, ended_at: float, reason: str = ""
) -> Verdict:
    """A verdict other than done. It carries the job, which the ledger may not have yet."""
    job, turn = of.job, of.turn
    verdict = Verdict(job.id, turn.number, turn.attempt, job.task, of.queue, worker, outcome, started_at, ended_at)
    verdict.job, verdict.reason = turn.job, reason
    return verdict


def new_lease(local: LocalJob, worker: str, started_at: float) -> Lease:
    job, turn = local.job, local.turn
    # A unique job came through the dispatcher, which has it already.
    encoded = turn.job if local.parcel is not None and not turn.unique else b""
    return Lease(job.id, turn.number, turn.attempt, job.task, local.queue, worker, started_at, encoded, local.progress)
