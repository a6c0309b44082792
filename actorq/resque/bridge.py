"""Runs the mover and the tally side by side, through outages of Redis, the broker and the dispatcher."""

import asyncio
import contextlib
import itertools
import logging
from collections.abc import Awaitable, Callable

import redis.asyncio
from redis import RedisError, exceptions

from actorq.link.tasks import race, wait_up_to
from actorq.model.errors import ActorqError, ConfigError, LoginRefused
from actorq.resque.lots import Lots
from actorq.resque.mover import Mover
from actorq.resque.roster import Roster
from actorq.resque.settings import RedisSettings
from actorq.resque.tally import SHORTEST_PAUSE, Tally
from actorq.sdk.app import App
from actorq.telemetry.readings import Reading
from actorq.worker.settings import QueuePlan

log = logging.getLogger("actorq.resque")

RETRY_PAUSE = 0.5
# How long a stop waits for the lot that is on its way. If that is not enough, the next bridge sends it.
GRACE = 5.0


class Bridge:
    """A `wait_for_broker` one waits for a Redis that is away at the start."""

    def __init__(
        self, app: App, settings: RedisSettings, plan: QueuePlan, interval: float, *, wait_for_broker: bool = True
    ) -> None:
        self._wait_for_broker = wait_for_broker
        self._app = app
        self._settings = settings
        self._interval = interval
        self._redis: redis.asyncio.Redis = settings.open(redis.asyncio)
        self._roster = Roster(self._redis, settings, plan)
        self._lots = {queue: Lots(self._redis, settings, app.settings.namespace, queue) for queue in plan.weights}
        self._mover = Mover(app, plan, self._lots, self._roster.poller)
        self._tally = Tally(app, self._lots, self._roster)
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
                await race(self._work(), self._stop_after(until))
            finally:
                with contextlib.suppress(RedisError, TimeoutError):
                    await asyncio.wait_for(self._leave(), GRACE)

    async def finished(self) -> None:
        """Wait until the queues are empty, and every job that came from them has ended."""
        while True:
            await asyncio.sleep(SHORTEST_PAUSE)
            with contextlib.suppress(RedisError):
                if all([await lots.finished() for lots in self._lots.values()]):
                    return

    async def _work(self) -> None:
        await self._await_redis()
        self._started = True
        log.info("The Resque bridge is running: %s, from Redis at %s.", ", ".join(self._lots), self._settings.label)
        await race(
            self._repeat("move jobs", self._move, self._interval),
            self._repeat("keep Resque's records", self._tally.step, SHORTEST_PAUSE),
        )

    async def _await_redis(self) -> None:
        for tries in itertools.count():
            try:
                await self._check_namespace()
                return
            except RedisError as error:
                problem = f"Cannot use Redis at {self._settings.label}: {str(error).rstrip('.')}."
                if not (self._wait_for_broker and _is_away(error)):
                    raise ConfigError(f"{problem} Check --redis and, for a private CA, --tls-cert.") from None
                if not tries:
                    log.warning("%s Trying again.", problem)
                await asyncio.sleep(RETRY_PAUSE)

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
                await asyncio.sleep(RETRY_PAUSE)
            else:
                if what in self._failing:
                    log.info("Can %s again.", what)
                self._failing.discard(what)
                await asyncio.sleep(0 if more else idle)

    async def _stop_after(self, until: Awaitable[object]) -> None:
        await until
        await wait_up_to(GRACE, self._moving.acquire())

    async def _leave(self) -> None:
        await self._roster.leave()
        for lots in self._lots.values():
            await lots.hold_count(self._roster.poller, 0)


def _is_away(error: RedisError) -> bool:
    """redis-py counts a refused login and an untrusted certificate among its connection errors."""
    refused = isinstance(error, exceptions.AuthenticationError) or "certificate verify failed" in str(error)
    return isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError) and not refused
