import pytest

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.tables import CUTOFFS, OUTSTANDING, SWEEPS
from actorq.actors.tags import tables as tags_tables
from actorq.model.groups import CALLBACK, Membership
from actorq.model.ids import new_id
from actorq.model.keys import Keys
from actorq.wire.addresses import TAGS
from actorq.wire.cancels import Cancel, Drop, OpenCancels
from actorq.wire.codec import decode_job
from actorq.wire.feed import FeedEntry
from actorq.wire.messages import Announce, Gone, Notice, Submit, TaskInfo, Turn, Verdict
from actorq.wire.operations import AdminCommand, AdminResult, Pacing
from tests.support.cancelling import Pair
from tests.support.driver import START
from tests.support.ledger import job, lease, verdict

TAGGED = {"tags": ("t",)}
each_way = pytest.mark.parametrize("way", [("tag", "t"), ("id", "a"), ("queue", "default")], ids=lambda way: way[0])


def deliver_marker(pair, marker):
    pair.tell(Verdict(marker.id, 1, 1, marker.task, "default", "w1", "returned", 0.0, pair.now))
    pair.wait(2 * cancels.STRAGGLER_TIMEOUT + 1)


def cancelled_and_pruned(*way):
    pair = Pair(seconds=10)
    put_in_state(pair, "ready")
    pair.cancel(*way)
    pair.wait(100)
    assert pair["a"] is None
    return pair


def put_in_state(pair, state):
    pair.submit("a", due_at=START + 50 if state == "delayed" else 0, by_name=state == "waiting", **TAGGED)
    if state == "leased":
        assert pair.claim("a")
    elif state == "running":
        pair.tell(lease("a"))
    elif state == "retrying":
        pair.tell(verdict("a", "retry", due_at=START + 50))
    pair.turns()


@each_way
@pytest.mark.parametrize("state", ["ready", "delayed", "waiting", "leased", "retrying"])
def test_a_job_that_is_not_running_has_ended_when_the_cancel_answers(pair, way, state):
    put_in_state(pair, state)
    pair.submit("other", queue="mail", tags=("t2",))

    assert pair.cancel(*way) == 1

    pair.wake_all()
    assert pair.states("a", "other") == ["cancelled", "ready"]
    assert not pair.claim("a")
    assert pair.turns() == []
    assert pair.cancel(*way) == 0


@each_way
@pytest.mark.parametrize("outcome", ["cancelled", "retry", "released", "returned", "crashed", "buried"])
def test_a_running_job_ends_as_cancelled_once_it_stops_and_is_not_retried(pair, way, outcome):
    put_in_state(pair, "running")

    assert pair.cancel(*way, wait=True) is None
    assert pair.states("a") == ["running"]
    assert (("tag", "t") if way[0] == "tag" else ("job", "a")) in pair.feed()

    pair.tell(verdict("a", outcome))
    assert pair.answer("cancel") == 1
    assert (pair["a"].state, pair["a"].failures, pair["a"].error, pair.turns()) == ("cancelled", 0, "", [])


@each_way
def test_the_death_of_its_worker_ends_a_cancelled_job_and_the_wait(pair, way):
    put_in_state(pair, "running")
    pair.cancel(*way, wait=True)
    pair.tell(Gone("w1", crashed=True))
    assert (pair.answer("cancel"), pair["a"].state, pair.turns()) == (1, "cancelled", [])


@each_way
def test_a_wait_takes_in_an_attempt_that_was_not_yet_reported(pair, way):
    put_in_state(pair, "ready")
    assert pair.cancel(*way, wait=True, settle=0.5) is None
    pair.tell(lease("a"))
    pair.wait(5)
    assert pair.answer("cancel") is None
    pair.tell(verdict("a", "cancelled"))
    assert pair.answer("cancel") == 1


