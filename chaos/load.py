"""A producer's process: streams of jobs, side by side. One producer sends every kind, and the others lone jobs."""

import asyncio
import contextlib
import math
import os
import random
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from functools import partial

import msgspec
from msgspec import Struct

from actorq import ActorUnavailable, JobNotFound
from chaos.producer import Producer
from chaos.records import ATTEMPTS, PRODUCER, PRODUCERS
from chaos.tasks import BREAKER_FAILURES, COOLDOWN, LIMIT, app, journal

SLOTS = 32
SURGE_PARTS = 100
KEYS_PER_PRODUCER = 10**9
LARGE_TENANT = 0
SMALL, LARGE_SIZES = 200, (10_000, 100_000, 1_000_000)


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
    def __init__(self, name: str, volume: Volume) -> None:
        self._volume = volume
        self._first_key = PRODUCERS.index(name) * KEYS_PER_PRODUCER
        self._producer = Producer(name, journal(), self._first_key)
        self._spec = self._producer.spec
        self._stopping = asyncio.Event()
        self._failures = range(1, ATTEMPTS + volume.burials)

    def _streams(self) -> list[tuple[float, Callable[[random.Random], Awaitable[None]]]]:
        """Each with the seconds between its calls."""
        if self._producer.name != PRODUCER:
            return [
                (0.04, self._everyday),
                (1.0, self._large),
                (0.5, self._for_a_result),
                (1.5, self._in_a_child),
                (0.25, self._ordered),
                (3.0, self._ordered_burst),
            ]
        return [
            (0.1, self._plain),
            (0.5, self._through_the_dispatcher),
            (1.0, self._batch),
            (0.15, self._short),
            (0.3, self._lone),
            (0.25, self._solo),
            (0.5, self._limited),
            (3.0, self._rated),
            (3.0, self._guarded),
            (0.2, self._unique),
            (4.0, self._hang),
            (5.0, self._long_and_exclusive),
            (0.5, self._durable),
            (15.0, self._durable_crowd),
            (8.0, partial(self._unfair_backlog, "fair")),
            (8.0, partial(self._unfair_backlog, "fair_gated")),
            (1.0, self._chain),
            (1.5, self._cancel_by_tag),
            (2.5, self._cancel_by_tag),
            (2.0, self._cancel_by_id),
            (8.0, self._crowd),
            (0.15, self._ask),
        ]

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        async with app, asyncio.TaskGroup() as group:
            loop.add_signal_handler(signal.SIGTERM, self._stopping.set)
            loop.add_signal_handler(signal.SIGUSR1, lambda: group.create_task(self._surge()))
            await _await_dispatcher()
            print("The producer is running.", flush=True)
            for number, (interval, act) in enumerate(self._streams()):
                rng = random.Random(f"{self._volume.seed} {self._producer.name} {number}")
                group.create_task(self._every(interval * self._volume.slowness, partial(act, rng)))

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

    async def _plain(self, rng: random.Random) -> None:
        await self._producer.many(self._spec("work", self._share(0.075)))

    async def _through_the_dispatcher(self, rng: random.Random) -> None:
        await self._producer.many(
            self._spec("work", self._share(0.05), tag=f"kept:{rng.randrange(1000)}"),
            self._spec("work", self._share(0.025), delay=rng.uniform(0.1, 6)),
            self._spec("work", self._share(0.002), failures=rng.choice(self._failures)),
        )

    async def _batch(self, rng: random.Random) -> None:
        await self._producer.batch(
            self._spec("work", self._share(0.1)),
            self._spec("work", seconds=rng.random(), failures=rng.choice(self._failures)),
        )

    async def _short(self, rng: random.Random) -> None:
        """These end before they are leased, so only their deliveries keep them safe."""
        await self._producer.many(self._spec("work", 3, seconds=0.2))

    async def _lone(self, rng: random.Random) -> None:
        kinds = [
            partial(self._spec, "work"),
            partial(self._spec, "work", delay=rng.uniform(1, 5)),
            partial(self._spec, rng.choice(["work", "blocking"]), seconds=rng.uniform(1, 6)),
            partial(self._spec, "blocking", seconds=rng.random(), failures=rng.choice(self._failures)),
        ]
        await self._producer.one(rng.choice(kinds)())

    async def _everyday(self, rng: random.Random) -> None:
        await self._producer.one(self._spec("everyday", size=SMALL))

    async def _large(self, rng: random.Random) -> None:
        """Some are delayed or retried, so that the ledger has to keep them."""
        traits = rng.choice([{}, {}, {"delay": 1.0}, {"failures": 1}])
        task = rng.choice(["everyday", "everyday", "everyday_child"])
        await self._producer.call(self._spec(task, size=rng.choice(LARGE_SIZES), **traits))

    async def _for_a_result(self, rng: random.Random) -> None:
        await self._producer.call(self._spec("everyday", size=SMALL))

    async def _in_a_child(self, rng: random.Random) -> None:
        await self._producer.one(self._spec("child", seconds=rng.random(), failures=rng.choice([0, *self._failures])))

    async def _ordered(self, rng: random.Random) -> None:
        """A few lines, each of which only this stream adds to."""
        line, failures = self._first_key + rng.randrange(4), rng.choice([0] * 8 + [*self._failures])
        await self._producer.one(
            self._spec("ordered", seconds=rng.choice([0, 0.1, 0.6]), failures=failures, account=line)
        )

    async def _ordered_burst(self, rng: random.Random) -> None:
        """A long line of short jobs, which go to a worker several at a time. One of them is retried."""
        spec = partial(self._spec, "ordered", account=self._first_key + 4)
        await self._producer.many(spec(rng.randrange(30)), spec(failures=rng.randrange(2)), spec(20))

    async def _unfair_backlog(self, task: str, rng: random.Random) -> None:
        """One tenant has five seconds of work. Then another tenant's job and an urgent one arrive."""
        await self._producer.many(self._spec(task, 50, seconds=0.2, account=LARGE_TENANT))
        await asyncio.sleep(0.5)
        await self._producer.one(self._spec(task, account=rng.randrange(1, 1000)))
        await self._producer.one(self._spec(task, account=LARGE_TENANT, priority=10))

    async def _durable(self, rng: random.Random) -> None:
        """Its signal, or a cancel, comes before or after it has begun to wait."""
        failures = rng.choice([0, 0, *self._failures])
        spec = self._spec("durable", seconds=rng.choice([0.2, 1.5]), failures=failures, account=1)
        job = await self._producer.one_until_confirmed(spec)
        await asyncio.sleep(rng.choice([0, 0.1, 0.5, 2]))
        if rng.random() < 0.25:
            await self._producer.cancel(job.cancel, key=spec.first)
        else:
            await self._producer.signal(job, "go")

    async def _durable_crowd(self, rng: random.Random) -> None:
        """More than there are slots. Other jobs would be late if these held any while they sleep."""
        await self._producer.many(self._spec("durable", 2 * SLOTS + 2, seconds=5))

    async def _long_and_exclusive(self, rng: random.Random) -> None:
        """They outlast a lease, so a worker that is cut off must stop them before they run elsewhere."""
        await self._producer.many(self._spec("limited", LIMIT, seconds=9, account=9))
        await self._producer.one(self._spec("unique", seconds=9, account=3))

    async def _hang(self, rng: random.Random) -> None:
        if self._volume.burials:
            await self._producer.one(self._spec(rng.choice(["hang", "hang_blocking", "hang_child"]), seconds=3600))

    async def _guarded(self, rng: random.Random) -> None:
        """Failures open a new breaker, and more jobs fall due while it is open."""
        spec = partial(self._spec, "guarded", account=self._producer.next_key)
        await self._producer.many(spec(BREAKER_FAILURES, failures=1), spec(3, delay=COOLDOWN / 2))

    async def _solo(self, rng: random.Random) -> None:
        await self._producer.many(self._spec("solo", rng.randint(1, 5), seconds=0.01))

    async def _limited(self, rng: random.Random) -> None:
        await self._producer.many(self._spec("limited", 4, seconds=rng.uniform(0.05, 0.3), account=rng.randrange(8)))

    async def _rated(self, rng: random.Random) -> None:
        await self._producer.many(self._spec("rated", 30))

    async def _unique(self, rng: random.Random) -> None:
        await self._producer.one(self._spec("unique", seconds=rng.uniform(0.05, 1.5), account=rng.randrange(3)))

    async def _chain(self, rng: random.Random) -> None:
        failures = [rng.choice([0, 0, 0, *self._failures]) for _ in range(3)]
        await self._producer.chain(
            *(self._spec("work", seconds=0.1, failures=count, follows=step) for step, count in enumerate(failures))
        )

    async def _cancel_by_tag(self, rng: random.Random) -> None:
        """It meets jobs in every state. Those enqueued just after it must run."""
        spec = partial(self._spec, tag=(tag := f"cancelled:{self._producer.next_key}:{rng.getrandbits(32)}"))
        await self._producer.many(
            spec(rng.choice(["work", "blocking", "blocking", "child"]), seconds=8),
            spec("work", 3, delay=rng.uniform(1, 6)),
            spec("work", seconds=0.2, failures=ATTEMPTS - 1),
            spec("limited", 3, seconds=0.5, account=8),
            spec("work", 5),
        )
        await asyncio.sleep(rng.choice([0, 0.1, 0.5, 1.5]))
        await self._producer.cancel(partial(app.cancel_tag, tag, wait=rng.random() < 0.5), tag=tag)
        await self._producer.many(spec("work", 3), spec("work", delay=1))

    async def _cancel_by_id(self, rng: random.Random) -> None:
        spec = self._spec(rng.choice(["work", "blocking"]), seconds=6, delay=rng.choice([0, 0, 3]))
        if job := await self._producer.one(spec):
            await asyncio.sleep(rng.choice([0, 0.1, 1]))
            await self._producer.cancel(job.cancel, key=spec.first)

    async def _crowd(self, rng: random.Random) -> None:
        """One parcel that overfills a worker, which must pass the rest on."""
        await self._producer.many(self._spec("work", SLOTS + 2, seconds=4))

    async def _ask(self, rng: random.Random) -> None:
        if self._producer.recent:
            await self._producer.ask(*rng.choice(self._producer.recent))

    async def _surge(self) -> None:
        """Jobs that each have a tag and a unique key of their own."""
        for part in range(SURGE_PARTS):
            first, last = (SLOTS + self._volume.surge * each // SURGE_PARTS for each in (part, part + 1))
            specs = [self._spec("unique", account=account, tag=f"surge:{account}") for account in range(first, last)]
            await self._producer.many_until_confirmed(*specs)
            print(f"Part {part} of the surge is out.", flush=True)
            with contextlib.suppress(JobNotFound):  # It may have been pruned.
                await app.job(f"job-{specs[-1].first}").result()


async def _await_dispatcher() -> None:
    """It may be slow already, since other producers can have begun."""
    while True:
        with contextlib.suppress(ActorUnavailable):
            await app.stats()
            return


if __name__ == "__main__":
    asyncio.run(Load(os.environ["CHAOS_MEMBER"], msgspec.json.decode(sys.argv[1], type=Volume)).run())
