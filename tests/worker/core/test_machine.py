import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from actorq import Concurrency, RateLimit
from actorq.wire.codec import decode_message
from actorq.wire.feed import NO_CANCEL, FeedEntry
from actorq.wire.gates import Permit, PermitRequest
from actorq.wire.messages import Lease, Verdict
from actorq.worker.core import effects
from actorq.worker.core.machine import MOST_PERMIT_REQUESTS, OUTAGE_CLAIM_DELAY, STILL_RUNNING
from actorq.worker.core.prefetch import MOST_BYTES, SMALLEST
from actorq.worker.core.requests import PermitRequests
from tests.worker.core.driver import Worker

ONE = Concurrency("one", limit=1)


def outcomes(worker):
    return [(each.id, each.outcome) for each in worker.find(Verdict)]


def start_gated(worker, job_id="job"):
    worker.deliver(job_id)
    worker.answer_leases()
    worker.answer_permits()
    return worker.take()


def run_all(worker):
    """Gives the ids of the jobs that could start."""
    ids = []
    for start in iter(worker.take, None):
        ids.append(start.job.id)
        worker.finish(start)
    return ids


# Starting and reporting


def test_a_parcel_is_acked_only_once_a_report_covers_each_of_its_jobs():
    worker = Worker()
    worker.deliver("a", "b")
    worker.finish(worker.take())
    worker.wait(0.2)
    assert (outcomes(worker), worker.acked) == ([("a", "done")], [])
    worker.finish(worker.take())
    worker.wait(0.2)
    assert worker.acked == [1]


def test_jobs_that_outlive_their_delivery_are_leased_whole():
    worker = Worker()
    worker.deliver("running", "waiting")
    worker.take()
    worker.wait(1.1)
    leases = [(each.id, bool(each.started_at), bool(each.job)) for each in worker.find(Lease)]
    assert (leases, worker.acked) == ([("running", True, True), ("waiting", False, True)], [1])


def test_a_copy_of_a_live_turn_is_dropped_even_after_a_copy_of_an_older_one():
    worker = Worker(concurrency=9)
    for number in (2, 1, 2):
        worker.deliver("job", number=number)
    assert [each.turn.number for each in iter(worker.take, None)] == [2, 1]


@pytest.mark.parametrize(("granted", "starts", "reported"), [(True, 1, []), (False, 0, []), (None, 0, ["returned"])])
def test_a_job_that_is_delivered_again_starts_only_if_the_dispatcher_says_so(granted, starts, reported):
    worker = Worker()
    worker.deliver("job", redelivered=True)
    assert worker.take() is None
    worker.answer_leases(granted)
    assert len(list(iter(worker.take, None))) == starts
    worker.wait(0.2)
    assert [outcome for _, outcome in outcomes(worker)] == reported
    assert worker.acked == ([] if starts else [1])


def test_a_copy_that_arrives_after_its_twin_was_dropped_is_not_taken_for_running():
    worker = Worker()
    worker.deliver("job", redelivered=True)
    worker.answer_leases(False)
    worker.deliver("job", redelivered=True)
    worker.answer_leases()
    assert worker.take().job.id == "job"


@pytest.mark.parametrize("outcome", ["done", "returned"])
@pytest.mark.parametrize("job", ["in flight", "unsent"])
def test_a_copy_is_dropped_while_the_verdict_on_its_turn_is_unconfirmed(job, outcome):
    """Its claim could reach the dispatcher first, and the verdict would then free its permits as it ran."""
    worker = Worker()
    worker.confirms = False
    worker.deliver("in flight", "unsent")
    for _ in range(2):
        worker.finish(worker.take(), outcome)
    worker.deliver(job, redelivered=True, sent_twice=True)
    assert (worker.take(), worker.find(effects.RequestLeases), worker.acked) == (None, [], [])
    worker.confirms = True
    worker.wait(1.5)
    assert (worker.take(), worker.find(effects.RequestLeases), worker.acked) == (None, [], [1, 2])


