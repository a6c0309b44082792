import asyncio
import contextlib
import logging
from dataclasses import dataclass
from datetime import timedelta

import msgspec
import pytest

from actorq import Breaker, Concurrency, JobFailed, JobNotFound, Permanent, Unique, WrongState, durable
from actorq.actors.dispatcher import steps
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.codec import set_aside
from actorq.wire.messages import GuardedTurn


@dataclass
class Address:
    city: str


def test_a_waiting_job_says_what_it_waits_for_and_a_signal_resumes_it(app, harness):
    @app.task
    async def ship() -> str:
        return (await durable.wait_for("address", Address)).city

    job = ship.enqueue_sync()
    harness.drain_sync()
    status = job.status_sync()
    assert (status.state, status.awaited_signals) == ("waiting", ["address"])
    assert status.reason == "it waits for signal 'address'"

    job.signal_sync("other", 1)
    assert harness.drain_sync() == 0
    job.signal_sync("address", Address("Oslo"))
    harness.drain_sync()
    assert job.result_sync() == "Oslo"


def test_signals_that_come_before_the_wait_are_read_once_each_and_in_order(app, harness):
    @app.task
    async def collect() -> list:
        read = []
        for _ in range(3):
            read.append(await durable.wait_for(["a", "b"], int))
            await durable.sleep(5)
        return read

    job = collect.enqueue_sync()
    for name, value, signal_id in [("b", 1, "one"), ("b", 1, "one"), ("a", 2, None), ("b", 3, None)]:
        job.signal_sync(name, value, id=signal_id)
    harness.drain_sync()

    assert job.result_sync() == [("b", 1), ("a", 2), ("b", 3)]
    job.signal_sync("b", 1, id="one")
    with pytest.raises(WrongState, match="has ended as done"):
        job.signal_sync("b", 4)
    with pytest.raises(JobNotFound):
        app.job("nobody").signal_sync("b")


def test_a_signal_that_comes_while_the_job_is_running_is_not_lost(app, harness):
    @durable.step
    async def ask() -> None:
        await job.signal("answer", 42)

    @app.task
    async def converse() -> int:
        await ask()
        return await durable.wait_for("answer", int)

    job = converse.enqueue_sync()
    harness.drain_sync()

    assert job.result_sync() == 42


def test_a_signal_of_the_wrong_type_is_noted_and_dropped_and_the_wait_goes_on(app, harness):
    job = app.task(lambda: durable.wait_for_sync("address", Address).city, name="ship").enqueue_sync()
    job.signal_sync("address", {"town": "Oslo"})
    harness.drain_sync()
    status = job.status_sync()
    assert (status.state, status.history[-1].event) == ("waiting", "signal dropped")

    job.signal_sync("address", {"city": "Oslo"})
    harness.drain_sync()
    assert job.result_sync() == "Oslo"


def test_too_many_unread_signals_are_refused(app, harness, monkeypatch):
    monkeypatch.setattr(steps, "MAX_UNREAD_SIGNALS", 1)
    job = app.task(lambda: None, name="deaf").enqueue_sync()
    job.signal_sync("a")

    with pytest.raises(WrongState, match="1 unread signals"):
        job.signal_sync("a")


def test_a_timeout_is_recorded_so_a_late_signal_goes_to_the_next_wait(app, harness):
    @app.task
    async def patient() -> list:
        with contextlib.suppress(TimeoutError):
            return ["first", await durable.wait_for("answer", timeout=timedelta(days=3))]
        await durable.sleep(60)
        return ["second", await durable.wait_for("answer", timeout=0)]

    job = patient.enqueue_sync()
    harness.drain_sync()
    harness.advance_sync(timedelta(days=3, seconds=1))
    job.signal_sync("answer", 1)
    harness.drain_sync()

    assert job.result_sync() == ["second", 1]


def test_a_suspension_is_no_failure_and_cannot_be_swallowed(app, harness, ran, caplog):
    after = durable.step(name="after")(lambda: ran.append("after"))

    @app.task(gates=[Breaker("provider", failures=1)])
    async def careless() -> str:
        try:
            with contextlib.suppress(Exception):
                await durable.wait_for("go")
        except BaseException:
            return "swallowed"
        finally:
            after()
        return "resumed"

    careless.on("retry", "buried", "released", "done")(lambda event: ran.append(event.name))
    job = careless.enqueue_sync()
    harness.drain_sync()
    assert (job.status_sync().state, ran, app.breaker_state_sync("provider")) == ("waiting", [], "closed")

    job.signal_sync("go")
    harness.drain_sync()
    assert (job.result_sync(), ran) == ("resumed", ["after", "done"])
    assert not [each for each in caplog.records if each.levelno >= logging.WARNING]


async def with_gather(*branches):
    return await asyncio.gather(*branches)


async def with_task_group(*branches):
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(branch) for branch in branches]
    return [task.result() for task in tasks]


