"""`doctor`'s checks, against the real actors on the in-memory broker and a virtual clock."""

import asyncio
import functools

import pytest

from actorq import App, Secret
from actorq.broker.memory import MemoryBroker
from actorq.broker.port import BrokerState
from actorq.client.broker_transport import BrokerTransport
from actorq.client.doctor import lost
from actorq.client.doctor.processes import Process, check_clocks, check_versions
from actorq.compose import all_actors
from actorq.link.link import Link
from actorq.link.tasks import cancel_the_rest
from actorq.model.settings import Retention
from actorq.model.values.encryption import VARIABLE, new_key
from actorq.runtime.loop import serve
from actorq.runtime.store import Store
from actorq.testing import Harness
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Announce, Heartbeat, Lease
from tests.simulation import clock

CHECKS = "broker alarms rights limits policies topology actors workers versions clocks schedules queues jobs"

app = App()


@app.task
async def work() -> None: ...


@pytest.fixture
def broker():
    return MemoryBroker(clock.now)


def with_actors(test):
    """Run an async test, which must take `broker`, with `app` connected to it."""

    async def run(**fixtures):
        broker = fixtures["broker"]
        stores = [(actor, Store(actor)) for actor in all_actors(Retention()).values()]
        serving = [asyncio.create_task(serve(actor, store, Link(broker, "t"))) for actor, store in stores]
        await asyncio.sleep(1)
        try:
            with app.using(BrokerTransport(asyncio.get_running_loop(), Link(broker, "t"), 30)):
                await test(**fixtures)
            assert not any(task.done() for task in serving)
        finally:
            await cancel_the_rest()
            for _, store in stores:
                store.close()

    @functools.wraps(test)
    def run_in_virtual_time(**fixtures):
        with asyncio.Runner(loop_factory=clock.Loop) as runner:
            runner.run(run(**fixtures))

    return run_in_virtual_time


async def problems(**options):
    return [finding for finding in await app.doctor(**options) if not finding.ok]


async def add_worker_that_takes_nothing():
    await app.transport().send(DISPATCHER, Announce("w", ["default"], [], concurrency=2), Heartbeat(["w"], lease=1000))


@with_actors
async def test_jobs_that_are_delayed_put_or_taken_are_no_problem(broker):
    await work.options(delay=3600).enqueue()
    for body in (1, 2):
        await app.put("q", body)
    await app.take("q")
    assert [(each.check, each.ok) for each in await app.doctor()] == [(check, True) for check in CHECKS.split()]


@with_actors
async def test_ready_jobs_with_no_worker_or_in_a_paused_queue_are_reported_with_the_command_to_run(broker):
    await work.enqueue()
    assert [each.fix for each in await problems()] == ["actorq worker MODULE:APP --queues default"]
    await app.pause("default")
    assert [each.fix for each in await problems()] == ["actorq resume default"]


@with_actors
async def test_a_worker_that_does_not_answer_and_its_queue_that_stands_still_are_reported(broker):
    await add_worker_that_takes_nothing()
    await work.enqueue()
    assert [each.detail for each in await problems()] == ["Of 1 worker processes, 0 answer."]
    await asyncio.sleep(60)
    silent, stalled = await problems()
    assert "heartbeats: w." in silent.detail and "though slots are free" in stalled.detail


@with_actors
async def test_a_job_that_was_put_long_ago_does_not_pass_for_a_queue_that_stands_still(broker):
    await app.put("default", 1)
    await asyncio.sleep(100)
    await add_worker_that_takes_nothing()
    await work.enqueue()
    assert [each.check for each in await problems()] == ["workers"]


@with_actors
async def test_a_job_that_runs_on_after_its_cancel_is_reported(broker):
    job = await work.options(id="stubborn").enqueue()
    await app.transport().send(DISPATCHER, Lease(job.id, 1, 1, work.name, "default", "w", started_at=clock.now()))
    assert [each.ids for each in await problems() if each.check == "jobs"] == []
    await job.cancel()
    assert [each.ids for each in await problems() if each.check == "jobs"] == [[job.id]]


