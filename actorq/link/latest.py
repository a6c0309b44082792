"""Reads a queue that keeps only its latest message, and leaves the message there."""

import asyncio
import contextlib

from actorq.broker.port import Delivery, NoSuchQueue
from actorq.link.reconnector import Reconnector
from actorq.wire.addresses import Address

LOOK_AGAIN = 0.05
WAIT_TIMEOUT = 1.0


async def read_latest(reconnector: Reconnector, address: Address) -> bytes | None:
    # A queue with no leader counts as empty too, but it takes no consumer. So look at least once.
    looked = False
    # While another process is looking at the message, it shows only as that consumer.
    while any(depth := await reconnector.depth(address)) or not looked:
        if depth.consumers and not depth.messages:
            await asyncio.sleep(LOOK_AGAIN)
        elif delivery := await _look(reconnector, address, WAIT_TIMEOUT if depth.messages else 0):
            return delivery.body
        else:
            looked = True
    return None


async def _look(reconnector: Reconnector, address: Address, patience: float) -> Delivery | None:
    """On a connection of its own, because closing that ends the consumer and returns the message in one move."""
    arrived: asyncio.Queue[Delivery] = asyncio.Queue()
    connection = await reconnector.broker.connect()
    try:
        with contextlib.suppress(NoSuchQueue, TimeoutError):
            await connection.consume(reconnector.topology.name(address), 1, arrived.put_nowait)
            return await asyncio.wait_for(arrived.get(), patience)
        return None
    finally:
        await connection.close()
