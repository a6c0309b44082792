"""Packs messages into parcels and publishes them, in order, until each is confirmed or out of time."""

import asyncio
import contextlib
import math
from collections.abc import Awaitable, Callable, Iterator

from msgspec import Struct

from actorq.broker.port import SMALL_MESSAGE_BYTES, Connection, NoSuchQueue, Rejected, TooLarge
from actorq.link.answers import split_answer
from actorq.link.reconnector import RETRY_PAUSE, Reconnector
from actorq.link.tasks import start_quietly
from actorq.model.errors import BrokerError, BrokerRefused, BrokerUnreachable
from actorq.wire.addresses import Address, worker_queues
from actorq.wire.codec import PARCEL_OVERHEAD, pack

# A worker takes a parcel whole, so work parcels are smaller than an actor's, unless there are plenty to go round.
WORK_PARCEL_MESSAGES = 128
PLENTY = 16
PARCEL_MESSAGES = 512
PARCEL_BYTES = 256 << 10
# Spread messages go in about this many parcels.
SPREAD_PARCELS = 256
# A queue that is still starting rejects messages as a full one does, so a rejection is believed only after these.
REJECTIONS_DOUBTED = 4
COPY_AHEAD_DELAY = 0.25


class Publication(Struct, eq=False):
    """Messages that share their fate. `outcome` becomes None on a confirm, or else the error.

    A message over SMALL_MESSAGE_BYTES has a publication of its own, so that TooLarge refuses no other with it.
    """

    messages: list[bytes]
    size: int
    timeout: float
    deadline: float
    maybe_stored: bool
    alone: bool
    headroom: int
    outcome: asyncio.Future[BrokerError | None]
    rejections: int = 0

    def end(self, error: BrokerError | None) -> None:
        if not self.outcome.done():
            self.outcome.set_result(error)