def test_a_dispatcher_that_does_not_answer_keeps_no_slot_from_plain_jobs():
    worker = Worker()
    worker.deliver("repeat", redelivered=True)
    worker.deliver("new")
    assert worker.take() is None
    worker.wait(3.2)
    assert worker.take().job.id == "new"


def after_a_new_window():
    worker = Worker()
    worker.confirms = False
    worker.deliver("first")
    worker.deliver("second")
    run_all(worker)
    worker.confirms = True
    assert worker.windows["default"] > SMALLEST
    return worker


@pytest.mark.parametrize("dispatcher", ["down", "frozen"])
def test_a_parcel_that_the_broker_took_back_at_a_new_window_keeps_its_place_without_the_dispatcher(dispatcher):
    worker = after_a_new_window()
    worker.deliver("taken back", "with it", redelivered=True)
    worker.deliver("new")
    assert worker.take() is None
    worker.answer_leases(None) if dispatcher == "down" else worker.wait(1.1)
    assert run_all(worker) == ["taken back", "with it", "new"]


def test_such_a_parcel_does_not_start_if_the_dispatcher_knows_better():
    worker = after_a_new_window()
    worker.deliver("ran elsewhere", redelivered=True)
    worker.answer_leases(False)
    assert run_all(worker) == []


@pytest.mark.parametrize(("later", "sent_twice"), [(0.6, False), (0, True)])
def test_a_repeat_that_a_new_window_cannot_explain_waits_for_the_dispatcher(later, sent_twice):
    worker = after_a_new_window()
    worker.wait(later)
    worker.deliver("repeat", redelivered=True, sent_twice=sent_twice)
    worker.answer_leases(None)
    assert run_all(worker) == []


def with_queue_entry(worker, number):
    worker.cancels.set(f"sweep {number}", FeedEntry(f"sweep {number}", "queue", "default", number))
    worker.machine.cancels_changed(worker.now, worker.wall, up_to_date=True)
    return worker


@pytest.mark.parametrize("number", [NO_CANCEL, 7])
def test_where_every_job_of_a_queue_must_ask_a_parcel_takes_one_round_trip(number):
    worker = with_queue_entry(Worker(), number)
    worker.deliver("a", "b", "c")
    assert worker.take() is None
    worker.answer_leases()
    assert (run_all(worker), worker.find(effects.RequestLeases)) == (["a", "b", "c"], [])


def test_a_job_that_is_refused_while_it_waits_does_not_ask_again():
    worker = with_queue_entry(Worker(), 7)
    worker.deliver("a", "b", "c")
    worker.answer_leases(False)
    worker.wait(1.5)
    assert (run_all(worker), worker.find((effects.RequestLeases, Lease)), worker.acked) == ([], [], [1])


def test_a_lease_from_before_a_cancel_of_the_queue_does_not_rule_that_cancel_out():
    worker = with_queue_entry(Worker(), 7)
    worker.deliver("a", "b")
    worker.answer_leases()
    with_queue_entry(worker, 8)
    assert run_all(worker) == ["a"]  # It had its slot, so it counts as started.
    worker.answer_leases(False)
    assert run_all(worker) == []


@pytest.mark.parametrize(("number", "started"), [(NO_CANCEL, ["a", "b"]), (7, [])])
def test_without_the_dispatcher_a_cancelled_queue_waits_but_one_that_lost_jobs_goes_on(number, started):
    worker = with_queue_entry(Worker(), number)
    worker.deliver("a", "b")
    worker.answer_leases(None)
    assert run_all(worker) == started


def test_a_coordinator_that_does_not_answer_keeps_no_slot_from_plain_jobs():
    worker = Worker(gates=[ONE])
    worker.deliver("first", "second", "third")
    worker.deliver("new", task="plain")
    worker.answer_leases()
    worker.answer_leases()
    assert worker.take() is None
    worker.wait(1.3)
    assert worker.take().job.id == "new"


