"""Keeps one connection to the broker, and declares on it what is used."""

import asyncio
import logging
import secrets
from collections.abc import Awaitable, Callable
from typing import NoReturn

from actorq.broker.port import MAX_MESSAGE_BYTES, Broker, Connection, Delivery, Depth, Queue
from actorq.link.tasks import start_quietly, task_group
from actorq.link.topology import Topology
from actorq.model.errors import BrokerError, BrokerRefused, BrokerUnreachable
from actorq.wire.addresses import DEAD_LETTERS, Address, inbox

RETRY_PAUSE = 0.5
# Trouble that lasts is logged again after this long.
LOG_INTERVAL = 60.0

log = logging.getLogger("actorq")


class Reconnector:
    """Keeps a broker connection open. If the first connect fails it raises, unless `wait_for_broker` is set."""

    def __init__(self, broker: Broker, topology: Topology, *, wait_for_broker: bool) -> None:
        self.topology = topology
        self.broker = broker
        self._wait_for_broker = wait_for_broker
        self._connection: Connection | None = None
        self._connecting: asyncio.Task[Connection] | None = None
        self._declared: set[Address | Queue] = set()
        self._logged_at: dict[str, float] = {}
        self._cut_off = False
        self._closed = False

    @property
    def connected(self) -> bool:
        return self._connection is not None and not self._connection.lost.is_set()

    @property
    def max_message_bytes(self) -> int:
        return self._connection.max_message_bytes if self._connection else MAX_MESSAGE_BYTES

    async def connect(self) -> Connection:
        """The live connection, or one try at a new one, which all callers share."""
        if self._connection is not None and not self._connection.lost.is_set():
            return self._connection
        if self._closed:  # A wait that outlives its client must not open a connection that nobody will close.
            raise BrokerUnreachable("The client was closed.")
        if self._connecting is None or self._connecting.done():
            self._connecting = start_quietly(self._reconnect())
        return await asyncio.shield(self._connecting)

    async def ensure_declared(self, address: Address) -> Connection:
        """A connection on which `address` has been declared."""
        connection = await self.connect()
        declared = self._declared
        if address not in declared and address.kind != "inbox":
            if address.kind == "topic":
                await connection.declare_topic(self.topology.name(address))
            else:
                for queue in self.topology.queues(address):
                    if queue not in declared:
                        await connection.declare(queue)
                        declared.add(queue)
            declared.add(address)
        return connection

    def forget_declared(self) -> None:
        self._declared.clear()

    async def listen(
        self, connection: Connection, receive: Callable[[Delivery], None], topic: Address | None = None
    ) -> tuple[Address, str]:
        """Open an inbox, which also hears `topic`. Gives its address and its consumer."""
        address = inbox(secrets.token_hex(12))
        name = self.topology.name(address)
        await connection.declare(Queue(name, private=True, topic=topic and self.topology.name(topic)))
        return address, await connection.consume(name, 0, receive)

    async def depth(self, address: Address) -> Depth:
        return await (await self.connect()).depth(self.topology.name(address))

    def is_final(self, error: BrokerError) -> bool:
        """Whether to give up. Before the first connection, an error is more likely a mistake than an outage."""
        return self._closed or (
            self._connection is None and (isinstance(error, BrokerRefused) or not self._wait_for_broker)
        )

    async def run_forever(self, session: Callable[[Connection], Awaitable[object]]) -> NoReturn:
        """Run `session` on each connection in turn, cancelling it when that connection is lost."""
        while True:
            try:
                await _run_until_lost(await self.connect(), session)
            except BrokerError as error:
                await self.wait_to_retry(error)

    async def wait_to_retry(self, error: BrokerError) -> None:
        """Raise the error if it is final, or else pause before the next try."""
        if self.is_final(error):
            raise error
        self.log_once(error)
        await asyncio.sleep(RETRY_PAUSE)

    def log_once(self, error: Exception) -> None:
        """Log an error that is being retried, unless it was logged in the last minute."""
        now = asyncio.get_running_loop().time()
        self._logged_at = {text: at for text, at in self._logged_at.items() if now - at < LOG_INTERVAL}
        if str(error) not in self._logged_at:
            self._logged_at[str(error)] = now
            self._cut_off |= isinstance(error, BrokerUnreachable)
            log.warning("%s Trying again.", error)

    async def close(self) -> None:
        self._closed = True
        if self._connecting is not None:
            self._connecting.cancel()
        if self._connection is not None:
            await self._connection.close()

    async def _reconnect(self) -> Connection:
        self._connection = await self.broker.connect()
        self._connection.watch_through(self.topology.name(DEAD_LETTERS))
        self._declared = set()
        if self._cut_off:
            self._logged_at, self._cut_off = {}, False
            log.info("Connected to the broker.")
        return self._connection


async def _run_until_lost(connection: Connection, session: Callable[[Connection], Awaitable[object]]) -> NoReturn:
    async def run_session() -> None:
        await session(connection)
        group.cancel_scope.cancel()

    try:
        async with task_group() as group:
            # In a task of its own, so that its shielded clean-up also outlasts a plain asyncio cancel of the caller.
            group.start_soon(run_session)
            await connection.lost.wait()
            group.cancel_scope.cancel()
        raise BrokerUnreachable(connection.why_lost or "Gave up the connection to the broker.")
    except BrokerError:
        await connection.close()  # So that whatever the session held goes back.
        raise
