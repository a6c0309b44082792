import random

import pytest

from actorq.runtime import oversized_mail
from actorq.runtime.committer import Committer, Deposed
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.messages import Ping, Ticket, TimerFired, Unreadable
from actorq.wire.tables import OUTGOING, TIMERS, Outgoing, Timer
from tests.support.driver import START, Driver
from tests.support.echo import ECHO


@pytest.fixture
def driver():
    return Driver(ECHO)


def sent(driver):
    return ["kept" if isinstance(each, Unreadable) else each.name for each in driver.take(DISPATCHER)]


def test_an_old_leader_can_neither_commit_nor_publish(driver):
    old = driver.committer
    old.process([TimerFired("before")], [], START)
    driver.committer = Committer(driver.actor, driver.store, driver.now)

    with pytest.raises(Deposed):
        old.process([TimerFired("after")], [], START)
    with pytest.raises(Deposed):
        old.take_outgoing(10, {})

    driver.step()
    assert sent(driver) == ["before"]


def test_confirmed_mail_leaves_the_outbox(driver):
    driver.step(TimerFired("a"))
    assert len(driver.rows(OUTGOING)) == 1
    driver.step()
    assert driver.rows(OUTGOING) == []


def test_a_huge_outgoing_row_of_an_older_version_is_split_and_its_mail_keeps_its_order(driver, monkeypatch):
    for name, size in {"OVERSIZED_BYTES": 200_000, "OUTGOING_ROW_BYTES": 10_000, "READ_BYTES": 50_000}.items():
        monkeypatch.setattr(oversized_mail, name, size)
    chance = random.Random(1)
    many = [chance.randbytes(chance.choice([1, 300, 70_000])) for _ in range(40)]
    stored = [
        Outgoing(1, DISPATCHER, [b"first"], False),
        Outgoing(300, work_queue("q" * 100), many, True),
        Outgoing(301, DISPATCHER, [b"next", b"last"], False),
    ]
    with driver.store.transaction():
        for row in stored:
            driver.store.rows(OUTGOING).put(row)

    committer = Committer(driver.actor, driver.store, driver.now)

    def mail(rows):
        return [(row.address, row.spread, message) for row in rows for message in row.messages]

    rows = driver.rows(OUTGOING)
    assert (mail(rows), committer.inherited) == (mail(stored), rows[-1].number)
    assert max(sum(map(len, row.messages)) for row in rows) <= 80_000


def test_a_timer_fires_once_at_the_earliest_time_asked_for_even_under_a_new_leader(driver):
    for delay in (9, 5, 7):
        driver.step(Ticket("a", 1, START + delay))
    driver.committer = Committer(driver.actor, driver.store, driver.now)

    driver.advance(4.9)
    assert sent(driver) == []
    driver.advance(0.2)
    assert sent(driver) == ["a"]
    driver.advance(60)
    assert sent(driver) == []


def test_a_message_that_breaks_the_decision_leaves_no_effect_and_stops_no_other(driver):
    driver.step(TimerFired("a"), Ping("me", "ping"), TimerFired("bad"), TimerFired("b"), TimerFired("bad"))
    assert sent(driver) == ["a", "kept", "b", "kept"]
    assert list(driver.answers) == ["ping"]


def test_a_timer_that_breaks_the_decision_or_cannot_be_read_is_set_aside_too(driver):
    with driver.store.transaction():
        driver.store.rows(TIMERS).put(Timer("newer", START + 3, b"\x91\x7f"))
    driver.step(*(Ticket(name, 1, START + delay) for name, delay in {"a": 1, "bad": 2, "b": 4}.items()))

    driver.now += 5
    driver.step(TimerFired("c"))

    assert sent(driver) == ["a", "kept", "kept", "b", "c"]
    assert driver.rows(TIMERS) == []
