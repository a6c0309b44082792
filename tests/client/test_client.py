import asyncio
import contextlib
import inspect
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from unittest import mock

import aio_pika
import msgspec
import pytest
from opentelemetry.sdk.trace import TracerProvider

from actorq import (
    ActorUnavailable,
    App,
    Client,
    ConfigError,
    InvalidArguments,
    JobFailed,
    JobNotFound,
    ResultTimeout,
    SyncClient,
)
from actorq.model.ids import new_id
from actorq.wire.addresses import work_queue
from tests.apps.errands import app, double, echo, fail
from tests.support.fleet import Fleet
from tests.support.queues import await_work_queue, on_channel, stored_ids, stored_jobs, take_parcels

WORK = work_queue("default")


@pytest.fixture
def idle(fleet):
    """No process runs, so jobs stay where the client put them."""
    fleet.use(app)
    return fleet


@pytest.fixture(scope="module")
def shared_fleet(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.actors("dispatcher")
        fleet.worker("tests.apps.errands:app")
        yield fleet


@pytest.fixture
def running(shared_fleet):
    shared_fleet.use(app)
    return shared_fleet


def stored_values(fleet):
    return [msgspec.json.decode(job.args)["value"] for job in stored_jobs(fleet, WORK)]


def test_overlapping_enqueues_are_packed(idle):
    async def enqueue_all():
        await asyncio.gather(*(echo.enqueue(number) for number in range(300)))

    asyncio.run(enqueue_all())
    parcels = take_parcels(idle, WORK)
    assert sum(map(len, parcels)) == 300 and len(parcels) < 150


def test_one_app_keeps_order_through_loops_in_turn_blocking_calls_and_closes(idle):
    async def calls():
        for number in (2, 3):
            await asyncio.sleep(0)
            yield echo.bind(number)

    async def enqueue_and_close():
        async with app:
            await echo.enqueue(0)

    async def enqueue_many():
        echo.enqueue_sync(1)
        return await app.enqueue_many(calls())

    asyncio.run(enqueue_and_close())
    app.close_sync()
    assert asyncio.run(enqueue_many()) == 2
    assert stored_values(idle) == [0, 1, 2, 3]


def test_threads_share_a_client(idle):
    with ThreadPoolExecutor(8) as threads:
        ids = [job.id for job in threads.map(echo.enqueue_sync, range(100))]
    assert sorted(stored_ids(idle, WORK)) == sorted(set(ids)) and len(set(ids)) == 100


FORKING = """
import multiprocessing, os, sys
from tests.apps.errands import echo

echo.enqueue_sync("parent")
if os.fork() == 0:
    echo.enqueue_sync("fork")
    sys.exit()
os.wait()
child = multiprocessing.get_context("fork").Process(target=echo.enqueue_sync, args=["process"])
child.start()
child.join()
echo.enqueue_sync("parent again")
"""


def test_forked_children_enqueue_and_each_process_tells_the_ledger_before_it_exits(idle):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", FORKING]
    done = subprocess.run(command, env=idle.environment, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert stored_values(idle) == ["parent", "fork", "process", "parent again"]
    assert len(set(stored_ids(idle))) == 4


def test_a_job_for_a_deleted_queue_is_still_stored(idle):
    echo.enqueue_sync(1)
    on_channel(idle, lambda channel: channel.queue_delete(idle.topology.name(WORK)))
    echo.enqueue_sync(2)
    assert stored_values(idle) == [2]


def test_a_bad_call_midway_stops_a_bulk_enqueue_with_all_before_it_stored_in_order(idle):
    with pytest.raises(InvalidArguments) as caught:
        app.enqueue_many_sync(echo.bind(object() if number == 3000 else number) for number in range(4000))
    assert caught.value.enqueued == 3000
    assert stored_values(idle) == list(range(3000))


def test_calls_from_a_slow_stream_leave_without_waiting_for_the_next(idle):
    async def stream():
        for number in range(2):
            yield echo.bind(number)
            await asyncio.to_thread(await_work_queue, idle, lambda parcels, _, sent=number + 1: parcels > sent)
        for number in range(2, 5000):
            yield echo.bind(number)
        yield "no call"

    async def enqueue():
        await echo.enqueue(-1)
        await app.enqueue_many(stream())

    with pytest.raises(ConfigError, match="5,000 calls before this one"):
        asyncio.run(enqueue())
    assert stored_values(idle) == list(range(-1, 5000))


def test_calls_from_a_slow_blocking_iterable_do_not_wait_for_a_full_send(idle, monkeypatch):
    def calls():
        yield echo.bind(0)
        await_work_queue(idle, lambda parcels, _: parcels == 2)
        yield echo.bind(1)

    monkeypatch.setattr("actorq.client.enqueue.SEND_DELAY", -1)
    echo.enqueue_sync(-1)
    assert app.enqueue_many_sync(calls()) == 2
    assert stored_values(idle) == [-1, 0, 1]


def test_the_broker_library_is_not_loaded_before_the_first_connection():
    program = "import sys, actorq.cli.commands; actorq.App(); print('aio_pika' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_bulk_enqueue_holds_only_part_of_its_input(idle, monkeypatch):
    monkeypatch.setattr("actorq.client.transport.MOST_BYTES", 256 << 10)
    echo.enqueue_sync()
    tracemalloc.start()
    try:
        assert app.enqueue_many_sync(echo.bind("x" * 20_000) for _ in range(1000)) == 1000
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_a_job_carries_the_trace_of_its_caller(idle):
    with TracerProvider().get_tracer("test").start_as_current_span("request") as span:
        echo.enqueue_sync()
        app.enqueue_many_sync([echo.bind()])
    echo.enqueue_sync()
    single, bulk, untraced = (job.trace for job in stored_jobs(idle, WORK))
    assert f"{span.context.trace_id:032x}-{span.context.span_id:016x}" in single["traceparent"]
    assert (bulk, untraced) == (single, None)


def test_questions_say_that_the_dispatcher_is_away_though_another_namespace_has_one(running, idle, monkeypatch):
    monkeypatch.setattr("actorq.client.broker_transport.ABSENCE", 0)
    job = idle.client.enqueue("echo")
    with pytest.raises(ActorUnavailable, match=f"dispatcher is not running in namespace '{idle.namespace}'"):
        job.status()
    with pytest.raises(ResultTimeout, match="dispatcher"):
        job.result(timeout=0)
    with pytest.raises(JobNotFound, match=job.id):
        running.client.job(job.id).status()


def test_a_handle_gives_the_typed_result_or_the_failure(running):
    job = double.enqueue_sync(Decimal("0.10"))
    assert job.result_sync(30) == Decimal("0.20")
    assert (job.status_sync().state, job.status_sync().args) == ("done", {"amount": "0.10"})
    with pytest.raises(JobFailed, match=r"buried.*no stock"):
        fail.enqueue_sync("no stock").result_sync(30)


def test_a_wait_that_runs_out_leaves_the_job_alone(running):
    job = echo.options(delay=3600).enqueue_sync()
    assert job.status_sync().state == "delayed"
    with pytest.raises(ResultTimeout, match=job.id):
        job.result_sync(0.3)
    assert job.status_sync().state == "delayed"


def test_the_same_id_again_is_the_same_job(running):
    assert [echo.options(id="once").enqueue_sync(value).result_sync(30) for value in (1, 2)] == [1, 1]


def test_clients_without_task_code_enqueue_by_name(running):
    async def by_name():
        async with Client(running.url, namespace=running.namespace) as client:
            return await (await client.enqueue("echo", {"value": 2**80})).result(30)

    assert asyncio.run(by_name()) == 2**80
    assert running.client.enqueue("double", {"amount": Decimal("1.5")}).result(30) == Decimal("3.0")
    with pytest.raises(InvalidArguments, match=r"'value'.*NaN"):
        running.client.enqueue("echo", {"value": float("nan")})


def test_another_language_enqueues_plain_json_and_its_garbage_stops_nothing(running):
    async def publish(channel):
        exchange = await channel.get_exchange(f"{running.namespace}.enqueue")
        for body in (b"\xff{", b'{"task": "double", "id": "plain", "args": {"amount": 0.10000000000000000001}}'):
            await exchange.publish(aio_pika.Message(body), "")

    on_channel(running, publish)
    assert running.client.job("plain").result(30) == Decimal("0.20000000000000000002")


KILLED = """
import os, signal
from tests.apps.errands import echo

print(echo.enqueue_sync(1).id, echo.enqueue_sync(2).id, flush=True)
os.kill(os.getpid(), signal.SIGTERM)
"""


def test_the_jobs_of_a_producer_that_is_killed_at_once_are_counted_and_waited_for(fleet):
    fleet.actors("dispatcher")
    killed = subprocess.run([sys.executable, "-c", KILLED], env=fleet.environment, capture_output=True, text=True)
    job = fleet.client.job(killed.stdout.split()[1])

    assert fleet.client.stats()["default"].ready >= 1
    with pytest.raises(ResultTimeout, match="may still be in its queue"):
        job.result(timeout=2)
    with pytest.raises(JobNotFound):
        fleet.client.job("mistyped").result(timeout=30)
    with ThreadPoolExecutor(1) as thread:
        result = thread.submit(job.result, 60)
        fleet.worker("tests.apps.errands:app")
        assert result.result() == 2
    with pytest.raises(JobNotFound):
        fleet.client.job(new_id()).result(timeout=30)


@pytest.mark.parametrize("kind", [Client, App])
def test_an_autospec_of_a_client_has_methods_that_can_be_awaited(kind):
    client = mock.create_autospec(kind, instance=True)

    async def use():
        await client.enqueue("echo", {"value": 1}, delay=1)
        await client.enqueue_many([])
        await client.cancel_tag("t", wait=True)

    asyncio.run(use())
    client.enqueue.assert_awaited_once_with("echo", {"value": 1}, delay=1)
    assert not inspect.isawaitable(client.enqueue_sync("echo"))
    with pytest.raises(TypeError):
        client.cancel_tag_sync("t", wiat=True)


def test_an_autospec_of_a_sync_client_has_methods_that_block():
    client = mock.create_autospec(SyncClient, instance=True)
    client.enqueue.return_value, client.stats.return_value = "job", {}
    assert (client.enqueue("echo"), client.stats()) == ("job", {})


def test_only_a_client_that_has_waited_for_a_result_asks_for_prompt_reports(idle):
    with pytest.raises(ResultTimeout):
        echo.enqueue_sync().result_sync(0)
    echo.enqueue_sync()
    assert [bool(job.reply_to) for job in stored_jobs(idle, WORK)] == [False, True]


# The C library's exit handler keeps the process alive for a while after Python has been finalized.
EXITING = """
import atexit, ctypes, time

@atexit.register
def late():
    with app:
        echo.enqueue_sync("late")
    loop = process_portal().loop
    loop.call_soon_threadsafe(loop.call_later, 0.8, int)
    time.sleep(0.3)  # Until the loop has no earlier timer left.

from actorq.client.portal import process_portal
from tests.apps.errands import app, echo

libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(800_000), None)
echo.enqueue_sync("early")
"""


def test_an_exit_handler_can_enqueue_and_a_timer_after_pythons_end_crashes_nothing(idle):
    done = subprocess.run([sys.executable, "-c", EXITING], env=idle.environment, capture_output=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")
    assert stored_values(idle) == ["early", "late"]
