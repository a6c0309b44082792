"""Moves jobs from Redis to the broker."""

import logging
import math
import random
import time
from collections.abc import Mapping

from actorq.client.transport import OutgoingJobs
from actorq.model.errors import ActorqError
from actorq.resque.calls import Calls
from actorq.resque.formats import failure
from actorq.resque.lots import Ending, Lot, Lots, job_id
from actorq.sdk.app import App
from actorq.worker.settings import QueuePlan

log = logging.getLogger("actorq.resque")

# A lot that has been moving this long is sent again, in case its bridge has died.
ADOPT_AFTER = 5.0


def polling_order(plan: QueuePlan, chance: random.Random) -> list[str]:
    """The same odds as goworker's shuffle of a list in which each queue is repeated by its weight."""
    if plan.strict:
        return list(plan.weights)
    return sorted(plan.weights, key=lambda queue: chance.expovariate(plan.weights[queue]))


class Mover:
    def __init__(self, app: App, plan: QueuePlan, lots: Mapping[str, Lots], poller: str) -> None:
        self._app = app
        self._plan = plan
        self._lots = lots
        self._poller = poller
        self._calls = {queue: Calls(app, queue) for queue in lots}
        self._chance = random.Random()
        self._in_order = False
        self._adopted_at = 0.0

    async def step(self) -> bool:
        """Move one lot. Returns whether there was one."""
        await self._app.transport().connect()  # Without a broker, jobs stay in their queues.
        # At the start and after a failure, all that is on its way goes before anything newer.
        in_order, self._in_order = self._in_order, False
        if not in_order or time.monotonic() > self._adopted_at + 1:
            await self._adopt(time.time() - ADOPT_AFTER if in_order else math.inf)
        lot = None
        for queue in polling_order(self._plan, self._chance):
            if lot := await self._lots[queue].take():
                await self._move(self._lots[queue], lot)
                break
        self._in_order = True
        return lot is not None

    async def _adopt(self, taken_before: float) -> None:
        for lots in self._lots.values():
            for name in await lots.unconfirmed(taken_before):
                await self._move(lots, await lots.read(name, await lots.places(name)))
        self._adopted_at = time.monotonic()

    async def _move(self, lots: Lots, lot: Lot) -> None:
        calls, maker, jobs = self._calls[lots.queue], self._app.job_maker(), OutgoingJobs()
        refused: list[Ending] = []
        reason = ""
        for place, payload in lot.payloads.items():
            try:
                job = maker.make_job(calls.read(payload), time.time(), job_id(lot.name, place))
            except Exception as error:  # The app's hooks and types can raise anything.
                reason = str(error) if isinstance(error, ActorqError) else f"{type(error).__name__}: {error}"
                refused.append(
                    Ending(place, "failed", self._poller, failure(lots.queue, payload, reason, self._poller))
                )
            else:
                jobs.add(job, plain=False)
        await self._app.transport().send_jobs(jobs)
        await lots.settle(lot.name, refused, look_again=0)
        if refused:
            log.warning("Put %d from queue %s on Resque's failed list. The last: %s", len(refused), lots.queue, reason)
