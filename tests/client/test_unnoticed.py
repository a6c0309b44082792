"""Plain jobs whose producer died before it told the ledger, and a broker that falls silent."""

import asyncio
import time

import pytest

from actorq import BrokerUnreachable
from actorq.actors.dispatcher import dispatcher
from actorq.actors.tags import tags
from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.client import clearing, doctor, lost, manual, queries
from actorq.client.session import Session
from actorq.compose import run_actor
from actorq.link.link import Link
from actorq.model.settings import Retention
from actorq.runtime.monitor import ActorMonitor
from actorq.telemetry.metrics import BACKLOG
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.messages import Notice, Turn
from tests.support.ledger import job, lease, verdict

pytestmark = pytest.mark.anyio
QUEUE = work_queue("default")


@pytest.fixture
async def session():
    broker = MemoryBroker(time.time)
    actors = [asyncio.create_task(run_actor(each, broker, "t", None)) for each in (dispatcher(Retention()), tags())]
    session = Session(None, Link(broker, "t"), 30)
    await session.link.send(DISPATCHER, verdict("earlier"))
    yield session
    await session.close()
    for actor in actors:
        actor.cancel()
    await asyncio.wait(actors)


async def test_a_cancel_of_their_queue_covers_them_in_the_broker_and_in_a_worker(session, monkeypatch):
    async def report_after_emptying(*arguments, empty=clearing._empty):
        count = await empty(*arguments)
        await session.link.send(DISPATCHER, lease("held", started_at=0.0))
        return count

    monkeypatch.setattr(clearing, "_empty", report_after_emptying)
    monkeypatch.setattr(clearing, "REPORTED_WITHIN", 0)
    await session.link.send(DISPATCHER, Notice(job("0")))
    for number in range(10):
        await session.link.send(QUEUE, Turn(job(str(number))))

    assert await clearing.cancel_queue(session, "default") == 11

    assert (await queries.stats(session))["default"].cancelled == 11
    assert not (await session.depth(QUEUE)).messages


async def test_a_cancel_of_a_queue_can_wait_for_a_job_whose_start_was_not_yet_reported(session, monkeypatch):
    reported = asyncio.Event()

    async def report_start(*_):
        await session.link.send(DISPATCHER, lease("begun"))
        reported.set()
        return 0

    monkeypatch.setattr(clearing, "_empty", report_start)
    monkeypatch.setattr(clearing, "REPORTED_WITHIN", 0)
    await session.link.send(DISPATCHER, Notice(job("begun")))

    cancelling = asyncio.create_task(clearing.cancel_queue(session, "default", wait=True))
    await reported.wait()
    _, still_waiting = await asyncio.wait([cancelling], timeout=0.5)
    await session.link.send(DISPATCHER, verdict("begun", "cancelled"))

    assert (await cancelling, still_waiting) == (1, {cancelling})


async def test_no_count_of_their_queue_is_zero(session):
    await session.link.send(QUEUE, Turn(job("a")))
    vitals = ActorMonitor(DISPATCHER, session.link)
    vitals.status.leads = vitals.status.has_store = vitals.status.has_broker = True

    assert (await queries.stats(session))["default"].ready == 1
    assert [queue.stats.ready for queue in await queries.list_queues(session)] == [1]
    assert [value for metric, _, value in await vitals.measure() if metric == BACKLOG] == [1]


@pytest.mark.parametrize(
    ("silent", "call"),
    [
        ("depth", lambda session: doctor.health(session, timeout=0.1)),
        ("depth", queries.stats),
        ("depth", lambda session: manual.take(session, "default", timeout=60)),
        ("exists", lambda session: doctor._check_topology(session, [])),
        ("exists", lambda session: lost.exists(session, "t.raw.default")),
        ("declare", lambda session: doctor._check_topology(session, [])),
        ("cancel", lambda session: manual.take(session, "default", timeout=60)),
    ],
)
async def test_no_call_waits_for_a_silent_broker_beyond_its_timeout(session, monkeypatch, silent, call):
    await session.link.send(QUEUE, Turn(job("a")))
    await queries.stats(session)
    session.timeout = 0.4
    monkeypatch.setattr(MemoryConnection, silent, lambda *_: asyncio.Event().wait())

    with pytest.raises(BrokerUnreachable, match="did not answer within"):
        await asyncio.wait_for(call(session), 30)
