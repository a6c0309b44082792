import contextlib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from actorq.actors.dispatcher.tables import ALIASES, JOBS, KEYS
from actorq.model.keys import Unique, UniqueKey
from actorq.model.status import ENDED
from actorq.wire.codec import decode_job
from actorq.wire.messages import Admission, Admitted, Gone, Inquire, Submit
from actorq.wire.record import Record
from tests.support.cancelling import Pair
from tests.support.ledger import Ledger, job, lease, verdict

MODES = ["merge", "drop", "replace"]


def submit(pair, job_id, mode="merge", window=0.0):
    pair.submit(job_id, unique=UniqueKey("k", window, mode), tags=("t",))
    admission = pair.ask(Admitted, Admission, id=job_id, task="work")
    return admission.id, admission.duplicate


def sent(pair):
    return [decode_job(turn.job).id for turn in pair.turns()]


def test_a_duplicate_merges_into_the_job_that_has_the_key(pair):
    assert [submit(pair, "a"), submit(pair, "b")] == [("a", False), ("a", True)]
    assert (sent(pair), pair["b"]) == (["a"], None)


def test_a_dropped_duplicate_is_discarded(pair):
    assert [submit(pair, "a", "drop"), submit(pair, "b", "drop")] == [("a", False), ("b", True)]
    assert (sent(pair), pair["b"].state) == (["a"], "discarded")


@pytest.mark.parametrize("pruned", [False, True])
def test_a_job_that_was_replaced_in_its_queue_is_refused_its_lease(pruned):
    pair = Pair(seconds=10)
    submit(pair, "a", "replace")
    submit(pair, "b", "replace")
    assert pair["a"].reason == "replaced by job b"
    pair.wait(100 * pruned)
    assert (pair.claim("a"), pair.claim("b")) == (False, True)


def test_only_the_last_replacement_follows_a_running_job(pair):
    submit(pair, "a", "replace")
    pair.tell(lease("a"))
    submit(pair, "b", "replace")
    submit(pair, "c", "replace")
    assert (sent(pair), pair.states(*"abc")) == (["a"], ["running", "cancelled", "waiting"])
    assert pair.feed() == [("turn", "a")]

    pair.tell(verdict("a"))
    assert (sent(pair), pair.states(*"abc")) == (["c"], ["done", "cancelled", "ready"])


@pytest.mark.parametrize("ending", ["done", "buried", "discarded", "cancel"])
def test_the_key_is_free_as_soon_as_its_job_ends(pair, ending):
    submit(pair, "a")
    if ending == "cancel":
        pair.cancel("id", "a")
    else:
        pair.tell(verdict("a", ending))
    assert pair.rows(KEYS) == []
    assert submit(pair, "b") == ("b", False)


def test_the_key_is_kept_through_a_retry_and_a_lost_worker(pair):
    submit(pair, "a")
    pair.tell(verdict("a", "retry"), lease("a", turn=2, attempt=2), Gone("w1", crashed=True))
    assert submit(pair, "b") == ("a", True)
    assert pair.claim("a", turn=3, worker="w2")


@pytest.mark.parametrize("outcome", ["done", "buried"])
def test_a_window_holds_the_key_whatever_the_outcome_and_then_lets_go(pair, outcome):
    submit(pair, "a", window=60)
    pair.tell(verdict("a", outcome))
    pair.wait(59)
    assert submit(pair, "b", window=60) == ("a", True)
    pair.wait(2)
    assert pair.rows(KEYS) == []
    assert submit(pair, "c", window=60) == ("c", False)


def test_a_key_outlasts_its_window_while_the_job_lives(pair):
    submit(pair, "a", window=1)
    pair.wait(100)
    assert submit(pair, "b", window=1) == ("a", True)


@pytest.mark.parametrize("reported", [False, True])
def test_a_cancelled_job_keeps_its_key_until_it_stops_even_if_its_claim_comes_again(pair, reported):
    submit(pair, "a")
    assert pair.claim("a")
    if reported:
        pair.tell(lease("a"))
    pair.cancel("tag", "t", wait=True)

    pair.claim("a")

    assert submit(pair, "b") == ("b", False)
    assert (pair["b"].state, pair.answer("cancel")) == ("waiting", None)
    pair.tell(verdict("a", "cancelled"))
    assert (pair.states("a", "b"), pair.answer("cancel")) == (["cancelled", "ready"], 1)


