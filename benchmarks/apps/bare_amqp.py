"""The limit for one job at a time: aiormq on a quorum queue, with confirms and acks and no job system."""

import asyncio
import os

import aiormq

from benchmarks.apps import probe
from benchmarks.apps.producer import Producer

QUEUE = os.environ["BENCH_QUEUE"]
PREFETCH = 1000


class BareProducer(Producer):
    async def open(self) -> None:
        self._connection = await aiormq.connect(os.environ["BENCH_URL"])
        self._channel = await self._connection.channel(publisher_confirms=True)
        await self._channel.queue_declare(QUEUE, durable=True, arguments={"x-queue-type": "quorum"})

    async def close(self) -> None:
        await self._connection.close()

    async def enqueue(self, number: int) -> None:
        persistent = aiormq.spec.Basic.Properties(delivery_mode=2)
        await self._channel.basic_publish(b"%d" % number, routing_key=QUEUE, properties=persistent, wait=False)

    async def produce_nothing_and_consume(self, count: int) -> None:
        """This mode is the worker."""

        async def receive(message: aiormq.abc.DeliveredMessage) -> None:
            probe.count()
            await self._channel.basic_ack(message.delivery_tag, wait=False)

        await self._channel.basic_qos(prefetch_count=PREFETCH)
        await self._channel.basic_consume(QUEUE, receive)
        await asyncio.Event().wait()


if __name__ == "__main__":
    BareProducer().main()