@pytest.mark.parametrize(
    ("result", "awaited", "reports"), [(b"", False, range(2, 5)), (b"1", False, [30]), (b"", True, [30])]
)
def test_lone_jobs_share_reports_unless_someone_may_be_waiting_for_them(result, awaited, reports):
    worker = Worker(concurrency=9)
    for number in range(2):  # This fills the first window, which then grows.
        worker.deliver(f"first {number}")
    for start in list(iter(worker.take, None)):
        worker.finish(start)
    worker.wait(0.3)
    worker.pop(effects.Report)
    for number in range(30):
        worker.deliver(str(number), envelope={"reply_to": "inbox" * awaited})
        worker.finish(worker.take(), result=result)
        worker.wait(0.01)
    assert len(worker.find(effects.Report)) in reports


def test_progress_does_not_pile_up_behind_a_report_that_is_not_confirmed():
    worker = Worker()
    worker.deliver("job")
    start, worker.confirms = worker.take(), False
    for second in range(30):
        worker.confirms = second >= 28
        worker.machine.progressed(start.slot, (second, 30))
        worker.wait(1)
    assert [each.progress for each in worker.find(Lease)] == [(0, 30), (28, 30), (29, 30)]


def test_suspects_go_one_at_a_time_and_hold_up_nothing_else_unless_they_may_run_side_by_side():
    worker = Worker(concurrency=9)
    worker.deliver("s1", "s2", start_mode="isolate")
    worker.deliver("t1", "t2", start_mode="isolate", side_by_side=True)
    worker.deliver("plain")
    started = []
    for _ in range(3):
        started += iter(worker.take, None)
        worker.answer_leases()
    assert {each.job.id: each.place for each in started} == dict.fromkeys(["s1", "t1", "t2"], "child") | {
        "plain": "thread"
    }
    worker.finish(next(each for each in started if each.job.id == "s1"))
    worker.answer_leases()
    assert worker.take().job.id == "s2"


def test_a_job_that_waits_for_another_lends_it_its_slot():
    worker = Worker()
    worker.deliver("parent", "child", "next")
    parent = worker.take()
    assert worker.take() is None
    worker.machine.running.lend(parent.slot, lent=True)
    worker.finish(worker.take())
    worker.machine.running.lend(parent.slot, lent=False)
    assert worker.take() is None
    worker.finish(parent)
    assert worker.take().job.id == "next"


# Prefetch and sharing


