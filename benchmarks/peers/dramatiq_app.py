# mypy: disable-error-code="import-not-found, untyped-decorator"
"""Dramatiq with publisher confirms. It always acks late, and its virtual host makes its queues quorum."""

import os
import sys
import time
from typing import Any

import dramatiq
from dramatiq.brokers.rabbitmq import RabbitmqBroker
from dramatiq.brokers.stub import StubBroker

from benchmarks.apps import probe
from benchmarks.apps.producer import Producer, in_threads
from benchmarks.apps.work import QUEUES, WORKLOAD, as_json, perform

broker = StubBroker() if "in_memory" in sys.argv else RabbitmqBroker(url=os.environ["BENCH_URL"], confirm_delivery=True)
dramatiq.set_broker(broker)


@dramatiq.actor(queue_name=QUEUES[0])
def noop(number: int) -> None:
    probe.count()


@dramatiq.actor(queue_name=QUEUES[0])
def timed(due: float) -> None:
    probe.clock(due)


WORK = [dramatiq.actor(perform, actor_name=queue, queue_name=queue, min_backoff=0, max_backoff=0) for queue in QUEUES]


def message(number: int) -> Any:
    return WORK[number % len(WORK)].message(number, as_json()) if WORKLOAD.name else noop.message(number)


class DramatiqProducer(Producer):
    def enqueue_blocking(self, number: int) -> None:
        broker.enqueue(message(number))

    async def send_bulk(self, numbers: range) -> None:
        in_threads(lambda lane: dramatiq.group(map(message, lane)).run(), numbers)

    async def enqueue_timed(self, due: float) -> None:
        timed.send(due)

    async def produce_in_memory(self, count: int) -> None:
        worker = dramatiq.Worker(broker, worker_threads=1, worker_timeout=100)
        worker.start()
        start = time.perf_counter()
        await self.send_single(range(count))
        broker.join(QUEUES[0])
        probe.report("producer", seconds=time.perf_counter() - start)
        worker.stop()


if __name__ == "__main__":
    DramatiqProducer().main()
