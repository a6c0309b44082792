"""What tasks, the producer and the injector write down. Times are monotonic, which no skew of a clock touches."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec
from msgspec import Struct

ATTEMPTS = 3
# Targets of faults, besides actors and worker pools.
PRODUCER, BROKER, MACHINE = "producer", "broker", "machine"


class Lot(Struct, frozen=True, array_like=True):
    """Jobs that differ only in their keys. Each takes `seconds`, and its first `failures` attempts fail."""

    task: str
    first: int
    count: int = 1
    seconds: float = 0.0
    failures: int = 0
    lane: int = 0
    delay: float = 0.0
    tag: str = ""
    # For a callback or a step of a chain: how many of the keys before its own must end first.
    follows: int = 0

    @property
    def keys(self) -> range:
        return range(self.first, self.first + self.count)

    @property
    def last_attempt(self) -> int:
        return min(self.failures + 1, ATTEMPTS)


class Record(Struct, array_like=True, tag=True, gc=False):
    pass


class Enqueue(Record):
    """One call. `error` is the type of what it raised, and `ids` are those of the error, or of a lone job."""

    lots: list[Lot]
    began: float
    ended: float
    error: str = ""
    ids: list[str] = []
    duplicate: bool | None = False


class Run(Record):
    """Written as an attempt begins, and again as it ends. `counts` is what a callback was told: done and failed."""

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
    # In a child process of its own, as a suspect.
    apart: bool = False
    counts: tuple[int, int] | None = None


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


class Ledger(Record):
    """The ledger's word once all is over: its totals, and the key, state and reason of each job that is not done."""

    totals: dict[str, int]
    undone: list[tuple[int, str, str]]


AnyRecord = Enqueue | Run | Cancel | Answer | Fault | Ledger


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
