# mypy: disable-error-code="import-not-found, untyped-decorator"
"""Celery with quorum queues, publisher confirms and late acks."""

import os
from typing import Any

from celery import Celery
from kombu import Exchange, Queue

from benchmarks.apps import probe
from benchmarks.apps.producer import PRODUCER_THREADS, Producer, in_threads
from benchmarks.apps.work import QUEUES, WORKLOAD, as_json, export_spans, perform, queue_of

app = Celery(broker=os.environ["BENCH_URL"], backend=os.environ.get("BENCH_RESULTS"))
app.conf.update(
    broker_transport_options={"confirm_publish": True},
    broker_pool_limit=PRODUCER_THREADS,
    task_default_queue=QUEUES[0],
    task_queues=[
        Queue(name, Exchange(name, "topic"), name, queue_arguments={"x-queue-type": "quorum"}) for name in QUEUES
    ],
    task_acks_late=True,
    # Work that a no-op job has no use for.
    task_ignore_result=True,
    worker_disable_rate_limits=True,
    worker_enable_remote_control=False,
)
if WORKLOAD.traced:
    from opentelemetry.instrumentation.celery import CeleryInstrumentor

    export_spans()
    CeleryInstrumentor().instrument()


@app.task(name="noop")
def noop(number: int) -> None:
    probe.count()


@app.task(name="answer", ignore_result=False)
def answer(number: int) -> int:
    return number


@app.task(name="timed")
def timed(due: float) -> None:
    probe.clock(due)


@app.task(name="work", autoretry_for=[RuntimeError], default_retry_delay=0)
def work(number: int, payload: Any) -> None:
    perform(number, payload)


class CeleryProducer(Producer):
    def enqueue_blocking(self, number: int, producer: Any = None) -> None:
        if WORKLOAD.name:
            work.apply_async((number, as_json()), queue=queue_of(number), producer=producer)
        else:
            noop.apply_async((number,), producer=producer)

    async def send_bulk(self, numbers: range) -> None:
        def send(lane: range) -> None:
            # Holding one producer is what group() does too, without the cost of its signatures.
            with app.producer_or_acquire() as producer:
                for number in lane:
                    self.enqueue_blocking(number, producer)

        in_threads(send, numbers)

    def enqueue_for_result(self, number: int) -> int:
        return int(answer.delay(number).get(timeout=60))

    async def enqueue_timed(self, due: float) -> None:
        timed.delay(due)

    async def produce_in_memory(self, count: int) -> None:
        app.conf.task_always_eager = True
        await self._time(self.send_single, count)


if __name__ == "__main__":
    CeleryProducer().main()
