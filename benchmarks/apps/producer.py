"""The ways to enqueue, shared by every Python contender: `python -m APP MODE COUNT`."""

import asyncio
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import uvloop

from benchmarks.apps import probe
from benchmarks.apps.work import QUEUES, WORKLOAD

BURST = 100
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

    async def send_bulk(self, numbers: range) -> None:
        raise NotImplementedError

    async def send_single(self, numbers: range) -> None:
        for number in numbers:
            await self.enqueue(number)

    async def send_blocking(self, numbers: range) -> None:
        for number in numbers:
            self.enqueue_blocking(number)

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
