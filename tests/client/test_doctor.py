"""What `doctor` finds, and the fixes that it gives."""

import contextlib
import json
import os
import signal
import time

import pytest

from actorq import App
from actorq.broker.port import BrokerState, Queue
from actorq.client.doctor import lost
from actorq.client.doctor.processes import Process, check_clocks, check_versions
from actorq.client.sync import run_blocking
from actorq.testing import Harness
from actorq.wire.addresses import DEAD_LETTERS, raw_queue, work_queue
from devkit.rabbitmq import RabbitNode
from devkit.waiting import wait_until
from tests.apps import steady
from tests.support.command import command  # noqa: F401
from tests.support.fleet import Fleet
from tests.support.queues import await_work_queue, on_work_queue

APP = "tests.apps.operated:app"

app = App()


@app.task
async def work() -> None: ...


@pytest.fixture
def harness():
    with Harness(app) as harness:
        yield harness


def problems(client=app, **options):
    return [finding for finding in client.doctor_sync(**options) if not finding.ok]


def name(harness, address):
    return harness.world.transport.topology.name(address)


def test_jobs_that_are_delayed_put_or_taken_are_no_problem(harness):
    work.options(delay=3600).enqueue_sync()
    for body in (1, 2):
        app.put_sync("q", body)
    app.take_sync("q")
    assert [(each.check, each.ok) for each in app.doctor_sync()] == [
        (check, True)
        for check in (
            "broker",
            "alarms",
            "rights",
            "limits",
            "policies",
            "topology",
            "actors",
            "workers",
            "versions",
            "clocks",
            "schedules",
            "queues",
            "jobs",
        )
    ]


def test_ready_jobs_with_no_worker_or_in_a_paused_queue_are_reported_with_the_command_to_run(harness):
    work.enqueue_sync()
    assert [each.fix for each in problems()] == ["actorq worker MODULE:APP --queues default"]
    app.pause_sync("default")
    assert [each.fix for each in problems()] == ["actorq resume default"]


def test_an_old_broker_is_reported(harness, monkeypatch):
    async def examine(*_):
        return BrokerState("RabbitMQ", "3.9.29", alarm=False)

    monkeypatch.setattr("actorq.broker.memory.MemoryConnection.examine", examine)
    [problem] = problems()
    assert problem.detail == "RabbitMQ 3.9.29" and "3.13" in problem.fix


def test_a_missing_queue_for_dead_letters_is_reported(harness):
    del harness.world.broker.queues[name(harness, DEAD_LETTERS)]
    assert [each.check for each in problems()] == ["topology"]


