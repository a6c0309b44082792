from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from actorq.actors.dispatcher.tables import JOBS, QUEUES, TASKS
from actorq.actors.dispatcher.waits import ForAnnouncement
from actorq.model.status import ENDED
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import decode_job
from actorq.wire.messages import Gone, Inquire, Notice, Submit, Ticket, Turn, Wake
from actorq.wire.record import Record
from tests.support.driver import START
from tests.support.ledger import Ledger, announce, job, lease, verdict

OUTCOMES = ["done", "retry", "buried", "discarded", "released", "unknown", "crashed", "returned"]


def in_steps(messages):
    """Any way to cut `messages` into steps."""
    cuts = st.lists(st.integers(0, len(messages)), max_size=4).map(sorted)
    return cuts.map(lambda at: [messages[a:b] for a, b in zip([0, *at], [*at, len(messages)], strict=True)])


@settings(max_examples=40)
@given(st.sampled_from(OUTCOMES), st.data())
def test_notices_leases_and_verdicts_merge_alike_in_any_order_and_any_number(outcome, data):
    ending = verdict("a", outcome, due_at=START + 5)
    story = [Notice(job("a")), lease("a", started_at=0), lease("a"), ending]
    in_order, jumbled = Ledger(), Ledger()
    in_order.step(*story)
    shuffled = data.draw(st.permutations(story + data.draw(st.lists(st.sampled_from(story), max_size=6))))

    for messages in data.draw(in_steps(shuffled)):
        jumbled.step(*messages)

    # `moved` is only a position in the index, and counts the changes that it took to get there.
    assert replace(jumbled["a"], moved=0) == replace(in_order["a"], moved=0)
    assert jumbled.mail == in_order.mail
    assert jumbled.stats() == in_order.stats()


@pytest.mark.parametrize("first", OUTCOMES)
def test_the_first_verdict_of_a_turn_wins(first):
    ledger = Ledger()
    ledger.step(verdict("a", first))
    row = ledger["a"]
    ledger.mail.clear()

    ledger.step(*(verdict("a", outcome, worker="w2") for outcome in OUTCOMES))

    row.job = job("a")
    assert ledger["a"] == row
    assert not ledger.mail


ids, workers, turns = st.sampled_from("abc"), st.sampled_from(["w1", "w2"]), st.integers(1, 3)
anything = st.one_of(
    st.builds(Notice, st.builds(job, ids)),
    st.builds(Submit, st.builds(job, ids, st.sampled_from(["", "mail"]), due_at=st.sampled_from([0, START + 9]))),
    st.builds(lease, ids, workers, turns, started_at=st.sampled_from([0, START])),
    st.builds(verdict, ids, st.sampled_from(OUTCOMES), workers, turns, due_at=st.sampled_from([0, START + 9])),
    st.builds(Wake, ids, turns),
    st.builds(Turn, st.builds(job, ids), turns),
    st.builds(Gone, workers, st.booleans()),
    st.builds(announce, workers, work=st.sampled_from(["default", "mail"])),
)


@settings(max_examples=40)
@given(st.lists(st.tuples(st.lists(anything, max_size=8), st.sampled_from([0, 1, 6])), max_size=8))
def test_counts_always_equal_the_rows(steps):
    ledger = Ledger(jobs=1)
    for messages, pause in steps:
        ledger.step(*messages)
        ledger.advance(pause)

        rows = ledger.rows(JOBS)
        kept = {(queue.name, state): count for queue in ledger.rows(QUEUES) for state, count in queue.kept.items()}
        assert Counter(kept) == Counter((row.queue, row.state) for row in rows)
        assert {row.task for row in rows} <= {"work"}, "a message broke the decision"
        allowed = (None,) if ledger.rows(TASKS) else (None, ForAnnouncement("work").holder)
        assert all(row.holder in allowed for row in rows if row.state in ENDED)


def test_a_retry_waits_for_its_wake_and_goes_out_once_as_the_next_attempt():
    ledger = Ledger()
    ledger.step(verdict("a", "retry", due_at=START + 30, error="boom"))
    assert (ledger["a"].state, ledger.turns()) == ("delayed", [])
    assert ledger.take(SCHEDULER) == [Ticket("a", 2, START + 30)]

    ledger.step(Wake("a", 1))
    assert ledger.turns() == []
    ledger.step(Wake("a", 2), Wake("a", 2))
    assert ledger.turns() == [Turn(job("a"), number=2, attempt=2)]


def test_a_release_costs_no_attempt():
    ledger = Ledger()
    ledger.step(verdict("a", "released"))
    assert ledger.turns() == [Turn(job("a"), number=2, attempt=1, releases=1)]


def test_the_same_id_again_is_the_same_job():
    ledger = Ledger()
    ledger.step(Submit(job("a")), Submit(job("a", "mail")))
    ledger.step(verdict("a"), Submit(job("a")))
    assert [decode_job(turn.job).id for turn in ledger.turns()] == ["a"]
    assert ledger.turns("mail") == []


def test_a_watcher_is_told_when_its_job_ends():
    ledger = Ledger()
    ledger.step(Notice(job("a")))
    assert ledger.ask(Inquire, Record, id="a", watch=True).status.state == "ready"
    assert "a" not in ledger.answers

    ledger.step(verdict("a"))
    assert "a" in ledger.answers


def test_stats_give_the_age_of_the_oldest_ready_job():
    ledger = Ledger()
    ledger.step(Notice(job("a", at=START - 7)), Notice(job("b", at=START - 2)))
    stats = ledger.stats()["default"]
    assert (stats.ready, stats.oldest_ready_seconds) == (2, 7)
