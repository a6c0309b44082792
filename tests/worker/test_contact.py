import contextlib

from devkit.relay import Relay
from devkit.waiting import wait_until
from tests.apps import accounts


def test_a_worker_that_is_cut_off_stops_a_plain_job_and_starts_no_other(fleet):
    fleet.use(accounts.app)
    fleet.actors("dispatcher", "tags")
    with contextlib.closing(Relay(fleet.url)) as relay:
        fleet.worker("tests.apps.accounts:app", "--lease", 2, "--concurrency", 1, env={"ACTORQ_URL": relay.url})
        accounts.app.enqueue_many_sync(accounts.untagged.bind("u") for _ in range(2))
        fleet.await_counts(running=1, ready=1)
        assert wait_until(lambda: all(job.leased for job in fleet.client.jobs()), timeout=30)

    assert accounts.app.cancel_queue_sync("default", wait=True) == 2

    fleet.journal.wait_for("stop")
    assert len(fleet.journal.read("start")) == 1
