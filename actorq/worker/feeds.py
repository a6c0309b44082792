"""Keeps this process's copy of the cancels and pauses up to date, from the tags actor or else from the dispatcher."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

import anyio

from actorq.broker.port import Connection
from actorq.link.feed import Feed
from actorq.link.latest import read_latest
from actorq.link.link import Link
from actorq.link.tasks import in_background
from actorq.model.errors import ActorUnavailable
from actorq.wire.addresses import DISPATCHER, FEED_STATE, TAGS
from actorq.wire.cancels import FeedState, OpenCancels
from actorq.wire.codec import unpack
from actorq.wire.feed import FeedEntry
from actorq.wire.messages import Message

TAGS_TIMEOUT = 2.0
DISPATCHER_TIMEOUT = 10.0
# After a node has frozen, the actors can look present and yet answer nothing for a minute. So that plain jobs go on, a
# process that has reconnected uses its last copy after this long. Tagged jobs still wait for the dispatcher.
RECONNECT_TIMEOUT = 4.0


class CancelFeed:
    """`on_change` is told whether the copy is up to date. `on_broadcast` gets what else is sent to all workers."""

    def __init__(self, link: Link, on_change: Callable[[bool], None], on_broadcast: Callable[[Message], None]) -> None:
        # Set once the list is here, or is known to be empty. Until then a queue may hold jobs that are cancelled.
        self.usable = asyncio.Event()
        self._link = link
        self._on_change = on_change
        self._feed = Feed(link, TAGS, self._changed, on_broadcast)
        self._up_to_date = False
        self._has_copy = False
        self.values = self._feed.values

    async def follow(self, connection: Connection) -> None:
        try:
            async with in_background(partial(self._feed.follow, connection), self._stand_in_for_tags):
                await anyio.sleep(RECONNECT_TIMEOUT)
                if self._has_copy:
                    self.usable.set()
                await anyio.sleep_forever()
        finally:
            self._up_to_date = False
            self.usable.clear()
            self._on_change(False)

    async def _stand_in_for_tags(self) -> None:
        """While `tags` is away no cancel can complete, so the dispatcher's list of open ones stays true."""
        synced, depth = self._feed.synced, self._link.reconnector.depth
        if (await depth(TAGS)).consumers:
            with anyio.move_on_after(TAGS_TIMEOUT):
                await synced.wait()
        while not self._up_to_date:
            if (await depth(DISPATCHER)).consumers:
                with contextlib.suppress(ActorUnavailable):
                    entries = await self._link.ask(DISPATCHER, OpenCancels, list[FeedEntry], DISPATCHER_TIMEOUT, 0)
                    if not synced.is_set():
                        self._feed.replace(entries)
                        self._changed()
            if not self.usable.is_set():
                await self._do_without_actors()
            await asyncio.sleep(1)

    async def _do_without_actors(self) -> None:
        """Plain jobs may start only if the last word from tags was that its list is empty."""
        body = await read_latest(self._link.reconnector, FEED_STATE)
        if body is None or unpack(body, TAGS.name)[-1:] == [FeedState(empty=True)]:
            self.usable.set()
        elif not self._up_to_date:
            self._has_copy = False  # The last one may lack what came while this process was not connected.
            trouble = ActorUnavailable("Jobs are cancelled or paused, and no actor is there to say which.")
            self._link.reconnector.log_once(trouble)

    def _changed(self) -> None:
        self._up_to_date = self._has_copy = True
        self._on_change(True)
        self.usable.set()
