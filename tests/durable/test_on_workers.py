import signal

import pytest

from tests.apps import sagas
from tests.support.queues import await_work_queue

APP = "tests.apps.sagas:app"


def test_in_each_kind_of_task_a_saga_outlives_its_worker_and_ends_or_is_undone(fleet):
    fleet.use(sagas.app)
    fleet.actors()
    first = fleet.worker(APP, "--lease", "5s")
    good, bad = ([order.enqueue_sync() for order in sagas.ORDERS] for _ in range(2))
    fleet.journal.wait_for("pack", 6)
    fleet.kill(first)
    fleet.journal.open("pack")
    fleet.worker(APP)
    for job in good:
        fleet.await_state(job, "waiting")
        job.signal_sync("in stock", True)
    for job in bad[1:]:
        job.signal_sync("in stock", False)
    assert fleet.cli("signal", bad[0].id, "in stock", "false").returncode == 0

    assert [job.result_sync(60) for job in good] == [[0, 1, 2]] * 3
    assert {each["payment"] for each in fleet.journal.wait_for("refund", 3)} == {job.id for job in bad}
    assert (len(fleet.journal.read("charge")), len(fleet.journal.read("pack"))) == (6, 12)
    assert "signal in stock done true" in " ".join(fleet.cli("show", good[0].id).stdout.split())


def test_a_worker_that_is_stopping_hands_a_job_over_at_its_next_step(fleet):
    fleet.use(sagas.app)
    fleet.actors()
    first = fleet.worker(APP)
    job = sagas.export.enqueue_sync(3, 10)
    fleet.journal.wait_for("page")
    first.popen.send_signal(signal.SIGTERM)
    assert first.popen.wait(20) == 0
    assert len(fleet.journal.read("page")) == 1

    job.signal_sync("publish")
    fleet.worker(APP)
    assert job.result_sync(60) == 30
    assert [each["number"] for each in fleet.journal.read("page")] == [0, 1, 2]


@pytest.mark.parametrize("order", sagas.ORDERS, ids=lambda order: order.name)
def test_a_job_that_waits_for_its_saved_steps_can_be_interrupted(fleet, order):
    fleet.use(sagas.app)
    dispatcher = fleet.actors("dispatcher")
    fleet.actors("scheduler", "tags")
    fleet.journal.open("pack")
    first = fleet.worker(APP)
    fleet.await_state(job := order.options(timeout=3).enqueue_sync(), "waiting")
    first.popen.send_signal(signal.SIGTERM)
    first.popen.wait(20)
    job.signal_sync("in stock", True)
    await_work_queue(fleet, lambda messages, consumers: messages)

    dispatcher.popen.send_signal(signal.SIGSTOP)
    second = fleet.worker(APP)
    fleet.await_log(second, "Attempt 1 of job")
    assert "does not stop" not in second.log.read_text()