class Sender:
    """Sends to one address. What is published while a round awaits its confirms shares the next round's parcels.

    A task or a timer for each call would add a tenth to a lone enqueue, so there is one of each for them all.
    """

    def __init__(self, reconnector: Reconnector, address: Address, on_end: Callable[[Address], object]) -> None:
        self._reconnector = reconnector
        self._address = address
        self._name = reconnector.topology.name(address)
        self._capacity = WORK_PARCEL_MESSAGES if address in worker_queues(address.name) else PARCEL_MESSAGES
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

    def publish(
        self, messages: list[bytes], timeout: float, repeat: bool, spread: bool, headroom: int
    ) -> list[Publication]:
        deadline = self._loop.time() + timeout
        if spread:
            capacity = min(self._capacity, math.ceil(len(messages) / SPREAD_PARCELS))
        else:
            capacity = min(max(self._capacity, len(messages) // PLENTY), PARCEL_MESSAGES)
        publications = [
            Publication(part, size, timeout, deadline, repeat, spread, headroom, self._loop.create_future())
            for part, size in _split(messages, capacity, PARCEL_BYTES)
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
                publication.end(self._trouble or not_confirmed(publication.timeout))
        self._waiting = [each for each in self._waiting if not each.outcome.done()]  # The round may be stuck for long.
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
                    connection = await self._reconnector.ensure_declared(self._address)
                    if self._address.kind == "topic":
                        with self._sending_copies_ahead(connection):
                            await self._publish_round(connection)
                    else:
                        await self._publish_round(connection)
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
                lone = self._in_round[0] if len(self._in_round) == 1 else None
                small = min(SMALL_MESSAGE_BYTES, connection.max_message_bytes) - PARCEL_OVERHEAD
                if lone and lone.size + lone.headroom <= small:
                    await self._publish(connection, self._in_round)
                else:
                    parcels = self._parcels(await self._refuse_oversized(connection))
                    await asyncio.gather(*(self._publish(connection, each) for each in parcels))
        except TimeoutError:
            pass
        except BrokerError as error:
            self._fail(self._in_round, error)
        finally:
            self._round = None

    @contextlib.contextmanager
    def _sending_copies_ahead(self, connection: Connection) -> Iterator[None]:
        """While a round of broadcasts awaits its confirms, send copies of those that wait for the next round.

        One listener on a frozen node holds up every confirm for seconds, and the others must hear of cancels meanwhile.
        A copy that fails does no harm, since the next round sends them all.
        """
        copies: dict[Publication, asyncio.Task[None]] = {}
        timer: asyncio.TimerHandle

        def send_new() -> None:
            nonlocal timer
            for each in self._waiting:
                if each not in copies:
                    copies[each] = start_quietly(connection.broadcast(self._name, pack(each.messages)))
            timer = self._loop.call_later(COPY_AHEAD_DELAY, send_new)

        timer = self._loop.call_later(COPY_AHEAD_DELAY, send_new)
        try:
            yield
        finally:
            timer.cancel()
            for copy in copies.values():
                copy.cancel()

    async def _refuse_oversized(self, connection: Connection) -> int:
        """End the round's publications that the broker can never take, and give the room in a parcel."""
        largest = max((each.size + each.headroom for each in self._in_round), default=0)
        packed = min(sum(each.size for each in self._in_round), PARCEL_BYTES)
        limit = await connection.find_size_limit(max(largest, packed) + PARCEL_OVERHEAD)
        if largest + PARCEL_OVERHEAD > limit and self._address.kind != "inbox":  # An answer goes in parts.
            for publication in self._in_round:
                if (size := max(map(len, publication.messages)) + publication.headroom + PARCEL_OVERHEAD) > limit:
                    publication.end(TooLarge(size, limit))
        return min(limit - PARCEL_OVERHEAD, PARCEL_BYTES)

    def _parcels(self, room: int) -> Iterator[list[Publication]]:
        parcel: list[Publication] = []
        count = size = 0
        for publication in self._in_round:
            if publication.outcome.done():
                continue
            count, size = count + len(publication.messages), size + publication.size
            if parcel and (publication.alone or count > self._capacity or size > room):
                yield parcel
                parcel, count, size = [], len(publication.messages), publication.size
            parcel.append(publication)
        if parcel:
            yield parcel

    async def _publish(self, connection: Connection, parcel: list[Publication]) -> None:
        messages = [message for publication in parcel for message in publication.messages]
        body = pack(messages)
        before = [publication.maybe_stored for publication in parcel]
        for publication in parcel:
            publication.maybe_stored = True
        try:
            if len(body) <= connection.max_message_bytes:
                await self._send(connection, body, any(before))
            else:
                await self._send_in_parts(connection, messages, any(before))
        except BrokerError as error:
            if isinstance(error, BrokerRefused) and len(body) <= connection.max_message_bytes:
                for publication, maybe_stored in zip(parcel, before, strict=True):
                    publication.maybe_stored = maybe_stored
            if isinstance(error, NoSuchQueue) and self._address.kind != "inbox":
                self._reconnector.forget_declared()  # Someone deleted it; the next round declares it again.
            else:
                self._fail(parcel, error)
        else:
            for publication in parcel:
                publication.end(None)

    def _send(self, connection: Connection, body: bytes, repeat: bool) -> Awaitable[None]:
        if self._address.kind == "topic":
            return connection.broadcast(self._name, body)
        return connection.publish(self._name, body, repeat=repeat)

    async def _send_in_parts(self, connection: Connection, messages: list[bytes], repeat: bool) -> None:
        """For a publication that is larger than the broker's limit."""
        room = connection.max_message_bytes - PARCEL_OVERHEAD
        if self._address.kind == "inbox":
            messages = [part for message in messages for part in split_answer(message, room)]
        sends = [self._send(connection, pack(part), repeat) for part, _ in _split(messages, len(messages), room)]
        for error in await asyncio.gather(*sends, return_exceptions=True):
            if error is not None:
                raise error

    def _fail(self, publications: list[Publication], error: BrokerError) -> None:
        """A caller with a deadline hears of a refusal. All else is tried again."""
        if isinstance(error, TooLarge):
            return  # The limit is known now, and the next round fits it.
        self._trouble = error
        for publication in publications:
            publication.rejections += isinstance(error, Rejected)
            doubted = isinstance(error, Rejected) and publication.rejections <= REJECTIONS_DOUBTED
            refused = isinstance(error, BrokerRefused) and publication.deadline < math.inf and not doubted
            if refused or self._reconnector.is_final(error):
                publication.end(error)


def not_confirmed(timeout: float) -> BrokerUnreachable:
    cause = "It may be short of memory or disk, or cut off."
    return BrokerUnreachable(f"The broker did not confirm within {timeout:g} s. {cause}")


def _split(messages: list[bytes], capacity: int, room: int) -> Iterator[tuple[list[bytes], int]]:
    for start in range(0, len(messages), capacity):
        part = messages[start : start + capacity]
        size = sum(map(len, part))
        if len(part) == 1 or (size <= room and max(map(len, part)) <= SMALL_MESSAGE_BYTES):
            yield part, size
        else:
            yield from _split(part, math.ceil(len(part) / 2), room)
