"""The names of aiormq and aio-pika that actorq relies on, though they promise nothing of them."""

import asyncio

import pytest

from actorq.broker.port import Queue
from actorq.broker.rabbit import RabbitBroker

pytestmark = pytest.mark.anyio


@pytest.fixture
async def connection(rabbit_url):
    connection = await RabbitBroker(rabbit_url).connect()
    yield connection
    await connection.close()


async def test_deliveries_are_taken_out_before_they_reach_aiormq(connection, fleet):
    queue, arrived = f"{fleet.namespace}.private", asyncio.Queue()
    await connection.declare(Queue(queue, private=True))
    await connection.consume(queue, 0, arrived.put_nowait)
    await connection.publish(queue, bytes(300_000))  # Several frames.
    assert (await asyncio.wait_for(arrived.get(), 30)).body == bytes(300_000)


async def test_the_queue_of_outgoing_frames_has_lost_its_bound(connection):
    assert connection._sockets[0].amqp.write_queue.maxsize == 0


async def test_what_the_node_sends_passes_through_actorqs_transport(connection):
    connection._sockets[0].silent_seconds = 5
    await connection.exists("any")
    assert connection._sockets[0].silent_seconds <= 1


async def test_a_channel_lists_the_publishes_that_await_their_confirms(connection):
    publishing = asyncio.create_task(connection.broadcast("", b"to no queue"))
    await asyncio.sleep(0)
    assert len(connection._publishing.confirmations) == 1
    await publishing
    assert not connection._publishing.confirmations
