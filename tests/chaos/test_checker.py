"""The checks, on records that are made up."""

from collections import Counter

import pytest

from chaos.evidence import Evidence
from chaos.faults import KINDS
from chaos.plan import catalogue, plan
from chaos.records import (
    Answer,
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
from chaos.soak import compare
from chaos.verdict import judge


def enqueue(task="work", count=1, *, at=0.0, error="", **traits):
    return Enqueue([JobSpec(task, 0, count, **traits)], at, at + 0.01, error, ["id0"] * bool(error))


def run(key, began, ended=None, *, pool="worker-a", outcome="done", turn=1, **traits):
    return Run(key, f"id{key}", 1, turn, pool, 1, began, ended or began, outcome, permit=key + 1, **traits)


def merged(at, account=0):
    duplicate = Enqueue([JobSpec("unique", 1, account=account)], at, at + 0.01, "", ["id0"], duplicate=True)
    return [enqueue("unique"), run(0, 1, 2), duplicate]


def fault(kind, target, began, ended):
    return Fault(kind, (target,), began, ended)


def steps(*events):
    """Each event is a step's number, what happened to it, and its token."""
    return [enqueue("durable"), *(Step(0, *event, "worker-a", at) for at, event in enumerate(events))]


def verdicts(records, **options):
    return judge(Evidence([Ledger({}, []), *records]), **options)


def breaches(records, **options):
    return [breach for verdict in verdicts(records, **options) for breach in verdict.breaches]


TWICE = [enqueue(), run(0, 1, 2), run(0, 9, 10, pool="worker-b", turn=2)]
CROWDED = [enqueue("limited", 3), run(0, 1, 3), run(1, 1, 3), run(2, 2, 3, pool="worker-b")]
LATE = [enqueue(delay=1), run(0, 6)]
RAN_ON = [enqueue(tag="t"), Cancel("t", None, 1, 2), run(0, 0.5, 4)]
UNSERVED = [enqueue("solo", at=1), run(0, 5, pool="worker-solo"), fault("kill", "tags", 0, 6)]
STOPPED = [enqueue(seconds=9), run(0, 0.1, 5, outcome="interrupted"), run(0, 6, 15, pool="worker-b", turn=2)]
VANISHED = [enqueue(seconds=2), Run(0, "id0", 1, 1, "worker-a", 1, began=1)]
RAN_UNTIL_EXIT = [
    enqueue("unique", seconds=9),
    Run(0, "id0", 1, 1, "worker-a", 2, began=0.5, alive_at=8),
    run(0, 6, 15, pool="worker-b", turn=2),
]
UNANSWERED = [enqueue(), run(0, 0.1), Answer(0, 1, 4, "ActorUnavailable")]
BURIED = [enqueue("poison"), Ledger({}, [(0, "buried", "")], unlogged=[0])]
TRIPPED = [enqueue("guarded", 4), *(run(key, 1, outcome="failed") for key in range(3)), run(3, 3)]
SWAPPED = [enqueue("solo", 2), run(1, 1, pool="worker-solo"), run(0, 2, pool="worker-solo")]


@pytest.mark.parametrize(
    ("records", "breach"),
    [
        ([enqueue(), fault("kill broker", "broker", 0, 9)], "is lost"),
        (merged(at=1, account=1), "is lost"),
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
        ([enqueue(), run(0, 4)], "4.0 s late"),
        ([enqueue(delay=1), run(0, 60), Answer(0, 0.5, 60, "delayed", "id0")], "59.0 s late"),
        ([*LATE, Slowdown(1, 2), Slowdown(3, 4)], "5.0 s late"),
        ([enqueue(error="EnqueueUnknown"), Slowdown(0, 1)], "with no fault"),
        ([*TWICE, Slowdown(0, 10), fault("flood", "worker-a", 0, 9)], "2 times"),
        ([*VANISHED, fault("kill", "worker-a", 30, 31)], "never ended"),
        ([enqueue("everyday"), run(0, 1, intact=False)], "another value than was sent"),
        ([enqueue("everyday"), run(0, 1), Result(0, intact=False)], "another value than it returned"),
        ([enqueue("hang_blocking"), run(0, 1, 4, outcome="interrupted")], "2.0 s late"),
        ([enqueue("hang_child"), Run(0, "id0", 1, 1, "worker-a", 1, began=1)], "did not run its clean-up"),
        ([enqueue("stuck"), Run(0, "id0", 1, 1, "worker-a", 1, began=1)], "was not buried"),
        ([enqueue(), run(0, 0.1, 9), fault("terminate", "worker-a", 1, 10)], "5.0 s late"),
        ([Memory("dispatcher", 80), Memory("dispatcher", 301)], "took 301 MB"),
        ([*BURIED, CalledBack(0, "cancelled")], "no callback ran"),
        (BURIED, "no log says so"),
        ([enqueue("ordered", 2), run(0, 1, 3), run(1, 2)], "of one line ran at once"),
        ([enqueue("ordered", 2), run(0, 1), run(1, 2), run(0, 3), fault("kill", "worker-a", 1, 2)], "ran after job 1"),
        ([enqueue("ordered", 2), run(0, 1), run(1, 5)], "4.0 s late"),
        ([enqueue("fair", account=7), run(0, 4), fault("kill", "worker-a", 0, 9)], "4.0 s late"),
        ([enqueue("fair_gated", priority=10), run(0, 4)], "4.0 s late"),
        ([*steps((1, "saved", 7), (1, "ran", 8)), fault("kill", "worker-a", 0, 1)], "after it was saved"),
        (steps((1, "saved", 7), (1, "saved", 8)), "changed its result"),
        (steps((1, "saved", 7), (1, "undone", 7)), "was done, and [1] were undone"),
        ([*steps((1, "saved", 7)), *BURIED], "was buried, and [] were undone"),
        ([*steps((1, "undone", 7), (2, "undone", 8)), *BURIED], "[1, 2] were undone"),
        ([*RAN_UNTIL_EXIT, fault("swallow", "worker-a", 1, 9)], "ran at once"),
        ([*UNANSWERED, Slowdown(1, 2)], "with no fault"),
        (TRIPPED, "2.0 s after its breaker opened"),
        ([enqueue(), fault("freeze node", "broker", 1, 40), enqueue(at=30)], "stopped for 29 s"),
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
        (LATE, Slowdown(1, 4)),
        (UNANSWERED, Slowdown(1, 3.5)),
        (LATE, fault("stall", "machine", 1, 3)),
        (STOPPED, fault("terminate", "worker-a", 1.9, 6)),
        (CROWDED, fault("freeze", "worker-a", 1.1, 2.9)),
    ],
)
def test_a_fault_excuses_what_it_can_cause(records, excuse):
    assert breaches(records)
    assert breaches([*records, excuse]) == []


@pytest.mark.parametrize(
    ("attempt", "kind", "is_lost"), [(3, "freeze process", False), (2, "freeze process", True), (3, "kill", True)]
)
def test_a_hanging_job_may_be_buried_with_no_last_record_only_if_its_last_attempt_was_frozen(attempt, kind, is_lost):
    unfinished = Run(0, "id0", attempt, attempt, "worker-a", 1, began=1)
    records = [enqueue("hang_child"), unfinished, fault(kind, "worker-a", 1.5, 8), Ledger({}, [(0, "buried", "")])]
    assert any("is lost" in breach for breach in breaches(records)) == is_lost


@pytest.mark.parametrize(("kind", "is_early"), [("freeze process", False), ("kill process", True)])
def test_a_hanging_job_may_be_retried_with_no_record_of_a_failure_only_if_its_process_was_frozen(kind, is_early):
    attempts = [Run(0, "id0", number, number, "worker-a", number, began) for number, began in [(1, 1), (2, 7)]]
    records = [enqueue("hang_blocking"), *attempts, fault(kind, "worker-a", 1.5, 6)]
    assert any("retried before" in breach for breach in breaches(records)) == is_early


def test_repeats_are_counted_even_without_the_timed_checks():
    five_times = [enqueue(), *(run(0, turn, turn=turn) for turn in range(1, 6))]
    assert breaches(five_times, timed=False) == ["job 0 (work) ran attempt 1 5 times"]


def test_a_promise_fails_if_one_of_its_checks_had_no_case():
    by_promise = {verdict.promise: verdict for verdict in verdicts([enqueue(), run(0, 0.1)])}
    assert by_promise["Enqueue tells the truth"].passed
    assert not by_promise["Gates are fleet-wide"].passed
    packing = by_promise["Packing is invisible"]
    assert (packing.cases, packing.untried, packing.passed) == (1, ["one slot keeps the order"], False)


def test_a_run_that_began_as_its_pool_recovered_ends_with_the_kill_of_its_own_process():
    unfinished, later = Run(0, "id0", 1, 1, "worker-a", 1, began=2), run(1, 4)
    kills = [fault("kill process", "worker-a", 1, 3), fault("kill process", "worker-a", 5, 6)]
    Evidence([Ledger({}, []), enqueue(count=2), unfinished, later, *kills])
    assert unfinished.ended == 5


def test_a_seed_fixes_the_plan_and_the_default_has_every_kind_of_fault():
    entries = catalogue(cluster=True)
    assert plan(1, 100, entries) == plan(1, 100, entries) != plan(2, 100, entries)
    assert {each.kind for _, faults in plan(1, len(entries), entries) for each in faults} == set(KINDS)


@pytest.mark.parametrize(("later", "grew"), [([100, 90, 101], False), ([90, 150, 90], False), ([104, 105, 106], True)])
def test_a_soak_tells_growth_from_a_sawtooth(later, grew):
    before, after = ([Counter({("tags", "memory, MB"): each}) for each in levels] for levels in ([90, 100], later))
    assert [each.grew for each in compare(before, after, share=0.03)] == [grew]
