"""A short job's result comes straight from its worker, and agrees with the ledger."""

import pytest

from actorq import JobFailed, ResultTimeout, SyncClient
from tests.apps.errands import app, echo


@pytest.fixture
def actors(fleet):
    """The app has waited for one result, so it expects to wait for more."""
    actors = fleet.actors()
    fleet.worker("tests.apps.errands:app")
    fleet.use(app)
    assert echo.enqueue_sync(0).result_sync(60) == 0
    return actors


def result_if_direct(number):
    """On a busy machine a job may be too slow for the direct way."""
    try:
        return echo.enqueue_sync(number).result_sync(0) == number
    except ResultTimeout:
        return False


def test_the_ledger_knows_what_the_caller_knows_and_the_result_does_not_wait_for_it(actors, fleet):
    with SyncClient(fleet.url, namespace=fleet.namespace) as other:
        for number in range(100):
            job = echo.enqueue_sync(number)
            assert job.result_sync(60) == number
            assert other.job(job.id).status().state == "done"
        assert job.result_sync(60) == number

    fleet.kill(actors)
    assert any(map(result_if_direct, range(200)))


def test_a_result_that_has_arrived_is_not_given_once_its_job_is_purged(actors, fleet):
    job = echo.options(tags=["user:1"]).enqueue_sync(1)
    fleet.await_state(job, "done")
    app.purge_tag_sync("user:1", wait=True)
    with pytest.raises(JobFailed, match="purged"):
        job.result_sync(60)
