"""What each figure is called, and the targets that actorq is held to."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.contenders import ACTORS, VARIANT_TARGETS
from benchmarks.workloads import PYTHON_PEERS, WORKLOADS

BEST_PEER = "the best Python peer"

# The figures of each contender, by its name and then the figure's.
Results = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Ratio:
    """At least `factor` times as good as `peer`."""

    factor: float
    peer: str

    def __str__(self) -> str:
        return f"{self.factor:g}x {self.peer}"


@dataclass(frozen=True)
class Limit:
    """At most `value`, or at least that if the metric is better when higher."""

    value: float


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: str
    digits: int = 1
    higher_is_better: bool = False
    must: Ratio | Limit | None = None
    aim: Ratio | Limit | None = None

    def advantage(self, results: Results, contender: str, peer: str) -> float | None:
        """Return how many times better `contender` is than `peer`, if both were measured."""
        ours = results.get(contender, {}).get(self.key)
        peers = PYTHON_PEERS if peer == BEST_PEER else [peer]
        theirs = [figure for name in peers if (figure := results.get(name, {}).get(self.key))]
        if not ours or not theirs:
            return None
        return ours / max(theirs) if self.higher_is_better else min(theirs) / ours

    def meets(self, target: Ratio | Limit, results: Results) -> bool | None:
        """Return whether actorq meets `target`, or None if a figure is missing."""
        if isinstance(target, Ratio):
            advantage = self.advantage(results, "actorq", target.peer)
            return None if advantage is None else advantage >= target.factor
        ours = results.get("actorq", {}).get(self.key)
        if ours is None:
            return None
        return ours >= target.value if self.higher_is_better else ours <= target.value

    def describe(self, target: Ratio | Limit) -> str:
        if isinstance(target, Ratio):
            return str(target)
        return f"{'at least' if self.higher_is_better else 'at most'} {target.value:g} {self.unit}"


def _rate(key: str, title: str, must: Ratio, aim: Ratio | None = None) -> Metric:
    return Metric(key, title, "jobs/s", digits=0, higher_is_better=True, must=must, aim=aim)


def _memory(role: str) -> tuple[Metric, ...]:
    return (
        Metric(f"memory.{role}.small", f"Peak memory of the {role}", "MiB"),
        Metric(f"memory.{role}.large", f"Peak memory of the {role}, 10 times the jobs", "MiB"),
        Metric(f"memory.{role}.growth", f"Memory growth of the {role}", "%", must=Limit(20)),
    )


METRICS = (
    _rate("bulk.enqueue", "Bulk enqueue", Ratio(2, "BullMQ"), Ratio(4, "BullMQ")),
    _rate("bulk.drain", "Drain of a bulk backlog", Ratio(2, "BullMQ"), Ratio(4, "BullMQ")),
    _rate("single.enqueue", "Enqueue one at a time", Ratio(1, BEST_PEER), Ratio(1, "aio-pika")),
    _rate("single.drain", "Drain of jobs sent singly", Ratio(1.5, "Dramatiq"), Ratio(2, "Dramatiq")),
    Metric("through.rate", "End to end", "jobs/s", digits=0, higher_is_better=True),
    *(
        Metric(f"through.{variant}", f"End to end, {variant} against plain", "x", 2, True, must=Limit(share))
        for variant, share in VARIANT_TARGETS.items()
    ),
    Metric("idle.p50", "Enqueue to start when idle, median", "ms", digits=2, must=Ratio(1, BEST_PEER)),
    Metric("bursts.p50", "100 jobs to an idle worker, median", "ms", must=Ratio(1, BEST_PEER)),
    *(_rate(f"{load.name}.rate", load.title, Ratio(1, BEST_PEER)) for load in WORKLOADS),
    _rate("harness.rate", "In a test, with no server", Ratio(1, BEST_PEER)),
    Metric("imports.ratio", "Import time against that of the dependencies", "x", 2, must=Limit(1.3)),
    Metric("memory.time", "Time for 10 times the jobs", "x", must=Limit(12)),
    Metric("delayed.min", "Lateness of delayed jobs, least", "ms", higher_is_better=True, must=Limit(0)),
    Metric("delayed.p50", "Lateness of delayed jobs, median", "ms"),
    Metric("delayed.p99", "Lateness of delayed jobs, p99", "ms", must=Limit(250), aim=Limit(50)),
    *(metric for role in ("producer", "worker", *ACTORS) for metric in _memory(role)),
    Metric("ledger", "Last job to ledger agreeing, worst of all cases", "s", must=Limit(5)),
)
