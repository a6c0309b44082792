"""Runs the mover and the recorder side by side, through outages of Redis, the broker and the dispatcher."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Awaitable, Callable

import anyio
import redis.asyncio
from redis import RedisError, exceptions

from actorq.link.tasks import in_background, task_group
from actorq.model.errors import ActorqError, ConfigError, LoginRefused
from actorq.resque.chunks import Chunks
from actorq.resque.mover import Mover
from actorq.resque.recorder import SHORTEST_DELAY, Recorder
from actorq.resque.settings import RedisSettings
from actorq.resque.worker_registry import WorkerRegistry
from actorq.sdk.app import App
from actorq.telemetry.readings import Reading
from actorq.worker.settings import QueuePlan

log = logging.getLogger("actorq.resque")

RETRY_DELAY = 0.5
# How long a stop waits for the chunk that is on its way. If that is not enough, the next bridge sends it.
STOP_TIMEOUT = 5.0


class Bridge:
    """Moves Resque's jobs to actorq. If Redis is away at the start it raises, unless `wait_for_redis` is set."""

    def __init__(
        self, app: App, settings: RedisSettings, plan: QueuePlan, interval: float, *, wait_for_redis: bool = True
    ) -> None:
        self._wait_for_redis = wait_for_redis
        self._app = app
        self._settings = settings
        self._interval = interval
        self._redis: redis.asyncio.Redis = settings.open(redis.asyncio)
        self._registry = WorkerRegistry(self._redis, settings, plan)
        self._chunks = {queue: Chunks(self._redis, settings, app.settings.namespace, queue) for queue in plan.weights}
        self._mover = Mover(app, plan, self._chunks, self._registry.poller)
        self._recorder = Recorder(app, self._chunks, self._registry)
        self._moving = asyncio.Lock()
        self._started = False
        self._failing: set[str] = set()

    def trouble(self) -> str:
        if not self._started:
            return f"The bridge is waiting for Redis at {self._settings.label}."
        return " ".join(f"The bridge cannot {what}. Its log says why." for what in sorted(self._failing))

    async def measure(self) -> list[Reading]:
        return []

    async def run(self, until: Awaitable[object]) -> None:
        async with self._app, self._redis:
            try:
                async with in_background(self._work):
                    await until
                    with anyio.move_on_after(STOP_TIMEOUT):
                        await self._moving.acquire()
            finally:
                with contextlib.suppress(RedisError), anyio.move_on_after(STOP_TIMEOUT, shield=True):
                    await self._unregister()

    async def finished(self) -> None:
        """Wait until the queues are empty, and every job that came from them has ended."""
        while True:
            await asyncio.sleep(SHORTEST_DELAY)
            with contextlib.suppress(RedisError):
                if all([await chunks.finished() for chunks in self._chunks.values()]):
                    return

    async def _work(self) -> None:
        await self._await_redis()
        self._started = True
        log.info("The Resque bridge is running: %s, from Redis at %s.", ", ".join(self._chunks), self._settings.label)
        async with task_group() as group:
            group.start_soon(self._repeat, "move jobs", self._move, self._interval)
            group.start_soon(self._repeat, "keep Resque's records", self._recorder.step, SHORTEST_DELAY)

    async def _await_redis(self) -> None:
        for tries in itertools.count():
            try:
                await self._check_namespace()
                return
            except RedisError as error:
                problem = f"Cannot use Redis at {self._settings.label}: {str(error).rstrip('.')}."
                if not (self._wait_for_redis and _is_away(error)):
                    raise ConfigError(f"{problem} Check --redis and, for a private CA, --tls-cert.") from None
                if not tries:
                    log.warning("%s Trying again.", problem)
                await asyncio.sleep(RETRY_DELAY)

    async def _check_namespace(self) -> None:
        namespace = self._settings.namespace
        known, with_colon = [await self._redis.exists(f"{namespace}{colon}queues") for colon in ("", ":")]
        if with_colon and not known:
            log.warning("Redis has no queues under %r. Did you mean %r, with the colon?", namespace, f"{namespace}:")

    async def _move(self) -> bool:
        async with self._moving:
            return await self._mover.step()

    async def _repeat(self, what: str, step: Callable[[], Awaitable[bool]], idle: float) -> None:
        while True:
            try:
                more = await step()
            except (ConfigError, LoginRefused):
                raise
            except (RedisError, ActorqError) as error:
                if what not in self._failing:
                    source = f"Redis at {self._settings.label}: " if isinstance(error, RedisError) else ""
                    log.warning("Cannot %s, and will keep trying. %s%s", what, source, error)
                self._failing.add(what)
                await asyncio.sleep(RETRY_DELAY)
            else:
                if what in self._failing:
                    log.info("Can %s again.", what)
                self._failing.discard(what)
                await asyncio.sleep(0 if more else idle)

    async def _unregister(self) -> None:
        await self._registry.unregister()
        for chunks in self._chunks.values():
            await chunks.hold_recorder_lease(self._registry.poller, 0)


def _is_away(error: RedisError) -> bool:
    """Whether the error is an outage. redis-py's connection errors include a refused login and a bad certificate."""
    refused = isinstance(error, exceptions.AuthenticationError) or "certificate verify failed" in str(error)
    return isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError) and not refused