def test_large_parcels_after_small_ones_go_back_in_order_instead_of_filling_the_worker():
    worker = Worker()
    worker.deliver("running")
    worker.take()
    worker.poll = lambda: None  # They arrive together.
    for number in range(6):
        worker.deliver(str(number), envelope={"args": bytes(MOST_BYTES // 4 - 100)})
    worker.deliver("small, but later")
    del worker.poll
    worker.poll()
    assert (worker.machine.ready.count, worker.windows["default"]) == (4, 0)
    assert worker.find(effects.Requeue) == [effects.Requeue([6, 7, 8])]


@pytest.mark.parametrize("backlog", [False, True])
def test_a_job_is_given_up_for_an_idle_worker_but_not_to_the_tail_of_a_backlog(backlog):
    worker = Worker()
    worker.deliver("long", "waiting")
    worker.take()
    worker.wait(0.6)
    worker.machine.peer_idle(["default", "other"], worker.now)
    worker.poll()
    [check] = worker.pop(effects.CheckBacklog)
    worker.machine.backlog_checked(check, worker.now, worker.wall, empty=not backlog)
    worker.wait(0.1)
    assert outcomes(worker) == ([] if backlog else [("waiting", "returned")])


def test_a_stop_puts_untouched_parcels_back_and_hands_back_the_rest_of_others():
    worker = Worker()
    worker.deliver("running", "beside it")
    worker.deliver("untouched")
    start = worker.take()
    worker.machine.stop(9, worker.now)
    worker.poll()
    assert (worker.windows, worker.find(effects.Requeue)) == ({"default": 0}, [effects.Requeue([2])])
    assert (outcomes(worker), worker.take(), worker.find(effects.Exit)) == ([("beside it", "returned")], None, [])
    worker.finish(start)
    assert (worker.acked, worker.find(effects.Exit)) == ([1], [effects.Exit([], force=False)])


def test_a_process_retires_as_it_starts_its_last_job_and_interrupts_nothing():
    worker = Worker(concurrency=9, max_jobs=2)
    worker.deliver("a", "b", "c")
    assert [each.job.id for each in iter(worker.take, None)] == ["a", "b"]
    worker.wait(100)
    assert [each.stopped for each in worker.find(effects.Retire)] == [True]
    assert (outcomes(worker), worker.find(effects.InterruptSlot)) == ([("c", "returned")], [])


# Permits


def test_a_slow_answer_does_not_move_the_start_but_makes_the_next_requests_allow_for_it():
    permits, request = PermitRequests(), PermitRequest("job", 1, [ONE.rule])
    window = permits.window(Permit(1, decided_at=100.25, delay=0.5), request, asked_at=100, now=7, wall=100.5)
    assert (window.opens_at, permits.lag(7)) == (7.25, 0.25)
    assert permits.lag(17) < 0.001


@pytest.mark.parametrize("decided_at", [40, 160])
def test_a_coordinators_clock_that_does_not_fit_is_ignored(decided_at):
    request = PermitRequest("job", 1, [ONE.rule])
    assert PermitRequests().window(Permit(1, decided_at, delay=0.5), request, 100, 7, 100.25).opens_at == 7.5


@pytest.mark.parametrize(("duration", "ahead"), [(0.00001, ["0", "1"]), (0.5, [])])
def test_only_short_jobs_ask_ahead_and_those_that_do_not_start_are_handed_back(duration, ahead):
    worker = Worker(gates=[ONE])
    for number in range(80):
        start = start_gated(worker, f"earlier {number}")
        worker.now += duration
        worker.finish(start)
    worker.wait(0.2)
    worker.pop(Verdict)
    start_gated(worker, "long")
    worker.deliver("0", "1")
    worker.deliver("2", task="plain")
    worker.deliver("3")
    worker.answer_leases()
    assert worker.answer_permits() == ahead
    worker.wait(0.4)
    assert outcomes(worker) == [(each, "returned") for each in ahead]


def test_a_job_whose_permits_keep_coming_too_late_goes_back_to_the_line_and_frees_its_slot():
    worker = Worker(gates=[gate := RateLimit("psp", rate=20)])
    worker.deliver("job")
    worker.answer_leases()
    for number in range(MOST_PERMIT_REQUESTS):
        decided_at, worker.now = worker.wall, worker.now + 0.1 * 2**number
        assert (worker.answer_permits(decided_at=decided_at), worker.take()) == (["job"], None)
    worker.wait(0.1)
    assert [(each.outcome, each.gates) for each in worker.find(Verdict)] == [("gated", (gate.rule,))]


def test_refusals_make_the_jobs_behind_them_ask_together():
    worker = Worker(gates=[ONE])
    worker.deliver(*map(str, range(500)))
    worker.answer_leases()
    asked = [len(worker.answer_permits(token=0, refused_by=(ONE.rule.key,))) for _ in range(60)]
    assert (asked[0], sum(asked)) == (1, 500)
    assert max(asked) > 100


# Interruptions


def test_a_thread_that_does_not_stop_gives_up_its_slot_and_its_timeout_stands():
    worker = Worker(timeout=1, cleanup=5)
    worker.deliver("stuck", "next")
    stuck = worker.take()
    worker.wait(1.06)
    assert worker.pop(effects.InterruptSlot) == [effects.InterruptSlot(stuck.slot, "timeout", 5)]
    worker.wait(4.9)
    assert worker.take() is None
    worker.wait(0.4)
    follow_up = worker.take()
    assert (follow_up.job.id, follow_up.refusal.kind, follow_up.started_at) == ("stuck", "overran", stuck.started_at)
    worker.finish(follow_up, "retry")
    worker.finish(stuck, "done")
    worker.wait(0.2)
    assert (outcomes(worker), worker.take().job.id) == ([("stuck", "retry")], "next")
    assert [each.stopped for each in worker.find(effects.Retire)] == [False]


@pytest.mark.parametrize("ends", ["thread", "process"])
def test_an_exclusive_job_keeps_its_permit_and_says_so_until_its_code_has_really_ended(ends):
    worker = Worker(gates=[ONE])
    stuck = start_gated(worker)
    worker.cancels.set("cancel", FeedEntry("cancel", "job", "job", 1))
    worker.machine.cancels_changed(worker.now, worker.wall, up_to_date=True)
    worker.wait(30)
    assert (outcomes(worker), worker.find(Lease)[-1].note) == ([], STILL_RUNNING)
    if ends == "thread":
        worker.finish(stuck, "cancelled")
        assert outcomes(worker) == [("job", "cancelled")]
    else:
        worker.machine.stop(math.inf, worker.now)
        worker.poll()
        [leaving] = worker.find(effects.Exit)
        assert leaving.force and [decode_message(each).outcome for each in leaving.messages] == ["cancelled"]
        assert outcomes(worker) == []


def test_a_callback_that_hangs_is_timed_out_and_the_verdict_stands():
    worker = Worker(timeout=3)
    worker.deliver("job")
    start = worker.take()
    verdict = Verdict("job", 1, 1, "work", "default", "worker", "done", start.started_at, worker.wall)
    assert worker.machine.calling_back(start.slot, verdict, worker.now)
    worker.wait(6)
    assert (len(worker.find(effects.InterruptSlot)), outcomes(worker)) == (1, [("job", "done")])


# Outages


def lose_the_broker(worker):
    worker.confirms = worker.in_contact = False
    worker.renewed_at -= 3  # The next heartbeat was just due.
    worker.machine.disconnected(worker.now)


def test_45_seconds_without_a_broker_interrupt_nothing_and_the_supervisor_gets_the_verdicts():
    worker = Worker(concurrency=2, gates=[ONE])
    start_gated(worker, "long")
    worker.deliver("short", task="plain")
    short = worker.take()
    lose_the_broker(worker)
    worker.finish(short)
    worker.wait(45)
    saved = [decode_message(message) for each in worker.pop(effects.BackUp) for message in each.messages]
    assert [each.id for each in saved if isinstance(each, Verdict)] == ["short"]
    worker.confirms = worker.in_contact = True
    worker.wait(1)
    assert (outcomes(worker), worker.find(effects.InterruptSlot)) == ([("short", "done")], [])
    assert worker.find(effects.BackUp) == [effects.BackUp([])]


@given(st.floats(2, 600), st.floats(0, 1000))
def test_a_worker_that_is_cut_off_has_ended_an_exclusive_job_before_its_lease_has(lease, cleanup):
    worker = Worker(lease=lease, gates=[ONE], cleanup=cleanup)
    start_gated(worker)
    worker.confirms = worker.in_contact = False
    worker.now += 0.8 * lease
    worker.wait(0.2 * lease)
    assert [each.force for each in worker.find(effects.Exit)] == [True]
    assert worker.now - worker.renewed_at < lease


@pytest.mark.parametrize(("broker_answers", "interrupted"), [(False, 1), (True, 0)], ids=["cut off", "alarm"])
def test_plain_jobs_stop_last_and_only_if_the_broker_is_silent(broker_answers, interrupted):
    worker = Worker(lease=10)
    worker.deliver("running", "waiting")
    running = worker.take()
    worker.wait(2)
    worker.in_contact = False
    for second in range(1, 12):
        worker.wait(1)
        if broker_answers:
            worker.machine.health.broker_answered()
        assert len(worker.find(effects.InterruptSlot)) == (interrupted if second > 9 else 0)
    worker.finish(running)
    assert worker.take() is None
    worker.in_contact = True
    worker.wait(0.1)
    assert worker.take() is None  # Its lease may have gone to another worker.
    worker.wait(OUTAGE_CLAIM_DELAY)
    worker.answer_leases()
    assert worker.take().job.id == "waiting"


@pytest.mark.parametrize("is_still_ours", [True, False])
def test_a_lease_whose_answer_waited_out_a_freeze_is_asked_for_again(is_still_ours):
    worker = Worker(lease=10)
    worker.deliver("job", unique=True)
    assert worker.take() is None
    worker.now += 100
    worker.poll()
    worker.answer_leases()
    assert worker.take() is None

    worker.wait(OUTAGE_CLAIM_DELAY + 0.1)
    worker.answer_leases(granted=is_still_ours)
    assert run_all(worker) == ["job"] * is_still_ours


def test_a_leased_turn_does_not_start_once_the_next_turn_of_its_job_has_arrived():
    worker = Worker()
    worker.deliver("running")
    running = worker.take()
    worker.deliver("job", unique=True)
    worker.answer_leases()
    worker.deliver("job", unique=True, number=2)
    worker.answer_leases()

    worker.finish(running)
    assert worker.take() is None
    worker.answer_leases(granted=False)
    assert worker.take().turn.number == 2


def test_a_grant_that_the_next_turn_of_its_job_has_overtaken_starts_nothing():
    worker = Worker()
    worker.deliver("job", unique=True)
    worker.wait(0.1)
    worker.deliver("job", unique=True, number=2)
    worker.answer_leases()
    assert worker.take() is None


@pytest.mark.parametrize(("frozen_for", "polls"), [(1, True), (100, False), (100, True)])
def test_a_job_whose_child_process_is_ready_only_after_its_lease_has_lapsed_does_not_start(frozen_for, polls):
    worker = Worker(lease=10, process=True)
    worker.deliver("job", unique=True)
    worker.answer_leases()
    slot = worker.take().slot
    worker.now += frozen_for
    if polls:
        worker.poll()
    assert (worker.machine.child_ready(slot, worker.now, worker.wall) is None) == (frozen_for > 10)


@pytest.mark.parametrize("outage", ["reconnect", "alarm"])
def test_after_an_outage_other_workers_get_time_to_report_the_jobs_that_come_again(outage):
    worker = Worker(lease=10)
    if outage == "reconnect":
        worker.machine.disconnected(worker.now)
        worker.machine.connected(worker.now)
    else:
        worker.in_contact = False
        worker.wait(12)
        worker.in_contact = True
        while worker.machine.health.cut_off:
            worker.wait(0.01)
    worker.deliver("job", redelivered=True)
    worker.wait(1.9)
    assert worker.find(effects.RequestLeases) == []
    worker.wait(0.2)
    assert len(worker.find(effects.RequestLeases)) == 1


@pytest.mark.parametrize(
    ("outcome", "result", "turn", "direct"),
    [
        ("done", b"1", {}, True),
        ("retry", b"", {}, False),
        ("done", b"1" * 20_000, {}, False),
        ("done", b"1", {"number": 2}, False),
        ("done", b"1", {"unique": True}, False),
        ("done", b"1", {"redelivered": True}, False),
    ],
    ids=["short", "failed", "large", "second turn", "unique", "redelivered"],
)
def test_a_caller_gets_a_verdict_directly_only_if_the_ledger_is_sure_to_agree(outcome, result, turn, direct):
    worker = Worker()
    worker.deliver("job", envelope={"reply_to": "inbox"}, **turn)
    worker.answer_leases()
    worker.finish(worker.take(), outcome, result)
    [report] = worker.find(effects.Report)
    assert report.replies == ({"inbox": report.messages} if direct else {})


@pytest.mark.parametrize(("wait", "announces"), [(0.05, True), (0.3, False)])
def test_a_worker_that_keeps_up_with_a_stream_offers_to_take_the_jobs_of_a_full_one(wait, announces):
    worker = Worker(concurrency=8)
    worker.deliver("first")
    for number in range(20):  # Some job is waiting at every moment.
        worker.deliver(f"job-{number}")
        worker.wait(wait / 2)
        worker.finish(worker.take())
    assert bool(worker.find(effects.AnnounceIdle)) == announces


def test_a_durable_function_that_times_out_has_time_to_end_its_step():
    worker = Worker(timeout=5)
    worker.deliver("job")
    start = worker.take()
    worker.machine.load_steps(start.slot, 0, b"", lambda page: None)

    worker.wait(6)
    assert worker.find(effects.InterruptSlot) == [effects.InterruptSlot(start.slot, "timeout", 60)]


@pytest.mark.parametrize(
    ("options", "is_durable", "allowed"), [({}, False, 2), ({}, True, 60), ({"cleanup": 5}, True, 5)]
)
def test_a_cancelled_durable_function_has_time_to_end_its_step(options, is_durable, allowed):
    worker = Worker(**options)
    worker.deliver("job")
    start = worker.take()
    if is_durable:
        worker.machine.load_steps(start.slot, 0, b"", lambda page: None)

    worker.cancels.values["job"]["job"] = 1
    worker.machine.cancels_changed(worker.now, worker.wall, up_to_date=True)
    worker.wait(allowed)
    assert worker.find(effects.InterruptSlot) == [effects.InterruptSlot(start.slot, "cancel", allowed)]
    assert not worker.find(effects.AbandonSlot)

    worker.wait(1)
    assert worker.find(effects.AbandonSlot)


def durable_worker(seeds):
    """Its first job has made a durable call and ended. Then two more came, and the second had to wait for the slot."""
    worker = Worker()
    worker.deliver("first")
    start = worker.take()
    worker.machine.load_steps(start.slot, 0, b"", lambda page: None)
    worker.finish(start)
    worker.deliver("at once", "later")
    (request,) = worker.pop(effects.RequestLeasesAhead)
    assert [each.id for each in request.leases] == ["later"]
    worker.machine.leased_ahead(request, seeds, worker.now)
    start = worker.take()
    assert worker.machine.begin_steps(start.slot, worker.now) is None
    worker.finish(start)
    return worker


def test_a_durable_job_that_was_leased_while_it_waited_need_not_ask_at_its_first_step():
    worker = durable_worker([b"seed"])
    slot = worker.take().slot
    assert worker.machine.begin_steps(slot, worker.now).seed == b"seed"
    assert worker.machine.begin_steps(slot, worker.now) is None  # Only the dispatcher knows of signals since then.


@pytest.mark.parametrize("seeds", [None, [b""]], ids=["dispatcher away", "refused"])
def test_a_job_that_could_not_be_leased_ahead_starts_all_the_same_and_asks_at_its_first_step(seeds):
    worker = durable_worker(seeds)
    assert worker.machine.begin_steps(worker.take().slot, worker.now) is None


def test_a_lease_from_ahead_is_not_trusted_after_the_worker_was_frozen():
    worker = durable_worker([b"seed"])
    slot = worker.take().slot
    worker.now += 100
    assert worker.machine.begin_steps(slot, worker.now) is None
    worker.wait(1)
    assert worker.machine.begin_steps(slot, worker.now) is None


def test_jobs_that_end_while_the_dispatcher_is_slow_are_not_leased_afterwards():
    worker = durable_worker([b"seed"])
    for job_id in "abcd":
        worker.deliver(job_id)
    while start := worker.take():
        worker.finish(start)
    for request in worker.pop(effects.RequestLeasesAhead):
        worker.machine.leased_ahead(request, None, worker.now)
    worker.poll()
    assert not worker.find(effects.RequestLeasesAhead)


@pytest.mark.parametrize("seeds", [[b"seed"], None])
def test_a_task_whose_job_makes_no_durable_call_is_no_longer_leased_ahead(seeds):
    worker = durable_worker(seeds)
    worker.finish(worker.take())
    worker.deliver("one", "two")
    assert not worker.find(effects.RequestLeasesAhead)


@pytest.mark.parametrize(("turn", "reported"), [(1, False), (2, True)])
def test_in_a_stream_the_end_of_a_job_that_may_have_waited_at_its_gate_is_reported_at_once(turn, reported):
    worker = Worker(concurrency=20, gates=[ONE])
    worker.deliver("gated", number=turn)
    worker.answer_leases()
    worker.take()
    worker.answer_permits()
    gated = worker.take()
    worker.deliver(*"abcdefghij", task="plain")
    for start in list(iter(worker.take, None)):
        worker.finish(start)
    worker.wait(0.21)
    worker.finish(gated)
    assert ("gated" in [each.id for each in worker.find(Verdict)]) == reported
