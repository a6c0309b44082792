"""Counts how turns ended. Each worker process keeps a tally, and its supervisor adds them up."""

from collections.abc import Iterator

from msgspec import Struct

from actorq.link.topology import Topology
from actorq.telemetry.conventions import operation
from actorq.telemetry.metrics import CONSUMED, PROCESS_DURATION, WAIT_DURATION
from actorq.telemetry.readings import Histogram, Reading
from actorq.wire.addresses import work_queue
from actorq.wire.messages import FAILURES, Verdict


class Count(Struct, array_like=True):
    turns: int
    ran: Histogram
    waited: Histogram


class Tally(Struct, tag=True):
    """Counts and durations by queue, task and outcome."""

    counts: dict[tuple[str, str, str], Count] = {}

    def add(self, verdict: Verdict, task: str, due_at: float = 0.0) -> None:
        """Count a verdict under the label `task`, which is "(other)" if unknown. `due_at` is set for a first turn."""
        count = self._count((verdict.queue, task, verdict.outcome))
        count.turns += 1
        if verdict.started_at:
            count.ran.add(max(verdict.ended_at - verdict.started_at, 0.0))
            if due_at:
                count.waited.add(max(verdict.started_at - due_at, 0.0))

    def merge(self, other: "Tally") -> None:
        for key, more in other.counts.items():
            count = self._count(key)
            self.counts[key] = Count(count.turns + more.turns, count.ran + more.ran, count.waited + more.waited)

    def readings(self, topology: Topology) -> Iterator[Reading]:
        waits: dict[str, Histogram] = {}
        for (queue, task, outcome), count in self.counts.items():
            labels = {
                **operation("process"),
                "messaging.destination.name": topology.name(work_queue(queue)),
                "actorq.queue": queue,
                "actorq.task": task,
                "actorq.outcome": outcome,
            }
            if outcome in FAILURES:
                labels["error.type"] = outcome
            yield Reading(CONSUMED, labels, count.turns)
            if any(count.ran.counts):
                yield Reading(PROCESS_DURATION, labels, count.ran)
            if any(count.waited.counts):
                waits[queue] = waits.get(queue, Histogram()) + count.waited
        for queue, waited in waits.items():
            yield Reading(WAIT_DURATION, {"actorq.queue": queue}, waited)

    def _count(self, key: tuple[str, str, str]) -> Count:
        return self.counts.get(key) or self.counts.setdefault(key, Count(0, Histogram(), Histogram()))
