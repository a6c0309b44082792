# mypy: disable-error-code="import-not-found, untyped-decorator"
"""Taskiq with quorum queues. It confirms publishes and acks late by default."""

import asyncio
import os
import sys
from typing import Any

from taskiq import InMemoryBroker, SimpleRetryMiddleware
from taskiq.serializers import ORJSONSerializer
from taskiq_aio_pika import AioPikaBroker, Exchange, Queue, QueueType

from benchmarks.apps import probe
from benchmarks.apps.producer import Producer, lanes
from benchmarks.apps.work import QUEUES, WORKLOAD, as_json, export_spans, perform, perform_async

if "in_memory" in sys.argv:
    broker = InMemoryBroker(await_inplace=True, cast_types=False)
else:
    broker = AioPikaBroker(
        os.environ["BENCH_URL"],
        qos=int(os.environ["BENCH_PREFETCH"]),
        exchange=Exchange(name=os.environ["BENCH_QUEUE"]),
        task_queues=[Queue(name=name, type=QueueType.QUORUM) for name in QUEUES],
    )
broker.with_serializer(ORJSONSerializer())
if WORKLOAD.body == "fail once":
    broker.add_middlewares(SimpleRetryMiddleware(default_retry_label=True))
if WORKLOAD.traced:
    from taskiq.instrumentation import TaskiqInstrumentor

    export_spans()
    TaskiqInstrumentor().instrument_broker(broker)


@broker.task(task_name="noop")
async def noop(number: int) -> None:
    probe.count()


@broker.task(task_name="timed")
async def timed(due: float) -> None:
    probe.clock(due)


async def work(number: int, payload: Any) -> None:
    await perform_async(number, payload)


def work_in_thread(number: int, payload: Any) -> None:
    perform(number, payload)


WORK = [
    broker.register_task(work_in_thread if WORKLOAD.body == "def" else work, name, queue_name=name) for name in QUEUES
]


class TaskiqProducer(Producer):
    async def open(self) -> None:
        await broker.startup()

    async def close(self) -> None:
        await broker.shutdown()

    async def enqueue(self, number: int) -> None:
        await (WORK[number % len(WORK)].kiq(number, as_json()) if WORKLOAD.name else noop.kiq(number))

    async def send_bulk(self, numbers: range) -> None:
        await asyncio.gather(*map(self.send_single, lanes(numbers)))

    async def enqueue_timed(self, due: float) -> None:
        await timed.kiq(due)

    async def produce_in_memory(self, count: int) -> None:
        await self._time(self.send_single, count)


if __name__ == "__main__":
    TaskiqProducer().main()
