import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actorq import BatchStatus
from actorq.actors.batches import batches
from actorq.actors.batches.progress import KEPT_ERRORS, UNSEALED_LIFETIME
from actorq.actors.batches.tables import TABLES
from actorq.model.groups import CALLBACK, Membership
from actorq.model.settings import Retention
from actorq.model.status import ENDED
from actorq.runtime.committer import Committer
from actorq.wire.addresses import DISPATCHER
from actorq.wire.groups import GroupEnded, GroupTicket, InquireGroup, MemberEnded, Resume, Seal
from tests.support.driver import Driver

KEPT = 3600


def start():
    return Driver(batches(Retention(KEPT)))


@pytest.fixture
def driver():
    return start()


def ended(index, state="done", followed=False):
    return MemberEnded("g", index, state, followed, explanation="" if state == "done" else f"{index} broke")


def callback(after):
    return GroupTicket("callback", 1, Membership("g", CALLBACK, after=after))


def resumed(driver):
    return [message for message in driver.take(DISPATCHER) if isinstance(message, Resume)]


def status(driver):
    return driver.ask(InquireGroup, BatchStatus | None, group="g")


def is_empty(driver):
    return not any(driver.rows(table) for table in TABLES)


def test_a_member_that_is_reported_twice_does_not_stand_in_for_one_that_is_held(driver):
    driver.step(Seal("g", 3), callback(3), ended(0), ended(0), ended(1))
    assert resumed(driver) == []
    driver.step(ended(2))
    [resume] = resumed(driver)
    assert (resume.batch.total, resume.batch.done) == (3, 3)


def test_the_last_member_again_long_after_the_end_calls_nothing_back(driver):
    driver.step(Seal("g", 3), callback(3), *map(ended, range(3)))
    assert len(resumed(driver)) == 1
    driver.committer = Committer(driver.actor, driver.store, driver.now)  # A restart.
    driver.advance(90)
    driver.step(ended(2))
    assert (resumed(driver), status(driver).ended, status(driver).total) == ([], 3, 3)


def test_calls_beyond_the_sealed_size_do_not_complete_a_batch_early(driver):
    driver.step(Seal("g", 2), callback(2), Seal("g", 3), ended(0), ended(2))
    assert (resumed(driver), status(driver).ended) == ([], 1)


def test_a_callback_whose_ticket_is_later_than_the_retention_still_runs(driver):
    driver.step(Seal("g", 0, has_callbacks=True))
    driver.advance(2 * KEPT)
    driver.step(callback(0))
    assert [resume.batch.complete for resume in resumed(driver)] == [True]
    driver.advance(KEPT)
    assert is_empty(driver)


def test_a_batch_that_is_never_sealed_is_forgotten_and_the_jobs_that_wait_for_it_cancelled(driver):
    driver.step(callback(1), ended(0), GroupTicket("step", 1, Membership("g", 3, "step", (1, 2))))
    driver.advance(UNSEALED_LIFETIME)
    assert ["never finished" in resume.failed for resume in resumed(driver)] == [True, True]
    assert is_empty(driver)


def test_a_sealed_batch_is_kept_for_as_long_as_a_member_has_not_ended(driver):
    driver.step(Seal("g", 1))
    driver.advance(2 * UNSEALED_LIFETIME)
    assert status(driver).total == 1


def test_only_the_first_errors_are_kept_in_the_order_in_which_they_came(driver):
    indexes = range(9000, 0, -3)
    driver.step(*(ended(index, "buried") for index in indexes))
    assert status(driver).failed == len(indexes)
    assert [each.error for each in status(driver).errors] == [f"{index} broke" for index in indexes[:KEPT_ERRORS]]


@pytest.mark.parametrize("repeat", [ended(0, followed=True), ended(1, "cancelled")], ids=["done", "skipped"])
def test_what_is_kept_of_a_step_that_ends_again_after_its_graph_has_ended_is_let_go(driver, repeat):
    driver.step(Seal("g", 2), ended(0, "buried", followed=True), ended(1, "cancelled"))
    driver.step(repeat)
    assert driver.take(DISPATCHER) == [GroupEnded("g")] * 2


@settings(max_examples=30)
@given(st.lists(st.sampled_from(sorted(ENDED)), max_size=6), st.data())
def test_in_any_order_and_with_repeats_a_wait_ends_only_when_it_should(states, data):
    size = len(states)
    needs = tuple(sorted(data.draw(st.sets(st.integers(0, size - 1), min_size=1)))) if size else ()
    messages = [Seal("g", size), callback(size), *(ended(index, state, True) for index, state in enumerate(states))]
    messages += [GroupTicket("step", 1, Membership("g", size, "step", needs))] * bool(needs)
    driver, seen, answered = start(), set(), set()
    for message in data.draw(st.permutations(messages * 2)):
        driver.step(message)
        seen |= {message.index} if isinstance(message, MemberEnded) else set()
        for resume in resumed(driver):
            answered.add(resume.id)
            if resume.id == "callback":
                counts = (resume.batch.ended, resume.batch.done, resume.batch.failed)
                assert (len(seen), *counts) == (size, size, states.count("done"), states.count("buried"))
            else:
                assert bool(resume.failed) == any(states[index] != "done" for index in needs)
                assert resume.failed or seen >= set(needs)
    assert answered == ({"callback", "step"} if needs else {"callback"})
    driver.advance(KEPT)
    assert is_empty(driver)
