import heapq
import itertools
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actorq import Breaker, Concurrency, RateLimit
from actorq.actors.coordinator.line import WAKE_LIFETIME
from actorq.actors.coordinator.permits import FIRST_AUDIT
from actorq.actors.coordinator.tables import TABLES
from actorq.runtime.committer import Committer
from actorq.wire.addresses import COORDINATOR, DISPATCHER, feed_topic
from actorq.wire.gates import Audit, GateTicket, TurnEnded
from actorq.wire.messages import Wake
from tests.support.gatehouse import Gatehouse

ONE = Concurrency("one", limit=1)
OTHER = Concurrency("other", limit=1)
PSP = Breaker("psp", failures=2, cooldown=30)


@pytest.fixture(params=[1, 2], ids=["once", "twice"])
def house(request):
    return Gatehouse(copies=request.param)


def run(house, jobs, duration=lambda: 0.0, trip=lambda: 0.01):
    """Run each job's gates to its end, where a woken job takes `trip` to ask again. Gives (start, end) by job."""
    events, spans = [(house.now, job, "ask") for job in jobs], {}
    for _ in range(100 * len(jobs)):
        if len(spans) == len(jobs) and not events:
            return spans
        next_event = events[0][0] if events else house.committer.next_timer
        assert next_event < float("inf"), "jobs wait, and nothing will wake them"
        house.advance(max(min(next_event, house.committer.next_timer) - house.now, 0))
        if events and events[0][0] <= house.now:
            _, job, event = heapq.heappop(events)
            if event == "end":
                house.end(job)
            elif permit := house.acquire(job, *jobs[job]):
                start = permit.decided_at + permit.delay
                spans[job] = (start, start + duration())
                heapq.heappush(events, (spans[job][1], job, "end"))
        for job in house.woken():
            heapq.heappush(events, (house.now + trip(), job, "ask"))
    raise AssertionError(f"only {len(spans)} of {len(jobs)} jobs have started")


def is_empty(house):
    return not any(house.rows(table) for table in TABLES)


def attempt(house, job, healthy, breaker=PSP):
    assert house.acquire(job, breaker)
    house.end(job, (breaker.rule, healthy))


def trip_breaker(house, breaker=PSP):
    for job in (100, 101):
        attempt(house, job, False, breaker)


def posted(house):
    return [change.entry is not None for change in house.take(feed_topic(COORDINATOR))]


@settings(max_examples=12)
@given(seed=st.integers(), limit=st.integers(1, 3), burst=st.integers(1, 4), copies=st.integers(1, 2))
def test_any_mix_of_gates_keeps_every_limit_runs_every_job_and_leaves_nothing(seed, limit, burst, copies):
    chance, house = random.Random(seed), Gatehouse(copies)
    rate, shared = RateLimit("rate", rate=10, burst=burst), Concurrency("shared", limit=limit)
    jobs = {job: chance.sample([rate, shared, ONE, OTHER], chance.randint(1, 3)) for job in range(20)}

    spans = run(house, jobs, lambda: chance.choice([0.001, 0.1, 2]), lambda: chance.choice([0.01, 0.05, 0.3]))

    for gate in (shared, ONE, OTHER):
        held = [spans[job] for job in jobs if gate in jobs[job]]
        assert all(sum(start <= at < end for start, end in held) <= gate.rule.limit for at, _ in held)
    starts = sorted(spans[job][0] for job in jobs if rate in jobs[job])
    for first, last in itertools.combinations(range(len(starts)), 2):
        assert last - first + 1 <= 10 * (starts[last] - starts[first]) + burst
    assert house.wakes <= 2 * len(jobs)
    house.advance(60)
    assert is_empty(house)


@pytest.mark.parametrize("trip", [0.01, 0.15, 0.3])
def test_a_rate_limit_delivers_its_rate_however_long_a_wake_takes(trip):
    spans = run(Gatehouse(), {job: [RateLimit("rate", rate=50)] for job in range(120)}, trip=lambda: trip)
    starts = sorted(start for start, _ in spans.values())[20:]
    assert 0.95 * 50 <= (len(starts) - 1) / (starts[-1] - starts[0]) <= 50


def test_a_burst_starts_at_once_and_the_next_job_waits_for_its_token(house):
    gate = RateLimit("rate", rate=1, per=60, burst=3)
    assert [house.acquire(job, gate).delay for job in range(3)] == [0, 0, 0]
    assert not house.acquire(3, gate)
    house.advance(59)
    assert house.woken() == []
    house.advance(3)
    assert house.woken() == [3]


def test_a_permit_that_may_be_used_late_keeps_the_next_one_away_and_refuses_nobody(house):
    first, second = (house.acquire(job, RateLimit("rate", rate=20), lead=0.3) for job in range(2))
    assert first.delay == 0
    assert 0.35 <= second.delay < 0.36


def test_a_newcomer_takes_a_token_that_would_be_lost_while_woken_jobs_are_behind_a_backlog(house):
    gate = RateLimit("rate", rate=5)
    assert [bool(house.acquire(job, gate)) for job in range(3)] == [True, False, False]
    house.advance(1)
    assert house.woken() == [1]
    assert house.acquire(3, gate)


def test_waiters_are_woken_one_for_each_permit_in_order_and_no_newcomer_passes_them(house):
    tokens = [house.acquire(0, ONE).token]
    assert not any(house.acquire(job, ONE) for job in (3, 1, 2))
    for job in (1, 2, 3):
        house.end(job - 1)
        assert not house.acquire(job + 10, ONE)
        assert house.woken() == [job]
        tokens.append(house.acquire(job).token)
    assert tokens == sorted(set(tokens))