@pytest.mark.parametrize("together", [with_gather, with_task_group])
def test_a_job_is_suspended_only_when_no_branch_has_a_step_to_run(app, harness, ran, together):
    @durable.step
    async def slow(n: int) -> int:
        await asyncio.sleep(0.02)
        ran.append(n)
        return n

    async def two_steps():
        return await slow(1) + await slow(2)

    async def not_durable():
        if "again" not in ran:
            ran.append("again")
            await asyncio.Event().wait()

    @app.task
    async def branches() -> list:
        return await together(durable.wait_for("go"), two_steps(), not_durable(), durable.sleep(60))

    job = branches.enqueue_sync()
    harness.drain_sync()
    assert (job.status_sync().reason, ran) == ("it waits for signal 'go'; it sleeps", ["again", 1, 2])

    job.signal_sync("go", "now")
    harness.drain_sync()
    assert (job.result_sync(), ran) == (["now", 3, None, None], ["again", 1, 2])


def test_a_waiting_job_keeps_its_unique_key_and_gives_up_its_permit(app, harness):
    @app.task(unique=Unique("{n}"), gates=[Concurrency("one", limit=1)])
    def wait(n: int) -> None:
        durable.wait_for_sync("go")

    first, second = wait.enqueue_sync(1), wait.enqueue_sync(2)
    harness.drain_sync()

    assert [job.status_sync().awaited_signals for job in (first, second)] == [["go"], ["go"]]
    assert wait.enqueue_sync(1).id == first.id


def test_a_deadline_ends_a_wait(app, harness):
    job = app.task(lambda: durable.wait_for_sync("go"), name="wait").options(deadline=60).enqueue_sync()
    harness.drain_sync()
    harness.advance_sync(61)
    harness.drain_sync(raise_errors=False)

    assert "deadline" in job.status_sync().reason


def test_a_harness_can_leave_sleeps_to_the_test(app, harness):
    harness.skip_sleeps = False
    job = app.task(lambda: durable.sleep_sync(60), name="nap").enqueue_sync()
    harness.drain_sync()
    status = job.status_sync()
    assert (status.state, status.due_at) == ("delayed", harness.now + timedelta(seconds=60))

    harness.advance_sync(60)
    assert (harness.drain_sync(), job.status_sync().state) == (1, "done")


def test_a_turn_that_an_old_worker_hands_back_waits_for_a_newer_one(app, harness):
    job = app.task(lambda: durable.wait_for_sync("go"), name="wait").enqueue_sync()
    harness.drain_sync()
    job.signal_sync("go", 7)
    turn = harness.world.queues[work_queue("default")].popleft()
    assert type(turn) is GuardedTurn and msgspec.to_builtins(turn)[0] != 10

    harness.world.send(DISPATCHER, set_aside("queue default", "this actorq does not know it", turn))
    assert "too old" in job.status_sync().reason
    harness.drain_sync()
    assert job.result_sync() == 7


def test_children_give_their_results_in_order_and_wake_their_parent_once(app, harness):
    @app.task
    def square(n: int) -> int:
        return n * n

    @app.task
    async def parent() -> list[int]:
        return await durable.call_all(square.bind(n % 20) for n in range(30))

    job = parent.enqueue_sync()

    assert (harness.drain_sync(), job.result_sync()) == (32, [(n % 20) ** 2 for n in range(30)])


def test_a_child_that_fails_raises_and_a_retry_starts_only_that_child_again(app, harness, ran):
    @app.task
    def child(n: int) -> int:
        ran.append(n)
        if n == 1 and ran.count(1) == 1:
            raise Permanent("not yet")
        return n

    @app.task
    def parent() -> list[int]:
        try:
            return durable.call_all_sync(child.bind(n) for n in range(3))
        except JobFailed as error:
            ran.append(error.status.error)
            raise

    job = parent.enqueue_sync()
    harness.drain_sync(raise_errors=False)
    harness.advance_sync(10)
    harness.drain_sync()

    assert (job.result_sync(), ran) == ([0, 1, 2], [0, 1, 2, "Permanent: not yet", 1])


def test_cancelling_a_job_cancels_its_children_and_theirs(app, harness):
    @app.task
    def level(n: int) -> None:
        return durable.call_sync(level.bind(n - 1)) if n else durable.wait_for_sync("never")

    job = level.enqueue_sync(2)
    harness.drain_sync()
    assert len(harness.enqueued_sync()) == 3

    job.cancel_sync()
    assert (harness.enqueued_sync(), app.stats_sync()["default"].cancelled) == ([], 3)


@pytest.mark.parametrize("option", [{"order_by": "{key}"}, {"unique": Unique("{key}")}], ids=["order", "unique"])
def test_a_child_that_could_only_start_after_its_parent_fails_at_once(app, harness, option):
    @app.task(**option)
    def again(key: int) -> str:
        try:
            return durable.call_sync(again.bind(key))
        except JobFailed as error:
            return error.status.reason

    job = again.enqueue_sync(1)
    harness.drain_sync()

    assert job.result_sync().endswith("which waits for it")


def test_a_waiting_job_keeps_its_place_in_line(app, harness, ran):
    @app.task(order_by="{key}")
    def deliver(key: int, n: int) -> None:
        durable.sleep_sync(60 - n)
        ran.append(n)

    for n in range(3):
        deliver.enqueue_sync(1, n)
    harness.drain_sync()

    assert ran == [0, 1, 2]
