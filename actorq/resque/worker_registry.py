"""The bridge as Resque's tools see it: a poller, and a worker for each job that is running."""

import itertools
import os
import socket
import time
from collections.abc import Collection, Mapping

from redis.asyncio import Redis

from actorq.resque.formats import timestamp
from actorq.resque.settings import RedisSettings
from actorq.worker.settings import QueuePlan

# The records of a bridge that has been silent this long are removed by any other.
SILENCE = 30.0


class WorkerRegistry:
    def __init__(self, redis: Redis, settings: RedisSettings, plan: QueuePlan) -> None:
        self._redis = redis
        self._key = settings.key
        self._alive = settings.key("actorq", "workers")
        # A Resque worker that starts takes any worker of its own host that is not a Resque process for dead, and
        # records that one's job as failed. So the host's name gets a prefix.
        self._process = f"actorq@{socket.gethostname()}:{os.getpid()}"
        self._queues = ",".join(queue for queue, weight in plan.weights.items() for _ in range(weight))
        self.poller = self._name("poller")
        self._workers = [self._name(0)]
        self._busy: dict[str, str] = {}
        self._started = timestamp()

    def worker_of(self, job_id: str) -> str:
        """The name of the worker that a job counts for. That is the first, if it ended too soon to be seen running."""
        return self._busy.get(job_id, self._workers[0])

    async def publish(self, running: Mapping[str, bytes]) -> None:
        """Show these records of current jobs, by job id, and that the bridge is alive."""
        self._assign(running)
        current = {worker: running[job_id] for job_id, worker in self._busy.items()}
        names = [self.poller, *self._workers]
        async with self._redis.pipeline() as step:
            step.zadd(self._alive, dict.fromkeys(names, time.time()))
            step.sadd(self._key("workers"), *names)
            for name in names:
                step.set(self._key("worker", name, "started"), self._started)
                for counter in ("processed", "failed"):
                    step.setnx(self._key("stat", counter, name), 0)
                if name in current:
                    step.set(self._key("worker", name), current[name])
                else:
                    step.delete(self._key("worker", name))
            step.zrangebyscore(self._alive, "-inf", time.time() - SILENCE)
            *_, silent = await step.execute()
        await self._remove([name.decode() for name in silent])

    async def unregister(self) -> None:
        await self._remove([self.poller, *self._workers])

    def _assign(self, job_ids: Collection[str]) -> None:
        self._busy = {job_id: worker for job_id, worker in self._busy.items() if job_id in job_ids}
        self._workers += map(self._name, range(len(self._workers), len(job_ids)))
        free = itertools.filterfalse(set(self._busy.values()).__contains__, self._workers)
        self._busy |= dict(zip([job_id for job_id in job_ids if job_id not in self._busy], free, strict=False))

    async def _remove(self, names: list[str]) -> None:
        async with self._redis.pipeline() as step:
            for name in names:
                step.delete(self._key("worker", name), self._key("worker", name, "started"))
                step.delete(self._key("stat", "processed", name), self._key("stat", "failed", name))
                step.srem(self._key("workers"), name)
                step.zrem(self._alive, name)
            await step.execute()

    def _name(self, number: int | str) -> str:
        return f"{self._process}-{number}:{self._queues}"
