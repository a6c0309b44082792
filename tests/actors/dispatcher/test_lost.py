import pytest

from actorq.actors.dispatcher import lost, window
from actorq.actors.dispatcher.ledger import MARKER_TASK
from actorq.model.placement import Placement
from actorq.wire.addresses import DISPATCHER, ranked_queue
from actorq.wire.codec import decode_job
from actorq.wire.messages import Claim, Heartbeat, Lease, Notice, Submit
from tests.support.ledger import announce, job, lease, verdict


@pytest.fixture
def pair(pair):
    pair.tell(announce("w1", work="default"), Heartbeat(["w1"], lease=1e6), *(Notice(job(each)) for each in "abc"))
    return pair


def pass_marker(pair, after=16):
    pair.wait(after)
    [marker] = [decode_job(turn.job) for turn in pair.turns()]
    pair.tell(Claim("w1", "claim", [Lease(marker.id, 1, 1, marker.task, "default", "w1")]))
    assert pair.answer("claim") == [False]


def resent(pair):
    return [(decode_job(turn.job).id, turn.number, turn.start_mode) for turn in pair.turns()]


def test_jobs_that_a_marker_has_overtaken_go_out_again_once_workers_must_claim_them(pair, monkeypatch):
    monkeypatch.setattr(lost, "PAGE", 1)
    pass_marker(pair)
    pair.tell(lease("b", started_at=0.0))
    pair.wait(7)
    tasks = [decode_job(turn.job).task for turn in pair.turns()]
    assert (pair.feed(), tasks) == ([("queue", "default")], [MARKER_TASK])

    pair.wait(6)
    assert resent(pair) == [("a", 1, "claim"), ("c", 1, "claim")]
    # If a first copy turns up after all, only one of the two starts.
    assert [pair.claim("a", worker="w1"), pair.claim("a", worker="w2")] == [True, False]
    pair.tell(verdict("c"))
    assert not pair.claim("c")


def test_workers_stop_claiming_every_job_about_two_minutes_after_the_lost_ones_were_sent_again(pair):
    pass_marker(pair)
    pass_marker(pair, after=7)
    pair.wait(6)
    assert [job_id for job_id, _, _ in resent(pair)] == ["a", "b", "c"]
    pair.tell(*map(verdict, "abc"))
    pair.wait(30)
    assert pair.feed() == [("queue", "default")]
    pair.wait(100)
    assert pair.feed() == []


def test_jobs_in_a_long_backlog_are_not_sent_again(pair):
    pair.wait(600)
    tasks = [decode_job(turn.job).task for turn in pair.turns()]
    assert (set(tasks), len(tasks) < 15, pair.feed()) == ({MARKER_TASK}, True, [])


def test_jobs_whose_verdicts_wait_in_the_dispatchers_backlog_are_not_sent_again(pair):
    pass_marker(pair)
    earlier = []
    for second in range(60):
        pair.now += 1
        pair.step()
        earlier += [verdict(each) for each in "abc" if second == 1] + pair.take(DISPATCHER)
    pair.tell(*earlier)
    pair.wait(30)
    assert (resent(pair), pair.feed()) == ([], [])


def test_a_lost_window_is_sent_again_and_the_jobs_that_are_held_back_stay(pair):
    pair.tell(*(Submit(job(each, placement=Placement(fair_key="k"))) for each in ("out", "held")))
    pair.wait(16)
    out, marker = [decode_job(turn.job) for turn in pair.take(ranked_queue("default"))]
    pair.tell(Claim("w1", "claim", [Lease(marker.id, 1, 1, marker.task, "default", "w1")]))
    pair.wait(13)
    turns = pair.take(ranked_queue("default"))
    assert [(decode_job(turn.job).id, turn.number, turn.start_mode) for turn in turns] == [(out.id, 1, "claim")]


@pytest.mark.parametrize("placement", [Placement(fair_key="k"), Placement(order_key="k")], ids=["fair", "ordered"])
def test_a_job_that_is_wrongly_taken_for_lost_is_not_left_with_a_worker_that_has_dropped_it(
    pair, placement, monkeypatch
):
    pair.tell(Submit(job("late", placement=placement)))
    pair.wait(16)
    _, marker = [decode_job(turn.job) for turn in pair.take(ranked_queue("default"))]
    pair.tell(Claim("w1", "claim", [Lease(marker.id, 1, 1, marker.task, "default", "w1")]))
    with monkeypatch.context() as patch:
        patch.setattr(window, "size", lambda *_: 0)  # Other jobs fill it.
        pair.wait(13)
        is_kept = pair.claim("late")
    pair.wait(2)

    pair.tell(lease("late", started_at=0.0))  # From a report that the claim had overtaken.
    assert (pair["late"].holder == "w1") == is_kept
