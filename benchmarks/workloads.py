"""Ways in which job systems are really used. Each is timed end to end, for actorq and each Python peer that has it."""

from dataclasses import dataclass
from typing import Literal

SLOTS = 32  # For jobs that sleep, every contender runs this many at once, which is actorq's default.
BLOCKING = ("Dramatiq", "Celery")
PYTHON_PEERS = (*BLOCKING, "Taskiq")


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    jobs: int = 50_000
    peer_jobs: int = 4_000  # Fewer where the peers are far slower, so that each trial takes a few seconds.
    # How jobs are sent: a method `send_WAY` of the contender's producer.
    way: str = "bulk"
    payload: int | Literal["model"] = 0
    body: Literal["nothing", "def", "process", "sleep", "burn", "fail once"] = "nothing"
    queues: int = 1
    traced: bool = False
    peers: tuple[str, ...] = PYTHON_PEERS
    once: bool = True  # Only in the first round.
    # Targets, as multiples of the best Python peer.
    must: float = 1
    aim: float | None = None


WORKLOADS = (
    Workload("process", "Jobs in child processes", 6_000, 3_000, body="process", peers=("Celery",), once=False, aim=2),
    Workload("name", "One at a time, by name", 2_000, 2_000, way="single_by_name"),
    Workload("threads", "32 producer threads", 16_000, way="threads", peers=BLOCKING),
    Workload("names", "In bulk, by name", way="bulk_by_name"),
    Workload("json", "Plain JSON, a message each", 8_000, way="json"),
    Workload("lines", "JSON lines to the command line", way="lines"),
    Workload("100b", "Arguments of 100 B", payload=100),
    Workload("10kb", "Arguments of 10 KB", 6_000, 2_000, payload=10_000, once=False, must=2, aim=4),
    Workload("1mb", "Arguments of 1 MB", 100, 100, payload=1_000_000),
    Workload("model", "A Pydantic model", 20_000, payload="model"),
    Workload("def", "`def` tasks", body="def"),
    Workload("sleep", f"Jobs that sleep 10 ms, {SLOTS} at once", 8_000, body="sleep"),
    Workload("burn", "Jobs that burn 1 ms of CPU", 3_000, 3_000, body="burn"),
    Workload("fail", "Jobs that fail once", 10_000, 2_000, body="fail once"),
    Workload("traced", "Tracing on", 10_000, 3_000, traced=True, peers=("Celery", "Taskiq")),
    Workload("queues", "200 queues", queues=200),  # Last, since its queues stay and slow the broker.
)