def test_raw_jobs_and_tickets_that_the_broker_lost_are_named_and_sent_again(harness, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("actorq.actors.scheduler.climb", lambda step, ticket: None)
        ids = [app.put_sync("q", "taken"), app.put_sync("q", "delayed", delay=5), app.put_sync("q", "ready")]
        app.take_sync("q", timeout=5)
        harness.advance_sync(1)
    harness.world.broker.queues[name(harness, raw_queue("q"))].ready.clear()
    assert [each.ids for each in problems()] == [ids[2:]]
    harness.advance_sync(60)
    assert app.take_sync("q", wait=0).body == "delayed"  # It gets another ticket by itself.
    assert [sorted(each.ids) for each in problems()] == [ids[::2]]
    assert problems(resend=True) == problems() == []
    assert sorted(app.take_sync("q", wait=0).body for _ in range(2)) == ["ready", "taken"]


def test_a_job_that_was_only_on_its_way_is_not_called_lost(harness, monkeypatch):
    work.enqueue_sync()
    harness.advance_sync(0)
    ready = harness.world.broker.queues[name(harness, work_queue("default"))].ready
    parcel, look, seen = ready.popleft(), lost._look, []

    async def look_and_then_deliver(*arguments):
        seen.append(await look(*arguments))
        ready.append(parcel)
        return seen[-1]

    monkeypatch.setattr(lost, "_look", look_and_then_deliver)
    assert app.doctor_sync()[-1].ok and list(map(len, seen)) == [1, 0]


def test_a_unique_job_that_was_purged_is_named_and_sent_again_and_frees_its_key(fleet, command):  # noqa: F811
    def doctor(*options):
        return command("doctor", "--url", fleet.url, "--namespace", fleet.namespace, *options)

    fleet.queues |= {"mail", "slow", "unserved"}
    assert "actorq actor all" in doctor()[1]
    fleet.start("worker", APP, "--queues", "slow")
    actors = fleet.actors()
    job = fleet.client.enqueue("rebuild", {"name": "index"})
    fleet.await_state(job, "ready")
    await_work_queue(fleet, lambda messages, _: messages, "unserved")

    async def purge(channel, queue):
        await (await channel.get_queue(queue)).purge()

    on_work_queue(fleet, purge, "unserved")
    fleet.client.pause_schedule("beat")
    status, out, _ = doctor()
    assert status == 1 and job.id in out and "Fix: actorq doctor --resend" in out
    assert json.loads(doctor("--resend", "--json")[1])[-1]["ids"] == [job.id]
    fleet.start("worker", APP, "--queues", "unserved")
    assert job.result(60) == "index"
    assert fleet.client.enqueue("rebuild", {"name": "index"}).id != job.id
    actors.popen.send_signal(signal.SIGSTOP)
    assert {each.state for each in fleet.client.health(timeout=0.5)} == {"silent"}
    actors.popen.send_signal(signal.SIGCONT)


def test_a_queue_that_was_declared_otherwise_is_reported(fleet):
    transport, mailbox = fleet.client.transport(), f"{fleet.namespace}.mailbox.tags"
    for queue in (*transport.topology.queues(DEAD_LETTERS), Queue(mailbox)):
        run_blocking(transport.declare(queue))
    topology, _ = problems(fleet.client)
    assert mailbox in topology.detail and "inequivalent" in topology.detail


def test_an_alarm_is_reported():
    with RabbitNode() as node, contextlib.closing(Fleet(node.url)) as fleet:
        assert [each.check for each in problems(fleet.client)] == ["actors"]
        node.ctl("set_vm_memory_high_watermark", "absolute", "1")
        assert [each.check for each in problems(fleet.client)] == ["alarms"]
        node.ctl("set_vm_memory_high_watermark", "0.6")


def test_a_job_whose_task_no_worker_has_is_reported(harness):
    job = app.enqueue_sync("wrok")
    [problem] = problems()
    assert (problem.ids, "wrok" in problem.detail) == ([job.id], True)


def test_actors_that_are_older_than_a_worker_or_a_client_are_reported():
    old, new = Process("old", "0.1", 0), Process("new", "0.10.2", 0)
    assert check_versions([new], [old, Process("not installed", "", 0)]).ok
    assert check_versions([old, new], [new]).detail == "actorq 0.1, 0.10.2. Older than the rest: old."


def test_a_clock_that_is_off_by_more_than_a_second_is_reported():
    found = check_clocks([Process("a", "", 0.9), Process("b", "", -40), Process("c", "", 7)])
    assert (found.ok, found.detail) == (False, "Compared with this machine, b is 40 s behind, c is 7 s ahead.")


def test_a_queue_that_stands_still_and_a_worker_that_hangs_or_has_a_wrong_clock_are_reported(fleet, monkeypatch):
    monkeypatch.setattr("actorq.client.doctor.jobs.STALL_WITH_FULL_SLOTS", 1)
    fleet.use(steady.app)
    fleet.actors()
    fleet.worker("tests.apps.steady:app", "--concurrency", 1)
    assert steady.work.enqueue_sync(1).result_sync(60) == 1
    assert wait_until(lambda: not problems(fleet.client), timeout=30), problems(fleet.client)

    with monkeypatch.context() as patch:
        patch.setattr(fleet.client.transport(), "now", lambda: time.time() - 20)
        [problem] = problems(fleet.client)
    assert "the dispatcher actor is 20 s ahead" in problem.detail and "and 1 more" in problem.detail

    holder = fleet.await_state(steady.work.enqueue_sync(2, latch="go"), "running")
    steady.work.enqueue_sync(3)
    assert wait_until(lambda: [each.ids for each in problems(fleet.client)] == [[holder.id]], timeout=30)

    os.kill(fleet.journal.read("started")[-1]["pid"], signal.SIGSTOP)
    assert "workers" in [each.check for each in problems(fleet.client)]
