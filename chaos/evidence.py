"""The records of a run, indexed, and the questions that the checks ask of them."""

import bisect
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from chaos.records import (
    ATTEMPTS,
    BROKER,
    MACHINE,
    PRODUCER,
    Answer,
    AnyRecord,
    Cancel,
    Enqueue,
    Fault,
    Ledger,
    Lot,
    Run,
)
from chaos.rig import LEASE

# After a fault, a lease must run out and a backlog be worked off.
AFTERMATH = LEASE + 3.0
# A dispatcher that answers more slowly than this is not keeping up, which is when it slows producers down.
LAG = 0.5
# Jobs that queue up in the broker show that no worker is idle, whatever put the workers behind.
QUEUE, BACKLOG = "queue", 1.0
# A supervisor kills a frozen process once a job in it is past its timeout.
DEATHS = ("kill", "kill process", "freeze process")


@dataclass(slots=True)
class Job:
    """`asked` is when its first enqueue began, and `confirmed` when one returned."""

    key: int
    lot: Lot
    asked: float
    confirmed: float = math.inf
    duplicate: bool | None = False
    merged_into: str = ""
    runs: list[Run] = field(default_factory=list)

    def __str__(self) -> str:
        return f"job {self.key} ({self.lot.task})"

    @property
    def is_confirmed(self) -> bool:
        return self.confirmed < math.inf

    @property
    def is_plain(self) -> bool:
        """Whether it went straight to its work queue, which gave it an id that is not derived from a group's."""
        lot = self.lot
        return not (lot.tag or lot.delay or lot.task == "unique" or any(":" in run.id for run in self.runs[:1]))

    @property
    def final_runs(self) -> list[Run]:
        """Those after which nothing more was due."""
        hangs = self.lot.task == "hang"
        ends, last = (("interrupted",), ATTEMPTS) if hangs else (("done", "failed"), self.lot.last_attempt)
        return [run for run in self.runs if run.outcome in ends and run.attempt >= last]


