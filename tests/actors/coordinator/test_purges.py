import pytest

from actorq import Breaker, Concurrency, RateLimit
from actorq.model.gates import Gate
from actorq.wire.codec import encode
from actorq.wire.gates import JobPurged
from actorq.wire.tables import FEED, TIMERS
from tests.support.gatehouse import Gatehouse


def for_ann(gate):
    filled = Gate()
    filled.rule = gate.rule_for({"address": "ann@example.com"})
    return filled


def stored(house):
    return encode([house.rows(table) for table in (*house.actor.tables, FEED, TIMERS)])


@pytest.mark.parametrize("gate", [RateLimit("mail:{address}", rate=1, per=3600), Breaker("mail:{address}", failures=1)])
def test_a_purge_erases_a_name_that_was_made_from_arguments_and_the_limit_still_holds(gate):
    house, gate = Gatehouse(2), for_ann(gate)
    assert house.acquire(1, gate)
    house.end(1, *[(gate.rule, False)] * (gate.rule.kind == "breaker"))
    assert list(house.status()) == ["mail:ann@example.com"]

    house.deliver(JobPurged("1"))
    assert (house.status(), b"ann@" in stored(house)) == ({}, False)
    assert house.acquire(2, gate) is None


def test_a_purge_leaves_fixed_names_and_gates_that_other_jobs_are_using():
    house = Gatehouse()
    fixed, shared = for_ann(RateLimit("mail", rate=1, per=60, burst=5)), for_ann(Concurrency("to:{address}", limit=2))
    assert house.acquire(1, shared) and house.acquire(2, fixed, shared)
    house.end(2)
    house.deliver(JobPurged("2"))
    assert set(house.status()) == {"mail", "to:ann@example.com"}
