"""The checks, on records that are made up."""

from collections import Counter

import pytest

from chaos.evidence import Evidence
from chaos.faults import KINDS
from chaos.plan import DECK, plan
from chaos.records import Answer, Cancel, Enqueue, Fault, Ledger, Lot, Run
from chaos.soak import compare
from chaos.verdict import judge


def enqueue(task="work", count=1, *, at=0.0, error="", **traits):
    return Enqueue([Lot(task, 0, count, **traits)], at, at + 0.01, error, ["id0"] * bool(error))


def run(key, began, ended=None, *, pool="worker-a", outcome="done", turn=1):
    return Run(key, f"id{key}", 1, turn, pool, 1, began, ended or began, outcome, permit=key + 1)


def merged(at, lane=0):
    duplicate = Enqueue([Lot("unique", 1, lane=lane)], at, at + 0.01, "", ["id0"], duplicate=True)
    return [enqueue("unique"), run(0, 1, 2), duplicate]


def fault(kind, target, began, ended):
    return Fault(kind, (target,), began, ended)


def breaches(records):
    return [breach for verdict in judge(Evidence([Ledger({}, []), *records])) for breach in verdict.breaches]


TWICE = [enqueue(), run(0, 1, 2), run(0, 9, 10, pool="worker-b", turn=2)]
CROWDED = [enqueue("limited", 3), run(0, 1, 3), run(1, 1, 3), run(2, 2, 3, pool="worker-b")]
LATE = [enqueue(delay=1), run(0, 6)]
RAN_ON = [enqueue(tag="t"), Cancel("t", None, 1, 2), run(0, 0.5, 4)]
UNSERVED = [enqueue("ordered", at=1), run(0, 5, pool="worker-solo"), fault("kill", "tags", 0, 6)]
SWAPPED = [enqueue("ordered", 2), run(1, 1, pool="worker-solo"), run(0, 2, pool="worker-solo")]


@pytest.mark.parametrize(
    ("records", "breach"),
    [
        ([enqueue(), fault("kill broker", "broker", 0, 9)], "is lost"),
        (merged(at=1, lane=1), "is lost"),
        (merged(at=5), "had ended 3.0 s before"),
        (TWICE, "2 times"),
        ([*TWICE, fault("kill", "worker-a", 3.1, 5)], "2 times"),
        ([*TWICE, fault("terminate", "worker-a", 1.5, 5)], "2 times"),
        ([*TWICE, fault("kill", "dispatcher", 1.5, 5)], "2 times"),
        ([*TWICE, run(0, 20, turn=3), fault("kill", "worker-a", 2.5, 5)], "3 times"),
        ([enqueue(error="EnqueueRefused"), run(0, 1), fault("cut", "producer", 0, 1)], "and yet it ran"),
        ([enqueue(error="KeyError"), fault("cut", "producer", 0, 1)], "raised KeyError"),
        ([enqueue(error="EnqueueUnknown")], "with no fault"),
        (SWAPPED, "started after job 1"),
        ([enqueue(count=2), run(0, 0.1), run(1, 4)], "4.0 s late"),
        ([enqueue(), run(0, 4)], "no job started"),
        ([enqueue(delay=1), run(0, 0.9)], "early"),
        (LATE, "5.0 s late"),
        ([enqueue(delay=1), run(0, 60), fault("kill", "scheduler", 0, 5)], "59.0 s late"),
        ([*RAN_ON, fault("skew", "worker-a", 0, 9)], "after its cancel"),
        ([enqueue(tag="t"), Cancel("t", None, 1, 2), run(0, 1, 8), fault("swallow", "worker-a", 0, 9)], "a lease"),
        ([enqueue(tag="t", at=3), Cancel("t", None, 1, 2), run(0, 4), Ledger({}, [(0, "cancelled", "")])], "was canc"),
        ([*CROWDED, fault("swallow", "worker-a", 0, 9)], "ran at once"),
        ([enqueue("rated", 26), *(run(key, 1) for key in range(26))], "26 rated jobs"),
        ([enqueue(), run(0, 1), Ledger({}, [(0, "buried", "")])], "was buried"),
        (UNSERVED, "4.0 s late"),
        ([enqueue(), run(0, 1), Answer(0, 0.5, 0.6, "done", "id0")], "said to be done"),
        ([enqueue(), run(0, 1), Answer(0, 3, 3.1, "ready", "id0")], "was still ready"),
        ([enqueue(), run(0, 1), Ledger({"done": 2}, [])], "counts 2 jobs as done"),
    ],
)
def test_a_breach_is_found_and_no_unrelated_fault_excuses_it(records, breach):
    assert any(breach in found for found in breaches(records))


@pytest.mark.parametrize(
    ("records", "excuse"),
    [
        (TWICE, fault("kill", "worker-a", 2.9, 5)),
        (merged(at=5), fault("kill", "dispatcher", 2, 4)),
        (SWAPPED, fault("cut", "worker-solo", 0.5, 0.5)),
        (LATE, fault("kill", "scheduler", 0.5, 5)),
        (RAN_ON, fault("swallow", "worker-a", 1, 9)),
        (CROWDED, fault("freeze", "worker-a", 1.1, 2.9)),
    ],
)
def test_a_fault_excuses_what_it_can_cause(records, excuse):
    assert breaches(records)
    assert breaches([*records, excuse]) == []


def test_a_run_that_began_as_its_pool_recovered_ends_with_the_kill_of_its_own_process():
    unfinished, later = Run(0, "id0", 1, 1, "worker-a", 1, began=2), run(1, 4)
    kills = [fault("kill process", "worker-a", 1, 3), fault("kill process", "worker-a", 5, 6)]
    Evidence([Ledger({}, []), enqueue(count=2), unfinished, later, *kills])
    assert unfinished.ended == 5


def test_a_seed_fixes_the_plan_and_the_default_has_every_kind_of_fault():
    assert plan(1, 100) == plan(1, 100) != plan(2, 100)
    assert {blow.kind for _, blows in plan(1, len(DECK)) for blow in blows} == set(KINDS)


@pytest.mark.parametrize(("later", "grew"), [([100, 90, 101], False), ([90, 150, 90], False), ([104, 105, 106], True)])
def test_a_soak_tells_growth_from_a_sawtooth(later, grew):
    before, after = ([Counter({("tags", "memory, MB"): each}) for each in levels] for levels in ([90, 100], later))
    assert [each.grew for each in compare(before, after, share=0.03)] == [grew]
