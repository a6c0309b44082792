"""Lays a workflow out from left to right, with each step after all that it needs."""

import statistics
from collections import defaultdict
from typing import NamedTuple

from actorq.model.listings import JobSummary

WIDTH, HEIGHT = 176, 56
GAP_X, GAP_Y = 64, 20


class Box(NamedTuple):
    job: JobSummary
    x: float
    y: float


class GraphLayout(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    arrows: list[str]
    box_width: int = WIDTH
    box_height: int = HEIGHT


def lay_out(steps: list[JobSummary]) -> GraphLayout:
    """Place the `steps`, which come in the graph's own order. Pruned ones are left out, with their arrows."""
    depth: dict[str, int] = {}
    columns: defaultdict[int, list[JobSummary]] = defaultdict(list)
    for step in steps:
        depth[step.id] = 1 + max((depth[need] for need in step.needs if need in depth), default=-1)
        columns[depth[step.id]].append(step)
    tallest = max(map(len, columns.values()))
    boxes: dict[str, Box] = {}

    def mean_height_of_needs(step: JobSummary) -> float:
        """A step's sort key. Fewer arrows cross if it is level with the steps that it needs."""
        return statistics.fmean([boxes[need].y for need in step.needs if need in boxes] or [0])

    for index, column in columns.items():
        for row, step in enumerate(sorted(column, key=mean_height_of_needs)):
            boxes[step.id] = Box(step, index * (WIDTH + GAP_X), (row + (tallest - len(column)) / 2) * (HEIGHT + GAP_Y))
    arrows = [_arrow(boxes[need], box) for box in boxes.values() for need in box.job.needs if need in boxes]
    width, height = len(columns) * (WIDTH + GAP_X) - GAP_X, tallest * (HEIGHT + GAP_Y) - GAP_Y
    return GraphLayout(width, height, list(boxes.values()), arrows)


def _arrow(source: Box, target: Box) -> str:
    x, y, to_x, to_y = source.x + WIDTH, source.y + HEIGHT / 2, target.x, target.y + HEIGHT / 2
    middle = (x + to_x) / 2
    return f"M{x},{y} C{middle},{y} {middle},{to_y} {to_x},{to_y}"
