"""Measurements, in a form that both Prometheus and OTLP are written from."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct, field

# Seconds: those that the messaging conventions advise, and more for long jobs.
BOUNDS = (0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1.0, 2.5, 5.0, 7.5, 10.0, 30.0, 60.0, 300.0, 3600.0)
# No queue or task can be named so.
OTHER = "(other)"
MOST_QUEUES = 500


class Metric(NamedTuple):
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    unit: str
    description: str


class Histogram(Struct, array_like=True):
    counts: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    total: float = 0.0
    least: float = math.inf
    most: float = 0.0

    def add(self, seconds: float) -> None:
        self.counts[bisect_left(BOUNDS, seconds)] += 1
        self.total += seconds
        self.least, self.most = min(self.least, seconds), max(self.most, seconds)

    def __add__(self, other: "Histogram") -> "Histogram":
        counts = [a + b for a, b in zip(self.counts, other.counts, strict=True)]
        return Histogram(counts, self.total + other.total, min(self.least, other.least), max(self.most, other.most))


class Reading(NamedTuple):
    metric: Metric
    labels: dict[str, str]
    value: float | Histogram


class Subject(Protocol):
    """A part of a process that can be probed. Both methods are called on its event loop."""

    def trouble(self) -> str:
        """Why it is not ready, or nothing. Anyone who can reach the port reads this."""

    async def measure(self) -> Sequence[Reading]: ...


class Cap:
    """Limits how many values a label has. The first to be seen keep their names, and the rest share one."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._seen: set[str] = set()

    def __call__(self, name: str) -> str:
        if len(self._seen) < self._most:
            self._seen.add(name)
        return name if name in self._seen else OTHER


def by_metric(readings: Sequence[Reading]) -> dict[Metric, list[Reading]]:
    grouped: dict[Metric, list[Reading]] = {}
    for reading in readings:
        grouped.setdefault(reading.metric, []).append(reading)
    return grouped
