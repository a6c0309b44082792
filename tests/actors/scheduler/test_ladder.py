import random

from hypothesis import example, given, settings
from hypothesis import strategies as st

from actorq.actors.scheduler import scheduler
from actorq.actors.scheduler.ladder import TOP_RUNG
from actorq.wire.addresses import DISPATCHER, rung
from actorq.wire.messages import Ticket, Unreadable, Wake
from tests.support.driver import START, Driver

YEAR = 365 * 86400


def climb(delay, time_on_rung=lambda ttl: ttl):
    """Play the broker until the job is woken. Gives how late that was, and the rungs that it took."""
    driver, rungs = Driver(scheduler()), []
    driver.step(Ticket("a", 1, START + delay))
    while DISPATCHER not in driver.mail:
        if driver.mail:
            address, tickets = driver.mail.popitem()
            rungs.append(int(address.name))
            driver.now += time_on_rung(rungs[-1])
            driver.step(*tickets)
        else:
            driver.advance(driver.committer.next_timer - driver.now)
    assert driver.mail == {DISPATCHER: [Wake("a", 1)]}
    return driver.now - (START + delay), rungs


@settings(max_examples=40)
@given(st.floats(0, YEAR) | st.floats(0, 10), st.floats(0, 1))
@example(YEAR, 0)
def test_a_job_is_woken_on_time_in_few_hops_though_every_rung_is_up_to_a_second_late(delay, lag):
    late, rungs = climb(delay, lambda ttl: ttl + lag)
    assert late == 0
    assert len(rungs) <= delay // TOP_RUNG + int(min(delay, TOP_RUNG)).bit_length()
    assert set(rungs) <= {2**power for power in range(22)}


@settings(max_examples=40)
@given(st.floats(0, YEAR), st.integers())
def test_a_job_is_never_early_even_if_a_policy_shortens_the_rungs(delay, seed):
    chance = random.Random(seed)
    late, _ = climb(delay, lambda ttl: ttl * chance.uniform(0.3, 1))
    assert late == 0


def test_a_long_delay_and_a_short_one_share_no_queue_and_the_long_one_takes_no_row():
    driver = Driver(scheduler())
    day, minute = Ticket("a", 1, START + 86400), Ticket("b", 1, START + 60)
    driver.step(day, minute)
    assert driver.mail == {rung(65536): [day], rung(32): [minute]}
    assert driver.committer.next_timer == float("inf")


def test_what_the_scheduler_cannot_use_goes_to_the_dispatcher_to_be_kept():
    driver = Driver(scheduler())
    driver.step(Wake("a", 1), Ticket("b", 1, float("nan")), Unreadable("scheduler", "why", b"?"), Ticket("c", 1, 0))
    assert [type(message) for message in driver.take(DISPATCHER)] == [Unreadable, Unreadable, Unreadable, Wake]
