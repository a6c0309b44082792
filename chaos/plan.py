"""From a seed: which faults come, in what order, and which of them at once."""

import itertools
import random
from collections.abc import Collection, Iterator
from typing import NamedTuple

from chaos.faults import PlannedFault
from chaos.records import BROKER, PRODUCERS
from chaos.rig import ACTORS, LEASE, POOLS, WORKERS

Catalogue = list[tuple[str, tuple[str, ...]]]

# Each entry is a kind of fault and the targets to choose from. All are injected before any comes again.
CATALOGUE: Catalogue = [
    *((kind, (actor,)) for kind in ("kill", "terminate", "freeze") for actor in ACTORS),
    *((kind, POOLS) for kind in ("terminate", "freeze", "kill process", "freeze process", "freeze supervisor")),
    *((kind, WORKERS) for kind in ("kill", "terminate", "freeze", "swallow")),
    *((kind, targets) for kind in ("cut", "skew") for targets in (POOLS, ACTORS, ("dispatcher",), PRODUCERS)),
    *(("swallow", targets) for targets in (ACTORS, PRODUCERS)),
    ("swallow replies", (*POOLS, "dispatcher", *PRODUCERS)),
    *((kind, (BROKER,)) for kind in ("kill broker", "memory alarm", "disk alarm", "delete queue")),
    *((kind, (*ACTORS, "dispatcher", "dispatcher")) for kind in ("store full", "store away")),
    *((kind, ("a job",)) for kind in ("poison", "stuck", "flood")),
]
NODE_FAULTS = ("kill node", "freeze node", "partition node", "unplug node")
# The doctor needs the actors, and the others are timed or sized for a system with no second fault.
ALONE = ("delete queue", "flood", *NODE_FAULTS)
OUTAGES = (0.5, 2.0, LEASE + 3.0)
# The first is over before the other nodes notice, and the second outlasts the time in which work must go on.
NODE_OUTAGES = (5.0, 25.0, 25.0)
# Most promises of time can be judged only while nothing is wrong.
CALM, CALM_EVERY = 12.0, 12


class Round(NamedTuple):
    """After a pause, its faults begin a moment apart."""

    pause: float
    faults: list[PlannedFault]


def catalogue(*, cluster: bool, only: Collection[str] = ()) -> Catalogue:
    entries = CATALOGUE + [(kind, (BROKER,)) for kind in NODE_FAULTS if cluster]
    return [(kind, targets) for kind, targets in entries if kind in only or not only]


def plan(seed: int, faults: int, entries: Catalogue) -> list[Round]:
    rng, rounds = random.Random(seed), list[Round]()
    for fault in itertools.islice(_draw(rng, entries), faults):
        last = rounds[-1].faults if rounds else []
        if len(last) == 1 and _can_overlap(last[0], fault) and rng.random() < 0.6:
            last.append(fault)
        else:
            rounds.append(Round(rng.uniform(0.5, 2) if len(rounds) % CALM_EVERY else CALM, [fault]))
    return rounds


def _draw(rng: random.Random, entries: Catalogue) -> Iterator[PlannedFault]:
    while True:
        for kind, targets in rng.sample(entries, len(entries)):
            if kind in NODE_FAULTS:
                yield PlannedFault(kind, BROKER, rng.choice(NODE_OUTAGES), node=rng.randrange(3))
            else:
                skew = rng.choice([-20, -3, 3, 20]) if kind == "skew" else 0
                yield PlannedFault(kind, rng.choice(targets), rng.choice(OUTAGES), skew)


def _can_overlap(one: PlannedFault, other: PlannedFault) -> bool:
    """One fault must not undo another."""
    same_store = one.kind.startswith("store") and other.kind.startswith("store")
    return one.target != other.target and not same_store and one.kind not in ALONE and other.kind not in ALONE
