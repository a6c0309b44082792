import contextlib
import signal
from collections import Counter

import aio_pika
import pytest
from pamqp.header import ContentHeader

from devkit.relay import Relay
from tests.apps import chores
from tests.support.queues import await_work_queue, on_work_queue


def publish(fleet, body, **properties):
    message = aio_pika.Message(body, **properties)
    on_work_queue(fleet, lambda channel, queue: channel.default_exchange.publish(message, queue))


def test_plain_jobs_go_on_while_the_dispatcher_is_down(fleet):
    fleet.use(chores.app)
    dispatcher = fleet.actors("dispatcher")
    fleet.worker("tests.apps.chores:app", "--lease", 2)
    long = chores.wait_async.enqueue_sync()
    fleet.await_state(long, "running")

    fleet.kill(dispatcher)
    chores.app.enqueue_many_sync(chores.tick.bind() for _ in range(5000))
    chores.app.enqueue_many_sync(chores.tick.bind(seconds=1.5) for _ in range(40))
    fleet.journal.wait_for("start", 5041)
    fleet.actors("dispatcher")

    fleet.await_counts(done=5040, running=1, ready=0)
    assert len(fleet.journal.read("start")) == 5041


def test_a_deleted_work_queue_comes_back_and_its_running_job_runs_once(fleet, start_worker):
    worker = start_worker()
    job = chores.wait_async.enqueue_sync()
    fleet.journal.wait_for("start")

    on_work_queue(fleet, lambda channel, queue: channel.queue_delete(queue))
    fleet.await_log(worker, "Trying again")

    chores.tick.enqueue_sync().result_sync(timeout=60)
    fleet.journal.open("go")
    fleet.await_counts(done=2)
    assert len(fleet.journal.read("start", id=job.id)) == 1


def test_cut_connections_lose_no_job_and_repeat_none(fleet, start_worker):
    with contextlib.closing(Relay(fleet.url)) as relay:
        start_worker("--concurrency", 8, env={"ACTORQ_URL": relay.url})
        calls = [chores.wait_async.bind(), *(chores.tick.bind(seconds=0.005) for _ in range(1499))]
        chores.app.enqueue_many_sync(calls)
        for started in (1, 500, 1000):
            fleet.journal.wait_for("start", started)
            relay.cut()

        fleet.await_counts(done=1499, running=1)
        fleet.journal.open("go")
        fleet.await_counts(done=1500)

    assert list(Counter(line["id"] for line in fleet.journal.read("start")).values()) == [1] * 1500


def test_unreadable_bodies_are_kept_with_a_reason_and_stop_nothing(fleet, start_worker):
    worker = start_worker()
    chores.tick.enqueue_sync().result_sync(timeout=60)

    for body in (b"", b'{"task": "ti', b"\x92\x63\x90", b"\x92\x01\x91\x92\x0a\xc4\x01\x8d"):
        publish(fleet, body)

    chores.tick.enqueue_sync().result_sync(timeout=60)
    fleet.await_counts(done=2, buried=4)
    assert "Trying again" not in worker.log.read_text()


@pytest.mark.parametrize("properties", [{"headers": {"<?>": 1}}, {"content_type": "<?>"}], ids=["header", "property"])
def test_a_message_whose_properties_are_not_text_stops_nothing(fleet, start_worker, monkeypatch, properties):
    start_worker()
    chores.tick.enqueue_sync().result_sync(timeout=60)
    marshal = ContentHeader.marshal  # pamqp would refuse to write the byte.
    monkeypatch.setattr(ContentHeader, "marshal", lambda header: marshal(header).replace(b"<?>", b"<\x8d>"))

    publish(fleet, b"foreign", **properties)

    chores.tick.enqueue_sync().result_sync(timeout=15)
    fleet.await_counts(done=2, buried=1, timeout=15)


def test_a_worker_whose_lease_is_not_renewed_does_not_start_again_what_it_has_stopped(fleet, start_worker):
    worker = start_worker("--lease", 4)
    job = chores.wait_async.options(tags=["t"]).enqueue_sync()
    fleet.journal.wait_for("start")

    worker.popen.send_signal(signal.SIGSTOP)  # The supervisor alone, which sends the heartbeats.
    try:
        await_work_queue(fleet, lambda _, consumers: not consumers)
        fleet.journal.wait_for("end")
        assert len(fleet.journal.read("start")) == 1
        fleet.journal.open("go")
    finally:
        worker.popen.send_signal(signal.SIGCONT)

    assert fleet.await_state(job, "done").attempt == 1
