"""Lone enqueues that leave from the caller's own thread or event loop, on a socket of their own."""

import asyncio
import contextlib
import os
import select
import threading
import time
import types
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from actorq import App, EnqueueUnknown
from actorq.client.portal import process_portal
from actorq.wire.addresses import DISPATCHER, work_queue
from devkit.relay import Relay
from devkit.waiting import wait_until
from tests.support.queues import on_channel, stored_ids, stored_jobs

WORK = work_queue("default")
WARM_UP = "warm-up"


class Producer:
    """An app whose direct socket is open, behind a relay that can lose its traffic."""

    def __init__(self, fleet, relay):
        self.fleet, self.relay = fleet, relay
        self.app = App(relay.url, namespace=fleet.namespace, enqueue_timeout=30)

        @self.app.task
        def echo(value: object) -> None: ...

        self.echo, self.transport = echo, self.app.transport()

    @property
    def socket(self):
        socket = self.transport._direct._socket
        return None if socket is None or socket.interrupted else socket

    def warm_up(self):
        assert wait_until(lambda: self.echo.enqueue_sync(WARM_UP) and self.socket, timeout=30, interval=0.001)

    def stored(self, address=WORK):
        values = (msgspec.json.decode(job.args)["value"] for job in stored_jobs(self.fleet, address))
        return [value for value in values if value != WARM_UP]


@pytest.fixture
def producer(fleet):
    with contextlib.closing(Relay(fleet.url)) as relay, (producer := Producer(fleet, relay)).app:
        producer.warm_up()
        yield producer


@contextlib.contextmanager
def io_thread_held():
    release = threading.Event()
    process_portal().loop.call_soon_threadsafe(release.wait, 30)
    try:
        yield
    finally:
        release.set()


def test_a_process_that_seldom_enqueues_opens_no_second_socket(fleet):
    for _ in range(5):
        fleet.client.put("default", 1)
    assert fleet.client.transport()._direct._keeping is None


def test_lone_jobs_need_no_other_thread_and_the_ledger_still_hears_of_them(producer):
    producer.echo.options(tags=["t"]).enqueue_sync(WARM_UP)
    began = time.monotonic()
    with io_thread_held():
        producer.echo.enqueue_sync("blocking")
        asyncio.run(awaited(producer.echo, "async"))
        producer.echo.options(tags=["t"]).enqueue_sync("tagged")
        producer.echo.options(delay=60).enqueue_sync("delayed")
    assert time.monotonic() - began < 30
    producer.app.close_sync()
    assert producer.stored() == ["blocking", "async"]
    assert sorted(producer.stored(DISPATCHER)) == ["async", "blocking", "delayed", "tagged"]


async def awaited(task, value):
    return await task.enqueue(value)


def test_order_holds_between_small_large_bulk_and_overlapping_enqueues(producer):
    echo, large = producer.echo, "x" * 100_000

    async def enqueue():
        await echo.enqueue(0)
        await echo.enqueue(large)
        await producer.app.enqueue_many(map(echo.bind, (1, 2)))
        for start in range(3, 103, 10):
            await asyncio.gather(*map(echo.enqueue, range(start, start + 10)))

    asyncio.run(enqueue())
    assert producer.stored() == [0, large, *range(1, 103)]


def test_many_threads_store_each_job_once(producer):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(producer.echo.enqueue_sync, range(200)))
    assert sorted(producer.stored()) == list(range(200))


def test_a_loop_that_is_blocked_past_the_timeout_holds_up_nobody_and_learns_of_its_confirm(producer):
    async def enqueue():
        producer.transport.timeout = 0.01
        first = asyncio.create_task(producer.echo.enqueue("first"))
        await asyncio.sleep(0)
        producer.transport.timeout = 30
        with ThreadPoolExecutor(1) as thread:
            thread.submit(producer.echo.enqueue_sync, "other thread").result()
        producer.echo.enqueue_sync("same thread")
        assert select.select([producer.socket], [], [], 30)[0]
        time.sleep(0.01)  # It blocks the loop.
        await first

    asyncio.run(enqueue())
    assert sorted(producer.stored()) == ["first", "other thread", "same thread"]


def test_an_enqueue_that_waited_its_turn_on_a_blocked_loop_is_still_sent(producer, monkeypatch):
    monkeypatch.setattr("actorq.client.broker_transport.SHORTEST_TIMEOUT", 30)

    async def enqueue():
        both = asyncio.gather(producer.echo.enqueue("first"), producer.echo.enqueue("second"))
        await asyncio.sleep(0)
        an_hour_later = types.SimpleNamespace(monotonic=lambda: time.monotonic() + 3600)
        monkeypatch.setattr("actorq.client.broker_transport.time", an_hour_later)
        await both

    asyncio.run(enqueue())
    assert producer.stored() == ["first", "second"]