@each_way
@pytest.mark.parametrize("earlier", [("tag", "t"), ("id", "a"), ("queue", "default")], ids=lambda way: way[0])
@pytest.mark.parametrize("reported_first", [True, False])
def test_a_wait_takes_in_an_attempt_whose_job_an_earlier_cancel_ended_as_ready(pair, way, earlier, reported_first):
    put_in_state(pair, "ready")
    assert pair.cancel(*earlier) == 1
    if reported_first:
        pair.tell(lease("a"))

    assert pair.cancel(*way, wait=True, settle=0.5) is None
    pair.tell(lease("a"))
    pair.wait(5)
    assert pair.answer("cancel") is None
    pair.tell(verdict("a", "cancelled"))
    assert pair.answer("cancel") == 0

    pair.wait(3 * cancels.MEMORY)
    assert (pair.feed(), pair.rows(SWEEPS), pair.rows(OUTSTANDING)) == ([], [], [])


@pytest.mark.parametrize("way", [("tag", "t2"), ("id", "other"), ("queue", "mail")], ids=lambda way: way[0])
def test_a_wait_is_not_for_an_attempt_that_only_another_cancel_covers(pair, way):
    put_in_state(pair, "running")
    pair.submit("other", queue="mail", tags=("t2",), due_at=START + 50)
    pair.cancel("tag", "t")

    assert pair.cancel(*way, wait=True) == 1


@pytest.mark.parametrize("way", [("tag", "t"), ("queue", "default")])
def test_a_later_job_is_not_covered_even_when_the_request_is_repeated(pair, way):
    put_in_state(pair, "ready")
    request = Cancel("client", "cancel", "request", way[0], [way[1]])
    pair.tell(request)
    pair.submit("later", at=START - 1000, **TAGGED)  # Its producer's clock is behind.
    pair.tell(request)

    assert pair.answer("cancel") == 1
    assert pair.claim("later")
    assert [pair["later"].number > row.number for row in pair.tags.rows(tags_tables.CANCELS)] in ([], [True])


def test_a_callback_sent_by_name_has_its_tasks_tags_while_it_waits(pair):
    pair.tell(Announce("w1", ["default"], [TaskInfo("work", "default", keys=Keys(("t",), None, b"{}"))]))
    pair.submit("a", by_name=True, membership=Membership("batch", CALLBACK))

    assert (pair.cancel("tag", "t"), pair.states("a")) == (1, ["cancelled"])


@pytest.mark.parametrize("delay", [0, 3600])
def test_a_child_that_is_enqueued_after_the_cancel_never_goes_out(pair, delay):
    put_in_state(pair, "running")
    pair.cancel("tag", "t")
    pair.tell(verdict("a"))
    pair.wait(delay)

    pair.submit("child", inherited=pair["a"].extras.stamps, **TAGGED)

    assert (pair["child"].state, pair.turns()) == ("cancelled", [])


@pytest.mark.parametrize("way", [("tag", "t"), ("queue", "default")])
def test_a_cancel_goes_through_many_pages(pair, way, monkeypatch):
    monkeypatch.setattr(cancels, "PAGE", 7)
    monkeypatch.setattr("actorq.actors.tags.PAGE", 7)
    pair.tell(*(Submit(job(f"j{n}", due_at=n % 2 * (START + 50), **TAGGED)) for n in range(49)))
    assert pair.cancel(*way) == 49
    assert pair.stats()["default"].cancelled == 49


@each_way
def test_entries_stay_while_a_copy_is_in_its_queue_and_nothing_is_left_in_the_end(pair, way):
    put_in_state(pair, "ready")
    pair.cancel(*way)
    pair.wait(3 * cancels.MEMORY)
    assert len(pair.feed()) == len(pair.ask(OpenCancels, list[FeedEntry])) == 1

    pair.tell(verdict("a", "cancelled", started_at=0.0))
    pair.wait(cancels.STRAGGLER_TIMEOUT + 1)
    assert pair.feed() == pair.ask(OpenCancels, list[FeedEntry]) == []

    pair.wait(3 * cancels.MEMORY)
    deliver_marker(pair, decode_job(pair.turns()[-1].job))
    assert [row for table in (SWEEPS, CUTOFFS, OUTSTANDING) for row in pair.rows(table)] == []
    assert [row for table in tags_tables.TABLES for row in pair.tags.rows(table)] == []


