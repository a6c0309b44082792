"""What only the real broker can deliver or refuse."""

import asyncio
import struct

import aio_pika
import pytest
from pamqp.commands import Basic
from pamqp.header import ContentHeader

from actorq.broker.port import MAX_MESSAGE_BYTES, Queue
from actorq.broker.rabbit import RabbitBroker, arguments
from actorq.broker.rabbit.connection import RabbitConnection
from actorq.link.link import Link
from actorq.model.errors import BrokerRefused
from actorq.wire.addresses import DISPATCHER, TAGS, work_queue

pytestmark = pytest.mark.anyio


def deep_table(depth):
    table = b""
    for _ in range(depth):
        table = b"\x01kF" + struct.pack(">I", len(table)) + table
    return struct.pack(">I", len(table)) + table


@pytest.fixture
async def connection(fleet):
    link = Link(RabbitBroker(fleet.url), fleet.namespace)
    yield await link.reconnector.ensure_declared(DISPATCHER)
    await link.close()


@pytest.mark.parametrize(
    ("frame", "spoil"),
    [
        (Basic.Publish, lambda written: written.replace(b"<?>", b"<\x8d>")),
        (ContentHeader, lambda written: written[:12] + b"\x20\x00" + deep_table(2000)),
        (ContentHeader, lambda written: written[:12] + b"\x00\x40" + struct.pack(">Q", 1_800_000_000 * 10**9)),
    ],
    ids=["routing key that is not text", "deep headers", "timestamp in nanoseconds"],
)
async def test_a_message_arrives_though_pamqp_cannot_decode_what_comes_with_it(
    fleet, connection, monkeypatch, frame, spoil
):
    async with await aio_pika.connect(fleet.url) as other:
        exchange = await (await other.channel()).get_exchange(fleet.topology.json_exchange)
        with monkeypatch.context() as patch:  # pamqp would refuse to write it.
            marshal = frame.marshal
            patch.setattr(frame, "marshal", lambda self: spoil(marshal(self)))
            await exchange.publish(aio_pika.Message(b"foreign"), "<?>")

    arrived = asyncio.Queue()
    await connection.consume(fleet.topology.name(DISPATCHER), 1, arrived.put_nowait)
    delivery = await asyncio.wait_for(arrived.get(), 15)
    assert (delivery.body, delivery.repeat) == (b"foreign", False)


def test_pamqp_is_left_as_it_is_for_the_rest_of_the_process():
    with pytest.raises(ValueError):
        ContentHeader().unmarshal(bytes(12) + b"\x80\x00\x01\x8d")


async def test_a_message_over_the_brokers_limit_is_refused_and_takes_no_other_with_it(fleet, connection):
    mailbox = fleet.topology.name(DISPATCHER)
    with pytest.raises(BrokerRefused, match="16,777,217 bytes"):
        await connection.publish(mailbox, bytes(MAX_MESSAGE_BYTES + 1))
    await connection.publish(mailbox, bytes(MAX_MESSAGE_BYTES))
    assert await connection.depth(mailbox) == (1, 0)


async def test_a_broadcast_that_one_listener_does_not_take_reaches_the_others_and_is_no_error(fleet, connection):
    async with await aio_pika.connect(fleet.url) as other:
        full = {"x-max-length": 0, "x-overflow": "reject-publish"}
        listener = await (await other.channel()).declare_queue(exclusive=True, arguments=full)
        await listener.bind(fleet.topology.json_exchange)
        await connection.broadcast(fleet.topology.json_exchange, b"news")
    async with asyncio.timeout(30):  # The broker tells of the one refusal without waiting for the other queue.
        while await connection.depth(fleet.topology.name(DISPATCHER)) != (1, 0):
            await asyncio.sleep(0.02)


async def test_a_mailbox_that_was_declared_without_the_takeover_timeout_is_used_as_it_is(
    fleet, connection, monkeypatch
):
    [_, mailbox] = fleet.topology.queues(TAGS)
    assert arguments.queue_arguments(mailbox)["x-consumer-disconnected-timeout"] == 3000
    await connection.declare(mailbox)
    # Only RabbitMQ 4.3 compares the real argument, so one that every version compares stands in for it.
    for module in ("arguments", "connection"):
        monkeypatch.setattr(f"actorq.broker.rabbit.{module}.TAKEOVER_ARGUMENT", "x-max-length-bytes")
    await connection.declare(mailbox)
    await connection.publish(mailbox.name, bytes(10_000))
    assert await connection.depth(mailbox.name) == (1, 0)


async def test_mail_has_the_priority_that_rabbitmq_gives_a_message_with_none(fleet, connection):
    await connection.declare(queue := Queue(fleet.topology.name(work_queue("default"))))
    await connection.publish(queue.name, b"")
    async with await aio_pika.connect(fleet.url) as other:
        message = await (await (await other.channel()).get_queue(queue.name)).get()
    assert message.priority == 4


@pytest.mark.parametrize("name", ["short", "long" * 45])
async def test_a_queue_is_saved_once_and_again_only_if_it_was_deleted(fleet, connection, monkeypatch, name):
    queue, saves, save = Queue(f"{fleet.namespace}.{name}"), [], RabbitConnection._save_new_queue
    monkeypatch.setattr(RabbitConnection, "_save_new_queue", lambda *args: saves.append(args) or save(*args))
    async with await aio_pika.connect(fleet.url) as operator:
        for count in 1, 2:
            await connection.declare(queue)
            await connection.declare(queue)
            await (await operator.channel()).queue_delete(queue.name)
            assert len(saves) == count
