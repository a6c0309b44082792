import asyncio
import contextlib
import socket

import pytest

from actorq.broker.rabbit import RabbitBroker
from actorq.link.link import Link
from actorq.model.errors import BrokerUnreachable
from actorq.wire.addresses import work_queue
from actorq.wire.messages import Wake
from devkit.relay import Relay


@pytest.mark.anyio
async def test_a_burst_of_publishes_ends_if_it_comes_while_a_cut_connection_is_being_closed(rabbit_url):
    with contextlib.closing(Relay(rabbit_url)) as relay:
        connection = await RabbitBroker(relay.url).connect()
        relay.cut()
        while not connection._publishing.connection._writer_task.cancelling():
            await asyncio.sleep(0)
        publishes = [asyncio.create_task(connection.broadcast("", b"to no queue")) for _ in range(50)]

    _, stuck = await asyncio.wait(publishes, timeout=5)

    assert len(stuck) == 0
    assert all(isinstance(each.exception(), BrokerUnreachable) for each in publishes)
    await connection.close()


@pytest.mark.anyio
async def test_a_silent_node_is_given_up_soon_after_one_heartbeat_period(rabbit_url):
    with contextlib.closing(Relay(rabbit_url)) as relay:
        connection = await RabbitBroker(f"{relay.url}?heartbeat=1").connect()
        relay.swallows = True
        await asyncio.wait_for(connection.lost.wait(), 30)
    assert "it was silent for 4 s" in connection.why_lost
    await connection.close()


@pytest.mark.anyio
async def test_a_node_of_a_cluster_that_stops_confirming_is_left_for_another(fleet, caplog):
    with contextlib.closing(Relay(fleet.url)) as first, contextlib.closing(Relay(fleet.url)) as second:
        link = Link(RabbitBroker(f"{first.url} {second.url}"), fleet.namespace)
        await link.send(work_queue("default"), Wake("any", 1))
        (first if first._connections else second).swallows = True
        await link.send(work_queue("default"), Wake("any", 2), timeout=30)
        assert await link.reconnector.depth(work_queue("default")) == (2, 0)
        await link.close()
    assert "it has confirmed nothing for 8 s" in caplog.text


@pytest.mark.anyio
async def test_a_frozen_node_is_not_waited_for_while_another_would_answer(rabbit_url, monkeypatch):
    monkeypatch.setattr("actorq.broker.rabbit.connection.CONNECT_TIMEOUT", 3600)
    monkeypatch.setattr("random.SystemRandom.shuffle", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        async with asyncio.timeout(30):
            connection = await RabbitBroker(f"amqp://127.0.0.1:{frozen.getsockname()[1]} {rabbit_url}").connect()
        assert not await connection.exists("no such queue")
        await connection.close()
        with frozen.accept()[0] as given_up, contextlib.suppress(ConnectionResetError):
            given_up.settimeout(30)
            assert given_up.makefile("rb").read().startswith(b"AMQP")


def test_processes_start_from_different_nodes():
    assert len({RabbitBroker("amqp://a amqp://b amqp://c")._endpoints[0].label for _ in range(100)}) == 3
