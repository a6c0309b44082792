from collections import Counter

import pytest

from tests.apps import chores


def starts_by_job(fleet):
    return Counter(line["id"] for line in fleet.journal.read("start"))


def test_a_job_that_kills_its_process_is_buried_and_the_others_finish(fleet, start_worker):
    healthy = [chores.tick.bind(seconds=0.1) for _ in range(10)]
    chores.app.enqueue_many_sync([*healthy, chores.kill_own_process.bind(), *healthy])
    start_worker()

    fleet.await_counts(done=20, buried=1, timeout=120)

    status = fleet.await_state(fleet.journal.read("killing")[0]["id"], "buried")
    assert "crashed its process 3 times" in status.reason
    assert len(fleet.journal.read("killing")) <= 5  # Twice among others, before it is a suspect.


def test_threads_that_ignore_their_timeout_cannot_keep_the_slots(fleet, start_worker):
    start_worker("--concurrency", 2)
    sleepers = [chores.oversleep.enqueue_sync() for _ in range(3)]

    chores.tick.enqueue_sync().result_sync(timeout=60)

    assert all("timed out" in fleet.await_state(job, "buried").error for job in sleepers)
    assert set(starts_by_job(fleet).values()) == {1}


@pytest.mark.parametrize(
    "call", [chores.timed_block_loop.bind(), chores.timed_hold_gil.bind(3600)], ids=["loop", "GIL"]
)
def test_a_job_that_blocks_its_process_still_times_out(fleet, start_worker, call):
    start_worker()

    assert "timed out" in fleet.await_state(call.enqueue_sync(), "buried").error
    assert set(starts_by_job(fleet).values()) == {1}
    assert chores.tick.enqueue_sync().result_sync(timeout=60) is None


def test_a_job_that_holds_the_gil_past_its_lease_runs_once(fleet, start_worker):
    start_worker("--lease", 3, "--processes", 2)

    job = chores.hold_gil.enqueue_sync(6)

    fleet.await_state(job, "running")
    fleet.await_state(job, "done")
    assert starts_by_job(fleet) == {job.id: 1}


def test_spinning_threads_and_a_blocked_loop_cost_neither_the_connection_nor_a_lease(fleet, start_worker):
    worker = start_worker("--concurrency", 41, "--lease", 3, env={"ACTORQ_URL": f"{fleet.url}?heartbeat=2"})
    chores.app.enqueue_many_sync(chores.spin.bind(7) for _ in range(40))
    fleet.journal.wait_for("start", 40)
    fleet.await_state(chores.block_loop.enqueue_sync(), "running")

    fleet.await_counts(done=40, running=1)
    fleet.journal.open("go")

    fleet.await_counts(done=41)
    assert list(starts_by_job(fleet).values()) == [1] * 41
    assert "Lost the connection" not in worker.log.read_text()
