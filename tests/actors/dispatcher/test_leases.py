import msgspec

from actorq.actors.dispatcher.tables import WORKERS
from actorq.model.settings import DEFAULT_LEASE
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Claim, Gone, Heartbeat, Lease, Turn
from tests.support.driver import START
from tests.support.ledger import Ledger, job, lease, verdict


def running(*job_ids):
    ledger = Ledger()
    ledger.step(Heartbeat(["w1"], lease=5), *map(lease, job_ids))
    return ledger


def rerun(ledger, *job_ids):
    ledger.step(*(lease(each, turn=ledger[each].turn if ledger[each] else 1) for each in job_ids))


def suspect(losses=2):
    ledger = Ledger()
    for _ in range(losses):
        rerun(ledger, "a")
        ledger.step(Gone("w1", crashed=True))
    return ledger


def test_a_silent_worker_loses_its_jobs_after_its_lease_and_no_sooner():
    ledger = running("a")
    ledger.advance(5)
    assert (ledger["a"].state, ledger.turns()) == ("running", [])

    ledger.advance(1)
    assert ledger.turns() == [Turn(job("a"), number=2, attempt=1, start_mode="claim")]
    assert ledger.rows(WORKERS) == []


def test_heartbeats_keep_a_lease_for_as_long_as_they_come():
    ledger = running("a")
    for _ in range(30):
        ledger.advance(4)
        ledger.step(Heartbeat(["w1"], lease=5))
    assert (ledger["a"].state, ledger.turns()) == ("running", [])


def test_an_outage_of_the_dispatcher_expires_nobody():
    ledger = running("a")
    ledger.now += 86400
    ledger.advance(1)
    assert (ledger["a"].state, ledger.turns()) == ("running", [])


def test_ticks_that_piled_up_in_a_backlog_count_as_one():
    ledger = running("a")
    for _ in range(60):
        ledger.now += 1
        ledger.step()
    ticks = ledger.take(DISPATCHER)
    for tick in ticks:
        ledger.step(tick)
    assert len(ticks) == 60
    assert (ledger["a"].state, ledger.row(WORKERS, "w1").missed) == ("running", 1)


def test_ticks_stop_with_the_last_worker():
    ledger = running()
    ledger.step(Gone("w1", crashed=False))
    ledger.advance(2)
    assert ledger.committer.next_timer == float("inf")


def test_a_verdict_from_a_worker_that_lost_its_lease_is_ignored():
    ledger = running("a")
    ledger.advance(6)
    ledger.turns()
    ledger.step(verdict("a", "retry"))
    assert (ledger["a"].turn, ledger["a"].failures, ledger.turns()) == (2, 0, [])


def test_a_turn_is_leased_to_one_process_only():
    ledger = Ledger()
    assert ledger.ask(Claim, list[bool], leases=[lease("a", worker) for worker in ("w1", "w2", "w1")]) == [
        True,
        False,
        True,
    ]
    ledger.step(verdict("a", "returned", worker="w2", started_at=0))
    assert (ledger["a"].holder, ledger.turns()) == ("w1", [])

    ledger.step(verdict("a"))
    assert ledger.ask(Claim, list[bool], leases=[lease("a")]) == [False]


def test_crashes_cost_no_attempt_and_the_third_buries_the_job():
    ledger = Ledger()
    for _ in range(3):
        rerun(ledger, "a")
        ledger.step(Gone("w1", crashed=True, culprit="a"))

    assert [(turn.attempt, turn.start_mode) for turn in ledger.turns()] == [(1, "isolate")] * 2
    assert (ledger["a"].state, ledger["a"].job) == ("buried", job("a"))
    assert "crashed its process 3 times" in ledger["a"].reason


def test_failures_do_not_count_as_crashes():
    ledger = Ledger()
    for turn, outcome in enumerate(["crashed", "retry", "retry", "crashed", "retry"], 1):
        ledger.step(verdict("a", outcome, turn=turn, attempt=ledger["a"].failures + 1 if ledger["a"] else 1))
    assert (ledger["a"].state, ledger["a"].crashes, ledger["a"].failures) == ("ready", 2, 3)