@each_way
def test_an_entry_goes_when_the_broker_dead_letters_the_last_copy(pair, way):
    pair.submit("a", **TAGGED)
    pair.cancel(*way)
    pair.tell(*pair.turns())
    pair.wait(cancels.STRAGGLER_TIMEOUT + 1)
    assert (pair.feed(), pair.turns()) == ([], [])


@each_way
@pytest.mark.parametrize("then", [lease("a"), verdict("a", "returned")], ids=["lease", "verdict"])
def test_a_cancelled_job_that_was_pruned_is_not_brought_back_by_its_copy(way, then):
    pair = cancelled_and_pruned(*way)
    assert not pair.claim("a")
    pair.tell(then)
    assert not pair.claim("a")
    assert pair["a"] is None

    pair.wait(3 * cancels.FIRST_MARKER)
    deliver_marker(pair, decode_job(pair.turns()[-1].job))
    assert (pair.feed(), pair.rows(OUTSTANDING)) == ([], [])


def test_a_pruned_jobs_copy_that_an_operator_drops_leaves_nothing_behind():
    pair = cancelled_and_pruned("id", "a")
    assert pair.ask(Drop, int, queue="default", turns=[Turn(job("a"))]) == 0
    assert (pair["a"], pair.rows(OUTSTANDING)) == (None, [])


def test_a_marker_from_before_an_id_was_used_again_does_not_end_the_new_jobs_cancel():
    pair = cancelled_and_pruned("id", "a")
    assert not pair.claim("a")
    pair.wait(3 * cancels.FIRST_MARKER)
    marker = decode_job(pair.turns()[-1].job)
    pair.submit("a")
    pair.cancel("id", "a")

    deliver_marker(pair, marker)
    assert pair.feed() == [("job", "a")]


def test_a_plain_job_whose_notice_was_lost_can_be_cancelled_by_its_id(pair, monkeypatch):
    monkeypatch.setattr("time.time", lambda: START)
    monkeypatch.setattr("actorq.model.ids._current", (0.0, "", None))
    job_id = new_id()
    pair.cancel("id", job_id)
    pair.cancel("id", "mistyped")
    assert pair.feed() == [("job", job_id)]


def test_a_cancel_is_not_answered_before_tags_has_its_entry(pair):
    pair.step(Notice(job("a")), Cancel("client", "cancel", "request", "id", ["a"]))
    assert pair.answer("cancel") is None
    assert pair.mail[TAGS]
    pair.tell()
    assert (pair.answer("cancel"), pair.feed()) == (1, [("job", "a")])


def test_a_purge_erases_every_job_of_the_tag_as_soon_as_it_has_ended(pair):
    for job_id in ("done", "buried", "ready", "running"):
        pair.submit(job_id, meta=b'{"who":"secret"}', **TAGGED)
    pair.tell(
        verdict("done", result=b'"secret"'),
        verdict("buried", "buried", error="secret", traceback="secret", reason="secret"),
        lease("running"),
    )

    assert pair.cancel("tag", "t", purge=True) == 2
    pair.tell(verdict("running", result=b'"secret"'))
    pair.submit("child", meta=b'{"who":"secret"}', inherited=pair["running"].extras.stamps)

    ids = ("done", "buried", "ready", "running", "child")
    assert pair.states(*ids) == ["done", "cancelled", "cancelled", "done", "cancelled"]
    for job_id in ids:
        assert "secret" not in repr(pair[job_id])
        assert decode_job(pair[job_id].job).args == b""


