"""What each figure is called, and the targets that actorq is held to."""

from collections.abc import Mapping
from dataclasses import dataclass

from benchmarks.contenders import ACTORS, BARE, VARIANT_AIMS, VARIANT_TARGETS
from benchmarks.workloads import PYTHON_PEERS, WORKLOADS

BEST_PEER = "the best Python peer"
CELERY_AND_TASKIQ = "Celery and Taskiq"

# The figures of each contender, by its name and then the figure's.
Results = Mapping[str, Mapping[str, float]]


@dataclass(frozen=True)
class Ratio:
    """At least `factor` times as good as `peer`, which may be several names joined by "and"."""

    factor: float
    peer: str

    def __str__(self) -> str:
        return f"{self.factor:g}x {self.peer}"


@dataclass(frozen=True)
class Limit:
    """At most `value`, or at least that if the metric is better when higher."""

    value: float


Targets = Ratio | Limit | tuple[Ratio, ...] | None


def each(targets: Targets) -> tuple[Ratio | Limit, ...]:
    return targets if isinstance(targets, tuple) else (targets,) if targets else ()


@dataclass(frozen=True)
class Metric:
    key: str
    title: str
    unit: str
    digits: int = 1
    higher_is_better: bool = False
    must: Targets = None
    aim: Targets = None
    peers_key: str = ""  # The peers' figure to compare with, if it has another key.

    def figure(self, results: Results, contender: str) -> float | None:
        """A peer has a figure in another case's place only where actorq has its own."""
        borrowed = self.peers_key and contender != "actorq" and self.key in results.get("actorq", {})
        return results.get(contender, {}).get(self.peers_key if borrowed else self.key)

    def advantage(self, results: Results, contender: str, peer: str) -> float | None:
        """Return how many times better `contender` is than `peer`, if both were measured."""
        ours = results.get(contender, {}).get(self.key)
        peers = PYTHON_PEERS if peer == BEST_PEER else peer.split(" and ")
        theirs = [figure for name in peers if (figure := self.figure(results, name))]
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


def _rate(key: str, title: str, must: Targets, aim: Targets = None, peers_key: str = "") -> Metric:
    return Metric(key, title, "jobs/s", digits=0, higher_is_better=True, must=must, aim=aim, peers_key=peers_key)


def _memory(role: str) -> tuple[Metric, ...]:
    return (
        Metric(f"memory.{role}.small", f"Peak memory of the {role}", "MiB"),
        Metric(f"memory.{role}.large", f"Peak memory of the {role}, 10 times the jobs", "MiB"),
        Metric(f"memory.{role}.growth", f"Memory growth of the {role}", "%", must=Limit(20)),
    )


def _cpu(case: str, title: str, must: Targets = None, aim: Targets = None, peers: str = "") -> tuple[Metric, ...]:
    """Over all processes, and then the part of each kind."""
    parts = [(f".{role}", f"of that, the {role}") for role in ("producers", "broker", "worker", "actors")]
    return (
        Metric(f"{case}.cpu", f"CPU time per job, {title}", "µs", 0, False, must, aim, peers and f"{peers}.cpu"),
        *(Metric(f"{case}.cpu{key}", words, "µs", 0) for key, words in parts if not peers),
    )


_EIGHT_MUST = (Ratio(1.5, CELERY_AND_TASKIQ), Ratio(1, "Dramatiq"))
_EIGHT_AIM = (Ratio(2, CELERY_AND_TASKIQ), Ratio(0.85, BARE.name))

