import asyncio
import time

import pytest

from actorq.actors.dispatcher import dispatcher
from actorq.actors.tags import tags
from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.client.admin import cancel_jobs
from actorq.client.broker_transport import BrokerTransport
from actorq.compose import run_actor
from actorq.link.link import Link
from actorq.model.errors import ActorUnavailable
from actorq.model.settings import Retention
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Submit
from actorq.wire.transaction import Transaction
from tests.support.ledger import job

pytestmark = pytest.mark.anyio


@pytest.fixture
def broker():
    return MemoryBroker(time.time)


@pytest.fixture
async def transport(broker, monkeypatch):
    monkeypatch.setattr("actorq.client.admin.CANCEL_RENEWAL", 0.2)
    monkeypatch.setattr("actorq.client.broker_transport.ABSENCE", 0)
    monkeypatch.setattr(BrokerTransport, "notice_lag", 0)
    return BrokerTransport(asyncio.get_running_loop(), Link(broker, "t"), 30)


async def test_a_cancel_whose_answer_is_lost_still_returns_its_count(broker, transport, monkeypatch):
    answer, lost = Transaction.answer, []

    def lose_the_first_count(effects, question, value):
        if value == 1 and not lost:
            lost.append(value)
        else:
            answer(effects, question, value)

    monkeypatch.setattr(Transaction, "answer", lose_the_first_count)
    monkeypatch.setattr("actorq.client.broker_transport.ABSENCE", 30)
    await transport.link.send(DISPATCHER, Submit(job("a", tags=("t",))))
    async with asyncio.TaskGroup() as group, asyncio.timeout(30):
        actors = [group.create_task(run_actor(each, broker, "t", None)) for each in (dispatcher(Retention()), tags())]
        assert (await cancel_jobs(transport, "tag", ["t"], wait=False), lost) == (1, [1])
        for actor in actors:
            actor.cancel()


async def test_a_cancel_says_that_the_dispatcher_is_away(transport):
    with pytest.raises(ActorUnavailable, match="`actorq actor dispatcher`"):
        await cancel_jobs(transport, "tag", ["t"], wait=False)


async def test_plain_json_with_no_id_is_not_left_in_the_mailbox_by_a_stop_just_after_its_commit(
    broker, transport, monkeypatch
):
    async def stop_then_ack(connection, tags, ack=MemoryConnection.ack):
        if tags:
            actor.cancel()
            await asyncio.sleep(0)
        await ack(connection, tags)

    monkeypatch.setattr(MemoryConnection, "ack", stop_then_ack)
    connection = await transport.link.reconnector.ensure_declared(DISPATCHER)
    await connection.broadcast(transport.link.reconnector.topology.json_exchange, b'{"task": "work"}')
    actor = asyncio.create_task(run_actor(dispatcher(Retention()), broker, "t", None))
    await asyncio.wait([actor])

    left = broker.queues[transport.link.reconnector.topology.name(DISPATCHER)].ready
    assert not any(b"work" in body for body, *_ in left)
