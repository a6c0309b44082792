"""The producer's process: streams of every kind of job, side by side."""

import asyncio
import contextlib
import math
import random
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from msgspec import Struct

from actorq import JobNotFound
from chaos.producer import Producer
from chaos.records import ATTEMPTS
from chaos.tasks import app, journal

SLOTS = 32
SURGE_PARTS = 100


class Volume(Struct):
    """`rate` is in jobs a second. SIGTERM ends the load once it has made `jobs`, and SIGUSR1 starts the `surge`."""

    seed: int
    rate: float
    jobs: int = 0
    surge: int = 0
    # Stretches the time between calls. Their number costs more CPU than that of their jobs.
    slowness: float = 2
    # Buried jobs are kept for good.
    burials: bool = True


class Load:
    def __init__(self, volume: Volume) -> None:
        self._volume = volume
        self._producer = Producer(journal())
        self._lot = self._producer.lot
        self._stopping = asyncio.Event()
        self._failures = range(1, ATTEMPTS + volume.burials)

    async def run(self) -> None:
        streams = [
            (0.1, self._plain),
            (0.5, self._through_the_dispatcher),
            (1.0, self._batch),
            (0.15, self._short),
            (0.3, self._lone),
            (0.25, self._ordered),
            (0.5, self._limited),
            (3.0, self._rated),
            (0.2, self._unique),
            (1.0, self._chain),
            (1.5, self._cancel_by_tag),
            (2.5, self._cancel_by_tag),
            (2.0, self._cancel_by_id),
            (8.0, self._crowd),
            (0.15, self._ask),
        ]
        loop = asyncio.get_running_loop()
        async with app, asyncio.TaskGroup() as group:
            loop.add_signal_handler(signal.SIGTERM, self._stopping.set)
            loop.add_signal_handler(signal.SIGUSR1, lambda: group.create_task(self._surge()))
            await app.stats()
            print("The producer is running.", flush=True)
            for number, (interval, act) in enumerate(streams):
                chance = random.Random(f"{self._volume.seed} {number}")
                group.create_task(self._every(interval * self._volume.slowness, partial(act, chance)))

    async def _every(self, interval: float, act: Callable[[], Awaitable[None]]) -> None:
        while not self._is_over():
            began = time.monotonic()
            await act()
            while (left := began + interval - time.monotonic()) > 0 and not self._is_over():
                await asyncio.sleep(min(left, 1))

    def _is_over(self) -> bool:
        return self._stopping.is_set() and self._producer.next_key >= self._volume.jobs

    def _share(self, seconds: float) -> int:
        return math.ceil(self._volume.rate * self._volume.slowness * seconds)

    async def _plain(self, chance: random.Random) -> None:
        await self._producer.many(self._lot("work", self._share(0.075)))

    async def _through_the_dispatcher(self, chance: random.Random) -> None:
        await self._producer.many(
            self._lot("work", self._share(0.05), tag=f"kept:{chance.randrange(1000)}"),
            self._lot("work", self._share(0.025), delay=chance.uniform(0.1, 6)),
            self._lot("work", self._share(0.002), failures=chance.choice(self._failures)),
        )

    async def _batch(self, chance: random.Random) -> None:
        await self._producer.batch(
            self._lot("work", self._share(0.1)),
            self._lot("work", seconds=chance.random(), failures=chance.choice(self._failures)),
        )

    async def _short(self, chance: random.Random) -> None:
        """These end before they are leased, so only their deliveries keep them safe."""
        await self._producer.many(self._lot("work", 3, seconds=0.2))

    async def _lone(self, chance: random.Random) -> None:
        kinds = [
            partial(self._lot, "work"),
            partial(self._lot, "work", delay=chance.uniform(1, 5)),
            partial(self._lot, chance.choice(["work", "threaded"]), seconds=chance.uniform(1, 6)),
            partial(self._lot, "threaded", seconds=chance.random(), failures=chance.choice(self._failures)),
        ]
        hangs = self._volume.burials and chance.random() < 0.05
        await self._producer.one(self._lot("hang", seconds=3600) if hangs else chance.choice(kinds)())

    async def _ordered(self, chance: random.Random) -> None:
        await self._producer.many(self._lot("ordered", chance.randint(1, 5), seconds=0.01))

    async def _limited(self, chance: random.Random) -> None:
        await self._producer.many(self._lot("limited", 4, seconds=chance.uniform(0.05, 0.3), lane=chance.randrange(8)))

    async def _rated(self, chance: random.Random) -> None:
        await self._producer.many(self._lot("rated", 30))

    async def _unique(self, chance: random.Random) -> None:
        await self._producer.one(self._lot("unique", seconds=chance.uniform(0.05, 1.5), lane=chance.randrange(3)))

    async def _chain(self, chance: random.Random) -> None:
        failures = [chance.choice([0, 0, 0, *self._failures]) for _ in range(3)]
        await self._producer.chain(
            *(self._lot("work", seconds=0.1, failures=count, follows=step) for step, count in enumerate(failures))
        )

    async def _cancel_by_tag(self, chance: random.Random) -> None:
        """It meets jobs in every state. Those enqueued just after it must run."""
        lot = partial(self._lot, tag=(tag := f"doomed:{self._producer.next_key}:{chance.getrandbits(32)}"))
        await self._producer.many(
            lot(chance.choice(["work", "threaded"]), seconds=8),
            lot("work", 3, delay=chance.uniform(1, 6)),
            lot("work", seconds=0.2, failures=ATTEMPTS - 1),
            lot("limited", 3, seconds=0.5, lane=8),
            lot("work", 5),
        )
        await asyncio.sleep(chance.choice([0, 0.1, 0.5, 1.5]))
        await self._producer.cancel(partial(app.cancel_tag, tag, wait=chance.random() < 0.5), tag=tag)
        await self._producer.many(lot("work", 3), lot("work", delay=1))

    async def _cancel_by_id(self, chance: random.Random) -> None:
        lot = self._lot("work", seconds=6, delay=chance.choice([0, 0, 3]))
        if job := await self._producer.one(lot):
            await asyncio.sleep(chance.choice([0, 0.1, 1]))
            await self._producer.cancel(job.cancel, key=lot.first)

    async def _crowd(self, chance: random.Random) -> None:
        """One parcel that overfills a worker, which must pass the rest on."""
        await self._producer.many(self._lot("work", SLOTS + 2, seconds=4))

    async def _ask(self, chance: random.Random) -> None:
        if self._producer.recent:
            await self._producer.ask(*chance.choice(self._producer.recent))

    async def _surge(self) -> None:
        """Jobs that each have a tag and a unique key of their own."""
        for part in range(SURGE_PARTS):
            first, last = (SLOTS + self._volume.surge * each // SURGE_PARTS for each in (part, part + 1))
            lots = [self._lot("unique", lane=lane, tag=f"surge:{lane}") for lane in range(first, last)]
            await self._producer.many_for_sure(*lots)
            print(f"Part {part} of the surge is out.", flush=True)
            with contextlib.suppress(JobNotFound):  # It may have been pruned.
                await app.job(f"job-{lots[-1].first}").result()


if __name__ == "__main__":
    asyncio.run(Load(msgspec.json.decode(sys.argv[1], type=Volume)).run())
