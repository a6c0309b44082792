import asyncio
import subprocess
import sys
import threading
import time
from datetime import date, timedelta

import anyio
import pytest

from actorq import (
    App,
    AttemptTimeout,
    ConfigError,
    JobFailed,
    RateLimit,
    RemoteError,
    ResultTimeout,
    Retry,
    SyncClient,
    Unique,
    current,
)
from actorq.testing import Harness
from tests.support.fleet import ROOT

pytestmark = pytest.mark.timeout(60)


@pytest.fixture
def app():
    return App(retry=Retry(attempts=2, backoff=10))


@pytest.fixture
def harness(app):
    with Harness(app) as harness:
        yield harness


@pytest.fixture
def ran():
    return []


@pytest.fixture
def note(app, ran):
    @app.task
    def note(what):
        ran.append(what)
        return what

    return note


def test_enqueued_lists_live_jobs_in_the_order_of_their_enqueue_whatever_their_way(app, harness, note, ran):
    other = app.task(lambda: None, name="other")
    ways = [{}, {"tags": ["t"]}, {"queue": "far"}, {"delay": 5}, {"id": "a"}, {}]
    app.enqueue_many_sync(note.options(**way).bind(number) for number, way in enumerate(ways))
    other.enqueue_sync()

    assert [job.task for job in harness.enqueued_sync()] == ["note"] * 6 + ["other"]
    assert [job.args for job in harness.enqueued_sync(note)] == [{"what": number} for number in range(6)]
    assert harness.drain_sync(limit=1) == 1
    assert harness.drain_sync() == 5
    assert [(job.args, job.state) for job in harness.enqueued_sync("note")] == [({"what": 3}, "delayed")]
    with pytest.raises(ConfigError, match="Did you mean 'note'"):
        harness.enqueued_sync("nots")


def test_a_year_passes_quickly_and_no_job_is_early(app, harness, note, ran):
    app.batch_sync([note.options(delay=timedelta(days=365)).bind("late")])
    began = time.process_time()
    harness.advance_sync(timedelta(days=365, seconds=-1))
    assert time.process_time() - began < 5
    assert harness.drain_sync() == 0
    harness.advance_sync(1)
    assert harness.drain_sync() == 1


def test_a_jump_crosses_a_year_of_a_frequent_schedule_as_an_outage_would(app, note, ran):
    app.task(lambda: ran.append("tick"), name="tick", cron="* * * * *")
    with Harness(app) as harness:
        for days in (364, 366):
            note.options(delay=timedelta(days=days)).enqueue_sync(days)
        harness.advance_sync(timedelta(days=365), jump=True)
        assert (harness.drain_sync(), set(ran)) == (2, {"tick", 364})


def test_a_paused_queue_is_not_drained(app, harness, note):
    note.enqueue_sync(1)
    app.pause_sync("default")
    assert harness.drain_sync() == 0
    app.resume_sync("default")
    assert harness.drain_sync() == 1


def test_drain_sync_runs_everything_in_the_callers_thread_and_def_code_outside_any_loop(app, harness):
    seen = []

    def look():
        seen.append((threading.current_thread(), asyncio._get_running_loop() is not None))

    @app.middleware
    async def around(job, call_next):
        return await call_next()

    @app.task
    async def on_loop():
        look()

    app.on("done")(lambda event: look())
    app.task(look, process=True).enqueue_sync()
    on_loop.enqueue_sync()
    harness.drain_sync()

    assert seen == [(threading.current_thread(), in_loop) for in_loop in (False, False, True, False)]


def test_drain_sync_raises_a_tasks_error_and_the_next_drain_goes_on(app, harness, note, ran):
    @app.task
    def fail():
        raise KeyError("lost")

    job = fail.enqueue_sync()
    note.enqueue_sync("after")
    with pytest.raises(KeyError, match="lost"):
        harness.drain_sync()
    assert (ran, job.status_sync().state) == ([], "delayed")
    harness.advance_sync(10)
    assert harness.drain_sync(raise_errors=False) == 2
    assert (ran, job.status_sync().state) == (["after"], "buried")


def test_drain_sync_raises_for_a_job_that_cannot_start(harness, note):
    note.options(deadline=1).enqueue_sync(1)
    harness.advance_sync(2)
    with pytest.raises(RemoteError, match="deadline"):
        harness.drain_sync()


def test_twice_runs_each_job_again_but_creates_no_second_callback(app, harness, note, ran):
    harness.twice = True
    batch = app.batch_sync([note.bind("member")], on_complete=note.bind("end"))
    harness.drain_sync()
    assert (ran, batch.status_sync().done) == (["member", "member", "end", "end"], 1)


def test_the_lifespan_begins_and_ends_in_one_task_and_never_sees_a_jobs_error(app, harness, ran):
    @app.lifespan
    async def lifespan():
        async with anyio.create_task_group():
            yield "pool"
        ran.append("closed")

    @app.task
    def use():
        raise LookupError(current().state)

    use.enqueue_sync()
    with pytest.raises(LookupError, match="pool"):
        harness.drain_sync()
    assert ran == ["closed"]