@with_actors
async def test_a_job_whose_task_no_worker_has_is_reported(broker):
    job = await app.enqueue("wrok")
    [problem] = await problems()
    assert (problem.ids, "wrok" in problem.detail) == ([job.id], True)


@with_actors
async def test_an_old_broker_and_a_very_low_size_limit_are_reported(broker, monkeypatch):
    async def examine(*_):
        return BrokerState("RabbitMQ", "3.9.29", alarm=False, max_message_bytes=4096)

    monkeypatch.setattr("actorq.broker.memory.MemoryConnection.examine", examine)
    old, low = await problems()
    assert old.detail == "RabbitMQ 3.9.29" and "3.13" in old.fix
    assert "4,096 bytes" in low.detail and "max_message_size" in low.fix


@with_actors
async def test_a_missing_queue_for_dead_letters_is_reported(broker):
    assert await problems() == []  # A client that has yet to use the mailboxes would declare it again.
    del broker.queues["t.dead.letters"]
    assert [each.check for each in await problems()] == ["topology"]


@with_actors
async def test_raw_jobs_and_tickets_that_the_broker_lost_are_named_and_sent_again(broker, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("actorq.actors.scheduler.climb", lambda tx, ticket: None)
        ids = [await app.put("q", "taken"), await app.put("q", "delayed", delay=20), await app.put("q", "ready")]
        await app.take("q", timeout=5)
        await asyncio.sleep(1)
    broker.queues["t.raw.q"].ready.clear()
    assert [each.ids for each in await problems()] == [ids[2:]]
    await asyncio.sleep(60)
    assert (await app.take("q", wait=0)).body == "delayed"  # It gets another ticket by itself.
    assert [sorted(each.ids) for each in await problems()] == [sorted(ids[::2])]
    assert await problems(resend=True) == await problems() == []
    assert sorted([(await app.take("q", wait=0)).body for _ in range(2)]) == ["ready", "taken"]


@with_actors
async def test_a_job_that_was_only_on_its_way_is_not_called_lost(broker, monkeypatch):
    await work.enqueue()
    ready = broker.queues["t.work.default"].ready
    parcel, look, seen = ready.popleft(), lost._look, []

    async def look_and_then_deliver(*arguments):
        seen.append(await look(*arguments))
        ready.append(parcel)
        return seen[-1]

    monkeypatch.setattr(lost, "_look", look_and_then_deliver)
    assert (await app.doctor())[-1].ok and list(map(len, seen)) == [1, 0]


def test_actors_that_are_older_than_a_worker_or_a_client_are_reported():
    old, new = Process("old", "0.1", 0), Process("new", "0.10.2", 0)
    assert check_versions([new], [old, Process("not installed", "", 0)]).ok
    assert check_versions([old, new], [new]).detail == "actorq 0.1, 0.10.2. Older than the rest: old."


def test_a_clock_that_is_off_by_more_than_a_second_is_reported():
    found = check_clocks([Process("a", "", 0.9), Process("b", "", -40), Process("c", "", 7)])
    assert (found.ok, found.detail) == (False, "Compared with this machine, b is 40 s behind, c is 7 s ahead.")


@pytest.mark.parametrize("lacked", ["a task", "parameters", "a key"])
def test_a_job_that_no_worker_can_run_is_found_before_it_is_buried(lacked, monkeypatch):
    old, new = App(), App()

    @old.task
    def log_in(token: Secret[str]) -> None: ...

    @new.task(name="log_out" if lacked == "a task" else "log_in")
    def changed(token: Secret[str], user: int = 0) -> None: ...

    monkeypatch.setenv(VARIABLE, new_key())
    with Harness(old) as harness:
        harness.attach(new)
        job = changed.enqueue_sync(Secret("a"), **({"user": 7} if lacked == "parameters" else {}))
        if lacked == "a key":
            monkeypatch.setenv(VARIABLE, new_key())
        harness.drain_sync(raise_errors=False)

        (finding,) = [each for each in old.doctor_sync() if not each.ok]
        assert (finding.ids, f"wait for {lacked} that no worker has" in finding.detail) == ([job.id], True)
