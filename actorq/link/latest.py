"""Reads a queue that keeps only its latest message, and leaves the message there."""

import asyncio
import contextlib

import anyio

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
        elif delivery := await _look(reconnector, address, depth.messages):
            return delivery.body
        else:
            looked = True
    return None


async def _look(reconnector: Reconnector, address: Address, count: int) -> Delivery | None:
    """The last of the queue's `count` messages. Under a policy that rejects on overflow, older ones linger.

    It uses a connection of its own, because closing that ends the consumer and returns the messages in one move.
    """
    arrived: asyncio.Queue[Delivery] = asyncio.Queue()
    connection = await reconnector.broker.connect()
    try:
        with contextlib.suppress(NoSuchQueue):
            await connection.consume(reconnector.topology.name(address), count or 1, arrived.put_nowait)
            with anyio.move_on_after(WAIT_TIMEOUT):
                deliveries = [await arrived.get() for _ in range(count)]
                return deliveries[-1] if deliveries else None
        return None
    finally:
        await connection.close()