def test_a_refused_job_takes_nothing_from_its_other_gates(house):
    rate = RateLimit("rate", rate=1, per=60)
    house.acquire(0, ONE)
    assert not house.acquire(1, rate, OTHER, ONE)
    assert house.acquire(2, rate, OTHER).delay == 0


def test_jobs_of_a_busy_key_delay_no_other_key_at_a_gate_that_they_share(house):
    house.acquire(0, ONE)
    house.acquire(1, OTHER)
    for job in range(2, 12):
        house.acquire(job, OTHER, ONE)
    house.acquire(12, OTHER)
    house.end(1)
    assert house.woken() == [12]
    assert {name: gate.waiting for name, gate in house.status().items()} == {"one": 10, "other": 0}


def test_an_unused_wake_passes_to_the_next_job(house):
    for job in range(3):
        house.acquire(job, ONE)
    house.end(0)
    assert house.woken() == [1]
    house.advance(WAKE_LIFETIME)
    assert house.woken() == [2]


def test_jobs_run_even_if_every_wake_expires_before_its_job_arrives(house):
    assert len(run(house, {job: [ONE] for job in range(5)}, trip=lambda: WAKE_LIFETIME + 1)) == 5


def test_a_cancelled_waiter_leaves_the_line_and_passes_on_its_wake(house):
    for job in range(4):
        house.acquire(job, ONE)
    for job in (2, 0, 1):
        house.end(job)
    assert house.woken() == [3]


def test_a_ticket_without_gates_is_woken_at_once():
    house = Gatehouse()
    house.step(GateTicket("1", 2, 1, []))
    assert house.take(DISPATCHER) == [Wake("1", 2)]


def test_a_request_that_outlives_its_turn_is_audited(house):
    late = house.request(0, ONE)
    house.end(0)
    house.deliver(late)
    house.advance(FIRST_AUDIT)
    assert house.take(DISPATCHER) == [Audit("0", 1)]
    house.deliver(TurnEnded("0", 1))
    assert is_empty(house)


def test_an_old_request_does_not_end_the_permit_of_a_running_job(house):
    rate = RateLimit("rate", rate=1)
    house.deliver(first := house.request(0, rate, ONE))
    house.advance(2)
    assert house.acquire(0)
    house.deliver(first)
    assert not house.acquire(1, ONE)


def test_the_end_of_an_earlier_turn_does_not_end_a_later_permit(house):
    house.acquire(0, ONE)
    house.end(0)
    house.acquire(0)
    house.deliver(TurnEnded("0", 1))
    assert not house.acquire(1, ONE)


def test_limits_lines_and_tokens_outlast_a_restart(house):
    first = house.acquire(0, ONE)
    house.acquire(1, ONE)
    house.step()
    house.committer = Committer(house.actor, house.store, house.now)
    assert not house.acquire(2, ONE)
    house.end(0)
    assert house.woken() == [1]
    assert house.acquire(1).token > first.token


def test_a_raised_limit_applies_to_the_jobs_that_wait(house):
    for job in range(3):
        house.acquire(job, ONE)
    house.acquire(3, Concurrency("one", limit=3))
    assert house.woken() == [1, 2]


def test_a_breaker_opens_only_after_failures_in_a_row(house):
    for job, healthy in enumerate([False, True, False]):
        attempt(house, job, healthy)
    assert (house.status()["psp"].state, posted(house)) == ("closed", [])
    attempt(house, 3, False)
    assert (house.status()["psp"].state, posted(house)) == ("open", [True])
    assert not house.acquire(4, PSP)


def test_an_attempt_that_began_before_the_breaker_opened_does_not_close_it(house):
    house.acquire(0, PSP)
    trip_breaker(house)
    house.end(0, (PSP.rule, True))
    assert house.status()["psp"].state == "open"


@pytest.mark.parametrize(
    ("signals", "state", "woken"),
    [([(PSP.rule, True)], "closed", [1, 2]), ([(PSP.rule, False)], "open", []), ([], "half-open", [1])],
    ids=["succeeds", "fails", "crashes"],
)
def test_one_probe_decides_after_the_cooldown(house, signals, state, woken):
    trip_breaker(house)
    for job in range(2):
        house.acquire(job, PSP)
    house.advance(29)
    assert house.woken() == []
    house.advance(1)
    assert (house.woken(), house.status()["psp"].state) == ([0], "half-open")
    assert house.acquire(0)
    assert not house.acquire(2, PSP)
    house.end(0, *signals)
    assert (house.woken(), house.status()["psp"].state) == (woken, state)
    assert posted(house) == ([True, False] if state == "closed" else [True])


def test_without_half_open_a_breaker_closes_after_the_cooldown_and_counts_from_zero(house):
    breaker = Breaker("psp", failures=2, cooldown=30, half_open=False)
    trip_breaker(house, breaker)
    for job in range(2):
        house.acquire(job, breaker)
    house.advance(30)
    assert (house.woken(), posted(house), house.status()["psp"].failures) == ([0, 1], [True, False], 0)
    attempt(house, 0, False, breaker)
    assert house.status()["psp"].state == "closed"


@pytest.mark.parametrize(("healths", "failures"), [((False, True), 0), ((True, False), 1)])
def test_a_signal_that_comes_again_behind_a_later_one_changes_no_count(house, healths, failures):
    house.turns = {0: 1, 1: 1}
    first, _ = (house.end(job, (PSP.rule, healthy)) for job, healthy in enumerate(healths))
    house.deliver(first)
    assert sum(gate.failures for gate in house.status().values()) == failures


def test_signals_count_when_the_dispatcher_has_started_its_numbers_again(house):
    for number, sent_at in ((500, house.now), (1, house.now + 60)):
        house.deliver(TurnEnded("0", 1, ((PSP.rule, False),), None, number, sent_at))
    assert house.status()["psp"].state == "open"