@pytest.mark.parametrize("kind", ["async", "def"])
def test_a_task_that_runs_past_its_timeout_is_stopped(app, harness, kind):
    async def hang():
        await asyncio.Event().wait()

    def spin():
        while True:
            pass

    app.task(hang if kind == "async" else spin, timeout=0.02).enqueue_sync()
    with pytest.raises(AttemptTimeout):
        harness.drain_sync()


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("how", "state"), [("id", "cancelled"), ("tag", "cancelled"), ("time", "delayed"), ("", "ready")]
)
async def test_a_running_job_shows_its_progress_and_can_be_stopped(app, harness, how, state):
    started = asyncio.Event()

    @app.task(tags=["t"], timeout=30)
    async def hang():
        current().progress(1, 3)
        started.set()
        await asyncio.Event().wait()

    job = await hang.enqueue()
    draining = asyncio.create_task(harness.drain())
    await started.wait()
    status = await job.status()
    assert (status.state, status.progress) == ("running", (1, 3))
    if how == "time":
        await harness.advance(30)
    elif how:
        assert await (job.cancel(wait=True) if how == "id" else app.cancel_tag("t", wait=True))
    else:
        draining.cancel()
    await asyncio.wait([draining])
    assert (await job.status()).state == state


def test_cancels_reach_jobs_that_have_not_started(app, harness, note, ran):
    assert note.enqueue_sync("by id").cancel_sync(wait=True)
    note.options(tags=["t"]).enqueue_sync("ready")
    note.options(tags=["t"], delay=5).enqueue_sync("delayed")
    note.options(queue="far").enqueue_sync("by queue")
    assert (app.cancel_tag_sync("t", wait=True), app.cancel_queue_sync("far", wait=True)) == (2, 1)
    assert (harness.enqueued_sync(), harness.drain_sync(), ran) == ([], 0, [])


def test_gates_follow_the_harnesss_clock(app, harness):
    limited = app.task(lambda: None, name="limited", gates=[RateLimit("api", rate=1, per=60, burst=1)])
    app.enqueue_many_sync([limited.bind()] * 3)
    counts = []
    for _ in range(3):
        counts.append(harness.drain_sync())
        harness.advance_sync(62)  # A rate limit runs 2.5% under its rate.
    assert counts == [1, 1, 1]


def test_jobs_at_a_gate_are_buried_at_their_deadline_and_take_no_token(app, harness):
    limited = app.task(lambda key: key, name="limited", gates=[RateLimit("api", rate=1, per=60)], unique=Unique())
    jobs = [limited.options(deadline=deadline).enqueue_sync(key) for key, deadline in enumerate([None, 9, 40, None])]
    harness.drain_sync()
    harness.advance_sync(10)
    harness.drain_sync(raise_errors=False)
    assert [job.status_sync().state for job in jobs] == ["done", "buried", "waiting", "waiting"]
    assert limited.enqueue_sync(1).duplicate is False
    harness.advance_sync(52)  # The first in line is woken for the token, and has expired.
    harness.drain_sync(raise_errors=False)
    assert [job.status_sync().state for job in jobs[2:]] == ["buried", "done"]


def test_a_purged_result_is_not_given_as_none(app, harness):
    job = app.task(lambda: 7, name="seven", tags=["user"]).enqueue_sync()
    harness.drain_sync()
    app.purge_tag_sync("user")
    with pytest.raises(JobFailed, match="purged"):
        job.result_sync()


def test_a_question_that_its_actor_could_not_read_is_refused(app, harness):
    for ask in (lambda: app.jobs_sync(match=7), lambda: app.list_tag_sync("t", after=None)):
        with pytest.raises(ConfigError, match="Expected `str"):
            ask()
    assert app.jobs_sync() == []


def test_an_attached_client_enqueues_by_name_with_the_tasks_own_options(app, harness):
    app.task(lambda key: key, name="once", queue="far", unique=Unique("{key}"))
    harness.attach(client := SyncClient())
    client.enqueue("once", {"key": 1})
    job = client.enqueue("once", {"key": 1})
    assert harness.drain_sync() == 1
    assert (job.result(), job.status().queue) == (1, "far")


def test_a_wait_that_could_never_end_raises_and_names_the_fix(app, harness, note):
    @app.task
    def parent():
        note.enqueue_sync("child").result_sync()

    for wait in (note.enqueue_sync(1).result_sync, app.batch_sync([note.bind(2)]).wait_sync):
        with pytest.raises(ResultTimeout, match=r"only drain\(\) runs jobs"):
            wait()
    parent.enqueue_sync()
    with pytest.raises(ResultTimeout, match="one job at a time"):
        harness.drain_sync()


