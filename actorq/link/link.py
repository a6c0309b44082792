"""One process's way to everything else in its namespace. It lives on one event loop."""

import asyncio
import contextlib
import itertools
import math
from collections.abc import Callable, Collection, Iterator
from typing import Any

import anyio
import msgspec

from actorq.broker.port import Broker, Connection, Delivery, Depth
from actorq.link.answers import AnswerParts
from actorq.link.direct_results import DirectResults
from actorq.link.reconnector import RETRY_PAUSE, Reconnector
from actorq.link.sender import Publication, Sender
from actorq.link.tasks import start_quietly
from actorq.link.topology import Topology
from actorq.model.errors import ActorUnavailable, BrokerError, BrokerRefused
from actorq.wire.addresses import Address
from actorq.wire.codec import PARCEL_OVERHEAD, encode, unpack
from actorq.wire.messages import Answer, AnswerPart, Message, Question, Verdict

# How often a caller that waits for an answer looks at whether anyone can give it.
CHECK_INTERVAL = 0.5
# An answer can be lost, as in a crash, so an actor that is running is asked again after this long.
ASK_AGAIN_AFTER = 10.0


class Link:
    def __init__(self, broker: Broker, namespace: str, *, wait_for_broker: bool = False) -> None:
        self.now = broker.now
        self.reconnector = Reconnector(broker, Topology(namespace), wait_for_broker=wait_for_broker)
        self.results = DirectResults()
        self._senders: dict[Address, Sender] = {}
        self._refs = itertools.count()
        self._expected: dict[str, dict[asyncio.Future[Any], Any]] = {}
        self._broadcasts: dict[str, asyncio.Queue[bytes]] = {}
        self._parts = AnswerParts()
        self._inbox: tuple[Connection, str] | None = None
        self._inbox_lock = asyncio.Lock()

    @property
    def inbox(self) -> str:
        """The name of the inbox that was opened last, or ""."""
        return self._inbox[1] if self._inbox else ""

    @property
    def max_message_bytes(self) -> int:
        """The largest encoded message that can be published, as far as is known. It falls with a TooLarge."""
        return self.reconnector.max_message_bytes - PARCEL_OVERHEAD

    def publish(
        self,
        address: Address,
        encoded: list[bytes],
        timeout: float = math.inf,
        *,
        repeat: bool = False,
        spread: bool = False,
        headroom: int = 0,
    ) -> list[Publication]:
        """Start to send, behind all that was published to this address before.

        A message that would not leave `headroom` bytes under the broker's limit ends with TooLarge, timeout or not.
        """
        if address not in self._senders:
            self._senders[address] = Sender(self.reconnector, address, self._senders.pop)
        return self._senders[address].publish(encoded, timeout, repeat, spread, headroom)

    async def send(self, address: Address, *messages: Message, timeout: float = math.inf) -> None:
        """Return once the broker has the messages."""
        await confirmed(self.publish(address, list(map(encode, messages)), timeout))

    async def ask(
        self,
        actor: Address,
        question: Callable[[str, str], Question],
        kind: Any,
        timeout: float,
        absence: float,
        *,
        via: Address | None = None,
    ) -> Any:
        """Send `question(reply_to, ref)` and give its answer, as `kind`.

        Gives up after `timeout` seconds or, if the actor is not running, after `absence`.
        """
        ref, now = self._new_ref(), asyncio.get_running_loop().time
        began = asked_at = now()
        trouble: Exception = ActorUnavailable(f"The {describe(actor)} did not answer within {timeout:g} s.")
        asked_on = None
        with self.expect(ref, kind) as answer, contextlib.suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                while not answer.done():
                    try:
                        connection, reply_to = await self.open_inbox()
                        if connection is not asked_on:  # The inbox went with the old connection.
                            await self.send(via or actor, question(reply_to, ref), timeout=timeout)
                            asked_on, asked_at = connection, now()
                        if not (await asyncio.wait([answer], timeout=CHECK_INTERVAL))[0]:
                            depths = {each: await self.reconnector.depth(each) for each in filter(None, (via, actor))}
                            trouble = self._diagnose(depths, now() - began, absence)
                            if _is_due_again(depths.values(), now() - asked_at, asked_at - began):
                                asked_on = None
                    except BrokerError as error:
                        if isinstance(error, BrokerRefused) or self.reconnector.is_final(error):
                            raise
                        trouble = error
                        await asyncio.sleep(RETRY_PAUSE)
            return answer.result()
        raise trouble

    async def ask_all(
        self, topic: Address, question: Callable[[str, str], Question], count: int, timeout: float
    ) -> list[bytes]:
        """Broadcast a question, and give the encoded answers once there are `count`, or after `timeout` seconds."""
        ref, answers = self._new_ref(), list[bytes]()
        arrived = self._broadcasts[ref] = asyncio.Queue()
        try:
            with anyio.move_on_after(timeout):
                _, reply_to = await self.open_inbox()
                await self.send(topic, question(reply_to, ref), timeout=timeout)
                while len(answers) < count:
                    answers.append(await arrived.get())
        finally:
            del self._broadcasts[ref]
        return answers

    @contextlib.contextmanager
    def expect(self, ref: str, kind: Any) -> Iterator[asyncio.Future[Any]]:
        """Catch the next answer with this `ref`, as `kind`."""
        answer = asyncio.get_running_loop().create_future()
        self._expected.setdefault(ref, {})[answer] = kind
        try:
            yield answer
        finally:
            del self._expected[ref][answer]
            if not self._expected[ref]:
                del self._expected[ref]
                self._parts.discard(ref)

    async def flush(self, timeout: float, only: Address | None = None) -> None:
        """Wait until all that has been published, or `only` that for one address, has its outcome."""
        senders = [sender for address, sender in self._senders.items() if only in (None, address)]
        if outcomes := [publication.outcome for sender in senders for publication in sender.unfinished()]:
            await asyncio.wait(outcomes, timeout=timeout)

    async def close(self) -> None:
        for sender in self._senders.values():
            sender.task.cancel()
        with anyio.CancelScope(shield=True):
            await self.reconnector.close()

    def _new_ref(self) -> str:
        return f"\n{next(self._refs)}"  # No job id, which is the other kind of ref, has a line break.

    def _diagnose(self, depths: dict[Address, Depth], waited: float, absence: float) -> ActorUnavailable:
        if (actor := next((each for each, depth in depths.items() if not depth.consumers), None)) is None:
            slow, parcels = " or the ".join(map(describe, depths)), sum(depth.messages for depth in depths.values())
            return ActorUnavailable(f"The {slow} is more than {waited:.0f} s behind, with {parcels:,} unread messages.")
        away = ActorUnavailable(
            f"The {describe(actor)} is not running in namespace {self.reconnector.topology.namespace!r}. "
            f"Start it with `actorq actor {actor.name}` or `actorq run`."
        )
        if waited >= absence:
            raise away
        return away

    async def open_inbox(self) -> tuple[Connection, str]:
        async with self._inbox_lock:
            if self._inbox is None or self._inbox[0].lost.is_set():
                connection = await self.reconnector.connect()
                # Shielded, because cancelling a call on a channel closes it.
                address, _ = await asyncio.shield(start_quietly(self.reconnector.listen(connection, self._hear)))
                self._inbox = (connection, address.name)
            return self._inbox

    def _hear(self, delivery: Delivery) -> None:
        for message in unpack(delivery.body, "inbox"):
            if isinstance(message, AnswerPart) and message.ref in self._expected:
                message = self._parts.add(message) or message
            if isinstance(message, Verdict):
                self.results.add(message)
            elif isinstance(message, Answer):
                if message.ref in self._broadcasts:
                    self._broadcasts[message.ref].put_nowait(message.value)
                for answer, kind in self._expected.get(message.ref, {}).items():
                    if not answer.done():
                        answer.set_result(msgspec.msgpack.decode(message.value, type=kind))


async def confirmed(publications: list[Publication]) -> None:
    for publication in publications:
        if error := await publication.outcome:
            raise error


def _is_due_again(depths: Collection[Depth], since_asked: float, waited_before: float) -> bool:
    """Whether to repeat a question. While a mailbox has unread messages, each wait is as long as all before it."""
    is_behind = any(depth.messages for depth in depths)
    wait = max(ASK_AGAIN_AFTER, waited_before) if is_behind else ASK_AGAIN_AFTER
    return since_asked > wait and all(depth.consumers for depth in depths)


def describe(actor: Address) -> str:
    return f"{actor.name} actor" if actor.name.endswith("s") else actor.name
