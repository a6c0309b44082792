"""Enqueues any number of calls in bounded memory."""

import asyncio
from collections.abc import AsyncIterable, Callable, Iterable
from typing import Any

from actorq.client.portal import IoCall
from actorq.client.request import Request, Shipment
from actorq.client.session import Session
from actorq.link.tasks import wait_up_to
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError, EnqueueError

Calls = Iterable[Request[Any]] | AsyncIterable[Request[Any]]
MakeJob = Callable[[Request[Any], float], Envelope]

# How long a call waits for company. Behind a blocking iterable it also waits for the next call, or the end.
SEND_DELAY = 0.1


class Bulk:
    """Fills the next shipment in the caller's thread while the last one awaits its confirms."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._now = session.link.now
        self._filling = Shipment()
        self._ship_by = self._now() + SEND_DELAY
        self._on_its_way: tuple[IoCall[None], int] | None = None
        self._enqueued = 0
        self._broker_failed = False

    async def enqueue(self, calls: Calls, make_job: MakeJob) -> int:
        try:
            if isinstance(calls, AsyncIterable):
                await self._follow(calls, make_job)
            else:
                for call in calls:
                    if self._add_call(call, make_job):
                        await self._ship()
        except Exception as error:
            if not self._broker_failed:  # A call was bad. All before it go, so the caller knows where to resume.
                await self._finish()
                if isinstance(error, EnqueueError):
                    error.enqueued = self._enqueued
                if self._enqueued:
                    error.add_note(f"The {self._enqueued:,} calls before this one were enqueued.")
            raise
        await self._finish()
        return self._enqueued

    async def send(self, jobs: Iterable[Envelope]) -> int:
        """Send jobs that are made already through the dispatcher, where the same id twice is one job."""
        for job in jobs:
            if self._filling.add(job, plain=False):
                await self._ship()
        await self._finish()
        return self._enqueued

    async def _follow(self, calls: AsyncIterable[Request[Any]], make_job: MakeJob) -> None:
        """The next call may be long in coming, so each shipment has a task that sends it, full or not."""
        await asyncio.sleep(0)  # A blocking twin stops here, and says why.
        hurry = asyncio.Event()
        shipping = asyncio.create_task(self._ship_soon(hurry))
        try:
            async for call in calls:
                if shipping.done():
                    shipping.result()
                    hurry.clear()
                    shipping = asyncio.create_task(self._ship_soon(hurry))
                if self._add_call(call, make_job):
                    hurry.set()
                    await shipping
        except asyncio.CancelledError:
            shipping.cancel()
            raise
        finally:
            hurry.set()
            await shipping

    async def _ship_soon(self, hurry: asyncio.Event) -> None:
        await wait_up_to(SEND_DELAY, hurry.wait())
        await self._ship()

    def _add_call(self, call: Request[Any], make_job: MakeJob) -> bool:
        """Returns whether it is time to ship."""
        if not isinstance(call, Request):
            raise ConfigError(f"Expected calls made with bind(...), not {type(call).__name__}.")
        now = self._now()
        job = make_job(call, now)
        return self._filling.add(job, call.is_plain(job)) or now > self._ship_by

    async def _ship(self) -> None:
        await self._confirm()
        shipment, self._filling, self._ship_by = self._filling, Shipment(), self._now() + SEND_DELAY
        if shipment.count:
            self._on_its_way = (IoCall(self._session.portal, self._session.producer.ship(shipment)), shipment.count)

    async def _finish(self) -> None:
        await self._ship()
        await self._confirm()

    async def _confirm(self) -> None:
        if self._on_its_way is None:
            return
        (shipping, count), self._on_its_way = self._on_its_way, None
        try:
            await shipping.wait()
        except EnqueueError as error:
            self._broker_failed = True
            error.enqueued += self._enqueued
            if error.enqueued:
                error.add_note(f"{error.enqueued:,} other jobs were enqueued.")
            raise
        self._enqueued += count
