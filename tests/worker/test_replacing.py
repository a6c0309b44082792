"""Worker processes that are replaced, stopped, killed or cut off. The tests share their actors."""

import contextlib
import os
import signal
from collections import Counter

import psutil
import pytest

from devkit.relay import Relay
from devkit.waiting import wait_until
from tests.apps import unruly
from tests.support.fleet import Fleet
from tests.support.processes import all_end


@pytest.fixture(scope="module")
def fleet(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.use(unruly.app)
        fleet.actors_process = fleet.actors()
        yield fleet


@pytest.fixture
def start_worker(fleet):
    """Each test's workers end with it, and so do its jobs."""
    workers = []
    fleet.journal.path.write_text("")

    def start(*options, grace=0.5, **more):
        workers.append(fleet.worker("tests.apps.unruly:app", "--grace", grace, *options, **more))
        return workers[-1]

    yield start
    unruly.app.cancel_queue_sync("default")
    for worker in workers:
        worker.popen.terminate()
        worker.popen.wait(60)


def pids(task, *megabytes):
    return [task.enqueue_sync(each).result_sync(60) for each in megabytes]


def test_max_jobs_replaces_processes_and_children_and_interrupts_nothing(fleet, start_worker):
    start_worker("--max-jobs", 2)
    long = fleet.started(unruly.hold.bind("recycled"))

    first, second, third = pids(unruly.grow_child, 0, 0, 0)
    assert first == second != third
    first, second = pids(unruly.grow, 0, 0)
    assert fleet.journal.read("start")[0]["pid"] == first != second

    fleet.journal.open("recycled")
    long.result_sync(60)
    assert (len(fleet.journal.read("start")), fleet.journal.read("interrupted")) == (1, [])
    assert all_end([first])


def test_processes_whose_last_jobs_wait_for_other_jobs_still_get_a_successor(fleet, start_worker):
    start_worker("--max-jobs", 1, "--concurrency", 1)
    jobs = [fleet.started(unruly.late_parent.bind("parents")) for _ in range(4)]

    fleet.journal.open("parents")

    assert [job.result_sync(60) for job in jobs] == [7] * 4


def test_max_memory_replaces_a_process_or_a_child_that_has_grown(fleet, start_worker):
    worker = start_worker("--max-memory", "150MB")

    small, grown, fresh = pids(unruly.grow_child, 0, 150, 0)
    assert small == grown != fresh
    small, grown = pids(unruly.grow, 0, 150)
    fleet.await_log(worker, "past --max-memory")
    assert small == grown != pids(unruly.grow, 0)[0]


@pytest.mark.parametrize("command", ["worker", "run"])
def test_reload_takes_up_new_code_and_outlasts_a_syntax_error(rabbit_url, command):
    def save(body):
        (fleet.folder / "edited.py").write_text(f"import actorq\napp = actorq.App()\n@app.task\ndef say(): {body}\n")

    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        save("return 1")
        if command == "worker":
            fleet.actors("dispatcher", "tags")
        process = fleet.start(command, "edited:app", "--reload", env={"ACTORQ_DASHBOARD_PORT": "0"})
        fleet.await_log(process, "The worker is running")
        assert fleet.client.enqueue("say", {}).result(60) == 1

        save("return (")
        fleet.await_log(process, "It tries again when a file changes")
        assert "SyntaxError" in process.log.read_text()
        save("return 222")

        assert fleet.client.enqueue("say", {}).result(60) == 222
        process.popen.terminate()
        assert process.popen.wait(60) == 0


def test_a_stop_is_seen_by_jobs_ends_a_hung_callback_and_is_clean_without_stdout(fleet, start_worker):
    worker = start_worker(grace=2)
    jobs = [fleet.started(task.bind()) for task in (unruly.until_stopping, unruly.child_until_stopping)]
    jobs += [unruly.hang_after.enqueue_sync(), unruly.close_stdout.enqueue_sync()]
    fleet.journal.wait_for("start", 4)
    jobs[-1].result_sync(60)

    worker.popen.terminate()

    assert worker.popen.wait(60) == 0
    assert [fleet.await_state(job, "done").attempt for job in jobs] == [1] * 4
    assert "ValueError" not in worker.log.read_text()
    assert "killed" not in worker.log.read_text()


@pytest.mark.parametrize("victim", ["process", "supervisor"])
def test_the_subprocesses_of_jobs_die_with_their_worker(fleet, start_worker, victim):
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)  # The worker inherits this.
    try:
        worker = start_worker("--lease", 2)
    finally:
        signal.signal(signal.SIGIO, before)
    for task in (unruly.spawn, unruly.spawn_in_child):
        fleet.started(task.bind(), "spawned")
    subprocesses = [line["pid"] for line in fleet.journal.read("spawned")]

    os.kill(worker.popen.pid if victim == "supervisor" else psutil.Process(subprocesses[0]).ppid(), signal.SIGKILL)

    assert all_end(subprocesses)


