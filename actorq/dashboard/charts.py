"""Turns samples into the lines of a chart, in a box of 100 by 100."""

import itertools
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from actorq.dashboard.history import INTERVAL, Sample
from actorq.model.status import State

Point = tuple[float, float]
# Points with no outage between them.
Run = list[Point]

LONGEST_GAP = 5 * INTERVAL
MOST_POINTS = 150


class Line(NamedTuple):
    state: State
    latest: float | None
    stroke: str
    area: str


class Chart(NamedTuple):
    top: int
    lines: list[Line]


def levels(samples: Sequence[Sample], state: State) -> list[Run]:
    runs: list[Run] = []
    for at, totals in samples:
        if not runs or not 0 < at - runs[-1][-1][0] <= LONGEST_GAP:
            runs.append([])
        runs[-1].append((at, totals[state]))
    return runs


def rates(samples: Sequence[Sample], state: State) -> list[Run]:
    """Growth per second. Kicks and deletes lower a total, which is no negative rate."""
    return [
        [(at, max(count - before, 0) / (at - then)) for (then, before), (at, count) in itertools.pairwise(run)]
        for run in levels(samples, state)
    ]


def chart(series: dict[State, list[Run]], start: float, end: float) -> Chart:
    width = (end - start) / MOST_POINTS
    thinned = {state: [_thin(run, width) for run in runs if run] for state, runs in series.items()}
    top = _round_up(max((value for runs in thinned.values() for run in runs for _, value in run), default=0))
    lines = []
    for state, runs in thinned.items():
        placed = [[(100 * (at - start) / (end - start), 100 - 100 * value / top) for at, value in run] for run in runs]
        areas = [[(run[0][0], 100.0), *run, (run[-1][0], 100.0)] for run in placed]
        fresh = runs and end - runs[-1][-1][0] < LONGEST_GAP + width
        lines.append(Line(state, runs[-1][-1][1] if fresh else None, _path(placed), _path(areas)))
    return Chart(top, lines)


def _thin(run: Run, width: float) -> Run:
    buckets = (list(points) for _, points in itertools.groupby(run, lambda point: point[0] // width))
    return [(points[-1][0], statistics.fmean(value for _, value in points)) for points in buckets]


def _round_up(value: float) -> int:
    """Round up to a number whose half is round too."""
    steps = (digit * 10**power for power in itertools.count() for digit in (2, 4, 6, 10))
    return int(next(step for step in steps if step >= value))


def _path(runs: list[Run]) -> str:
    return "".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in run) for run in runs)
