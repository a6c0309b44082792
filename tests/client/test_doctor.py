"""What `doctor` finds on RabbitMQ and real processes, and the fixes that it gives."""

import contextlib
import json
import os
import signal
import time

from actorq.broker.port import Queue
from actorq.client.sync import run_blocking
from actorq.wire.addresses import DEAD_LETTERS
from devkit.rabbitmq import RabbitNode
from devkit.waiting import wait_until
from tests.apps import steady
from tests.support.command import command  # noqa: F401
from tests.support.fleet import Fleet
from tests.support.queues import await_work_queue, on_work_queue

APP = "tests.apps.operated:app"


def problems(client):
    return [finding for finding in client.doctor() if not finding.ok]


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