@pytest.mark.parametrize("other", ["t", "first"])
def test_another_cancel_does_not_keep_a_late_child_from_being_purged(pair, other):
    pair.submit("a", tags=("first", "t"))
    pair.cancel("tag", "t", purge=True)
    pair.cancel("tag", other)
    pair.submit("child", inherited=pair["a"].extras.stamps)
    assert pair["child"].reason == "purged"


def test_a_job_that_is_heard_of_and_starts_in_the_transaction_of_its_queues_cancel_is_covered(pair):
    pair.tell(Notice(job("a")), Cancel("client", "cancel", "request", "queue", ["default"]), lease("a"))
    assert pair.answer("cancel") == 1
    assert ("job", "a") in pair.feed()


@each_way
def test_a_job_that_ran_to_its_end_before_the_cancel_reached_it_is_done(pair, way):
    put_in_state(pair, "ready")
    pair.cancel(*way)
    pair.tell(verdict("a", result=b"7"))
    stats = pair.stats()["default"]
    assert (pair["a"].state, pair["a"].result, stats.done, stats.cancelled) == ("done", b"7", 1, 0)


def test_a_member_that_was_counted_as_cancelled_stays_so_and_shows_that_it_ran(pair):
    pair.submit("a", membership=Membership("group", 0))
    pair.cancel("id", "a")
    pair.tell(verdict("a"))
    assert (pair["a"].state, pair["a"].history[-1].event) == ("cancelled", "finished")


@pytest.mark.parametrize(("verb", "state"), [("delay", "done"), ("bury", "done"), ("delete", "cancelled")])
def test_a_verb_interrupts_an_unreported_attempt_and_does_not_repeat_one_that_has_finished(pair, verb, state):
    put_in_state(pair, "ready")
    pair.ask(AdminCommand, AdminResult, request=verb, verb=verb, ids=["a"], pacing=Pacing(5))
    pair.tell(verdict("a"))
    pair.wake_all()
    assert (pair.feed(), pair["a"].state, pair.turns()) == ([("job", "a")], state, [])


@each_way
def test_nothing_is_left_of_a_cancel_whose_copies_were_purged_from_the_broker(pair, way, monkeypatch):
    monkeypatch.setattr(cancels, "PAGE", 2)
    pair.tell(*(Submit(job(each, **TAGGED)) for each in "abcde"))
    pair.cancel(*way)
    pair.turns()
    pair.wait(cancels.FIRST_MARKER + 1)
    [marker] = map(decode_job, (turn.job for turn in pair.turns()))
    pair.submit("behind")
    pair.cancel("id", "behind")

    deliver_marker(pair, marker)

    assert (pair.feed(), len(pair.rows(OUTSTANDING)), pair[marker.id]) == ([("job", "behind")], 1, None)


def test_markers_do_not_pile_up_in_a_queue_that_nobody_reads(pair):
    put_in_state(pair, "ready")
    pair.cancel("id", "a")
    pair.wait(365 * 24 * 3600)
    assert 0 < len(pair.turns()) < 20


def test_copies_that_are_taken_out_of_a_cancelled_queue_end_their_jobs_and_count_once(pair):
    pair.tell(Notice(job("known")))
    assert pair.cancel("queue", "default") == 1
    turns = [Turn(job("known")), Turn(job("unknown"))]
    assert [pair.ask(Drop, int, queue="default", turns=turns) for _ in range(2)] == [1, 0]
    assert (pair.states("known", "unknown"), pair.rows(OUTSTANDING)) == (["cancelled"] * 2, [])


def test_the_second_sweep_of_a_queue_waits_for_a_running_job_without_counting_it_again(pair):
    put_in_state(pair, "running")
    assert (pair.cancel("queue", "default"), pair.cancel("queue", "default", wait=True)) == (1, None)
    pair.tell(verdict("a", "cancelled"))
    assert pair.answer("cancel") == 0
