# ruff: noqa: F401, F811
import asyncio
import contextvars
import dataclasses
import itertools

import pydantic
import pytest
from msgspec import Struct

from actorq import ConfigError, Discard, Permanent, Release, Retry, chain, current
from tests.support.flows import app, harness

KINDS = ["def", "async"]
FORMS = ["call_next", "generator", "async generator"]

tenant = contextvars.ContextVar("tenant", default="nobody")


class Caller(Struct):
    user: str
    machine_id: int | None = None


def as_kind(kind, function):
    async def task():
        return function()

    return task if kind == "async" else function


def middleware(form, name, trail):
    def generator(job):
        trail.append(f"{name} in")
        tenant.set(name)
        try:
            yield
        finally:
            trail.append(f"{name} out")

    async def async_generator(job):
        for _ in generator(job):
            await asyncio.sleep(0)
            yield

    async def call_next(job, call_next):
        for _ in generator(job):
            result = await call_next()
        return result

    return {"generator": generator, "async generator": async_generator, "call_next": call_next}[form]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(FORMS, repeat=2)))
def test_the_first_middleware_is_outermost_and_the_task_sees_its_context(app, harness, kind, outer, inner):
    trail = []
    app.middleware(middleware(outer, "outer", trail))
    app.middleware(middleware(inner, "inner", trail))
    job = app.task(as_kind(kind, lambda: tenant.get()), name="look").enqueue_sync()
    asyncio.run(harness.drain())
    assert (trail, job.result_sync()) == (["outer in", "inner in", "inner out", "outer out"], "inner")


@pytest.mark.parametrize("kind", KINDS)
def test_middleware_can_turn_an_error_into_a_result(app, harness, kind):
    class Translate:
        async def __call__(self, job, call_next):
            try:
                return await call_next()
            except KeyError:
                return "fallback"

    app.middleware(Translate())
    job = app.task(as_kind(kind, lambda: {}["key"]), name="miss").enqueue_sync()
    harness.drain_sync()
    assert job.result_sync() == "fallback"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", [None, "generator", "call_next"])
def test_a_stored_traceback_has_only_the_users_frames(app, harness, kind, form):
    if form:
        app.middleware(middleware(form, "around", []))
    job = app.task(as_kind(kind, lambda: 1 / 0), name="divide").enqueue_sync()
    asyncio.run(harness.drain())
    files = [line.split('"')[1] for line in job.status_sync().traceback.splitlines() if line.startswith("  File")]
    assert set(files) == {__file__}


def test_callbacks_hear_of_each_start_and_each_outcome(app, harness):
    heard = []

    @app.task(retry=Retry(attempts=2, backoff=5))
    def act(how):
        if current().attempt == 1 and how == "flaky":
            raise KeyError("first")
        if error := {"bury": Permanent("no"), "discard": Discard("moot"), "release": Release(after=99)}.get(how):
            raise error
        return how

    act.on("done")(lambda event: heard.append("own first"))

    @app.on("start", "done", "retry", "released", "buried", "discarded")
    async def listen(event):
        heard.append((event.name, event.job.attempt, event.result, type(event.error).__name__, event.delay))

    app.enqueue_many_sync(map(act.bind, ["flaky", "bury", "discard", "release"]))
    harness.drain_sync(raise_errors=False)
    harness.advance_sync(5)
    harness.drain_sync()

    start = ("start", 1, None, "NoneType", 0)
    assert heard == [
        *[start, ("retry", 1, None, "KeyError", 5), start, ("buried", 1, None, "Permanent", 0)],
        *[start, ("discarded", 1, None, "Discard", 0), start, ("released", 1, None, "Release", 99)],
        *[("start", 2, None, "NoneType", 0), "own first", ("done", 2, "flaky", "NoneType", 0)],
    ]


def test_a_callback_is_told_the_job_and_when_and_how_long_its_attempt_ran(app, harness):
    heard = []
    app.on("done")(heard.append)
    job = app.task(lambda: harness.advance_sync(3), name="slow").options(meta={"machine_id": 7}).enqueue_sync()
    harness.advance_sync(10)
    harness.drain_sync()
    [event] = heard
    assert (event.job.id, event.job.task, event.job.meta) == (job.id, "slow", {"machine_id": 7})
    assert (event.job.started_at - event.job.enqueued_at.timestamp(), event.duration) == pytest.approx((10, 3), abs=0.1)


