"""Follows one actor's feed, and answers the pings that `doctor` broadcasts on it."""

import asyncio
import contextlib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import NoReturn

from actorq.broker.port import Connection, Delivery
from actorq.link.about import about_this_process
from actorq.link.link import Link
from actorq.link.tasks import in_background
from actorq.model.errors import ActorqError, ActorUnavailable
from actorq.model.tables import HIGHEST_CHARACTER
from actorq.wire.addresses import Address, feed_topic, inbox
from actorq.wire.codec import encode, unpack
from actorq.wire.feed import Change, FeedEntry, Kind, Page, Snapshot
from actorq.wire.messages import Answer, Message, Ping

ANSWER_TIMEOUT = 10.0
# Long, so that questions do not pile up for an actor that is away.
SNAPSHOT_TIMEOUT = 600.0
VERSION_CHECK_INTERVAL = 30.0
# An answer can overtake the broadcasts that were committed before it.
BROADCAST_TIME = 1.0


class FeedCopy:
    """`values[kind][subject]` is the highest value among that subject's entries. Any thread may read it."""

    def __init__(self) -> None:
        self.values: defaultdict[Kind, dict[str, int]] = defaultdict(dict)
        self._entries: dict[str, FeedEntry] = {}
        self._by_subject: dict[tuple[Kind, str], dict[str, int]] = {}

    def replace(self, entries: Iterable[FeedEntry]) -> None:
        """Add before removing, so that a reader never finds a standing entry missing."""
        wanted = {entry.key: entry for entry in entries}
        for key, entry in wanted.items():
            self.set(key, entry)
        for key in self._entries.keys() - wanted.keys():
            self.set(key, None)

    def set(self, key: str, entry: FeedEntry | None) -> None:
        known = entry or self._entries.get(key)
        if known is None:
            return
        values = self._by_subject.setdefault((known.kind, known.subject), {})
        if entry is None:
            del self._entries[key], values[key]
        else:
            self._entries[key], values[key] = entry, entry.value
        if values:
            self.values[known.kind][known.subject] = max(values.values())
        else:
            del self.values[known.kind][known.subject], self._by_subject[known.kind, known.subject]


class Feed(FeedCopy):
    """A copy that keeps itself up to date. Other messages on the feed's topic go to `on_other`."""

    def __init__(
        self,
        link: Link,
        actor: Address,
        on_change: Callable[[], None],
        on_other: Callable[[Message], None] = lambda message: None,
    ) -> None:
        super().__init__()
        self.synced = asyncio.Event()
        self._link = link
        self._actor = actor
        self._on_change = on_change
        self._on_other = on_other

    async def follow(self, connection: Connection) -> NoReturn:
        changes: deque[Change | Page] = deque()
        arrived = asyncio.Event()

        def add(change: Change | Page) -> None:
            changes.append(change)
            arrived.set()

        def hear(delivery: Delivery) -> None:
            for message in unpack(delivery.body, "feed"):
                if isinstance(message, Change):
                    add(message)
                elif isinstance(message, Ping):
                    answer = Answer(message.ref, encode(about_this_process(self._link.now())))
                    self._link.publish(inbox(message.reply_to), [encode(answer)], ANSWER_TIMEOUT)
                else:
                    self._on_other(message)

        try:
            async with in_background(partial(self._check_version, add)):
                while True:
                    # Listen first, so that no change falls between the snapshot and the first that is heard.
                    _, consumer = await self._link.reconnector.listen(connection, hear, feed_topic(self._actor))
                    origin, version = await self._take_snapshot()
                    while (version := self._apply(changes, origin, version)) >= 0:
                        self.synced.set()
                        self._on_change()
                        await arrived.wait()
                        arrived.clear()
                    await connection.cancel(consumer)  # The gap may be because its inbox has lost its binding.
                    changes.clear()
        finally:
            self.synced.clear()

    async def _check_version(self, add: Callable[[Page], None]) -> NoReturn:
        """Ask the actor regularly for its feed's version, to find a lost change that no later one would reveal."""
        question = partial(Snapshot, after=HIGHEST_CHARACTER)
        while True:
            await asyncio.sleep(VERSION_CHECK_INTERVAL)
            if (await self._link.reconnector.depth(self._actor)).consumers:
                with contextlib.suppress(ActorqError):
                    empty_page = await self._link.ask(self._actor, question, Page, ANSWER_TIMEOUT, absence=0)
                    await asyncio.sleep(BROADCAST_TIME)
                    add(empty_page)

    async def _take_snapshot(self) -> tuple[float, int]:
        pages: list[Page] = []
        while not pages or pages[-1].more:
            after = pages[-1].entries[-1].key if pages else ""
            try:
                question = partial(Snapshot, after=after)
                pages.append(await self._link.ask(self._actor, question, Page, SNAPSHOT_TIMEOUT, SNAPSHOT_TIMEOUT))
            except ActorUnavailable:
                pages = []
        self.replace(entry for page in pages for entry in page.entries)
        return pages[0].origin, pages[0].version

    def _apply(self, changes: deque[Change | Page], origin: float, version: int) -> int:
        """Gives the version reached, or -1 after a gap. A page only says which version that should be by now."""
        while changes:
            change = changes.popleft()
            if change.origin == origin and change.version == version + 1 and isinstance(change, Change):
                self.set(change.key, change.entry)
                version += 1
            elif change.origin != origin or change.version > version:
                return -1
        return version
