import msgspec
import pytest

from actorq.actors.dispatcher.tables import JOBS
from actorq.model.endings import CALLBACK_TASK, EndedJob
from actorq.model.envelope import Envelope
from actorq.wire.cancels import Drop
from actorq.wire.codec import decode_job, encode
from actorq.wire.messages import Announce, Gone, Submit, TaskInfo, Verdict
from actorq.wire.operations import AdminCommand
from tests.support.driver import START
from tests.support.ledger import lease, verdict

LATER = START + 3600


@pytest.fixture
def pair(pair):
    pair.tell(Announce("w0", ["default"], [TaskInfo("work", "default", callbacks=("buried", "cancelled"))]))
    return pair


def callbacks(pair):
    return [row for row in pair.rows(JOBS) if row.task == CALLBACK_TASK]


def finish(pair, row, outcome="done"):
    pair.tell(Verdict(row.id, row.turn, 1, CALLBACK_TASK, "default", "w1", outcome, pair.now, pair.now))


def test_a_job_that_is_cancelled_as_it_waits_gets_one_callback_job_with_its_arguments(pair):
    fields = {"due_at": LATER, "deadline": LATER + 1, "tags": ("t",), "meta": b'{"m":1}', "hints": b'{"n":0}'}
    pair.tell(Submit(encode(Envelope("a", "work", "default", b'{"n":7}', START, **fields))))
    assert pair.cancel("tag", "t") == 1

    [turn] = pair.turns()
    job = decode_job(turn.job)
    assert (job.task, job.meta, job.hints) == (CALLBACK_TASK, b'{"m":1}', b'{"n":0}')
    assert (job.tags, job.deadline, turn.stamps) == ((), 0, None)
    assert msgspec.json.decode(job.args, type=EndedJob) == EndedJob(
        "a", "work", "cancelled", msgspec.Raw(b'{"n":7}'), START, 0, "cancelled with tag t", "", ("t",)
    )


@pytest.mark.parametrize(
    ("outcome", "called_back", "count"), [("buried", True, 0), ("buried", False, 1), ("discarded", False, 0)]
)
def test_a_verdict_needs_a_callback_job_only_for_callbacks_that_have_not_run(pair, outcome, called_back, count):
    pair.tell(verdict("a", outcome, called_back=called_back))
    assert len(callbacks(pair)) == count


def test_each_burial_for_crashes_gets_a_callback_job(pair):
    for life in range(2):
        for _ in range(3):
            pair.tell(lease("a", turn=pair["a"].turn if pair["a"] else 1), Gone("w1", crashed=True, culprit="a"))
        assert [row.state for row in callbacks(pair)] == ["ready"] * (life + 1)
        pair.tell(AdminCommand("me", "kick", f"kick {life}", "kick", ["a"]))


@pytest.mark.parametrize("started", [False, True])
@pytest.mark.parametrize(
    ("news", "states"),
    [
        (verdict("a", "cancelled"), ["ready"]),
        (verdict("a", "buried", called_back=True), ["ready"]),
        (verdict("a", "cancelled", called_back=True), []),
        (verdict("a"), []),
    ],
)
def test_the_callback_of_a_job_that_was_out_depends_on_what_became_of_its_copy(pair, started, news, states):
    pair.submit("a", tags=("t",))
    pair.tell(*[lease("a")] * started)
    pair.cancel("tag", "t")
    assert [row.state for row in callbacks(pair)] == ["waiting"] * (not started)

    pair.tell(news)
    assert [row.state for row in callbacks(pair)] == states
    assert (pair.stats()["default"].ready, pair.stats()["default"].waiting) == (len(states), 0)


def test_a_cancel_of_the_queue_spares_callback_jobs(pair):
    pair.submit("a", due_at=LATER)
    assert (pair.cancel("queue", "default"), pair.cancel("queue", "default")) == (1, 0)
    assert pair.ask(Drop, int, queue="default", turns=pair.turns()) == 0

    [turn], [row] = pair.turns(), callbacks(pair)
    assert pair.claim(row.id, turn=turn.number)


@pytest.mark.parametrize("cancelled_first", [False, True])
def test_a_purge_lets_the_callback_job_run_and_then_erases_it(pair, cancelled_first):
    pair.submit("a", due_at=LATER, tags=("t",), meta=b'{"secret":1}')
    if cancelled_first:
        pair.cancel("tag", "t")
    pair.cancel("tag", "t", purge=True)
    [row] = callbacks(pair)
    assert (row.state, b"secret" in row.job) == ("ready", True)

    finish(pair, row)
    assert b"secret" not in encode(pair.rows(JOBS))


def test_a_purge_finds_a_callback_job_that_has_outlasted_its_job(pair):
    pair.submit("a", due_at=LATER, tags=("t",), meta=b'{"secret":1}')
    pair.cancel("tag", "t")
    finish(pair, *callbacks(pair), "buried")
    pair.tell(Gone("w0", crashed=False))
    pair.wait(2 * 86400)
    assert (pair["a"], b"secret" in encode(pair.rows(JOBS))) == (None, True)

    pair.cancel("tag", "t", purge=True)
    assert b"secret" not in encode(pair.rows(JOBS))


@pytest.mark.parametrize(("events", "count"), [(("cancelled",), 1), ((), 0)])
def test_a_job_that_ends_before_its_task_is_announced_gets_its_callback_job_then(pair, events, count):
    for name in ("cancelled", "kicked"):
        pair.tell(Submit(encode(Envelope(name, "new", "default", b"{}", START, due_at=LATER))))
    pair.tell(*(AdminCommand("me", verb, verb, verb, ["kicked"]) for verb in ("bury", "kick")))
    pair.cancel("id", "cancelled")
    assert callbacks(pair) == []

    for worker in ("w1", "w2"):
        pair.tell(Announce(worker, ["default"], [TaskInfo("new", "default", callbacks=events)]))

    assert (len(callbacks(pair)), pair["cancelled"].holder, pair["kicked"].state) == (count, None, "ready")
