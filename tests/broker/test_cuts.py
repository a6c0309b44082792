import asyncio
import contextlib

import pytest

from actorq.broker.rabbit import RabbitBroker
from actorq.model.errors import BrokerUnreachable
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
