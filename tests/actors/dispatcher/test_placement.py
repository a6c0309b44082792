import random
from collections import Counter

import pytest

from actorq.actors.dispatcher.tables import BACKLOGS, LINES, TENANTS
from actorq.model import budget
from actorq.model.placement import Placement
from actorq.model.steps import SavedSignal
from actorq.wire.addresses import TAGS, feed_topic, low_queue, ranked_queue
from actorq.wire.cancels import Cancel
from actorq.wire.codec import decode_job
from actorq.wire.messages import Announce, Gone, Heartbeat, Submit
from actorq.wire.operations import Take, Took
from actorq.wire.placement import CountUnstarted, QueueInUse
from actorq.wire.steps import SendSignal
from tests.support.ledger import Ledger, job, lease, verdict

SLOTS = 4
RANKED = ranked_queue("default")


@pytest.fixture
def ledger():
    ledger = Ledger()
    ledger.step(Announce("w1", ["default"], [], SLOTS), Heartbeat(["w1"], 1e9))
    return ledger


def submit(ledger, *ids, tags=(), **placement):
    ledger.step(*(Submit(job(each, placement=Placement(**placement), tags=tags)) for each in ids))


def sent(ledger, address=RANKED):
    return [decode_job(turn.job).id for turn in ledger.take(address)]


def finish(ledger, *ids, seconds=0.0):
    ledger.step(*(verdict(each, turn=ledger[each].turn, ended_at=ledger.now + seconds, at=ledger.now) for each in ids))


def test_the_broker_gets_a_job_for_each_free_slot_and_old_workers_get_none(ledger):
    submit(ledger, *map(str, range(100)), fair_key="a")
    first = sent(ledger)
    assert (first, ledger.turns()) == (list(map(str, range(SLOTS + 1))), [])
    assert ledger.take(feed_topic(TAGS)) == [QueueInUse(RANKED)]
    assert (ledger.stats()["default"].ready, ledger.ask(CountUnstarted, int, queues=["default"])) == (100, 100)

    ledger.step(*(lease(each) for each in first[:SLOTS]))
    assert sent(ledger) == []


def test_an_urgent_job_goes_out_though_the_window_is_full_and_a_low_one_waits_for_the_backlog(ledger):
    submit(ledger, *"abcdef", fair_key="a")
    out = sent(ledger)
    submit(ledger, "low", priority=-1)
    submit(ledger, "urgent", priority=1)
    assert (sent(ledger), sent(ledger, low_queue("default"))) == (["urgent"], [])

    finish(ledger, *out, seconds=60)
    assert (sent(ledger), sent(ledger, low_queue("default"))) == (["f"], ["low"])


@pytest.mark.parametrize("seed", range(3))
def test_shares_follow_the_weights_whenever_each_tenant_came(ledger, seed):
    chance = random.Random(seed)
    weights = {key: chance.randint(1, 5) for key in "abc"}
    for key, weight in weights.items():
        submit(ledger, *(f"{key}{number}" for number in range(400)), fair_key=key, weight=weight)
        for _ in range(chance.randint(2, 8)):
            finish(ledger, *sent(ledger), seconds=60)
    started = Counter()
    while started.total() < 200:
        finish(ledger, *(ids := sent(ledger)), seconds=60)
        started.update(each[0] for each in ids)
    for key, weight in weights.items():
        assert started[key] == pytest.approx(started.total() * weight / sum(weights.values()), abs=weight + 1)


def busy_line(ledger):
    """Gives the turns of a line of short jobs, which go out together."""
    submit(ledger, *"abcd", order_key="k")
    finish(ledger, *sent(ledger))
    return ledger.take(RANKED)


def test_short_jobs_of_one_line_go_out_together_and_after_a_crash_the_head_goes_first(ledger):
    assert [(decode_job(turn.job).id, turn.after) for turn in busy_line(ledger)] == [("b", ""), ("c", "b"), ("d", "c")]
    ledger.step(*(lease(each, "w2", started_at=0) for each in "dcb"))

    ledger.step(Gone("w2", crashed=True))

    assert (sent(ledger), ledger["c"].state, ledger["d"].state) == (["b"], "waiting", "waiting")


def test_a_durable_function_goes_out_without_the_jobs_behind_it(ledger):
    submit(ledger, *"abcd", order_key="k")
    ledger.ask(SendSignal, str, id="b", signal=SavedSignal("1", "go", b"true"))
    finish(ledger, *sent(ledger))

    assert sent(ledger) == ["b"]


def test_a_job_that_went_out_behind_its_head_cannot_be_taken_by_hand(ledger):
    turns = busy_line(ledger)[1:]
    assert not ledger.ask(Take, Took, request="r", queue="default", turns=turns, timeout=60).job
    assert ledger["c"].state == "waiting"


def test_a_cancelled_head_holds_its_line_while_a_worker_may_be_running_it(ledger):
    submit(ledger, "a", "b", order_key="k")
    ledger.step(lease(*sent(ledger), started_at=0), Cancel("", "", "request", "id", ["a"], False, False, 0.0))
    assert sent(ledger) == []
    ledger.step(verdict("a", "cancelled"))
    assert sent(ledger) == ["b"]


def test_a_long_line_that_a_cancel_covers_ends_a_page_at_a_time(ledger, monkeypatch):
    monkeypatch.setattr(budget, "PAGE_BYTES", 1000)
    submit(ledger, *map(str, range(60)), order_key="k", tags=("t",))
    ledger.step(lease(*sent(ledger)), Cancel("", "", "request", "tag", ["t"], False, False, 0.0))
    ledger.step(verdict("0", "cancelled"))
    assert 1 < ledger.stats()["default"].cancelled < 60
    ledger.advance(1)
    assert (ledger.stats()["default"].cancelled, ledger.rows(LINES), ledger.rows(TENANTS)) == (60, [], [])
    assert [(each.held, each.sent) for each in ledger.rows(BACKLOGS)] == [({}, {})]


def test_a_job_that_waits_for_a_silent_coordinator_leaves_its_room_in_the_window_to_another(ledger):
    submit(ledger, *"abcdefgh", fair_key="a")
    assert sent(ledger) == list("abcde")
    waiting = lease("a", started_at=0.0)
    waiting.note = "no permit yet"
    ledger.step(waiting)
    assert (sent(ledger), ledger["a"].reason) == (["f"], "no permit yet")

    ledger.step(lease("a"))
    assert (ledger["a"].state, ledger["a"].reason) == ("running", "")
