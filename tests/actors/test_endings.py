"""Jobs that end, or are lost, where no worker sees it, on real processes."""

from tests.apps.refunds import app, crash, ship

APP = "tests.apps.refunds:app"


def test_a_job_that_is_buried_for_crashes_or_cancelled_as_it_waits_gets_its_callback(fleet):
    fleet.use(app)
    actors = fleet.actors("dispatcher", "tags")
    fleet.worker(APP)
    crashing = crash.enqueue_sync(1)
    fleet.journal.wait_for("refunded", order=1, why="buried")
    ship.options(delay=3600).enqueue_sync(2)
    assert fleet.client.purge_tag("order:2") == 1

    fleet.await_counts(done=4, buried=1, cancelled=1, ready=0, running=0)
    assert [(each["order"], each["why"]) for each in fleet.journal.read("refunded")] == [
        (1, "buried"),
        (2, "cancelled"),
    ]
    [line] = [line for line in actors.log.read_text().splitlines() if f"Buried job {crashing.id}" in line]
    assert "ERROR" in line


def test_jobs_whose_worker_was_killed_twice_run_side_by_side(fleet):
    fleet.use(app)
    fleet.actors("dispatcher", "tags")
    app.enqueue_many_sync(map(ship.bind, range(3)))
    for starts in (3, 6):
        worker = fleet.worker(APP, "--lease", "2s")
        fleet.journal.wait_for("started", starts)
        fleet.await_counts(running=3)
        fleet.kill(worker)
        fleet.await_counts(running=0)

    fleet.worker(APP)
    assert len({each["pid"] for each in fleet.journal.wait_for("started", 9)[6:]}) == 3
    fleet.journal.open("ship")
    fleet.await_counts(done=3)
