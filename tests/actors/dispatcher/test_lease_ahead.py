import pytest

from actorq.model.steps import SavedSignal, SavedStep
from actorq.wire.cancels import Cancel
from actorq.wire.messages import Notice
from actorq.wire.steps import LeaseAhead, LoadSteps, SaveStep, SendSignal, StepPage
from tests.support.ledger import Ledger, job, lease


@pytest.fixture
def ledger():
    ledger = Ledger()
    ledger.step(Notice(job("a")), Notice(job("b")))
    return ledger


def lease_ahead(ledger, *ids):
    return ledger.ask(LeaseAhead, list[bytes], leases=[lease(each, started_at=0.0) for each in ids], seed=b"random")


def load(ledger, job_id, worker="w1"):
    return ledger.ask(LoadSteps, StepPage | None, lease=lease(job_id, worker), after=0, seed=b"another")


def save(job_id):
    return SaveStep(job_id, 1, "w1", SavedStep(1, "step", "charge", "digest", "done", 0.0))


def test_each_job_gets_a_seed_of_its_own_which_lasts_and_no_other_worker_gets_the_job(ledger):
    seeds = lease_ahead(ledger, "a", "b")
    ledger.step(save("a"))
    page = load(ledger, "a")
    assert (len(set(seeds)), page.seed, [step.name for step in page.steps]) == (2, seeds[0], ["charge"])
    assert load(ledger, "b", "w2") is None


def test_a_job_that_has_a_signal_or_that_another_worker_holds_gets_no_seed(ledger):
    ledger.ask(SendSignal, str, id="a", signal=SavedSignal("1", "go", b"null"))
    ledger.step(lease("b", "w2"))
    assert lease_ahead(ledger, "a", "b") == [b"", b""]


def test_a_step_is_saved_after_a_cancel_though_its_job_was_not_known_to_be_running(ledger):
    lease_ahead(ledger, "a")
    ledger.step(Cancel("inbox", "ref", "request", "id", ["a"]))
    ledger.step(save("a"))
    assert [step.name for step in load(ledger, "a").steps] == ["charge"]
