"""The messages of a job's own life; the modules beside this have the rest.

Each message is a MessagePack array that starts with its tag. Tags and field order are a stored
format: a new field goes last, with a default, and a tag is never reused. A field named `job` holds
an encoded `Envelope`.
"""

from typing import Literal

from msgspec import Struct

from actorq.model.envelope import Carrier
from actorq.model.gates import BreakerRule, Rule
from actorq.model.groups import Inputs
from actorq.model.keys import Keys
from actorq.model.placement import Placement
from actorq.model.schedules import CronRule
from actorq.model.settings import DEFAULT_LEASE
from actorq.model.steps import Awaited


class Message(Struct, array_like=True, gc=False):
    pass


class Question(Message):
    """Gets an `Answer` with the same `ref`, in the inbox `reply_to`."""

    reply_to: str
    ref: str


class Answer(Message, tag=1):
    ref: str
    value: bytes


class AnswerPart(Message, tag=3):
    """The bytes from `offset` on of an answer's value, which has `size` in all and is too large for the broker."""

    ref: str
    offset: int
    size: int
    data: bytes


class Unreadable(Message, tag=2):
    """Bytes that could not be read or acted on, on their way to be buried with the reason."""

    source: str
    reason: str
    body: bytes


# To a work queue

# How much a worker must do before an attempt: nothing, get a lease, or also give it a process of its own.
# "overran": the attempt was killed at its timeout, with its process. The worker only gives the verdict on that.
StartMode = Literal["none", "claim", "isolate", "overran"]


class Turn(Message, tag=10):
    """One trip of a job to a work queue."""

    job: bytes
    number: int = 1
    attempt: int = 1
    releases: int = 0
    start_mode: StartMode = "none"
    unique: bool = False
    stamps: dict[str, int] | None = None
    inputs: Inputs | None = None
    # With "isolate": it may run while other suspects do, each in a process of its own.
    side_by_side: bool = False
    # The job may have saved steps, which must be loaded before it runs.
    has_steps: bool = False
    # Set in a ranked or a low queue.
    placement: Placement | None = None
    # The id of the job before it in its line, if that was sent with it and must end first.
    after: str = ""
    # Another job waits for its end, so its verdict is reported at once.
    has_parent: bool = False


class GuardedTurn(Turn, tag=140):
    """A turn that a worker of version 0.1 must not run. It cannot read this tag, so it hands the turn back."""


# For a field that is decoded: msgspec reads only the tags that an annotation lists.
AnyTurn = Turn | GuardedTurn


class Idle(Message, tag=11):
    """Broadcast by a worker with nothing to do, so that a busy one gives up what it has not started."""

    worker: str
    queues: list[str]


# From a client to the dispatcher


class Notice(Message, tag=20):
    """A plain job went straight to its work queue."""

    job: bytes


class Submit(Message, tag=21):
    """A job that the dispatcher must admit."""

    job: bytes


class Inquire(Question, tag=22):
    """Answered with a `Record`, or None. With `watch`, again when the job ends, with `id` as its ref."""

    id: str
    watch: bool = False


class Count(Question, tag=23):
    """Answered with `QueueStats` by queue."""


class Ping(Question, tag=24):
    """Answered with None by any actor, once it has dealt with all that came before.

    With `about`, the answer is an `About`. Workers give one too, when it is broadcast on the feed of `tags`.
    """

    about: bool = False


class About(Struct, array_like=True):
    """A process, with the time by its clock. An actor adds the number and the address of its oldest unsent mail."""

    process: str
    version: str
    now: float
    unsent_number: int = 0
    unsent_to: tuple[str, str] = ("", "")


class Admitted(Question, tag=25):
    """Answered with the `Admission` of a job that was just submitted."""

    id: str
    task: str
    # The envelope's. If the ledger has the id with another, an earlier enqueue made the job.
    nonce: str = ""


class Admission(Struct, array_like=True):
    """`id` is that of the job which will do the work."""

    id: str
    duplicate: bool
    never_unique: bool


# From a worker to the dispatcher


class Lease(Message, tag=30):
    """The worker holds this turn, and the ledger must keep the job for it. `started_at` is 0 until it runs."""

    id: str
    turn: int
    attempt: int
    task: str
    queue: str
    worker: str
    started_at: float = 0.0
    job: bytes = b""
    progress: tuple[int, int] | None = None
    repeat: bool = False
    gated: bool = False
    # A reason for the job's status, such as that its permit is late, or that it runs on after an interruption.
    note: str = ""