class Evidence:
    def __init__(self, records: Iterable[AnyRecord]) -> None:
        by_type = defaultdict(list)
        for record in records:
            by_type[type(record)].append(record)
        self.enqueues: list[Enqueue] = sorted(by_type[Enqueue], key=lambda each: each.began)
        self.cancels: list[Cancel] = by_type[Cancel]
        self.answers: list[Answer] = by_type[Answer]
        self.injected: list[Fault] = [fault for fault in by_type[Fault] if fault.kind != "stall"]
        self.ledger: Ledger = by_type[Ledger][-1]
        self.undone = {key: (state, reason) for key, state, reason in self.ledger.undone}
        latest = {(run.key, run.pid, run.began): run for run in by_type[Run]}
        self.runs: list[Run] = sorted(latest.values(), key=lambda run: run.began)
        self.jobs = self._gather_jobs()
        self.faults = [*self.injected, *self._poisonings()]
        stalls = [fault for fault in by_type[Fault] if fault.kind == "stall"]
        self.faults += [stall for stall in stalls if not self.during(stall.began, stall.ended, stall.targets)]
        self.faults.sort(key=lambda fault: fault.began)
        self.lags = [*self._lags(), *self._backlogs()]
        self._cancels = {cancel.tag or cancel.key: cancel for cancel in self.cancels}
        self._troubles = cache(self._merge_troubles)
        alive_at = defaultdict[int, float](float)
        for run in self.runs:
            alive_at[run.pid] = max(alive_at[run.pid], run.began, run.ended)
        for run in self.runs:
            run.ended = run.ended or self._death(run.pool, alive_at[run.pid])

    def cancel_of(self, job: Job) -> Cancel | None:
        """The cancel that may cover it. It must, if the job was confirmed before it began."""
        cancel = self._cancels.get(job.lot.tag) or self._cancels.get(job.key)
        return cancel if cancel and job.asked < cancel.ended else None

    def forerunners(self, job: Job) -> list[Job]:
        return [self.jobs[key] for key in range(job.key - job.lot.follows, job.key)]

    def during(self, began: float, ended: float, targets: Collection[str], *, after: float = 0.0) -> list[Fault]:
        """The faults of these targets that overlap this time, or ended up to `after` seconds before it."""
        return [
            fault
            for fault in self.faults
            if fault.began <= ended and began <= fault.ended + after and any(each in targets for each in fault.targets)
        ]

    def calm(self, began: float, ended: float, *targets: str) -> float:
        """How much of this time the machine kept up, and neither the broker nor these targets were in trouble."""
        starts, ends = self._troubles(frozenset([MACHINE, BROKER, *targets]))
        spells = range(bisect.bisect(ends, began), bisect.bisect(starts, ended))
        return ended - began - sum(min(ends[each], ended) - max(starts[each], began) for each in spells)

    def _gather_jobs(self) -> dict[int, Job]:
        jobs: dict[int, Job] = {}
        for enqueue in self.enqueues:
            for lot in enqueue.lots:
                for key in lot.keys:
                    job = jobs.get(key) or jobs.setdefault(key, Job(key, lot, enqueue.began))
                    if not enqueue.error:
                        job.confirmed, job.duplicate = enqueue.ended, enqueue.duplicate
                        job.merged_into = enqueue.ids[0] if enqueue.duplicate else ""
        for answer in self.answers:
            if jobs[answer.key].duplicate is None:
                jobs[answer.key].merged_into = answer.id
        for run in self.runs:
            jobs[run.key].runs.append(run)
        return jobs

    def _poisonings(self) -> Iterator[Fault]:
        for run in self.runs:
            if self.jobs[run.key].lot.task == "poison":
                run.ended = run.began
                if not run.apart:
                    yield Fault("kill process", (run.pool,), run.began, run.began + 1)

    def _lags(self) -> Iterator[Fault]:
        """A slow answer shows that the dispatcher is behind. If no fault accounts for that, the machine is."""
        for answer in self.answers:
            if answer.ended - answer.began > LAG:
                faults = self.during(answer.began, answer.ended, ("dispatcher", PRODUCER, BROKER), after=AFTERMATH)
                yield Fault("lag", ("dispatcher" if faults else MACHINE,), answer.began - LAG, answer.ended + LAG)

    def _backlogs(self) -> Iterator[Fault]:
        """The spells in which none of the plain jobs of a moment, or of any later one, started at once."""
        served_at, is_last = math.inf, True
        for call in reversed(self.enqueues):
            lot = call.lots[0]
            if lot.task == "work" and not call.error and self.jobs[lot.first].is_plain:
                served_at = min([served_at, *(run.began for run in self.jobs[lot.first].runs)])
                if BACKLOG < served_at - call.ended < math.inf:
                    # Nothing shows when a backlog ends that outlasts the load.
                    yield Fault("lag", (QUEUE,), call.began, math.inf if is_last else served_at + BACKLOG)
                is_last = served_at == math.inf

    def _merge_troubles(self, targets: frozenset[str]) -> tuple[list[float], list[float]]:
        starts, ends = list[float](), list[float]()
        for fault in sorted(self.faults + self.lags, key=lambda fault: fault.began):
            # A clock's troubles count only for those who ask about clocks.
            if targets.intersection(fault.targets) and (fault.kind != "skew" or "clocks" in targets):
                aftermath = {"lag": 0, "stall": fault.ended - fault.began}.get(fault.kind, AFTERMATH + abs(fault.skew))
                ended = fault.ended + aftermath
                if ends and fault.began <= ends[-1]:
                    ends[-1] = max(ends[-1], ended)
                else:
                    starts.append(fault.began)
                    ends.append(ended)
        return starts, ends

    def _death(self, pool: str, alive_at: float) -> float:
        """When a process was killed, after its last record. Never, if no fault accounts for it."""
        deaths = [fault.began for fault in self.during(alive_at, math.inf, [pool]) if fault.kind in DEATHS]
        return max(deaths[0], alive_at) if deaths else math.inf