ACTIONS = [*MODES, "start", "start", "done", "retry", "die", "cancel", "wait"]


@settings(max_examples=20)
@given(st.lists(st.sampled_from(ACTIONS), min_size=10, max_size=30), st.sampled_from([0, 3]))
def test_one_attempt_of_a_key_runs_at_a_time_and_nothing_stays_held(actions, window):
    pair, queue, running = Pair(copies=2), [], []
    for number, action in enumerate([*actions, *["done", "start"] * 20]):
        queue += pair.turns()
        if action in MODES:
            submit(pair, f"j{number}", action, window)
        elif action == "start" and queue:
            turn = queue.pop(0)
            if pair.claim(job_id := decode_job(turn.job).id, turn=turn.number):
                assert not running
                running.append((job_id, turn.number))
        elif action in ("done", "retry", "die"):
            with contextlib.suppress(IndexError):
                job_id, turn = running.pop()
                pair.tell(Gone("w1", crashed=True) if action == "die" else verdict(job_id, action, turn=turn))
        elif action == "cancel":
            pair.cancel("tag", "t")
        elif action == "wait":
            pair.now += 2

    assert all(row.state in ENDED for row in pair.rows(JOBS))
    pair.tell(Gone("w1", crashed=False))
    pair.wait(10 * 24 * 3600)
    assert pair.rows(KEYS) == pair.rows(ALIASES) == pair.feed() == []


def test_a_key_with_no_window_is_freed_even_if_the_clock_has_gone_back():
    ledger, unique = Ledger(), UniqueKey("k", 0.0, "merge")
    ledger.step(Submit(job("a", unique=unique)))
    ledger.now -= 20
    ledger.step(verdict("a"), Submit(job("b", unique=unique)))
    assert ledger["b"].state == "ready"


def follow(pair, job_id):
    pair.submit(job_id, unique=Unique("k", on_duplicate="follow").rule)
    return pair.ask(Admitted, Admission, id=job_id, task="work").id


def test_a_follower_merges_into_a_job_that_has_not_started_and_otherwise_runs_after_it(pair):
    assert [follow(pair, "a"), follow(pair, "b")] == ["a", "a"]
    assert pair.claim("a")
    assert [follow(pair, "c"), follow(pair, "d")] == ["c", "c"]

    pair.tell(verdict("a", "retry"))
    assert (sent(pair), pair.states("a", "c")) == (["a", "a"], ["ready", "waiting"])
    pair.tell(verdict("a", turn=2))
    assert (sent(pair), follow(pair, "e")) == (["c"], "c")


@pytest.mark.parametrize("window", [0, 3600])
@pytest.mark.parametrize("mode", [*MODES, "follow"])
def test_a_job_that_enqueues_its_own_key_gets_one_successor_however_often_it_is_retried(pair, mode, window):
    rule = Unique("k", window=window, on_duplicate=mode).rule
    pair.submit("a", unique=rule)
    for turn, outcome in enumerate(["retry", "done"], 1):
        assert (sent(pair), pair.claim("a", turn=turn)) == (["a"], True)
        pair.submit(f"child {turn}", unique=rule, parent="a")
        pair.tell(verdict("a", outcome, turn=turn))
    assert (pair["a"].state, sent(pair)) == ("done", ["child 2" if mode == "replace" else "child 1"])


def test_whoever_waits_for_a_merged_duplicate_is_answered_under_its_id_as_soon_as_the_job_ends(pair):
    submit(pair, "a")
    submit(pair, "b")
    pair.tell(Inquire("me", "first", "b", watch=True), verdict("a"))
    assert msgspec.msgpack.decode(pair.answers["b"], type=Record).status.state == "done"


def test_an_enqueue_with_the_id_of_a_cancelled_job_is_a_duplicate_and_a_resent_message_is_not(pair):
    def enqueue(nonce):
        pair.submit("a", nonce=nonce)
        return pair.ask(Admitted, Admission, id="a", task="work", nonce=nonce).duplicate

    assert [enqueue("first"), enqueue("first")] == [False, False]
    pair.cancel("id", "a")
    assert enqueue("second")