METRICS = (
    _rate("eight.rate", "Eight producers, awaited", _EIGHT_MUST, _EIGHT_AIM),
    _rate("eight-blocking.rate", "Eight producers, blocking", _EIGHT_MUST, _EIGHT_AIM, "eight.rate"),
    *(
        _rate(f"eight-{name}.rate", title, Ratio(must, CELERY_AND_TASKIQ), Ratio(aim, CELERY_AND_TASKIQ), "eight.rate")
        for name, title, must, aim in (
            ("tagged", "Eight producers, a tag on each job", 1, 1.5),
            ("delayed", "Eight producers, a delay on each job", 0.7, 1),
        )
    ),
    _rate("one.rate", "One producer, awaited", Ratio(1, BEST_PEER), Ratio(0.95, BARE.name)),
    _rate("one-blocking.rate", "One producer, blocking", Ratio(1, BEST_PEER), Ratio(0.95, BARE.name), "one.rate"),
    Metric("idle.p50", "Enqueue to start when idle, median", "ms", digits=2, must=Ratio(1, BEST_PEER)),
    Metric("idle.p99", "Enqueue to start when idle, p99", "ms", digits=2, must=Ratio(1, BEST_PEER)),
    Metric("result.p50", "Enqueue to result, median", "ms", digits=2, must=Ratio(1, "Celery"), aim=Ratio(2, "Celery")),
    Metric("result.p99", "Enqueue to result, p99", "ms", digits=2),
    *_cpu("eight", "eight producers, awaited"),
    *_cpu("eight-blocking", "eight producers, blocking", peers="eight"),
    *_cpu("steady", "at 100 a second", Ratio(1, "Celery"), Ratio(2, "Celery")),
    Metric("resting.process", "CPU of an idle worker's busiest process", "% of a core", 2, must=Limit(0.3)),
    Metric("resting.all", "CPU of an idle worker, with its supervisor", "% of a core", 2),
    Metric("commits.plain", "Django: a plain enqueue to the job's start, median", "ms", digits=2),
    Metric("commits.commit", "Django: a commit with a job to its start, median", "ms", digits=2),
    Metric("commits.added", "Django: what the commit adds", "ms", digits=2, must=Limit(10)),
    Metric("commits.stall", "Django: the longest commit while the broker is silent", "ms"),
    Metric("commits.leftover", "Django: the broker's return to the last leftover's start", "s", must=Limit(10)),
    _rate("bulk.enqueue", "Bulk enqueue", Ratio(4, "BullMQ"), Ratio(6, "BullMQ")),
    _rate("bulk.drain", "Drain of a bulk backlog", Ratio(4, "BullMQ"), Ratio(6, "BullMQ")),
    _rate("single.enqueue", "Enqueue one at a time", Ratio(1, BEST_PEER), Ratio(0.95, BARE.name)),
    _rate("single.drain", "Drain of jobs sent singly", Ratio(1.5, "Dramatiq"), Ratio(2, "Dramatiq")),
    Metric("through.rate", "End to end", "jobs/s", digits=0, higher_is_better=True),
    *(
        Metric(f"through.{variant}", f"End to end, {variant} against plain", "x", 2, True, Limit(share), aim)
        for variant, share in VARIANT_TARGETS.items()
        for aim in [Limit(VARIANT_AIMS[variant]) if variant in VARIANT_AIMS else None]
    ),
    Metric("bursts.p50", "100 jobs to an idle worker, median", "ms", must=Ratio(1, BEST_PEER)),
    *(
        _rate(f"{load.name}.rate", load.title, Ratio(load.must, BEST_PEER), load.aim and Ratio(load.aim, BEST_PEER))
        for load in WORKLOADS
    ),
    _rate("harness.rate", "In a test, with no server", Ratio(1, BEST_PEER)),
    Metric("imports.ratio", "Import time against that of the dependencies", "x", 2, must=Limit(1.3)),
    Metric("memory.time", "Time for 10 times the jobs", "x", must=Limit(12)),
    Metric("delayed.min", "Lateness of delayed jobs, least", "ms", higher_is_better=True, must=Limit(0)),
    Metric("delayed.p50", "Lateness of delayed jobs, median", "ms"),
    Metric("delayed.p99", "Lateness of delayed jobs, p99", "ms", must=Limit(250), aim=Limit(50)),
    *(metric for role in ("producer", "worker", *ACTORS) for metric in _memory(role)),
    Metric("ledger", "Last job to ledger agreeing, worst of all cases", "s", must=Limit(5)),
)
