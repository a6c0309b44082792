"""What tasks, the producer and the injector write down. Times are monotonic, which no skew of a clock touches."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

ATTEMPTS = 3
# Targets of faults, besides actors and worker pools.
PRODUCER, BROKER, MACHINE = "producer", "broker", "machine"
# These enqueue one job at a time, as web processes do.
BLOCKING_WEB, ASYNC_WEB = "web-blocking", "web-async"
PRODUCERS = (PRODUCER, BLOCKING_WEB, ASYNC_WEB)
# The source of the jobs that are faults themselves.
INJECTOR = "injector"


class JobSpec(Struct, frozen=True, array_like=True):
    """Jobs that differ only in their keys. Each takes `seconds`, and its first `failures` attempts fail."""

    task: str
    first: int
    count: int = 1
    seconds: float = 0.0
    failures: int = 0
    account: int = 0
    delay: float = 0.0
    tag: str = ""
    # For a callback or a step of a chain: how many of the keys before its own must end first.
    follows: int = 0
    # If not 0, each job takes a Pydantic value of about this many bytes.
    size: int = 0
    priority: int = 0

    @property
    def keys(self) -> range:
        return range(self.first, self.first + self.count)

    @property
    def hangs(self) -> bool:
        return self.task.startswith("hang")

    @property
    def last_attempt(self) -> int:
        return min(self.failures + 1, ATTEMPTS)


class Record(Struct, array_like=True, tag=True, gc=False):
    pass


class Enqueue(Record):
    """One call. `error` is the type of what it raised, and `ids` are those of the error, or of a lone job."""

    specs: list[JobSpec]
    began: float
    ended: float
    error: str = ""
    ids: list[str] = []
    duplicate: bool | None = False
    producer: str = PRODUCER


class Run(Record):
    """Written as an attempt begins, and again until it ends. `counts` is what a callback was told: done and failed."""

    key: int
    id: str
    attempt: int
    turn: int
    pool: str
    pid: int
    began: float
    ended: float = 0.0
    outcome: str = ""
    permit: int | None = None
    suspect: bool = False
    counts: tuple[int, int] | None = None
    # Whether its Pydantic argument, if it has one, was what the producer sent.
    intact: bool | None = None
    # When a `def` task's code was last known to run, in case it has no end.
    alive_at: float = 0.0


class Result(Record):
    """Whether a caller got what its job returned."""

    key: int
    intact: bool


class CalledBack(Record):
    """A callback ran for this ending of the job."""

    key: int
    event: str


class Step(Record):
    """A durable function's step "ran", was "saved", as its caller went on with the result, or was "undone"."""

    key: int
    number: int
    event: str
    # Each run of a step returns another.
    token: int
    pool: str
    at: float


class Cancel(Record):
    """By tag, or else by the id of the job with this key. It was tried from `began` until it returned."""

    tag: str
    key: int | None
    began: float
    ended: float


class Answer(Record):
    """The status of a job, or the type of the error that came instead. Its `id` may be another's, for a duplicate."""

    key: int
    began: float
    ended: float
    state: str
    id: str = ""


class Fault(Record):
    """It lasts until its targets are back."""

    kind: str
    targets: tuple[str, ...]
    began: float
    ended: float
    skew: float = 0.0


class Slowdown(Record):
    """The share of one of the probe's intervals that a process would have spent waiting for a core."""

    began: float
    ended: float


class Memory(Record):
    """A new peak of the largest process of this member."""

    member: str
    megabytes: float


class Ledger(Record):
    """What the ledger holds after the run: its totals, and the key, state and reason of each job that is not done."""

    totals: dict[str, int]
    undone: list[tuple[int, str, str]]
    # How many of the done jobs actorq enqueued itself, to run callbacks and to undo steps.
    internal: int = 0
    # The keys of buried jobs whose burial is in no log.
    unlogged: list[int] = []


AnyRecord = Enqueue | Run | Result | CalledBack | Step | Cancel | Answer | Fault | Slowdown | Memory | Ledger


class Journal:
    """Each line is one write to this process's own file, so SIGKILL loses none that was written."""

    def __init__(self, folder: Path) -> None:
        self._file = os.open(folder / f"{os.getpid()}.jsonl", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def write(self, record: Record) -> None:
        os.write(self._file, msgspec.json.encode(record) + b"\n")


def read(folder: Path) -> Iterator[AnyRecord]:
    decoder = msgspec.json.Decoder(AnyRecord)
    for path in folder.glob("*.jsonl"):
        yield from decoder.decode_lines(path.read_bytes().rpartition(b"\n")[0])
