"""From a seed: which faults come, in what order, and which of them at once."""

import itertools
import random
from collections.abc import Iterator
from typing import NamedTuple

from chaos.faults import Blow
from chaos.records import BROKER, PRODUCER
from chaos.rig import ACTORS, LEASE, POOLS, WORKERS

# Each card is a kind of fault and the targets to choose from. Every card is played before any comes again.
DECK = [
    *((kind, (actor,)) for kind in ("kill", "terminate", "freeze") for actor in ACTORS),
    *((kind, POOLS) for kind in ("terminate", "freeze", "kill process", "freeze process", "freeze supervisor")),
    *((kind, WORKERS) for kind in ("kill", "freeze", "swallow")),
    *((kind, targets) for kind in ("cut", "skew") for targets in (POOLS, ACTORS, ("dispatcher",), (PRODUCER,))),
    ("swallow", (*ACTORS, PRODUCER)),
    ("swallow replies", (*POOLS, "dispatcher", PRODUCER)),
    *((kind, (BROKER,)) for kind in ("kill broker", "memory alarm", "disk alarm", "delete queue")),
    *((kind, (*ACTORS, "dispatcher", "dispatcher")) for kind in ("store full", "store away")),
    ("poison", ("a job",)),
]
OUTAGES = (0.5, 2.0, LEASE + 3.0)
# Most promises of time can be judged only while nothing is wrong.
CALM, CALM_EVERY = 12.0, 12


class Round(NamedTuple):
    """After a pause, its blows begin a moment apart."""

    pause: float
    blows: list[Blow]


def plan(seed: int, faults: int) -> list[Round]:
    chance, rounds = random.Random(seed), list[Round]()
    for blow in itertools.islice(_deal(chance), faults):
        last = rounds[-1].blows if rounds else []
        if len(last) == 1 and _can_overlap(last[0], blow) and chance.random() < 0.6:
            last.append(blow)
        else:
            rounds.append(Round(chance.uniform(0.5, 2) if len(rounds) % CALM_EVERY else CALM, [blow]))
    return rounds


def _deal(chance: random.Random) -> Iterator[Blow]:
    while True:
        for kind, targets in chance.sample(DECK, len(DECK)):
            skew = chance.choice([-20, -3, 3, 20]) if kind == "skew" else 0
            yield Blow(kind, chance.choice(targets), chance.choice(OUTAGES), skew)


def _can_overlap(one: Blow, other: Blow) -> bool:
    """The doctor needs the actors, and one fault must not undo another."""
    same_store = one.kind.startswith("store") and other.kind.startswith("store")
    return one.target != other.target and not same_store and "delete queue" not in (one.kind, other.kind)
