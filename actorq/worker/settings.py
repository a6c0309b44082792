"""How a worker pool is set up."""

import re

from msgspec import Struct

from actorq.model.errors import ConfigError, check_count
from actorq.model.names import check_queue
from actorq.model.settings import DEFAULT_LEASE, Settings

DEFAULT_CONCURRENCY = 32
MAX_CONCURRENCY = 10_000
MAX_WEIGHT = 1_000_000
# Kubernetes waits 30 s by default, and handing back what is left takes a few.
DEFAULT_GRACE = 25.0


_SIZE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([kmg])(i?)b?", re.IGNORECASE)


def parse_size(option: str, text: str) -> int:
    """Bytes, from text such as 500MB, 1.5G or 512Mi."""
    if not (size := _SIZE.fullmatch(text.strip())) or not float(size[1]):
        raise ConfigError(f"{option} must be a size with a unit, such as 500MB or 2GiB, not {text!r}.")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** ("kmg".index(size[2].lower()) + 1))


class QueuePlan(Struct, frozen=True):
    """If `strict`, a queue is served only while those before it are empty. Otherwise they share by weight."""

    weights: dict[str, int]
    strict: bool = False

    @classmethod
    def parse(cls, text: str) -> "QueuePlan":
        """Read `a,b` (strict) or `a=3,b` (weighted). Empty items, and weights below 1, are left out."""
        weights: dict[str, int] = {}
        for item in text.split(","):
            name, _, weight = (part.strip() for part in item.partition("="))
            try:
                share = int(weight or 1)
            except ValueError:
                raise ConfigError(f"The weight of queue {name!r} must be a whole number, not {weight!r}.") from None
            if share > MAX_WEIGHT:
                raise ConfigError(f"The weight of queue {name!r} can be at most {MAX_WEIGHT:,}.")
            if name and share > 0:
                weights[check_queue(name)] = weights.get(name, 0) + share
        if not weights:
            raise ConfigError(f"{text!r} names no queue. Write a,b for strict order, or a=3,b=1 for weights.")
        return cls(weights, strict="=" not in text)


class WorkerSettings(Struct, frozen=True):
    """`app` is MODULE:NAME, or empty if there are only `scripts`, which are folders. `concurrency` is per process."""

    app: str
    broker: Settings
    # None is for all the queues of the app's tasks, evenly.
    queues: QueuePlan | None
    concurrency: int = DEFAULT_CONCURRENCY
    processes: int = 1
    grace: float = DEFAULT_GRACE
    lease: float = DEFAULT_LEASE
    exit_when_empty: bool = False
    log_level: str = "info"
    scripts: tuple[str, ...] = ()
    log_format: str = "text"
    measured: bool = False
    # 0 is for no limit. The memory is in bytes.
    max_jobs: int = 0
    max_memory: int = 0
    reload: bool = False

    def __post_init__(self) -> None:
        check_count("--concurrency", self.concurrency, MAX_CONCURRENCY)
        check_count("--processes", self.processes, 1000)
        if self.lease < 2:
            raise ConfigError(f"--lease must be 2 seconds or more, not {self.lease:g}.")
