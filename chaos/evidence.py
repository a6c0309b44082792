"""The records of a run, indexed, and the questions that the checks ask of them."""

import bisect
import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache

from chaos.records import (
    ATTEMPTS,
    BROKER,
    MACHINE,
    Answer,
    AnyRecord,
    CalledBack,
    Cancel,
    Enqueue,
    Fault,
    JobSpec,
    Ledger,
    Memory,
    Result,
    Run,
    Slowdown,
    Step,
)
from chaos.rig import LEASE
from chaos.tasks import HANG_TIMEOUT

# After a fault, a lease must run out and a backlog be worked off.
AFTERMATH = LEASE + 3.0
# A supervisor kills a frozen process once a job in it is past its timeout.
DEATHS = ("kill", "kill process", "freeze process")
# These can cut a process off. Near the end of its lease it exits, if one of its exclusive jobs has not stopped.
CUTTING_OFF = ("freeze", "freeze supervisor", "swallow", "swallow replies")
# One that was frozen past its lease can exit only once it has woken, and its jobs run meanwhile.
EXIT_AFTER_THAW = 0.25
# How long after its planned end a run can still be cut short by its process's death.
OVERRUN = 2.0
NOT_PLAIN = ("unique", "ordered", "fair", "fair_gated")


class Spells:
    """A union of periods of time."""

    def __init__(self, periods: Iterable[tuple[float, float]]) -> None:
        self._starts, self._ends = list[float](), list[float]()
        for began, ended in sorted(periods):
            if self._ends and began <= self._ends[-1]:
                self._ends[-1] = max(self._ends[-1], ended)
            else:
                self._starts.append(began)
                self._ends.append(ended)
        lengths = (ended - began for began, ended in zip(self._starts, self._ends, strict=True))
        self._totals = [0.0, *itertools.accumulate(lengths)]

    def within(self, began: float, ended: float) -> float:
        """How much of this time they cover."""
        return self._before(ended) - self._before(began)

    def _before(self, moment: float) -> float:
        count = bisect.bisect(self._starts, moment)
        return self._totals[count] - max(self._ends[count - 1] - moment, 0) if count else 0.0


@dataclass(slots=True)
class Job:
    """`asked` is when its first enqueue began, and `confirmed` when one returned."""

    key: int
    spec: JobSpec
    asked: float
    producer: str
    confirmed: float = math.inf
    duplicate: bool | None = False
    merged_into: str = ""
    runs: list[Run] = field(default_factory=list)

    def __str__(self) -> str:
        return f"job {self.key} ({self.spec.task})"

    @property
    def is_confirmed(self) -> bool:
        return self.confirmed < math.inf

    @property
    def is_plain(self) -> bool:
        """Whether it went straight to its work queue, which gave it an id that is not derived from a group's."""
        spec = self.spec
        return not (spec.tag or spec.delay or spec.task in NOT_PLAIN or any(":" in run.id for run in self.runs[:1]))

    @property
    def final_runs(self) -> list[Run]:
        """Those after which nothing more was due."""
        hangs = self.spec.hangs
        ends, last = (("interrupted",), ATTEMPTS) if hangs else (("done", "failed"), self.spec.last_attempt)
        return [run for run in self.runs if run.outcome in ends and run.attempt >= last]


