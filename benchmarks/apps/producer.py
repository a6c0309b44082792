"""The ways to enqueue, shared by every Python contender: `python -m APP MODE COUNT`."""

import asyncio
import os
import random
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvloop

from benchmarks.apps import probe
from benchmarks.apps.work import QUEUES, WORKLOAD

BURST = 100
RESULTS_WARM_UP = 25
PRODUCER_THREADS = 32


class Producer:
    """A contender fills in the hooks. Each `produce_MODE` is a mode that a case can ask for.

    Blocking libraries just block in the hooks: nothing else needs the loop.
    """

    async def open(self) -> None:
        pass

    async def close(self) -> None:
        pass

    def enqueue_blocking(self, number: int) -> None:
        raise NotImplementedError

    async def enqueue(self, number: int) -> None:
        self.enqueue_blocking(number)

    async def enqueue_timed(self, due: float) -> None:
        raise NotImplementedError

    def enqueue_for_result(self, number: int) -> int:
        raise NotImplementedError

    async def send_bulk(self, numbers: range) -> None:
        raise NotImplementedError

    async def send_single(self, numbers: range) -> None:
        for number in numbers:
            await self.enqueue(number)

    async def send_threads(self, numbers: range) -> None:
        in_threads(lambda lane: list(map(self.enqueue_blocking, lane)), numbers, PRODUCER_THREADS)

    # A peer always sends a task's name and JSON, so it meets these ways with its fastest own.
    async def send_single_by_name(self, numbers: range) -> None:
        await self.send_single(numbers)

    async def send_bulk_by_name(self, numbers: range) -> None:
        await self.send_bulk(numbers)

    send_json = send_lines = send_bulk_by_name

    async def produce_bulk(self, count: int) -> None:
        await self._time(self.send_bulk, count)

    async def produce_single(self, count: int) -> None:
        await self._time(self.send_single, count)

    async def produce_streamed(self, count: int) -> None:
        await self._warm_up()
        began_at = time.time()
        await getattr(self, f"send_{WORKLOAD.way}")(range(len(QUEUES), len(QUEUES) + count))
        probe.report("producer", began_at=began_at)

    async def produce_together(self, count: int) -> None:
        """As one of several producers, which all start when the worker has had all their warm-up jobs."""
        role, rate = os.environ["BENCH_ROLE"], float(os.environ["BENCH_RATE"])
        await self.send_single(range(int(os.environ["BENCH_WARM_UP_EACH"])))
        await self.wait_for_worker()
        await asyncio.sleep(0.1 + (random.Random(role).random() / rate if rate else 0))
        began_at, cpu = time.time(), time.process_time()
        for number in range(count):
            if rate:
                await asyncio.sleep(began_at + number / rate - time.time())
            await self.enqueue(number)
        await asyncio.sleep(0.3)  # For what a client does in the background afterwards.
        probe.report(role, began_at=began_at, cpu_seconds=time.process_time() - cpu)
        while not (probe.FOLDER / "worker.json").exists():  # An exit would take CPU time from the others.
            await asyncio.sleep(0.2)

    async def produce_results(self, count: int) -> None:
        seconds = []
        for number in range(-RESULTS_WARM_UP, count):
            await asyncio.sleep(0.02)
            start = time.perf_counter()
            if self.enqueue_for_result(number) != number:
                raise RuntimeError("A job gave the wrong result.")
            seconds.append(time.perf_counter() - start)
        probe.report("producer", seconds=seconds[RESULTS_WARM_UP:])

    async def produce_paced(self, count: int) -> None:
        await self._warm_up()
        for _ in range(count):
            await asyncio.sleep(0.02)  # Long enough for the worker to fall idle again.
            await self.enqueue_timed(time.time())
        probe.report("producer")

    async def produce_bursts(self, count: int) -> None:
        await self._warm_up()
        began_at = []
        for start in range(1, count, BURST):
            await asyncio.sleep(0.15)
            began_at.append(time.time())
            await self.send_bulk(range(start, start + BURST))
        probe.report("producer", began_at=began_at)

    async def wait_for_worker(self) -> None:
        while not probe.STARTED.exists():
            await asyncio.sleep(0.02)

    async def _warm_up(self) -> None:
        """Connecting and declaring are not part of any figure."""
        await self.send_single(range(len(QUEUES)))
        await self.wait_for_worker()

    async def _time(self, send: Callable[[range], object], count: int) -> None:
        await self.enqueue(0)
        start = time.perf_counter()
        await send(range(1, count + 1))
        probe.report("producer", seconds=time.perf_counter() - start)

    def main(self) -> None:
        async def produce(mode: str, count: int) -> None:
            await self.open()
            await getattr(self, f"produce_{mode}")(count)
            await self.close()

        uvloop.run(produce(sys.argv[1], int(sys.argv[2])))


def lanes(numbers: range, width: int = 0) -> list[range]:
    """Split jobs among the senders that work at once."""
    width = width or int(os.environ["BENCH_LANES"])
    return [numbers[lane::width] for lane in range(min(width, len(numbers)))]


def in_threads(send: Callable[[range], object], numbers: range, width: int = 0) -> None:
    """Overlap the confirms of a library whose own bulk call waits for each one in turn."""
    shares = lanes(numbers, width)
    with ThreadPoolExecutor(len(shares)) as threads:
        list(threads.map(send, shares))
