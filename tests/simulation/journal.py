"""What producers and tasks wrote down."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from msgspec import Struct

from tests.simulation.clock import now


class Plan(Struct):
    """A job's arguments: how it is to behave. `name` is that of the enqueue that made it."""

    name: str
    seconds: float = 0.0
    failures: int = 0
    releases: int = 0
    discards: bool = False
    generations: int = 0
    delay: float = 0.0


@dataclass
class Sent:
    id: str
    task: str
    queue: str
    plan: Plan
    key: int
    tags: tuple
    parent: "Sent | None"
    producer: str
    at: float
    confirmed_at: float = math.inf


@dataclass
class Run:
    id: str
    turn: int
    attempt: int
    worker: str
    redelivered: bool
    token: int | None
    batch: object
    results: dict
    began: float
    ended: float = math.inf
    outcome: str = "killed"


@dataclass
class Order:
    """A cancel or a verb. One that raised has not `returned`, and may take effect at any time."""

    verb: str
    subject: str
    producer: str
    at: float
    wait: bool = False
    returned: float = math.inf


@dataclass
class Journal:
    jobs: dict = field(default_factory=dict)
    runs: list = field(default_factory=list)
    step_runs: list = field(default_factory=list)
    orders: list = field(default_factory=list)
    # By batch, its size; by step, the steps that it needs.
    batches: dict = field(default_factory=dict)
    needs: dict = field(default_factory=dict)
    outages: defaultdict = field(default_factory=lambda: defaultdict(list))
    faults: Counter = field(default_factory=Counter)
    # For an enqueue that must pass a large backlog, the enqueue that made the backlog.
    after_flood: dict = field(default_factory=dict)

    def confirm(self, name):
        for job in self.jobs.values():
            if job.plan.name == name:
                job.confirmed_at = now()

    def outage(self, process, until):
        self.outages[process].append((now(), until))

    def was_out(self, process, start, end):
        return any(began <= end and start <= until for began, until in self.outages.get(process, ()))

    def runs_of(self, job_id):
        return [run for run in self.runs if run.id == job_id]

    def lines(self):
        events = [(each.at, each) for each in (*self.jobs.values(), *self.orders)]
        events += [(run.began, run) for run in (*self.runs, *self.step_runs)]
        events += [
            (at, f"{name} is out until {until}") for name, spells in self.outages.items() for at, until in spells
        ]
        return [f"{at:.4f} {event}" for at, event in sorted(events, key=lambda event: event[0])]
