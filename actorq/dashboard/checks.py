"""The actors' health and `doctor`'s findings. All open pages share them, so that more pages are no more load."""

import asyncio
import math
import time
from datetime import UTC, datetime
from typing import NamedTuple

from actorq.broker.urls import without_passwords
from actorq.client.client import Client
from actorq.dashboard.background import Background
from actorq.model.errors import ActorqError
from actorq.model.listings import ActorHealth, Finding, QueueInfo

PING_TIMEOUT = 2.0
HEALTH_INTERVAL = 1.5
HEALTH_LIFETIME = 7.0
DOCTOR_INTERVAL = 30.0
# The least time between two runs of `doctor`, however often things change.
SHORTEST_DOCTOR_INTERVAL = 3.0


class Diagnosis(NamedTuple):
    at: datetime
    problems: list[Finding]
    situation: object


class Checks:
    def __init__(self, client: Client, background: Background) -> None:
        self._client = client
        self._background = background
        self._health: list[ActorHealth] = []
        self._health_at = -math.inf
        self._pinging: asyncio.Task[None] | None = None
        self._diagnosis: Diagnosis | None = None
        self._doctor: asyncio.Task[None] | None = None
        self._doctor_at = -math.inf

    async def health(self, *, fresh: bool = False) -> list[ActorHealth]:
        """Recent health is renewed in the background, so that a slow actor does not hold up pages that do not need it.

        An actor that is away is looked for each time, which costs it nothing.
        """
        age = time.monotonic() - self._health_at
        if fresh or age > HEALTH_LIFETIME or any(actor.state == "away" for actor in self._health):
            await self._ping()
        elif age > HEALTH_INTERVAL and (self._pinging is None or self._pinging.done()):
            self._pinging = self._background.start(self._ping_quietly())
        return self._health

    async def _ping(self) -> None:
        self._health, self._health_at = await self._client.health(timeout=PING_TIMEOUT), time.monotonic()

    async def _ping_quietly(self) -> None:
        try:
            await self._ping()
        except ActorqError:
            self._health_at = -math.inf  # The next page asks for itself, and shows the error.

    def diagnosis(self, queues: list[QueueInfo], actions_taken: int) -> Diagnosis | None:
        """The latest findings, or None if they are out of date. It never waits: `doctor` runs in the background."""
        situation = (
            [actor.state for actor in self._health],
            [
                (queue.name, queue.paused, bool(queue.stats.ready))
                for queue in queues
                if queue.paused or not queue.workers
            ],
            actions_taken,
        )
        age, latest = time.monotonic() - self._doctor_at, self._diagnosis
        holds = latest is not None and latest.situation == situation and age < 2 * DOCTOR_INTERVAL
        if age > (DOCTOR_INTERVAL if holds else SHORTEST_DOCTOR_INTERVAL) and (not self._doctor or self._doctor.done()):
            self._doctor = self._background.start(self._diagnose(situation))
        return latest if holds else None

    async def _diagnose(self, situation: object) -> None:
        try:
            problems = [finding for finding in await self._client.doctor() if not finding.ok]
        except ActorqError as error:
            problems = [Finding("broker", f"The checks stopped: {without_passwords(str(error))}", "actorq doctor")]
        self._diagnosis, self._doctor_at = Diagnosis(datetime.now(UTC), problems, situation), time.monotonic()