class Evidence:
    def __init__(self, records: Iterable[AnyRecord]) -> None:
        by_type = defaultdict(list)
        for record in records:
            by_type[type(record)].append(record)
        self.enqueues: list[Enqueue] = sorted(by_type[Enqueue], key=lambda each: each.began)
        self.cancels: list[Cancel] = by_type[Cancel]
        self.answers: list[Answer] = by_type[Answer]
        self.results: list[Result] = by_type[Result]
        self.callbacks: list[CalledBack] = by_type[CalledBack]
        self.steps: list[Step] = sorted(by_type[Step], key=lambda step: step.at)
        self.slowdowns: list[Slowdown] = by_type[Slowdown]
        self.peak_memory = {each.member: each.megabytes for each in by_type[Memory]}
        self.injected: list[Fault] = [fault for fault in by_type[Fault] if fault.kind != "stall"]
        self.ledger: Ledger = by_type[Ledger][-1]
        self.undone = {key: (state, reason) for key, state, reason in self.ledger.undone}
        latest = {(run.key, run.pid, run.began): run for run in by_type[Run]}
        self.runs: list[Run] = sorted(latest.values(), key=lambda run: run.began)
        self.jobs = self._gather_jobs()
        self.faults = [*self.injected, *self._bad_jobs()]
        stalls = [fault for fault in by_type[Fault] if fault.kind == "stall"]
        self.faults += [stall for stall in stalls if not self.during(stall.began, stall.ended, stall.targets)]
        self.faults.sort(key=lambda fault: fault.began)
        self._cancels = {cancel.tag or cancel.key: cancel for cancel in self.cancels}
        self._troubles = cache(self._merge_troubles)
        alive_at = defaultdict[int, float](float)
        for run in self.runs:
            alive_at[run.pid] = max(alive_at[run.pid], run.began, run.alive_at, run.ended)
        for run in self.runs:
            run.ended = run.ended or self._death(run, alive_at[run.pid])

    def cancel_of(self, job: Job) -> Cancel | None:
        """The cancel that may cover it. It must, if the job was confirmed before it began."""
        cancel = self._cancels.get(job.spec.tag) or self._cancels.get(job.key)
        return cancel if cancel and job.asked < cancel.ended else None

    def predecessors(self, job: Job) -> list[Job]:
        return [self.jobs[key] for key in range(job.key - job.spec.follows, job.key)]

    def during(self, began: float, ended: float, targets: Collection[str], *, after: float = 0.0) -> list[Fault]:
        """The faults of these targets that overlap this time, or ended up to `after` seconds before it."""
        return [
            fault
            for fault in self.faults
            if fault.began <= ended and began <= fault.ended + after and any(each in targets for each in fault.targets)
        ]

    def was_frozen(self, run: Run) -> bool:
        """Whether its whole worker was. That loses its leases, and its code runs on when it wakes."""
        return any(fault.kind == "freeze" for fault in self.during(run.began, run.ended, [run.pool], after=1))

    def overran(self, run: Run) -> bool:
        """Whether it hung in a frozen process. Its supervisor kills that, and the attempt has failed with no record."""
        died_hanging = self.jobs[run.key].spec.hangs and not run.outcome and run.ended < math.inf
        return died_hanging and any(
            each.kind == "freeze process" for each in self.during(run.began, run.ended, [run.pool])
        )

    def calm(self, began: float, ended: float, *targets: str) -> float:
        """How much of this time counts against actorq.

        Left out are faults of the broker and these targets, their aftermath, and the time that the probe saw the
        machine lose. How slowly actorq itself answered or worked excuses nothing.
        """
        return max(ended - began - self._troubles(targets, True).within(began, ended), 0.0)

    def disturbed(self, began: float, ended: float, *targets: str) -> bool:
        """Whether a fault of the broker or these targets, its aftermath or a stall overlaps this time."""
        return self._troubles(targets, False).within(began, ended) > 0

    def _gather_jobs(self) -> dict[int, Job]:
        jobs: dict[int, Job] = {}
        for enqueue in self.enqueues:
            for spec in enqueue.specs:
                for key in spec.keys:
                    job = jobs.get(key) or jobs.setdefault(key, Job(key, spec, enqueue.began, enqueue.producer))
                    if not enqueue.error:
                        job.confirmed, job.duplicate = enqueue.ended, enqueue.duplicate
                        job.merged_into = enqueue.ids[0] if enqueue.duplicate else ""
        for answer in self.answers:
            if jobs[answer.key].duplicate is None:
                jobs[answer.key].merged_into = answer.id
        for run in self.runs:
            jobs[run.key].runs.append(run)
        return jobs

    def _bad_jobs(self) -> Iterator[Fault]:
        """Their runs never end, and say which pool lost a process."""
        for run in self.runs:
            task = self.jobs[run.key].spec.task
            if task == "poison":
                run.ended = run.began
                if not run.suspect:
                    yield Fault("kill process", (run.pool,), run.began, run.began + 1)
            elif task == "stuck" and not run.ended:
                run.ended = run.began + HANG_TIMEOUT + 1

    def _merge_troubles(self, targets: tuple[str, ...], with_slowdowns: bool) -> Spells:
        periods = [(each.began, each.ended) for each in self.slowdowns if with_slowdowns]
        for fault in self.faults:
            # A clock's troubles count only for those who ask about clocks.
            if {MACHINE, BROKER, *targets}.intersection(fault.targets) and (
                fault.kind != "skew" or "clocks" in targets
            ):
                aftermath = fault.ended - fault.began if fault.kind == "stall" else AFTERMATH + abs(fault.skew)
                periods.append((fault.began, fault.ended + aftermath))
        return Spells(periods)

    def _death(self, run: Run, alive_at: float) -> float:
        """When the run's process was killed, after its last record. Never, if no fault accounts for it."""
        spec = self.jobs[run.key].spec
        due = max(alive_at, run.began + (HANG_TIMEOUT if spec.hangs else spec.seconds)) + OVERRUN
        for fault in self.during(alive_at, due, (run.pool, BROKER, MACHINE), after=EXIT_AFTER_THAW):
            cuts_off = fault.kind in CUTTING_OFF or run.pool not in fault.targets
            if alive_at > fault.ended and fault.kind != "freeze":
                continue
            if fault.kind in DEATHS or (cuts_off and fault.ended - fault.began > LEASE / 2):
                return max(fault.began, alive_at)
        return math.inf
