"""How many jobs the test harness runs in a second of CPU time, and how long it takes to open."""

import argparse
import asyncio
import statistics
import time
from typing import Any

from actorq import App, Task
from actorq.testing import Harness

app = App()
OPENINGS = 30


@app.task
def blocking(number: int) -> int:
    return number


@app.task
async def awaited(number: int) -> int:
    return number


@app.task(timeout=60)
def timed(number: int) -> int:
    return number


def time_to_open() -> float:
    """The median, in seconds, from entering a harness to having left it."""
    times = []
    for _ in range(OPENINGS):
        began = time.process_time()
        with Harness(app):
            pass
        times.append(time.process_time() - began)
    return statistics.median(times)


def rate(task: Task[..., Any, Any], count: int, *, awaiting: bool, one_by_one: bool) -> float:
    """Jobs a second, from their enqueue to their end. With `one_by_one`, each has a drain of its own."""
    drains = [1] * count if one_by_one else [count]

    async def run_async(harness: Harness) -> int:
        ran = 0
        for size in drains:
            for number in range(size):
                await task.enqueue(number)
            ran += await harness.drain()
        return ran

    def run_sync(harness: Harness) -> int:
        ran = 0
        for size in drains:
            for number in range(size):
                task.enqueue_sync(number)
            ran += harness.drain_sync()
        return ran

    with Harness(app) as harness:
        began = time.process_time()
        ran = asyncio.run(run_async(harness)) if awaiting else run_sync(harness)
        took = time.process_time() - began
        if ran != count or harness.enqueued_sync():
            raise AssertionError(f"{ran} of {count} jobs ran.")
    return count / took


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.harness", description=__doc__)
    parser.add_argument("--jobs", type=int, default=2000, help="for each case (default: 2000)")
    count = parser.parse_args().jobs
    print(f"Opening and closing: {time_to_open() * 1000:.1f} ms\n")
    print("| Task | Drain | Jobs a second | With a drain for each |\n|---|---|--:|--:|")
    for name, task in (("`def`", blocking), ("`async def`", awaited), ("`def` with a timeout", timed)):
        for awaiting in (False, True):
            together = rate(task, count, awaiting=awaiting, one_by_one=False)
            apart = rate(task, max(count // 10, 1), awaiting=awaiting, one_by_one=True)
            print(f"| {name} | `{'await drain()' if awaiting else 'drain_sync()'}` | {together:,.0f} | {apart:,.0f} |")


if __name__ == "__main__":
    main()