def test_an_enqueue_that_waited_behind_one_that_was_never_confirmed_gets_no_time_beyond_its_timeout(producer):
    producer.transport.timeout, producer.relay.swallows_replies = 0.5, True

    async def enqueue():
        return await asyncio.gather(producer.echo.enqueue(1), producer.echo.enqueue(2), return_exceptions=True)

    _, second = asyncio.run(enqueue())
    producer.relay.swallows_replies = False
    producer.relay.cut()
    assert "within 0.1 s" in str(second)


@pytest.mark.parametrize("enqueue", [lambda task: task.enqueue_sync(1), lambda task: asyncio.run(awaited(task, 1))])
def test_a_confirm_that_never_comes_is_an_unknown_outcome(producer, enqueue):
    producer.transport.timeout, producer.relay.swallows_replies = 0.2, True
    with pytest.raises(EnqueueUnknown, match=r"may or may not run.*within 0.2 s") as caught:
        enqueue(producer.echo)
    producer.relay.swallows_replies = False
    producer.relay.cut()
    assert producer.socket is None
    assert stored_ids(producer.fleet, WORK)[-1:] == caught.value.ids


def test_a_job_whose_connection_is_cut_before_the_confirm_is_sent_again_and_the_socket_reopens(producer):
    socket, producer.relay.swallows = producer.socket, True
    with ThreadPoolExecutor(1) as thread:
        enqueuing = thread.submit(producer.echo.enqueue_sync, "cut off")
        assert wait_until(lambda: socket.unconfirmed and not producer.relay.is_clear, timeout=30, interval=0.01)
        producer.relay.swallows = False
        producer.relay.cut()
        enqueuing.result()
    producer.warm_up()
    assert "cut off" in producer.stored()


def test_a_cancelled_enqueue_does_not_lend_its_confirm_to_the_next(producer):
    async def enqueue():
        first = asyncio.create_task(producer.echo.enqueue(WARM_UP))
        await asyncio.sleep(0)
        first.cancel()
        await asyncio.wait([first])
        assert producer.socket is None
        await producer.echo.enqueue("next")

    asyncio.run(enqueue())
    assert producer.stored() == ["next"]


def test_a_job_for_a_deleted_queue_is_stored_once(producer):
    on_channel(producer.fleet, lambda channel: channel.queue_delete(producer.fleet.topology.name(WORK)))
    producer.echo.enqueue_sync("again")
    assert producer.stored() == ["again"]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_leaves_its_parents_socket_alone(producer):
    socket = producer.socket
    if (child := os.fork()) == 0:
        try:
            with producer.app:
                producer.echo.enqueue_sync("child")
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    producer.echo.enqueue_sync("parent")
    assert (producer.socket, producer.stored()) == (socket, ["child", "parent"])


def test_an_idle_socket_is_closed(request, monkeypatch):
    monkeypatch.setattr("actorq.link.direct.OPEN_AFTER", 1)
    monkeypatch.setattr("actorq.link.direct.IDLE_INTERVAL", 0.2)
    producer = request.getfixturevalue("producer")
    assert wait_until(lambda: producer.socket is None, timeout=30)


def test_the_broker_lets_go_of_a_direct_socket_whose_process_has_vanished(fleet, monkeypatch):
    monkeypatch.setattr("actorq.broker.rabbit.direct.HEARTBEAT", 1)
    with contextlib.closing(Relay(f"{fleet.url}?heartbeat=1")) as relay, (producer := Producer(fleet, relay)).app:
        producer.warm_up()
        socket = producer.socket
        assert select.select([socket], [], [], 30)[0]  # The broker's heartbeat, which is no answer to a publish.
        producer.echo.enqueue_sync(1)
        assert producer.stored() == [1]

        relay.swallows = True
        assert wait_until(lambda: not relay.is_clear, timeout=30)
        relay.swallows = False
        assert wait_until(lambda: socket.interrupted and relay.is_clear, timeout=30)


def test_a_socket_that_an_interrupted_caller_never_gave_back_is_replaced(request, monkeypatch):
    monkeypatch.setattr("actorq.link.direct.OPEN_AFTER", 1)
    monkeypatch.setattr("actorq.link.direct.IDLE_INTERVAL", 0.2)
    producer = request.getfixturevalue("producer")
    borrowed = []

    def has_borrowed_two():
        producer.echo.enqueue_sync(WARM_UP)
        with contextlib.suppress(IndexError):
            borrowed.append(producer.transport._direct._free.pop())
        return len(borrowed) == 2

    assert wait_until(has_borrowed_two, timeout=60) and borrowed[0].interrupted
    for socket in borrowed:
        socket.close()