class Claim(Question, tag=31):
    """Asks for leases before the attempts start. Answered with whether each may."""

    leases: list[Lease]


Outcome = Literal[
    "done",
    "retry",
    "buried",
    "discarded",
    "released",
    "unknown",
    "crashed",
    "returned",
    "cancelled",
    "gated",
    "rerouted",
    "suspended",
]
FAILURES: frozenset[Outcome] = frozenset({"retry", "buried", "crashed"})
# For each breaker, whether the attempt was healthy.
Signals = tuple[tuple[BreakerRule, bool], ...]


class Verdict(Message, tag=32):
    """How a turn ended. It carries the job, unless it is done. `started_at` is 0 if nothing ran."""

    id: str
    turn: int
    attempt: int
    task: str
    queue: str
    worker: str
    outcome: Outcome
    started_at: float
    ended_at: float
    result: bytes = b""
    progress: tuple[int, int] | None = None
    job: bytes = b""
    due_at: float = 0.0
    reason: str = ""
    error: str = ""
    traceback: str = ""
    signals: Signals = ()
    gates: tuple[Rule, ...] = ()
    to_queue: str = ""
    # What the JSON of `result` cannot say about the value.
    result_hints: bytes = b""
    # The worker has run the task's callbacks for this outcome.
    called_back: bool = False
    # If it is "suspended": what it waits for, besides `due_at`.
    awaited: Awaited | None = None
    # The arguments that showed a secret, and that the ledger must not keep.
    erase: tuple[str, ...] = ()
    # If it is "rerouted": the placement that it came without.
    placement: Placement | None = None
    # Its worker has the next job of its line, so nothing waits for the dispatcher to read this.
    followed: bool = False


class OnlyIf(Struct, frozen=True, array_like=True):
    """A step of a `SecretPath` that tells the members of a union apart. The path ends unless the value here fits."""

    # The Python names of the JSON types that it must not have.
    not_types: tuple[str, ...] = ()
    # Keys that it must have, each with the values that are allowed there.
    tags: tuple[tuple[str, tuple[str | int, ...]], ...] = ()


# A place in JSON. Text is a key or an index, and None stands for every item or value.
SecretPath = tuple[str | OnlyIf | None, ...]


class TaskInfo(Struct, frozen=True, array_like=True):
    """What the dispatcher needs to know of a task to admit a job sent by name."""

    name: str
    queue: str
    keys: Keys | None = None
    cron: CronRule | None = None
    # The events that it has callbacks for.
    callbacks: tuple[str, ...] = ()
    # Its gates, with templates for names, if a job waits at each of them.
    gates: tuple[Rule, ...] = ()
    # Where in the JSON of its arguments a secret must be.
    secrets: tuple[SecretPath, ...] = ()


class Announce(Message, tag=33):
    worker: str
    queues: list[str]
    tasks: list[TaskInfo]
    concurrency: int = 0


class Usage(Struct, array_like=True):
    """What a worker process has used and done so far."""

    memory_bytes: int
    jobs_started: int


class Heartbeat(Message, tag=34):
    """From a supervisor: these processes live, and may stay silent for `lease` seconds."""

    workers: list[str]
    lease: float = DEFAULT_LEASE
    usage: dict[str, Usage] = {}


class Gone(Message, tag=35):
    """From a supervisor: the process has ended. `culprit` is the job it crashed in, if it ran only one."""

    worker: str
    crashed: bool
    culprit: str = ""
    # The jobs that were past their timeout when it was killed.
    overran: tuple[str, ...] = ()


# Between the dispatcher and the scheduler


class Ticket(Message, tag=40):
    """Asks for a `Wake` at `due_at`."""

    id: str
    turn: int
    due_at: float
    trace: Carrier | None = None


class Wake(Message, tag=41):
    id: str
    turn: int
    # From the coordinator: the job's place in line at its gates.
    place: int | None = None


# From an actor to itself


class Tick(Message, tag=50):
    """Goes through the dispatcher's own mailbox, so it waits wherever heartbeats do."""

    sent_at: float


class TimerFired(Message, tag=51):
    """Set on a timer: work that recurs, or that is done a page at a time."""

    name: str
    subject: str = ""
