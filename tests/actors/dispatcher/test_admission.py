import base64
import json
import math

import pytest

from actorq.actors.dispatcher import admission
from actorq.actors.dispatcher.tables import JOBS
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import decode_job, encode, pack, unpack
from actorq.wire.messages import Gone, Idle, Notice, Submit, Ticket, Turn
from tests.support.driver import START
from tests.support.ledger import Ledger, announce, job, lease, verdict


def by_name(job_id, **fields):
    return Submit(job(job_id, queue="", **fields))


def routed_to(ledger):
    job_id = f"job{len(ledger.rows(JOBS))}"
    ledger.step(by_name(job_id))
    return ledger[job_id].queue


def test_a_job_by_name_goes_to_its_tasks_queue_unless_it_names_one():
    ledger = Ledger()
    ledger.step(announce("w1", work="mail"), by_name("a"), Submit(job("b", "urgent")))
    assert [len(ledger.turns(queue)) for queue in ("mail", "urgent", "default")] == [1, 1, 0]


def test_jobs_of_an_unknown_task_wait_until_a_worker_announces_it(monkeypatch):
    monkeypatch.setattr(admission, "PAGE", 2)
    ledger = Ledger()
    ledger.step(*map(by_name, "abcde"))
    assert (ledger["a"].state, ledger["a"].reason) == ("waiting", "no worker has a task 'work'")

    ledger.step(announce("w1", work="mail"))
    ledger.advance(0)
    ledger.wake_all()

    assert sorted(decode_job(turn.job).id for turn in ledger.turns("mail")) == list("abcde")
    assert (ledger.stats()["mail"].ready, ledger.stats()["default"].waiting) == (5, 0)


@pytest.mark.parametrize("delay", [0, 86400])
def test_a_job_of_an_unknown_task_is_buried_an_hour_after_it_was_due(delay):
    ledger = Ledger()
    ledger.step(by_name("a", due_at=START + delay))
    ledger.wake_all()
    assert (ledger["a"].state, ledger.now) == ("buried", START + delay + 3600)
    assert ledger["a"].reason == "no worker has a task 'work', after an hour"


def test_a_delayed_job_keeps_its_delay_when_its_task_becomes_known():
    ledger = Ledger()
    ledger.step(by_name("a", due_at=START + 60), announce("w1", work="default"))
    assert (ledger["a"].state, ledger["a"].due_at, ledger.turns()) == ("delayed", START + 60, [])


def test_a_job_that_workers_do_not_know_is_offered_again_for_an_hour_at_no_cost_in_attempts():
    ledger, offers = Ledger(), [Turn(job("a"))]
    for turn in offers:
        ledger.step(verdict("a", "unknown", turn=turn.number, started_at=0, reason="too new"))
        ledger.wake_all()
        offers += ledger.turns()

    assert (ledger["a"].state, ledger["a"].reason) == ("buried", "too new, after an hour")
    assert 3600 <= ledger.now - START <= 3660
    assert len(offers) < 100
    assert {turn.attempt for turn in offers} == {1}


def test_an_older_worker_does_not_overwrite_a_newer_catalogue():
    ledger = Ledger()
    for message in (announce("old1", work="v1"), announce("new", work="v2"), announce("old2", work="v1")):
        ledger.now += 0.1
        ledger.step(message)
    assert routed_to(ledger) == "v2"


def test_a_rollback_takes_hold_once_the_newer_workers_are_gone_and_outlasts_the_last_worker():
    ledger = Ledger()
    ledger.step(announce("old", work="v1"))
    ledger.now += 0.1
    ledger.step(announce("new1", work="v2"), announce("new2", work="v2"))

    queues = []
    for worker in ("new1", "new2", "old"):
        ledger.step(Gone(worker, crashed=False))
        queues.append(routed_to(ledger))
    assert queues == ["v2", "v1", "v1"]


def test_a_dead_lettered_job_goes_back_to_its_queue_once():
    ledger = Ledger()
    ledger.step(Turn(job("a", "mail")), Turn(job("a", "mail")))
    ledger.wake_all()
    assert ledger.turns("mail") == [Turn(job("a", "mail"), number=2, start_mode="claim")]


def test_a_dead_letter_of_a_job_that_runs_or_has_ended_is_dropped():
    ledger = Ledger()
    ledger.step(lease("a"), verdict("b"), Turn(job("a")), Turn(job("b")))
    assert ([ledger[each].state for each in "ab"], ledger.take(SCHEDULER)) == (["running", "done"], [])


def test_a_dead_lettered_ticket_goes_back_to_the_scheduler():
    ledger = Ledger()
    ledger.step(Ticket("a", 1, START + 9))
    assert ledger.take(SCHEDULER) == [Ticket("a", 1, START + 9)]


def kept_body(row):
    return base64.b64decode(json.loads(decode_job(row.job).args)["body_base64"])


@pytest.mark.parametrize(
    ("body", "why"),
    [(b"\x8d", "not an actorq parcel"), (b"\x92\x02\x90", "format 2"), (pack([b"\x91\x7f"]), "does not know it")],
)
def test_an_unreadable_message_is_kept_once_with_its_reason(body, why):
    ledger = Ledger()
    ledger.step(*unpack(body, "queue mail") * 2, Notice(job("a")))

    [kept] = ledger.rows(JOBS, state="buried")
    assert (kept.queue, kept_body(kept), ledger["a"].state) == ("mail", body, "ready")
    assert why in kept.reason


@pytest.mark.parametrize(
    "bad",
    [Submit(b"no envelope"), Notice(b""), Idle("w1", []), verdict("x", at=math.nan)],
    ids=["submit", "notice", "misdirected", "unstorable"],
)
def test_a_message_that_breaks_the_decision_is_kept_and_its_neighbours_take_effect_once(bad):
    ledger = Ledger()
    ledger.step(Submit(job("a")), Submit(job("b")), bad, Submit(job("c")))

    assert [decode_job(turn.job).id for turn in ledger.turns()] == ["a", "b", "c"]
    [kept] = ledger.rows(JOBS, state="buried")
    assert kept_body(kept) == pack([encode(bad)])
    assert (ledger.stats()["default"].ready, ledger.stats()["default"].buried) == (3, 1)
