"""These share one worker with one slot, so each also shows that the one before did it no harm."""

import contextlib
import time

import pytest

from tests.apps import chores
from tests.support.fleet import Fleet

each_kind = pytest.mark.parametrize("kind", chores.KINDS)


@pytest.fixture(scope="module")
def fleet(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.use(chores.app)
        fleet.start("actor", "all")
        fleet.worker("tests.apps.chores:app", "--concurrency", 1)
        yield fleet


def worker_pid(fleet):
    job = chores.tick.enqueue_sync()
    return fleet.journal.wait_for("start", id=job.id)[0]["pid"]


@pytest.fixture(autouse=True)
def same_process_throughout(fleet):
    before = worker_pid(fleet)
    yield
    assert worker_pid(fleet) == before


@each_kind
def test_a_job_knows_itself_across_a_retry(fleet, kind):
    before = time.time()
    job = chores.introduce[kind].options(meta={"tenant": 7}).enqueue_sync()
    after = time.time()

    told = job.result_sync(timeout=60)

    assert before - 0.001 <= told.pop("enqueued_at") <= after
    assert told == {"id": job.id, "attempt": 2, "meta": {"tenant": 7}}
    assert (fleet.journal.read("start", id=job.id)[0]["pid"] != worker_pid(fleet)) == (kind == "process")


@each_kind
def test_no_context_variable_passes_from_one_job_to_the_next(kind):
    jobs = [chores.visit[kind].enqueue_sync() for _ in range(3)]
    assert [job.result_sync(timeout=60) for job in jobs] == ["nobody"] * 3


@pytest.mark.parametrize("task", [*chores.leave.values(), chores.leave_from_subtask], ids=lambda task: task.name)
def test_system_exit_is_an_ordinary_failure(fleet, task):
    status = fleet.await_state(task.enqueue_sync(), "buried")
    assert (status.attempt, status.error) == (2, "SystemExit: 3")


@each_kind
def test_a_timeout_stops_each_attempt_before_the_next_starts(fleet, kind):
    job = chores.timed_waits[kind].enqueue_sync("never")

    status = fleet.await_state(job, "buried")

    assert status.attempt == 2
    assert "ran past its timeout" in status.error
    starts, ends = fleet.journal.read("start", id=job.id), fleet.journal.read("end", id=job.id)
    assert len(starts) == 2
    assert (starts[0]["pid"] != starts[1]["pid"]) == (kind == "process")
    assert ends[0]["at"] <= starts[1]["at"] <= ends[1]["at"]


@each_kind
def test_a_deadline_stops_a_running_job_for_good(fleet, kind):
    chores.visit[kind].enqueue_sync().result_sync(timeout=60)  # So that no start-up uses the time.

    for deadline in (1.5, 15):  # On a busy machine, the first can pass before the job starts.
        status = fleet.await_state(chores.waits[kind].options(deadline=deadline).enqueue_sync("never"), "buried")
        if "before it could start" not in status.reason:
            break

    assert status.attempt == 1
    assert "ran past its deadline" in status.error


def test_time_in_the_queue_uses_up_a_deadline(fleet):
    chores.wait_async.enqueue_sync("queued")
    chores.tick.enqueue_sync(seconds=0.5)
    job = chores.tick.options(deadline=0.2).enqueue_sync()
    fleet.journal.open("queued")

    assert "before it could start" in fleet.await_state(job, "buried").reason
    assert not fleet.journal.read("start", id=job.id)


def test_a_job_that_cancels_its_own_task_hurts_no_other(fleet):
    job, following = chores.cancel_own_task.enqueue_sync(), chores.tick.enqueue_sync(seconds=0.01)

    assert fleet.await_state(following, "done").attempt == 1
    assert len(fleet.journal.read("start", id=job.id)) == 1


def test_an_argument_whose_own_check_raises_buries_its_job(fleet):
    job = fleet.client.enqueue("take_picky", {"picky": {"colour": "mauve"}})
    assert "KeyError" in fleet.await_state(job, "buried").error


@pytest.mark.parametrize(
    ("bulk", "count", "seconds"), [(True, 3000, 0), (False, 300, 0), (True, 20, 0.1), (False, 20, 0.1)]
)
def test_one_slot_starts_jobs_in_enqueue_order(fleet, bulk, count, seconds):
    earlier = len(fleet.journal.read("start"))
    calls = [chores.tick.bind(number, seconds) for number in range(count)]
    if bulk:
        chores.app.enqueue_many_sync(calls)
    else:
        for call in calls:
            call.enqueue_sync()

    starts = fleet.journal.wait_for("start", earlier + count)[earlier:]

    assert [line["label"] for line in starts] == list(range(count))


@pytest.mark.parametrize(("in_thread", "count"), [(False, 500), (True, 50)])
def test_failed_jobs_leave_no_memory_behind(fleet, in_thread, count):
    before = chores.peak_megabytes.enqueue_sync().result_sync(timeout=60)
    chores.app.enqueue_many_sync(chores.hoard_and_fail.bind(in_thread) for _ in range(count))
    assert chores.peak_megabytes.enqueue_sync().result_sync(timeout=60) < before + 50