def test_nothing_outlives_a_harness(app, note):
    threads = set(threading.enumerate())
    with Harness(app) as harness:
        note.enqueue_sync(1)
        asyncio.run(harness.drain())
        note.enqueue_sync(2)
    assert set(threading.enumerate()) <= threads
    with pytest.raises(RuntimeError, match="only inside"):
        harness.drain_sync()
    with harness:
        assert harness.enqueued_sync() == []


def test_the_fixture_finds_the_app_by_a_setting_and_loads_nothing_until_it_is_used(tmp_path):
    (tmp_path / "pytest_actorq.py").write_text((ROOT / "actorq/testing/plugin.py").read_text())
    (tmp_path / "pytest.ini").write_text("[pytest]\nactorq_app = shop:app\n")
    (tmp_path / "shop.py").write_text("import actorq\napp = actorq.App()\none = app.task(lambda: 1, name='one')\n")
    (tmp_path / "test_shop.py").write_text(
        "import sys\n"
        "def test_unused(): assert 'actorq' not in sys.modules\n"
        "def test_used(actorq_harness):\n"
        "    sys.modules['shop'].one.enqueue_sync()\n"
        "    assert actorq_harness.drain_sync() == 1\n"
    )
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "pytest_actorq"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "2 passed" in run.stdout, run.stdout + run.stderr


def test_a_memory_url_serves_a_first_try_with_no_server():
    program = """
from actorq import App
app = App("memory://")
one = app.task(lambda: 1, name="one")
print(one.enqueue_sync().result_sync(30))
double = app.task(lambda n: 2 * n, name="double")
print(one.options(delay=0.1).bind().then(double).enqueue_sync().result_sync(30))
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=ROOT, capture_output=True, text=True)
    assert (run.stdout, run.returncode, run.stderr.count("\n")) == ("1\n2\n", 0, 1), run.stderr


def test_as_job_lets_a_direct_call_use_current_and_pass_on_its_tags(app, harness, note):
    @app.task
    def look():
        job = current()
        job.progress(1, 2)
        with job.shielded():
            note.enqueue_sync("child")
        return job.attempt, job.meta, job.tags, job.state, job.stopping, job.args

    with harness.as_job(attempt=3, state="pool", meta={"user": 7}, tags=["t"]):
        assert look() == (3, {"user": 7}, ["t"], "pool", False, {})

    assert app.cancel_tag_sync("t") == 1
    with pytest.raises(RuntimeError, match="as_job"):
        look()


@pytest.mark.parametrize("kind", ["def", "async"])
@pytest.mark.parametrize("delay", [0, 60])
def test_a_job_that_is_cancelled_as_it_waits_gets_its_callback_once(app, harness, note, ran, kind, delay):
    @app.task(tags=["t"])
    def order(day: date):
        ran.append("order")

    def refund(event):
        note.enqueue_sync([event.job.id, event.job.args["day"].year, event.job.tags])

    async def refund_async(event):
        refund(event)

    order.on("cancelled")(refund if kind == "def" else refund_async)
    job = order.options(delay=delay).enqueue_sync(date(2001, 2, 3))
    app.cancel_tag_sync("t")

    assert (harness.drain_sync(), ran) == (1, [[job.id, 2001, ["t"]]])


@pytest.mark.parametrize(("of_task", "of_call"), [(0.02, None), (None, 0.02)])
def test_a_callback_job_that_hangs_has_the_timeout_of_the_job_that_ended(app, harness, of_task, of_call):
    task = app.task(lambda: None, name="task", timeout=of_task)

    @task.on("cancelled")
    async def hang(event):
        await asyncio.Event().wait()

    task.options(delay=60, timeout=of_call).enqueue_sync().cancel_sync()
    with pytest.raises(AttemptTimeout):
        harness.drain_sync()


@pytest.mark.anyio
async def test_a_cancelled_drain_interrupts_its_def_job_and_starts_no_other(app, harness, note, ran):
    started = threading.Event()

    @app.task
    def spin():
        started.set()
        while True:
            pass

    jobs = [await spin.enqueue(), await note.enqueue("next")]
    draining = asyncio.create_task(harness.drain())
    await asyncio.to_thread(started.wait)
    draining.cancel()
    await asyncio.wait([draining])

    assert ([(await job.status()).state for job in jobs], ran) == (["ready", "ready"], [])


def test_the_harness_needs_nothing_that_a_bare_install_lacks():
    program = """
import sys
sys.modules.update(dict.fromkeys(["sqlalchemy", "sqlite3", "alembic", "psycopg", "psutil", "uvloop", "cyclopts"]))
from actorq import App
from actorq.testing import Harness
from actorq.worker.loading import load_app
app = App()
with Harness(app) as harness:
    app.task(lambda: 1, name="one", process=True, tags=["t"], timeout=9).enqueue_sync()
    assert harness.drain_sync() == 1
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
