"""Keeps a flag in the broker that says whether an actor's feed is empty, for workers that start while it is down."""

import asyncio
from collections.abc import Callable

import anyio

from actorq.broker.port import Connection
from actorq.link.reconnector import Reconnector
from actorq.model.errors import BrokerRefused
from actorq.wire.addresses import Address
from actorq.wire.cancels import FeedState
from actorq.wire.codec import encode, pack


class FeedFlag:
    """For one term as the leader. An actor with no `address` for a flag is always `safe`.

    The flag is not sent as outgoing mail, because the next leader repeats that, and an old value would come back.
    """

    def __init__(self, reconnector: Reconnector, connection: Connection, address: Address | None) -> None:
        # Set while the flag hides no entry. Only then may the actor say anything, since that can confirm a cancel.
        self.safe = asyncio.Event()
        self._reconnector = reconnector
        self._connection = connection
        self._address = address
        self._empty = True
        # What the broker is known to hold.
        self._confirmed: bool | None = None
        self._outdated = asyncio.Event()

    def update(self, *, empty: bool) -> None:
        """Say what the feed is like after a commit."""
        self._empty = empty
        if self._address is None or empty or self._confirmed is False:
            self.safe.set()
        else:
            self.safe.clear()
        if empty != self._confirmed:
            self._outdated.set()
        else:
            self._outdated.clear()

    async def is_safe_within(self, seconds: float) -> bool:
        if not self.safe.is_set():
            with anyio.move_on_after(seconds):
                await self.safe.wait()
        return self.safe.is_set()

    async def keep_up(self, on_confirm: Callable[[], None]) -> None:
        while self._address is not None:
            await self._outdated.wait()
            empty, self._confirmed = self._empty, None
            try:
                await self._reconnector.ensure_declared(self._address)
                # On the leader's own connection, so that no write is tried again once another has taken over.
                name = self._reconnector.topology.name(self._address)
                await self._connection.publish(name, pack([encode(FeedState(empty))]))
            except BrokerRefused as error:
                self._reconnector.forget_declared()  # Someone may have deleted the queue.
                await self._reconnector.wait_to_retry(error)
            else:
                self._confirmed = empty
                self.update(empty=self._empty)
                on_confirm()
