"""The cancels that this process knows of."""

import asyncio
import contextlib
from collections.abc import Callable

from actorq.broker.port import Connection
from actorq.link.feed import Feed
from actorq.link.latest import read_latest
from actorq.link.link import Link
from actorq.link.tasks import race, wait_up_to
from actorq.model.errors import ActorUnavailable
from actorq.wire.addresses import DISPATCHER, FEED_STATE, TAGS
from actorq.wire.cancels import FeedState, OpenCancels
from actorq.wire.codec import unpack
from actorq.wire.feed import FeedEntry
from actorq.worker.local_job import LocalJob

TAGS_TIMEOUT = 2.0
DISPATCHER_TIMEOUT = 10.0


class Cancels:
    """Slots ask only while `alert`, so that having no cancel costs a job nothing."""

    def __init__(self, link: Link, on_change: Callable[[], None]) -> None:
        self.alert = True
        self.informed = False
        # The broker has been silent for so long that any job may have been cancelled.
        self.deaf = False
        # Set once the list is here, or is known to be empty.
        self.asked = asyncio.Event()
        self.cut_off = False
        self._link = link
        self._on_change = on_change
        self._feed = Feed(link, TAGS, self._changed)
        self.paused_queues = self._feed.values["pause"]
        self._tags, self._jobs, self._turns, self._queues = (
            self._feed.values[kind] for kind in ("tag", "job", "turn", "queue")
        )

    def covers(self, local: LocalJob, *, started: bool = False) -> bool:
        turn, tags = local.turn, self._tags
        if self._jobs.get(local.job.id, 0) >= turn.number:
            return True
        if not started and self._turns.get(local.job.id, 0) >= turn.number:
            return True
        return bool(tags and turn.stamps and any(stamp <= tags.get(tag, -1) for tag, stamp in turn.stamps.items()))

    def in_doubt(self, local: LocalJob) -> bool:
        """Whether only the dispatcher can say if the job is cancelled."""
        unsure = self.cut_off or not self.informed
        return self.deaf or local.queue in self._queues or (unsure and bool(local.turn.stamps))

    def is_unsafe(self, local: LocalJob) -> bool:
        """Whether the job must not run here for now: it may be cancelled, or be given to another worker."""
        return self.deaf or (self.cut_off and local.is_sensitive)

    def set_cut_off(self, cut_off: bool) -> None:
        self.cut_off = cut_off
        self.alert = cut_off or not self.informed or any((self._tags, self._jobs, self._turns, self._queues))

    async def run(self, connection: Connection) -> None:
        try:
            await race(self._feed.follow(connection), self._stand_in(connection))
        finally:
            self.informed, self.alert = False, True
            self.asked.clear()

    async def _stand_in(self, connection: Connection) -> None:
        """While `tags` is away no cancel can complete, so the dispatcher's list of open ones stays true."""
        synced, depth = self._feed.synced, self._link.reconnector.depth
        if (await depth(TAGS)).consumers:
            await wait_up_to(TAGS_TIMEOUT, synced.wait())
        while not self.informed:
            if (await depth(DISPATCHER)).consumers:
                with contextlib.suppress(ActorUnavailable):
                    entries = await self._link.ask(
                        DISPATCHER, OpenCancels, list[FeedEntry], DISPATCHER_TIMEOUT, absence=0
                    )
                    if not synced.is_set():
                        self._feed.replace(entries)
                        self._changed()
            if not self.asked.is_set():
                await self._do_without()
            await asyncio.sleep(1)
        await connection.lost.wait()

    async def _do_without(self) -> None:
        """With no actor to ask, plain jobs may start only if the last word from tags was that its list is empty."""
        body = await read_latest(self._link.reconnector, FEED_STATE)
        if body is None or unpack(body, TAGS.name)[-1:] == [FeedState(empty=True)]:
            self.asked.set()
        else:
            self._link.reconnector.log_once(
                ActorUnavailable("Jobs are cancelled or paused, and no actor is there to say which.")
            )

    def _changed(self) -> None:
        self.informed = True
        self.set_cut_off(self.cut_off)
        self.asked.set()
        if self.alert:
            self._on_change()
