"""The broker remembers which store an actor last used, and how far it got, so that a wrong one is noticed."""

import asyncio
import secrets
from collections.abc import Callable
from typing import NoReturn

import msgspec

from actorq.link.latest import read_latest
from actorq.link.reconnector import Reconnector
from actorq.model.errors import BrokerRefused, BrokerUnreachable, ConfigError
from actorq.runtime.database import ActorStore
from actorq.wire.addresses import Address
from actorq.wire.tables import LEADER, Leader

INTERVAL = 1.0


class StoreRefused(ConfigError):
    """Going on with this store would silently forget what the actor had committed."""


class Checkpoint(msgspec.Struct, frozen=True):
    """A store's id and count of commits. It is written after that commit, so no crash leaves it ahead of the store."""

    store_id: str
    commits: int


def flaw(leader: Leader | None, checkpoint: Checkpoint | None) -> str | None:
    """What is wrong with the store whose row this is."""
    if checkpoint is None:
        return None
    if leader is None:
        return "is empty"
    if leader.store_id != checkpoint.store_id:
        return "is a different one"
    if leader.commits < checkpoint.commits:
        return f"is older: it ends at commit {leader.commits:,} of {checkpoint.commits:,}"
    return None


class Checkpoints:
    """Reads and writes one actor's checkpoint, in a queue that keeps only its latest message."""

    def __init__(self, reconnector: Reconnector, actor: str) -> None:
        self._reconnector = reconnector
        self._actor = actor
        self._address = Address("checkpoint", actor)
        self._queue = reconnector.topology.name(self._address)

    async def read(self) -> Checkpoint | None:
        await self._reconnector.ensure_declared(self._address)
        body = await read_latest(self._reconnector, self._address)
        try:
            return None if body is None else msgspec.json.decode(body, type=Checkpoint)
        except msgspec.DecodeError:
            return Checkpoint("unreadable", 0)

    async def write(self, checkpoint: Checkpoint) -> None:
        connection = await self._reconnector.ensure_declared(self._address)
        await connection.publish(self._queue, msgspec.json.encode(checkpoint))

    async def keep_up(self, latest: Callable[[], Checkpoint]) -> NoReturn:
        """Write the latest checkpoint once a second. It runs beside the transactions, and none waits for it."""
        written = None
        while True:
            if (checkpoint := latest()) != written:
                try:
                    await self.write(checkpoint)
                    written = checkpoint
                except BrokerRefused as error:
                    self._reconnector.forget_declared()  # Someone may have deleted the queue.
                    self._reconnector.log_once(error)
            await asyncio.sleep(INTERVAL)

    async def adopt(self, store: ActorStore, now: float, timeout: float = 10) -> bool:
        """Make this the actor's store, unless it is already. The new id shuts out the store that it replaces."""
        checkpoint = await self.read()
        with store.transaction():
            leader = store.rows(LEADER).get(self._actor)
            if not flaw(leader, checkpoint):
                return False
            leader = leader or Leader(self._actor, 0, now)
            # A new origin tells workers that the feed's versions have started again.
            leader.store_id, leader.origin, leader.epoch = new_store_id(), now, leader.epoch + 1
            # Stamps and fencing tokens from the lost store are still about, and new ones must be higher.
            leader.next_number = max(leader.next_number, int(now * 1e6))
            store.rows(LEADER).put(leader)
        try:
            await asyncio.wait_for(self.write(Checkpoint(leader.store_id, leader.commits)), timeout)
        except TimeoutError:
            raise BrokerUnreachable("The broker did not confirm. Run `actorq doctor`, then adopt again.") from None
        return True


def new_store_id() -> str:
    return secrets.token_hex(8)
