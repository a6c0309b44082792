"""Holds the first parcels of a queue, for a client that deals with their jobs in place of a worker."""

import asyncio
import contextlib
from collections.abc import AsyncIterator

import msgspec

from actorq.broker.port import Connection, Delivery
from actorq.client.session import Session
from actorq.link.tasks import answered_within, wait_up_to
from actorq.model.envelope import Envelope
from actorq.wire.addresses import DISPATCHER, Address
from actorq.wire.codec import decode_job, job_of, unpack
from actorq.wire.messages import Turn, Unreadable

# Time for a job that the dispatcher has just sent out to reach its queue.
SHORTEST_WAIT = 0.2


class Fetched:
    """No worker can have these jobs meanwhile."""

    def __init__(self, session: Session, connection: Connection, queue: str) -> None:
        self.deliveries: list[Delivery] = []
        self._session = session
        self._connection = connection
        self._queue = queue
        self._unreadable: list[Unreadable] = []

    def turns(self, delivery: Delivery) -> list[Turn]:
        turns = []
        for message in unpack(delivery.body, f"queue {self._queue}"):
            if isinstance(job := job_of(message, self._queue, _decode_whole), Unreadable):
                self._unreadable.append(job)  # It must be buried, or it would stay at the head and stop every take.
            elif isinstance(message, Turn):
                turns.append(message)
        return turns

    async def ack(self) -> None:
        """Once the ledger has all their turns."""
        await self._session.link.send(DISPATCHER, *self._unreadable, timeout=self._session.timeout)
        acked, self.deliveries = self.deliveries, []
        await self._connection.ack([delivery.tag for delivery in acked])


@contextlib.asynccontextmanager
async def fetch(session: Session, address: Address, count: int) -> AsyncIterator[Fetched]:
    """Up to `count` parcels, or fewer if other consumers were quicker. They go back unless they are acked."""
    connection = await session.link.reconnector.connect()
    fetched, full = Fetched(session, connection, address.name), asyncio.Event()

    def receive(delivery: Delivery) -> None:
        fetched.deliveries.append(delivery)
        if len(fetched.deliveries) == count:
            full.set()

    async def consume() -> None:
        async with answered_within(session.timeout):
            consumer = await connection.consume(session.link.reconnector.topology.name(address), count, receive)
            await wait_up_to(SHORTEST_WAIT, full.wait())
            await connection.cancel(consumer)

    consuming = asyncio.create_task(consume())  # Shielded, because cancelling a call on a channel closes it.
    try:
        await asyncio.shield(consuming)
        yield fetched
    finally:
        await asyncio.wait([consuming])
        if fetched.deliveries and not connection.lost.is_set():
            await connection.requeue([delivery.tag for delivery in fetched.deliveries])


def _decode_whole(encoded: bytes) -> Envelope:
    msgspec.json.decode((job := decode_job(encoded)).args)
    return job
