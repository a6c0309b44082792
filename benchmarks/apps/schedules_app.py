"""The task and the producer of `python -m benchmarks.schedules`."""

import asyncio
import statistics
import time
from datetime import UTC, datetime

from actorq import App, current
from benchmarks.apps import probe
from benchmarks.apps.producer import Producer, lanes

YEARLY = "0 0 1 1 *"
TIMED_CREATIONS = 200
# Seconds to allow for making each schedule, so that the first tick comes after the last is made.
CREATION_ALLOWANCE = 0.001

app = App(enqueue_timeout=60)


@app.task
async def warm_up() -> None:
    probe.STARTED.touch()


@app.task
async def digest(user: int) -> None:
    probe.clock(current().enqueued_at.timestamp())


class SchedulesProducer(Producer):
    async def open(self) -> None:
        await warm_up.enqueue()
        await self.wait_for_worker()

    async def close(self) -> None:
        await app.close()

    async def produce_creation(self, count: int) -> None:
        """With `count` stored, make and remove one more, again and again. Its id falls among theirs."""
        await _fill([YEARLY] * count)
        seconds = []
        for number in range(TIMED_CREATIONS):
            name, began = f"digest:{number * count // TIMED_CREATIONS}+", time.perf_counter()
            await app.schedule(name, digest.bind(number), cron=YEARLY)
            seconds.append(time.perf_counter() - began)
            await app.unschedule(name)
        probe.report("producer", median=statistics.median(seconds))

    async def produce_ticks(self, count: int) -> None:
        """Each schedule ticks once, and as many fall on each second of one minute."""
        first = int(time.time() + 3 + count * CREATION_ALLOWANCE)
        ticks = (datetime.fromtimestamp(first + number % 60, UTC) for number in range(count))
        await _fill([f"{at.second} {at.minute} {at.hour} * * *" for at in ticks])
        if time.time() > first - 1:
            raise RuntimeError("Making the schedules took so long that the first ticks were missed.")
        probe.report("producer")


async def _fill(expressions: list[str]) -> None:
    async def make(users: range) -> None:
        for user in users:
            await app.schedule(f"digest:{user}", digest.bind(user), cron=expressions[user])

    await asyncio.gather(*map(make, lanes(range(len(expressions)), 200)))


if __name__ == "__main__":
    SchedulesProducer().main()
