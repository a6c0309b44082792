import signal
from collections import Counter

import pytest

from tests.apps import chores, lifespans, versions
from tests.support.queues import await_work_queue


def enqueue_backlog(fleet, count, *queues):
    fleet.queues.update(queues)
    for queue in queues:
        chores.app.enqueue_many_sync(chores.tick.options(queue=queue).bind(queue) for _ in range(count))


def labels(fleet, count):
    return [line.get("label") for line in fleet.journal.wait_for("start", count)]


def test_each_process_runs_as_many_jobs_as_it_has_slots_and_shows_as_their_worker(fleet, start_worker):
    start_worker("--processes", 2, "--concurrency", 3)
    chores.app.enqueue_many_sync(chores.waits[kind].bind() for kind in ["async", "def"] * 5)

    fleet.journal.wait_for("start", 6)
    fleet.await_counts(running=6, ready=4)

    starts = fleet.journal.read("start")
    assert list(Counter(line["pid"] for line in starts).values()) == [3, 3]
    assert all(f":{line['pid']}:" in fleet.await_state(line["id"], "running").worker for line in starts)
    fleet.journal.open("go")
    fleet.await_counts(done=10)
    assert len(fleet.journal.read("start")) == 10


def test_strict_queues_drain_a_backlog_in_their_order(fleet, start_worker):
    enqueue_backlog(fleet, 600, "low", "high")
    start_worker("--queues", "high,low", "--concurrency", 1)
    assert labels(fleet, 1200) == ["high"] * 600 + ["low"] * 600


def test_an_urgent_job_goes_before_those_that_wait_in_a_full_worker(fleet, start_worker):
    chores.app.enqueue_many_sync([chores.wait_async.bind(), chores.tick.bind("low"), chores.tick.bind("low")])
    start_worker("--queues", "high,default", "--concurrency", 1)
    fleet.journal.wait_for("start")
    await_work_queue(fleet, lambda messages, consumers: not consumers, "high")

    enqueue_backlog(fleet, 1, "high")
    fleet.journal.open("go")

    assert labels(fleet, 4) == [None, "high", "low", "low"]


def test_weighted_queues_share_a_backlog_by_weight(fleet, start_worker):
    enqueue_backlog(fleet, 1000, "light", "heavy")
    start_worker("--queues", "heavy=3,light=1", "--concurrency", 1)
    assert labels(fleet, 2000)[:1000].count("heavy") == pytest.approx(750, abs=30)


def test_a_job_that_waits_in_a_busy_worker_moves_to_an_idle_one(fleet, start_worker):
    start_worker("--concurrency", 1)
    long, short = chores.wait_async.enqueue_sync(), chores.tick.enqueue_sync()
    fleet.await_state(long, "running")

    start_worker("--concurrency", 1)

    assert fleet.await_state(short, "done").worker != fleet.await_state(long, "running").worker
    assert len(fleet.journal.read("start")) == 2


def test_exit_when_empty_first_does_all_that_was_sent_before_the_worker_existed(fleet):
    fleet.use(chores.app)
    fleet.actors()
    enqueue_backlog(fleet, 200, "default")
    chores.tick.enqueue_sync("slow", 1)
    fleet.await_state(fleet.client.enqueue("tick", {"label": "by name"}), "waiting")

    ended = fleet.cli("worker", "tests.apps.chores:app", "--exit-when-empty", "--processes", 2)

    assert ended.returncode == 0, ended.stderr
    assert Counter(labels(fleet, 0)) == {"default": 200, "slow": 1, "by name": 1}
    fleet.await_counts(done=202, ready=0, running=0)


@pytest.mark.parametrize("name", ["blocking", "awaiting"])
def test_a_lifespan_wraps_each_process_that_runs_jobs(fleet, name):
    fleet.start("actor", "dispatcher")
    worker = fleet.worker(f"tests.apps.lifespans:{name}")
    jobs = [fleet.client.enqueue(task) for task in ("state", "state_in_child")]
    results = [job.result(timeout=60) for job in jobs]

    worker.popen.terminate()

    assert worker.popen.wait(60) == 0
    for state, pid in results:
        assert state == f"pool of {pid}"
        assert worker.log.read_text().count(f"closed the {state}\n") == 1


def test_a_lifespan_that_fails_stops_the_worker_with_its_error(fleet):
    ended = fleet.cli("worker", "tests.apps.lifespans:failing")
    assert ended.returncode == 1
    assert "the database is away" in ended.stderr
    assert "check the app's lifespan" in ended.stderr


def test_children_bear_jobs_that_fork_or_change_folder_and_a_lifespan_that_fails(fleet, tmp_path):
    fleet.use(lifespans.wayward)
    fleet.start("actor", "dispatcher")
    fleet.worker("tests.apps.lifespans:wayward")
    (tmp_path / "away").touch()
    lifespans.move.enqueue_sync(str(tmp_path)).result_sync(timeout=60)

    assert lifespans.fork.enqueue_sync().result_sync(timeout=60) == -signal.SIGTERM
    assert "crashed" in fleet.await_state(lifespans.fork.enqueue_sync(crash=True), "buried").reason

    (fleet.folder / "away").touch()
    assert "could not start" in fleet.await_state(lifespans.fork.enqueue_sync(), "delayed").error


def test_jobs_cross_a_deploy_in_both_directions(fleet):
    fleet.use(versions.old)
    fleet.use(versions.new)
    fleet.start("actor", "all")
    old = fleet.worker("tests.apps.versions:old")
    novel = [versions.novel.enqueue_sync() for _ in range(5)]
    assert versions.widened_before.enqueue_sync(1, 2).result_sync(timeout=60) == [1, 2]
    assert "'novel'" in fleet.await_state(novel[0], "waiting").reason

    new = fleet.worker("tests.apps.versions:new")
    fleet.await_counts(done=6)
    assert [line["attempt"] for line in fleet.journal.read("novel")] == [1] * 5

    old.popen.terminate()
    old.popen.wait(60)
    assert versions.widened_before.enqueue_sync(1, 2).result_sync(timeout=60) == [1, 9, 2]
    kept = fleet.await_state(versions.narrowed_before.enqueue_sync(1, 2), "waiting")
    assert kept.args == {"a": 1, "b": 2}
    assert "no parameter 'b'" in kept.error
    assert new.popen.poll() is None