@pytest.mark.parametrize("error", [KeyError, SystemExit, asyncio.CancelledError])
def test_a_callback_that_fails_is_logged_and_changes_nothing(app, harness, caplog, error):
    @app.on("start", "done")
    async def broken(event):
        raise error

    job = app.task(lambda: 1, name="one").enqueue_sync()
    harness.drain_sync()
    assert (job.result_sync(), caplog.text.count("callback broken failed")) == (1, 2)


@pytest.mark.parametrize("kind", KINDS)
def test_a_def_callback_never_blocks_the_loop(app, harness, kind):
    loops = []
    app.on("start", "done")(lambda event: loops.append(asyncio._get_running_loop()))
    app.task(as_kind(kind, lambda: 1), name="one").enqueue_sync()
    asyncio.run(harness.drain())
    assert loops == [None, None]


def test_meta_is_typed_and_passes_to_retries_children_steps_and_callbacks(app, harness):
    seen = []

    @app.on_enqueue
    def stamp(job):
        job.meta.setdefault("user", tenant.get())

    @app.task
    def look(name):
        seen.append((name, current().meta_as(Caller)))

    @app.task
    def parent():
        look("parent")
        assert current().attempt == 2
        app.batch_sync([look.options(meta={"machine_id": 8}).bind("member")], on_complete=look.bind("callback"))
        chain(look.bind("first"), look.bind("second")).enqueue_sync()

    parent.on("done")(lambda event: look("hook"))
    token = tenant.set("ann")
    parent.options(meta={"machine_id": 7}).enqueue_sync()
    tenant.reset(token)
    harness.drain_sync(raise_errors=False)

    same = dict.fromkeys(["parent", "hook", "callback", "first", "second"], Caller("ann", 7))
    assert (dict(seen), len(seen)) == (same | {"member": Caller("ann", 8)}, 7)


@pytest.mark.parametrize(
    "kind", [Caller, dataclasses.make_dataclass("Data", [("user", str)]), pydantic.create_model("Model", user=str)]
)
def test_meta_can_be_a_struct_a_dataclass_or_a_model(app, harness, kind):
    job = app.task(lambda: current().meta_as(kind).user, name="who").options(meta=kind(user="ann")).enqueue_sync()
    harness.drain_sync()
    assert job.result_sync() == "ann"


def test_a_job_is_not_sent_if_its_meta_is_too_large_or_a_hook_refuses_it(app, harness):
    task = app.task(lambda size: None, name="task")
    app.on_enqueue(lambda job: {"padding": "x" * job.args["size"]})
    with pytest.raises(ConfigError, match="meta"):
        task.enqueue_sync(70_000)
    with pytest.raises(TypeError):
        task.enqueue_sync("big")
    assert harness.enqueued_sync() == []


@pytest.mark.parametrize("kind", KINDS)
def test_skip_if_is_asked_when_the_job_runs_and_a_skipped_job_is_done(app, harness, kind):
    paid = set()

    async def has_paid(order):
        await asyncio.sleep(0)
        return order in paid

    @app.task(skip_if=has_paid if kind == "async" else lambda order, known=paid: order in known)
    def remind(user, order):
        return "sent"

    jobs = [remind.enqueue_sync("ann", order) for order in (1, 2)]
    paid.add(1)
    harness.drain_sync()
    assert [(job.result_sync(), job.status_sync().reason) for job in jobs] == [(None, "skipped"), ("sent", None)]


def test_the_last_progress_stays_in_the_status_and_a_negative_one_is_refused(app, harness):
    report = app.task(lambda done: current().progress(done, 5), name="report")
    job, _ = report.enqueue_sync(5), report.enqueue_sync(-1)
    with pytest.raises(ValueError, match="0 or more"):
        harness.drain_sync()
    assert job.status_sync().progress == (5, 5)


def test_a_hook_of_the_wrong_shape_is_refused_when_it_is_defined(app):
    for define, message in [
        (lambda: app.middleware(lambda job, call_next: call_next()), "async def"),
        (lambda: app.on("don"), "Did you mean 'done'"),
        (lambda: app.on("done")(lambda: None), "one argument"),
        (lambda: app.on_enqueue(lambda: None), r"hook\(job\)"),
        (lambda: app.task(lambda order: None, name="t", skip_if=lambda ordr: True), "Did you mean 'order'"),
        (app.task(lambda: None, name="plain").enqueue_on_commit, "actorq.django"),
    ]:
        with pytest.raises(ConfigError, match=message):
            define()
