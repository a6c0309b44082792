"""actorq at its defaults. A variant is a set of task options, chosen by $BENCH_VARIANT."""

import asyncio
import json
import os
import subprocess
import sys
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime, timedelta
from typing import Any

from actorq import App, Concurrency, RateLimit, Retry, Secret, Unique
from actorq.telemetry.observe import exporting
from benchmarks.apps import probe
from benchmarks.apps.producer import Producer, lanes
from benchmarks.apps.work import HAS_MODEL, PAYLOAD, QUEUES, WORKLOAD, Order, perform, perform_async

VARIANTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "def": {},
    "tagged": {"tags": ["user:{number}"]},
    "batched": {},
    "delayed": {},
    "secret": {},
    "unique": {"unique": Unique("{number}")},
    # Wide enough to hold nothing back, so that the figure is what asking costs.
    "gated": {"gates": [RateLimit("all", rate=100_000, burst=100_000), Concurrency("all", limit=100_000)]},
}
VARIANT = os.environ["BENCH_VARIANT"]
# A blocking producer goes with a `def` task, as in a Django site.
BLOCKING = bool(os.environ.get("BENCH_BLOCKING"))
Payload = Order if HAS_MODEL else list[dict[str, Any]]

app = App(retry=Retry(backoff=0))


async def nothing(number: int) -> None:
    probe.count()


def nothing_in_thread(number: int) -> None:
    probe.count()


async def nothing_with_secret(number: int, token: Secret[str]) -> None:
    token.get()
    probe.count()


body: Any = nothing_in_thread if VARIANT == "def" or BLOCKING else nothing
if VARIANT == "secret":
    body = nothing_with_secret
noop = app.task(name="noop", queue=QUEUES[0], **VARIANTS[VARIANT])(body)
if VARIANT == "delayed":
    noop = noop.options(delay=float(os.environ["BENCH_DELAY"]))


@app.task(queue=QUEUES[0])
def answer(number: int) -> int:
    return number


@app.task(queue=QUEUES[0])
async def timed(due: float) -> None:
    probe.clock(due)


async def work(number: int, payload: Payload) -> None:
    await perform_async(number, payload)


def work_in_thread(number: int, payload: Payload) -> None:
    perform(number, payload)


work_body = work_in_thread if WORKLOAD.body in ("def", "process") else work
WORK = [app.task(name=queue, queue=queue, process=WORKLOAD.body == "process")(work_body) for queue in QUEUES]


def bind_work(number: int) -> Any:
    return WORK[number % len(WORK)].bind(number, PAYLOAD)


def bind_secret(number: int) -> Any:
    return noop.bind(number, Secret(f"token-{number:034}"))


bind = bind_work if WORKLOAD.name else bind_secret if VARIANT == "secret" else noop.bind


class ActorqProducer(Producer):
    async def open(self) -> None:
        self._stack = AsyncExitStack()
        self._stack.enter_context(exporting("producer"))
        await self._stack.enter_async_context(app)

    async def close(self) -> None:
        await self._stack.aclose()

    async def enqueue(self, number: int) -> None:
        if BLOCKING:
            self.enqueue_blocking(number)
        else:
            await bind(number).enqueue()

    def enqueue_blocking(self, number: int) -> None:
        bind(number).enqueue_sync()

    def enqueue_for_result(self, number: int) -> int:
        return answer.enqueue_sync(number).result_sync(60)

    async def enqueue_timed(self, due: float) -> None:
        await timed.enqueue(due)

    async def send_bulk(self, numbers: range) -> None:
        await (app.batch if VARIANT == "batched" else app.enqueue_many)(map(bind, numbers))

    async def send_single_by_name(self, numbers: range) -> None:
        for number in numbers:
            await app.enqueue("noop", {"number": number})

    async def send_bulk_by_name(self, numbers: range) -> None:
        await app.enqueue_many(app.bind("noop", {"number": number}) for number in numbers)

    async def send_json(self, numbers: range) -> None:
        import aio_pika

        async def send(lane: range) -> None:
            for number in lane:
                body = json.dumps({"task": "noop", "args": {"number": number}}).encode()
                await exchange.publish(aio_pika.Message(body, delivery_mode=2), routing_key="")

        async with await aio_pika.connect(app.settings.url) as connection:
            exchange = await (await connection.channel()).get_exchange(f"{app.settings.namespace}.enqueue")
            await asyncio.gather(*map(send, lanes(numbers, 1000)))

    async def send_lines(self, numbers: range) -> None:
        lines = "".join(f'{{"number": {number}}}\n' for number in numbers)
        command = [sys.executable, "-m", "actorq", "enqueue", "noop"]
        subprocess.run(command, input=lines, text=True, stdout=subprocess.DEVNULL, check=True)

    async def produce_parked(self, count: int) -> None:
        tomorrow = noop.options(delay=timedelta(days=1))
        await app.enqueue_many(tomorrow.bind(number) for number in range(count))
        probe.report("producer")

    async def produce_delayed(self, count: int) -> None:
        # The warm-up is delayed too, so its start shows that the scheduler is up and has caught up.
        await noop.options(delay=0.1).enqueue(0)
        await self.wait_for_worker()
        first = time.time() + 2  # So that no job is due before it is enqueued.
        instants = (datetime.fromtimestamp(first + number / 1000, UTC) for number in range(count))
        await app.enqueue_many(timed.options(at=at).bind(at.timestamp()) for at in instants)
        probe.report("producer")

    async def produce_in_memory(self, count: int) -> None:
        from actorq.testing import Harness

        async with Harness(app) as harness:
            start = time.perf_counter()
            await self.send_single(range(count))
            await harness.drain()
            probe.report("producer", seconds=time.perf_counter() - start)


if __name__ == "__main__":
    ActorqProducer().main()
