"""What static workflows have in common with durable functions."""

from datetime import timedelta

import pytest

from actorq import ConfigError, Permanent, chain, current, graph


@pytest.fixture
def broken():
    return set()


@pytest.fixture
def add(app, ran, broken):
    @app.task
    def add(total: int, name: str) -> int:
        if name in broken:
            raise Permanent(name)
        ran.append(name)
        return total + 1

    return add


def states(job):
    return [step.status_sync().state for step in job.steps.values()]


@pytest.mark.parametrize("wait", [0, timedelta(days=40)], ids=["at once", "after the rest was pruned"])
def test_kicking_a_buried_step_resumes_the_steps_after_it(app, harness, add, ran, broken, wait):
    broken.add("b")
    job = add.bind(0, "a").then(add, "b").then(add, "c").then(add, "d").enqueue_sync()
    harness.drain_sync(raise_errors=False)
    assert states(job) == ["done", "buried", "cancelled", "cancelled"]

    harness.advance_sync(wait)
    broken.clear()
    app.kick_sync(job.steps["add#2"].id)
    harness.drain_sync()

    status = job.batch.status_sync()
    assert (job.result_sync(), ran) == (4, list("abcd"))
    assert (status.done, status.ended, status.errors) == (4, 4, [])


def test_a_step_that_needs_two_buried_ones_runs_once_both_are_kicked(app, harness, add, ran, broken):
    broken.update("bc")
    job = graph({name: add.bind(0, name) for name in "abcd"}, after={"d": ["a", "b", "c"]}).enqueue_sync()
    harness.drain_sync(raise_errors=False)
    broken.clear()
    for name, expected in (("b", "cancelled"), ("c", "done")):
        app.kick_sync(job.steps[name].id)
        harness.drain_sync()
        assert job.status_sync().state == expected

    assert ran == list("abcd")


@pytest.mark.parametrize("ending", ["done", "buried", "cancelled", "queue"])
def test_on_failure_runs_once_unless_every_step_is_done(app, harness, add, ran, broken, ending):
    @app.task(tags=["user:7"])
    def alert() -> None:
        ran.append(("alert", current().batch.done, current().tags))

    broken.update("b" * (ending == "buried"))
    job = chain(*(add.options(tags=["user:7"]).bind(0, name) for name in "abc")).enqueue_sync(on_failure=alert.bind())
    harness.drain_sync(limit=1)
    if ending == "cancelled":
        app.cancel_tag_sync("user:7")
    elif ending == "queue":
        app.cancel_queue_sync("default")
    harness.drain_sync(raise_errors=False)

    assert ran == (list("abc") if ending == "done" else ["a", ("alert", 1, [])])
    assert job.batch.status_sync().total == 3 and not harness.enqueued_sync()


def test_on_failure_must_be_a_call(harness, add):
    with pytest.raises(ConfigError, match="on_failure must be a call"):
        chain(add.bind(0, "a")).enqueue_sync(on_failure=add)


def test_a_delay_counts_from_the_end_of_the_steps_before(harness, add, ran):
    chain(*(add.options(delay=60).bind(0, name) for name in "ab")).enqueue_sync()
    for seconds, expected in ((90, "a"), (59, "a"), (1, "ab")):
        harness.advance_sync(seconds)
        harness.drain_sync()
        assert ran == list(expected)
