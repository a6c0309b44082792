"""Puts the same kind of question to an actor for many turns at once."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import Struct

from actorq.link.link import Link
from actorq.model.errors import ActorqError
from actorq.wire.addresses import Address
from actorq.wire.messages import Ping, Question

Turn = TypeVar("Turn")
Item = TypeVar("Item")
Reply = TypeVar("Reply")

TIMEOUT = 10.0
ABSENCE = 1.0
PROBE_TIMEOUT = 60.0
MOST_IN_FLIGHT = 2
MOST_ITEMS = 512
MOST_BYTES = 1 << 20


class Asked(Struct, Generic[Reply], gc=False):
    """One item of a question. All its items share `answered`: a future for each would cost more than a short job."""

    answered: asyncio.Event
    at: float
    reply: Reply | None = None


class Batch(Struct, Generic[Turn, Item, Reply]):
    answered: asyncio.Event
    turns: list[Turn] = []
    items: list[Item] = []
    asked: list[Asked[Reply]] = []
    size: int = 0


class RequestBatcher(Generic[Turn, Item, Reply]):
    """While the actor is away each reply is None, at once: its work should wait in its mailbox, not in slots.

    `note` hears of each reply before whoever waits for it does.
    """

    def __init__(
        self,
        link: Link,
        actor: Address,
        question: Callable[[str, str, list[Item]], Question],
        replies: Any,
        note: Callable[[Turn, Item, Asked[Reply]], None],
    ) -> None:
        self._link = link
        self._actor = actor
        self._question = question
        self._replies = replies
        self._note = note
        self._batches: deque[Batch[Turn, Item, Reply]] = deque()
        self._asking: set[asyncio.Task[None]] = set()
        self._probe: asyncio.Task[None] | None = None

    def ask(self, turn: Turn, item: Item, now: float, size: int = 0) -> Asked[Reply]:
        batches = self._batches
        if not batches and len(self._asking) < MOST_IN_FLIGHT:
            self._asking.add(asyncio.create_task(self._work()))
        if not batches or len(batches[-1].items) >= MOST_ITEMS or batches[-1].size >= MOST_BYTES:
            batches.append(Batch(asyncio.Event()))
        batch = batches[-1]
        batch.turns.append(turn)
        batch.items.append(item)
        batch.asked.append(Asked(batch.answered, now))
        batch.size += size
        return batch.asked[-1]

    def close(self) -> None:
        for task in filter(None, (*self._asking, self._probe)):
            task.cancel()

    async def _work(self) -> None:
        while self._batches:
            batch = self._batches.popleft()
            replies = await self._exchange(batch.items)
            for turn, item, asked, reply in zip(batch.turns, batch.items, batch.asked, replies, strict=True):
                asked.reply = reply
                self._note(turn, item, asked)
            batch.answered.set()
        self._asking.discard(asyncio.current_task())

    async def _exchange(self, items: list[Item]) -> list[Reply | None]:
        if self._probe is None:
            with contextlib.suppress(ActorqError):
                replies: list[Reply | None] = await self._link.ask(
                    self._actor,
                    lambda reply_to, ref: self._question(reply_to, ref, items),
                    self._replies,
                    TIMEOUT,
                    ABSENCE,
                )
                return replies
            self._probe = self._probe or asyncio.create_task(self._await_return())
        return [None] * len(items)

    async def _await_return(self) -> None:
        with contextlib.suppress(ActorqError):
            await self._link.ask(self._actor, Ping, None, PROBE_TIMEOUT, PROBE_TIMEOUT)
        self._probe = None