def test_a_job_that_was_in_two_lost_processes_becomes_a_suspect():
    ledger = suspect()
    assert [turn.start_mode for turn in ledger.turns()] == ["claim", "isolate"]
    assert ledger["a"].crashes == 0


def test_a_suspect_is_not_blamed_when_one_bad_job_after_another_kills_its_worker():
    ledger = suspect(4)
    for number in range(5):
        rerun(ledger, "a", f"bad{number}")
        ledger.step(Gone("w1", crashed=True))
    assert (ledger["a"].state, ledger["a"].crashes) == ("ready", 0)


def test_a_suspect_that_keeps_taking_the_supervisor_down_too_is_buried(caplog):
    ledger = suspect(4)
    for number in range(3):
        rerun(ledger, "a", f"bystander{number}")
        ledger.advance(DEFAULT_LEASE + 1)
    assert [ledger[each].state for each in ("a", "bystander2")] == ["buried", "ready"]
    errors = [record.message for record in caplog.records if record.levelname == "ERROR"]
    assert sum(line.startswith("Job a of task work crashed") for line in errors) == 3
    assert sum(line.startswith("Buried job a of task work") for line in errors) == 1


def test_jobs_that_are_killed_together_run_side_by_side_and_then_alone_and_are_never_blamed():
    ledger, modes = Ledger(), []
    for _ in range(10):
        ledger.step(Heartbeat(["w1"], lease=2))
        rerun(ledger, *"abcdefgh")
        ledger.advance(3)
        modes += {(turn.start_mode, turn.side_by_side) for turn in ledger.turns()}
    assert modes == [("claim", False), *[("isolate", True)] * 2, *[("isolate", False)] * 7]
    assert {(ledger[each].state, ledger[each].crashes) for each in "abcdefgh"} == {("ready", 0)}


def test_the_note_of_a_lease_is_the_jobs_reason_until_its_turn_ends():
    ledger = running("a")
    ledger.step(msgspec.structs.replace(lease("a"), note="it is blocked in a call"), lease("a"))
    assert ledger["a"].reason == "it is blocked in a call"

    ledger.step(verdict("a"))
    assert ledger["a"].reason == ""


def test_a_job_that_a_dead_worker_had_not_started_goes_out_again_without_blame():
    ledger = Ledger()
    ledger.step(lease("a", started_at=0), Gone("w1", crashed=True))
    assert ([turn.number for turn in ledger.turns()], ledger["a"].crashes) == ([2], 0)


def test_a_supervisors_word_on_a_job_that_the_ledger_has_not_seen_changes_nothing():
    ledger = Ledger()
    ledger.step(Lease("a", 1, 1, "", "", "w1", START), Gone("w1", crashed=True, culprit="a"))
    assert (ledger["a"], ledger.turns()) == (None, [])


def test_an_attempt_that_was_killed_at_its_timeout_is_judged_and_not_run_again():
    ledger = Ledger()
    ledger.step(lease("a"), lease("bystander"), Gone("w1", crashed=True, overran=("a",)))
    assert sorted((turn.start_mode, turn.attempt) for turn in ledger.turns()) == [("claim", 1), ("overran", 1)]

    ledger.step(verdict("a", "returned", turn=2, started_at=0.0))
    ledger.step(verdict("a", "retry", turn=3))
    assert [(turn.start_mode, turn.attempt) for turn in ledger.turns()] == [("overran", 1), ("isolate", 2)]
    assert ledger["a"].crashes == 0


def test_an_attempt_that_a_cut_off_worker_gave_up_does_not_displace_the_one_that_runs_now():
    ledger = running("a")

    ledger.step(verdict("a", "returned", worker="cut off"))
    assert (ledger["a"].state, ledger["a"].holder, ledger.turns()) == ("running", "w1", [])

    ledger.step(verdict("a"))
    assert ledger["a"].state == "done"
