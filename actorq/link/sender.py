"""Packs messages into parcels and publishes them, in order, until each is confirmed or out of time."""

import asyncio
import math
from collections.abc import Callable, Iterator

from msgspec import Struct

from actorq.broker.port import Connection, NoSuchQueue, Rejected
from actorq.link.reconnector import RETRY_PAUSE, Reconnector
from actorq.model.errors import BrokerError, BrokerRefused, BrokerUnreachable
from actorq.wire.addresses import Address
from actorq.wire.codec import pack

# A worker takes a parcel whole, so work parcels are smaller than an actor's, unless there are plenty to go round.
WORK_PARCEL_MESSAGES = 128
PLENTY = 16
PARCEL_MESSAGES = 512
PARCEL_BYTES = 256 << 10
# Spread messages go in about this many parcels.
SPREAD_PARCELS = 256
# A queue that is still starting rejects messages as a full one does, so a rejection is believed only after these.
REJECTIONS_DOUBTED = 4


class Publication(Struct, eq=False):
    """Messages that leave in one parcel. `outcome` becomes None on a confirm, or else the error."""

    messages: list[bytes]
    size: int
    timeout: float
    deadline: float
    maybe_stored: bool
    alone: bool
    outcome: asyncio.Future[BrokerError | None]
    rejections: int = 0

    def end(self, error: BrokerError | None) -> None:
        if not self.outcome.done():
            self.outcome.set_result(error)


class Sender:
    """Sends to one address. What is posted while a round awaits its confirms shares the next round's parcels.

    A task or a timer for each post would add a tenth to a lone enqueue, so there is one of each for them all.
    """

    def __init__(self, reconnector: Reconnector, address: Address, on_end: Callable[[Address], object]) -> None:
        self._reconnector = reconnector
        self._address = address
        self._name = reconnector.topology.name(address)
        self._capacity = WORK_PARCEL_MESSAGES if address.kind == "work" else PARCEL_MESSAGES
        self._on_end = on_end
        self._loop = asyncio.get_running_loop()
        self._waiting: list[Publication] = []
        self._in_round: list[Publication] = []
        self._published = asyncio.Event()
        self._round: asyncio.Timeout | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = math.inf
        self._trouble: BrokerError | None = None
        self.task = asyncio.create_task(self._pump())

    def publish(self, messages: list[bytes], timeout: float, repeat: bool, spread: bool) -> list[Publication]:
        deadline = self._loop.time() + timeout
        if spread:
            capacity = min(self._capacity, math.ceil(len(messages) / SPREAD_PARCELS))
        else:
            capacity = min(max(self._capacity, len(messages) // PLENTY), PARCEL_MESSAGES)
        publications = [
            Publication(part, size, timeout, deadline, repeat, spread, self._loop.create_future())
            for part, size in _split(messages, capacity)
        ]
        self._waiting += publications
        self._published.set()
        self._expire_at(deadline)
        return publications

    def unfinished(self) -> list[Publication]:
        return [publication for publication in self._in_round + self._waiting if not publication.outcome.done()]

    def _expire_at(self, deadline: float) -> None:
        if deadline < self._timer_at:
            if self._timer is not None:
                self._timer.cancel()
            self._timer, self._timer_at = self._loop.call_at(deadline, self._expire, deadline), deadline

    def _expire(self, until: float) -> None:
        until, self._timer_at = max(until, self._loop.time()), math.inf
        for publication in self.unfinished():
            if publication.deadline <= until:
                cause = "It may be short of memory or disk, or cut off."
                publication.end(
                    self._trouble
                    or BrokerUnreachable(f"The broker did not confirm within {publication.timeout:g} s. {cause}")
                )
        self._waiting = [
            publication for publication in self._waiting if not publication.outcome.done()
        ]  # The round may be stuck for long.
        self._expire_at(min((publication.deadline for publication in self.unfinished()), default=math.inf))
        if (
            self._round is not None
            and not self._round.expired()
            and all(publication.outcome.done() for publication in self._in_round)
        ):
            self._round.reschedule(0)  # Nobody waits for it any more, and it holds up the next.

    async def _pump(self) -> None:
        try:
            while True:
                self._in_round, self._waiting = [], self.unfinished()
                if not self._waiting:
                    if self._address.kind == "inbox":
                        return  # Inboxes come and go.
                    self._published.clear()
                    await self._published.wait()
                    continue
                try:
                    await self._publish_round(await self._reconnector.ensure_declared(self._address))
                except BrokerError as error:
                    self._fail(self._waiting, error)
                if self._trouble is not None and self.unfinished():
                    self._reconnector.log_once(self._trouble)
                    await asyncio.sleep(RETRY_PAUSE)
        finally:
            self._on_end(self._address)
            if self._timer is not None:
                self._timer.cancel()
            for publication in self.unfinished():
                publication.end(BrokerUnreachable("The client was closed."))

    async def _publish_round(self, connection: Connection) -> None:
        self._trouble, self._in_round, self._waiting = None, self.unfinished(), []
        try:
            async with asyncio.timeout(None) as self._round:
                if len(self._in_round) == 1:
                    await self._publish(connection, self._in_round)
                else:
                    await asyncio.gather(*(self._publish(connection, each) for each in self._parcels(self._in_round)))
        except TimeoutError:
            pass
        finally:
            self._round = None

    def _parcels(self, publications: list[Publication]) -> Iterator[list[Publication]]:
        parcel: list[Publication] = []
        count = size = 0
        for publication in publications:
            count, size = count + len(publication.messages), size + publication.size
            if parcel and (publication.alone or count > self._capacity or size > PARCEL_BYTES):
                yield parcel
                parcel, count, size = [], len(publication.messages), publication.size
            parcel.append(publication)
        if parcel:
            yield parcel

    async def _publish(self, connection: Connection, parcel: list[Publication]) -> None:
        body = pack([message for publication in parcel for message in publication.messages])
        before = [publication.maybe_stored for publication in parcel]
        for publication in parcel:
            publication.maybe_stored = True
        try:
            if self._address.kind == "topic":
                await connection.broadcast(self._name, body)
            else:
                await connection.publish(self._name, body, repeat=any(before))
        except BrokerError as error:
            if isinstance(error, BrokerRefused):
                for publication, maybe_stored in zip(parcel, before, strict=True):
                    publication.maybe_stored = maybe_stored
            if isinstance(error, NoSuchQueue) and self._address.kind != "inbox":
                self._reconnector.forget_declared()  # Someone deleted it; the next round declares it again.
            else:
                self._fail(parcel, error)
        else:
            for publication in parcel:
                publication.end(None)

    def _fail(self, publications: list[Publication], error: BrokerError) -> None:
        """A caller with a deadline hears of a refusal. All else is tried again."""
        self._trouble = error
        for publication in publications:
            publication.rejections += isinstance(error, Rejected)
            doubted = isinstance(error, Rejected) and publication.rejections <= REJECTIONS_DOUBTED
            refused = isinstance(error, BrokerRefused) and publication.deadline < math.inf and not doubted
            if refused or self._reconnector.is_final(error):
                publication.end(error)


def _split(messages: list[bytes], capacity: int) -> Iterator[tuple[list[bytes], int]]:
    for start in range(0, len(messages), capacity):
        part = messages[start : start + capacity]
        size = sum(map(len, part))
        if size <= PARCEL_BYTES or len(part) == 1:
            yield part, size
        else:
            yield from _split(part, math.ceil(len(part) / 2))
