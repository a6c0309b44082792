"""Times functions of empty steps for a peer, and prints the figures as one line of JSON."""

import asyncio
import json
import statistics
import time
from collections.abc import Awaitable, Callable

STEPS = 10
ALONE = 30


async def measure(run_one: Callable[[int], Awaitable[object]], count: int, at_once: int) -> None:
    """`run_one(lane)` runs a function to its end. No two calls with one lane overlap."""

    async def run_all(total: int) -> float:
        numbers, began = iter(range(total)), time.monotonic()

        async def work(lane: int) -> None:
            for _ in numbers:
                await run_one(lane)

        await asyncio.gather(*map(work, range(at_once)))
        return time.monotonic() - began

    await run_all(2 * at_once)
    rate = count * STEPS / await run_all(count)
    alone = [await run_all(1) for _ in range(ALONE)]
    print(json.dumps({"rate": rate, "alone": 1000 * statistics.median(alone)}), flush=True)
