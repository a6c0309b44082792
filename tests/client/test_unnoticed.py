"""Plain jobs whose producer died before it told the ledger, and a broker that falls silent."""

import asyncio

import pytest

from actorq import BrokerUnreachable
from actorq.broker.memory import MemoryConnection
from actorq.client import doctor, queries, work_queues
from actorq.link.tasks import in_background
from actorq.runtime.monitor import ActorMonitor
from actorq.telemetry.metrics import BACKLOG
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.messages import Notice, Turn
from tests.support.in_memory import transport_to_actors
from tests.support.ledger import job, lease, verdict

pytestmark = pytest.mark.anyio
QUEUE = work_queue("default")


@pytest.fixture
async def transport():
    async with transport_to_actors() as transport:
        await transport.link.send(DISPATCHER, verdict("earlier"))
        yield transport


async def test_a_cancel_of_their_queue_covers_them_in_the_broker_and_in_a_worker(transport, monkeypatch):
    async def report_after_emptying(*arguments, empty=work_queues._empty):
        count = await empty(*arguments)
        await transport.link.send(DISPATCHER, lease("held", started_at=0.0))
        return count

    monkeypatch.setattr(work_queues, "_empty", report_after_emptying)
    monkeypatch.setattr(work_queues, "REPORTED_WITHIN", 0)
    await transport.link.send(DISPATCHER, Notice(job("0")))
    for number in range(10):
        await transport.link.send(QUEUE, Turn(job(str(number))))

    assert await work_queues.cancel_queue(transport, "default") == 11

    assert (await queries.stats(transport))["default"].cancelled == 11
    assert not (await transport.depth(QUEUE)).messages


async def test_a_cancel_of_a_queue_can_wait_for_a_job_whose_start_was_not_yet_reported(transport, monkeypatch):
    reported = asyncio.Event()

    async def report_start(*_):
        await transport.link.send(DISPATCHER, lease("begun"))
        reported.set()
        return 0

    monkeypatch.setattr(work_queues, "_empty", report_start)
    monkeypatch.setattr(work_queues, "REPORTED_WITHIN", 0)
    await transport.link.send(DISPATCHER, Notice(job("begun")))

    cancelling = asyncio.create_task(work_queues.cancel_queue(transport, "default", wait=True))
    await reported.wait()
    _, still_waiting = await asyncio.wait([cancelling], timeout=0.5)
    await transport.link.send(DISPATCHER, verdict("begun", "cancelled"))

    assert (await cancelling, still_waiting) == (1, {cancelling})


async def test_no_count_of_their_queue_is_zero(transport):
    await transport.link.send(QUEUE, Turn(job("a")))
    monitor = ActorMonitor(DISPATCHER, transport.link)
    monitor.status.leads = monitor.status.has_store = monitor.status.has_broker = True

    assert (await queries.stats(transport))["default"].ready == 1
    assert [queue.stats.ready for queue in await queries.list_queues(transport)] == [1]
    async with in_background(monitor.run):
        assert [value for metric, _, value in await monitor.measure() if metric == BACKLOG] == [1]


@pytest.mark.parametrize(
    ("silent", "call"),
    [
        ("depth", lambda transport: doctor.health(transport, timeout=0.1)),
        ("depth", queries.stats),
        ("depth", lambda transport: work_queues.take(transport, "default", timeout=60)),
        ("exists", lambda transport: doctor.broker.check_topology(transport, [])),
        ("exists", lambda transport: transport.exists("t.raw.default")),
        ("declare", lambda transport: doctor.broker.check_topology(transport, [])),
        ("cancel", lambda transport: work_queues.take(transport, "default", timeout=60)),
    ],
)
async def test_no_call_waits_for_a_silent_broker_beyond_its_timeout(transport, monkeypatch, silent, call):
    await transport.link.send(QUEUE, Turn(job("a")))
    await queries.stats(transport)
    transport.timeout = 0.4
    monkeypatch.setattr(MemoryConnection, silent, lambda *_: asyncio.Event().wait())

    with pytest.raises(BrokerUnreachable, match="did not answer within"):
        await asyncio.wait_for(call(transport), 30)