def test_a_job_that_is_buried_for_crashes_is_logged_and_called_back_and_so_is_a_callback_blamed(fleet, start_worker):
    start_worker()

    job = unruly.crash.enqueue_sync()
    [line] = fleet.journal.wait_for("buried", id=job.id, timeout=120)

    assert "crashed its process 3 times" in line["reason"]
    assert any("ERROR" in line and job.id in line for line in fleet.actors_process.log.read_text().splitlines())
    assert "crashed its process" in fleet.await_state(unruly.crash_after.enqueue_sync(), "buried", 120).reason


def test_a_unique_key_is_held_until_a_blocked_thread_has_ended(fleet, start_worker):
    os.mkfifo(pipe := fleet.folder / "pipe")
    start_worker()
    fleet.started(unruly.hold.bind())  # It keeps the process alive.
    job = fleet.started(unruly.block_on_pipe.options(timeout=0.3).bind(str(pipe)))

    assert wait_until(lambda: "has not ended" in (job.status_sync().reason or ""), timeout=60)
    assert unruly.block_on_pipe.enqueue_sync(str(pipe)).duplicate
    os.close(os.open(pipe, os.O_WRONLY))

    assert "timed out" in fleet.await_state(job, "buried").error


def test_a_finished_job_does_not_time_out_while_its_callback_waits_for_the_loop(fleet, start_worker):
    start_worker()
    job = fleet.started(unruly.await_after.options(timeout=3).bind("finish"))
    fleet.started(unruly.hold_loop.bind())

    fleet.journal.open("finish")

    assert fleet.await_state(job, "done").attempt == 1


def test_a_worker_that_is_cut_off_has_stopped_a_unique_def_job_before_its_next_run(fleet, start_worker):
    with contextlib.closing(Relay(fleet.url)) as relay:
        start_worker("--lease", 4, env={"ACTORQ_URL": relay.url})
        job = fleet.started(unruly.hold_unique.bind())
        start_worker()

        relay.swallows = True

        first, second = fleet.journal.wait_for("start", 2, id=job.id)
        assert fleet.journal.read("interrupted", pid=first["pid"])[0]["at"] < second["at"]


def test_an_argument_and_a_result_larger_than_a_sockets_buffer_pass_through_a_child_process(start_worker):
    start_worker()
    assert unruly.reverse_in_child.enqueue_sync("ab" * 450_000).result_sync(60) == "ba" * 450_000


def test_even_a_large_verdict_outlives_a_process_that_is_killed_in_an_outage(fleet, start_worker):
    with contextlib.closing(Relay(fleet.url)) as relay:
        worker = start_worker(env={"ACTORQ_URL": f"{relay.url}?heartbeat=4"})
        fleet.await_state(job := fleet.started(unruly.reverse.bind("ab" * 450_000, "unconfirmed")), "running")

        relay.swallows = True
        fleet.journal.open("unconfirmed")
        [start] = fleet.journal.read("start")
        fleet.await_log(worker, f"[{start['pid']}] Lost the connection")  # By then its supervisor has the verdict.
        os.kill(start["pid"], signal.SIGKILL)
        relay.swallows = False

        job.result_sync(60)
    assert len(fleet.journal.read("start")) == 1


def test_an_outage_reruns_neither_a_long_job_nor_those_that_finish_meanwhile(fleet, start_worker):
    with contextlib.closing(Relay(fleet.url)) as relay:
        worker = start_worker("--processes", 2, env={"ACTORQ_URL": f"{relay.url}?heartbeat=2"})
        long = unruly.hold.enqueue_sync("after")
        short = [unruly.hold.enqueue_sync("during") for _ in range(4)]
        for job in (long, *short):
            fleet.await_state(job, "running")

        relay.swallows = True
        fleet.journal.open("during")
        assert wait_until(lambda: worker.log.read_text().count("Trying again") >= 3, timeout=60)
        relay.swallows = False

        for job in short:
            fleet.await_state(job, "done")
        fleet.journal.open("after")
        long.result_sync(60)

    assert list(Counter(line["id"] for line in fleet.journal.read("start")).values()) == [1] * 5
