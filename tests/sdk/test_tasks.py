import asyncio
import pickle
import subprocess
import sys

import pytest

from actorq import App, ConfigError, Retry, Tasks, current
from actorq.testing import Harness
from tests.apps.errands import echo
from tests.support.fleet import ROOT


def send(to: str) -> str:
    """Send it."""
    return to


def test_groups_nest_and_may_get_tasks_after_they_are_included():
    mail = Tasks(prefix="mail")
    app = App(include=[Tasks(include=[mail])])
    task = mail.task(queue="mail", aliases=["post"])(send)
    assert [(info.name, info.queue) for info in app.catalogue()] == [("mail.send", "mail"), ("post", "mail")]
    assert (task("me"), task.__doc__, task.bind("me").name) == ("me", "Send it.", "mail.send")


def test_a_repeated_name_or_alias_is_an_error():
    app, group = App(), Tasks()
    app.task(send)
    group.task(send)
    for repeat in (
        lambda: app.task(send),
        lambda: app.task(send, name="b", aliases=["send"]),
        lambda: app.include(group),
    ):
        with pytest.raises(ConfigError, match="already a task 'send'"):
            repeat()
    assert list(app.definitions) == ["send"]


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({"qeue": "a"}, "Did you mean 'queue'"),
        ({"retry": 3}, "attempts=3"),
        ({"timeout": 0}, "more than zero"),
        ({"aliases": "old"}, "must be a list"),
        ({"name": 7}, "must be a string"),
    ],
)
def test_a_mistaken_task_option_gets_its_fix(options, hint):
    with pytest.raises(ConfigError, match=hint):
        App().task(**options)(send)


def test_what_needs_an_app_a_loop_or_a_job_says_so():
    app = App()
    task = app.task(send)
    with pytest.raises(ConfigError, match="no app"):
        Tasks().task(send).bind("me")
    for call in (lambda: task.enqueue("me"), lambda: app.enqueue("send"), lambda: app.enqueue_many([])):
        with pytest.raises(RuntimeError, match=r"Call enqueue\w*_sync"):
            call()
    with pytest.raises(RuntimeError, match="only inside a job"):
        current()


# Strict mode reports an ignore that is not needed, so each one proves that its line is flagged.
TYPED_PROGRAM = """
from typing import assert_type
from actorq import App, Job, JobStatus, QueueStats, SyncClient

app = App()

@app.task
async def add(a: int, b: int = 1) -> int:
    return a + b

@app.task(queue="mail")
def greet(name: str) -> str:
    return name

async def main() -> None:
    job = assert_type(await add.enqueue(1, b=2), Job[int])
    assert_type(await job.result(timeout=1), int)
    assert_type(await job.status(), JobStatus)
    assert_type(await add(1), int)
    assert_type(await greet.options(delay=1).enqueue("a"), Job[str])
    assert_type(await app.enqueue_many(add.bind(n) for n in range(3)), int)
    assert_type(await app.cancel_tag("a", wait=True), int)
    await app.cancel_tag(1)  # type: ignore[arg-type]
    await add.enqueue("one")  # type: ignore[arg-type]
    await add.enqueue()  # type: ignore[call-arg]
    add.options(dealy=1)  # type: ignore[call-arg]

assert_type(greet("a"), str)
assert_type(greet.enqueue_sync("a").result_sync(), str)
assert_type(greet.enqueue_sync("a").status_sync(), JobStatus)
assert_type(app.enqueue_many_sync([greet.bind("a")]), int)
assert_type(app.count_tag_sync("a"), int)
assert_type(SyncClient().stats(), dict[str, QueueStats])
assert_type(SyncClient().enqueue("greet").status(), JobStatus)
greet.enqueue_sync(1)  # type: ignore[arg-type]
assert_type(add.bind(1).then(add).then(add, b=2).enqueue_sync().result_sync(), int)
add.bind(1).then(add).then(greet)  # type: ignore[arg-type]
add.bind(1).then(add).then(add, b="two")  # type: ignore[arg-type]
greet.bind(1)  # type: ignore[arg-type]
"""


def test_enqueue_and_its_twins_are_typed_as_calls_of_the_function():
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", "-c", TYPED_PROGRAM]
    checked = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_a_task_is_pickled_by_name_like_its_function():
    assert pickle.loads(pickle.dumps(echo)) is echo


def test_the_catalogue_lists_the_events_that_a_task_or_its_app_has_callbacks_for():
    app = App()
    watched = app.task(lambda: None, name="watched")
    app.task(lambda: None, name="plain")
    watched.on("retry", "buried")(print)
    app.on("cancelled", "buried")(print)

    assert {info.name: info.callbacks for info in app.catalogue()} == {
        "plain": ("buried", "cancelled"),
        "watched": ("buried", "cancelled", "retry"),
    }


def test_the_timeout_of_one_call_replaces_the_tasks():
    app = App()

    @app.task(timeout=3600, retry=Retry(attempts=1))
    async def wait() -> None:
        await asyncio.Event().wait()

    with Harness(app) as harness:
        job = wait.options(timeout=0.01).enqueue_sync()
        harness.drain_sync(raise_errors=False)
        assert "AttemptTimeout" in job.status_sync().explanation
    with pytest.raises(ConfigError, match="more than zero"):
        wait.options(timeout=0)


@pytest.mark.parametrize(
    ("method", "equivalent"),
    [("delay", r"send\.enqueue_sync\("), ("apply_async", r"send\.options\(delay="), ("s", r"send\.bind\(")],
)
def test_celerys_methods_point_to_ours(method, equivalent):
    task = App().task(name="mail.send-it")(send)
    with pytest.raises(AttributeError, match=f"has no attribute '{method}'. Use {equivalent}"):
        getattr(task, method)


def test_any_other_missing_attribute_is_an_ordinary_error():
    with pytest.raises(AttributeError, match=r"has no attribute 'colour'\.$"):
        _ = App().task(send).colour
