import asyncio
import multiprocessing
import os
import signal
import subprocess
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from actorq.wire.messages import Turn
from actorq.worker.supervisor.handle import ProcessHandle
from devkit.waiting import wait_until
from tests.apps import chores
from tests.support.queues import await_work_queue


def is_gone(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return not state or state.startswith("Z")


def start_all(fleet, *calls):
    """Each starts before the next is enqueued, which may block the worker."""
    jobs = []
    for call in calls:
        jobs.append(call.enqueue_sync())
        fleet.journal.wait_for("start", id=jobs[-1].id)
    return jobs


@pytest.mark.parametrize(
    ("number", "send", "task"),
    [
        (signal.SIGTERM, os.kill, chores.block_loop),
        (signal.SIGINT, os.killpg, chores.waits["process"]),
        (signal.SIGQUIT, os.kill, chores.waits["def"]),
    ],
    ids=["TERM", "INT to the group", "QUIT"],
)
def test_a_stop_finishes_the_running_job_and_leaves_the_rest_ready(fleet, start_worker, number, send, task):
    worker = start_worker("--concurrency", 1)
    chores.app.enqueue_many_sync([task.bind(), *(chores.tick.bind() for _ in range(10))])
    fleet.journal.wait_for("start")

    send(worker.popen.pid, number)
    await_work_queue(fleet, lambda messages, consumers: messages and not consumers)  # The rest is handed back.
    fleet.journal.open("go")

    assert worker.popen.wait(60) == 0
    fleet.await_counts(done=1, ready=10, running=0)
    assert len(fleet.journal.read("start")) == 1
    assert fleet.cli("worker", "tests.apps.chores:app", "--exit-when-empty").returncode == 0
    assert len(fleet.journal.read("start")) == 11


def test_a_job_outlives_its_lease_and_the_heartbeat_during_a_stop_and_runs_once(fleet, start_worker):
    first = start_worker("--lease", 3, "--grace", 60, env={"ACTORQ_URL": f"{fleet.url}?heartbeat=2"})
    [job] = start_all(fleet, chores.wait_async.bind())
    start_worker()

    first.popen.terminate()
    chores.tick.options(delay=6).enqueue_sync().result_sync(timeout=60)
    fleet.journal.open("go")

    assert first.popen.wait(60) == 0
    fleet.await_counts(done=2)
    assert len(fleet.journal.read("start", id=job.id)) == 1


def test_jobs_that_outlast_the_grace_go_to_another_worker_at_no_cost(fleet, start_worker):
    first = start_worker("--grace", 0.5, "--lease", 600)
    start_all(fleet, *(task.bind() for task in chores.waits.values()), chores.block_loop.bind())

    first.popen.terminate()

    assert first.popen.wait(60) == 0
    fleet.journal.open("go")
    start_worker()
    fleet.await_counts(done=4)
    assert [line["attempt"] for line in fleet.journal.read("start")] == [1] * 8


@pytest.mark.parametrize("victim", ["supervisor", "process", "group"])
def test_a_kill_leaves_no_orphan_and_the_jobs_start_again(fleet, start_worker, victim):
    # A supervisor that lives reports the death itself, with no wait for the lease.
    worker = start_worker("--lease", 600 if victim == "process" else 2)
    jobs = start_all(fleet, chores.wait_async.bind(), chores.waits["process"].bind())
    fleet.await_counts(running=2)
    process, child = (line["pid"] for line in fleet.journal.read("start"))

    os.kill({"supervisor": worker.popen.pid, "process": process, "group": -worker.popen.pid}[victim], signal.SIGKILL)

    assert wait_until(lambda: is_gone(process) and is_gone(child), timeout=30)
    fleet.journal.open("go")
    if victim != "process":
        start_worker()
    fleet.await_counts(done=2)
    assert [len(fleet.journal.read("start", id=job.id, attempt=1)) for job in jobs] == [2, 2]


@pytest.mark.parametrize("with_gil", [False, True], ids=["it leaves", "it is killed"])
def test_a_process_that_is_replaced_at_a_timeout_takes_its_subprocesses_along(fleet, start_worker, with_gil):
    start_worker()

    assert "timed out" in fleet.await_state(chores.hang_beside_subprocess.enqueue_sync(with_gil), "buried").error

    [spawned] = fleet.journal.read("spawned")
    assert wait_until(lambda: is_gone(spawned["pid"]), timeout=30)


@pytest.mark.anyio
@pytest.mark.parametrize(("gaps", "killed"), [([0.25] * 40, True), ([10, 0.25], False)], ids=["alone", "with it"])
async def test_a_process_that_is_frozen_with_its_supervisor_is_not_killed_for_its_silence(monkeypatch, gaps, killed):
    clock = SimpleNamespace(now=100.0, monotonic=lambda: clock.now)
    ours, _theirs = multiprocessing.Pipe()
    process = Mock(connection=ours)
    monkeypatch.setattr("actorq.worker.supervisor.handle.time", clock)
    monkeypatch.setattr("actorq.worker.supervisor.handle.Spawned", lambda *_: process)
    monkeypatch.setattr("actorq.worker.supervisor.handle.send", Mock())
    handle = ProcessHandle(Mock(concurrency=1, lease=60), asyncio.Event(), None)
    handle.status.header.polled_at = clock.now
    start = Mock(slot=0, started_at=1.0, timeout_at=clock.now + 1, exclusive=False, turn=Turn(b""), job=Mock(id="a"))
    handle.status.set(start, cleanup=2)

    for gap in gaps:
        clock.now += gap
        handle.check()

    assert process.kill.called == killed


def test_a_process_whose_job_holds_the_gil_still_dies_with_its_supervisor(fleet, start_worker):
    worker = start_worker()
    fleet.await_state(chores.hold_gil.enqueue_sync(3600), "running")

    worker.popen.kill()

    [start] = fleet.journal.wait_for("start")
    assert wait_until(lambda: is_gone(start["pid"]), timeout=30)
