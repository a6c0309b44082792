"""A broker inside one event loop, which behaves as RabbitMQ does in all that actorq relies on."""

import asyncio
import itertools
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from actorq.broker.port import MAX_MESSAGE_BYTES, BrokerState, Delivery, Depth, NoSuchQueue, Queue, TooLarge
from actorq.model.errors import BrokerRefused, BrokerUnreachable


@dataclass(eq=False)
class _Consumer:
    connection: "MemoryConnection"
    queue: "_Queue"
    window: int
    receive: Callable[[Delivery], None]
    open: int = 0


@dataclass(eq=False)
class _Queue:
    spec: Queue
    ready: deque[tuple[bytes, bool]] = field(default_factory=deque)
    consumers: deque[_Consumer] = field(default_factory=deque)

    def deliver(self) -> None:
        while self.ready:
            active = itertools.islice(self.consumers, 1 if self.spec.single_consumer else None)
            consumer = next((each for each in active if not each.window or each.open < each.window), None)
            if consumer is None:
                return
            if not self.spec.single_consumer:
                self.consumers.remove(consumer)
                self.consumers.append(consumer)
            consumer.connection.hand_over(consumer, *self.ready.popleft())


class MemoryBroker:
    def __init__(self, now: Callable[[], float], max_message_bytes: int = MAX_MESSAGE_BYTES) -> None:
        self.now = now
        self.max_message_bytes = max_message_bytes
        self.queues: dict[str, _Queue] = {}

    async def connect(self) -> "MemoryConnection":
        return MemoryConnection(self)

    def store(self, name: str, body: bytes, repeat: bool = False) -> None:
        queue = self.queues.get(name)
        if queue is None:
            raise NoSuchQueue(f"The broker has no queue {name!r}.")
        if queue.spec.ttl and queue.spec.dead_letters:
            asyncio.get_running_loop().call_later(queue.spec.ttl, self.store, queue.spec.dead_letters, body)
        else:
            if queue.spec.latest_only:
                queue.ready.clear()
            queue.ready.append((body, repeat))
            queue.deliver()


class MemoryConnection:
    def __init__(self, broker: MemoryBroker) -> None:
        self.lost = asyncio.Event()
        self.why_lost = "Lost the connection to the broker."
        self.max_message_bytes = MAX_MESSAGE_BYTES
        self._broker = broker
        self._numbers = itertools.count(1)
        self._consumers: dict[str, _Consumer] = {}
        self._open: dict[int, tuple[_Consumer, bytes]] = {}

    def watch_through(self, queue: str) -> None:
        """There is no cluster to be cut off from."""

    async def probe(self, queue: str) -> None:
        self._check()

    async def declare(self, queue: Queue) -> None:
        self._check()
        if self._broker.queues.setdefault(queue.name, _Queue(queue)).spec != queue:
            raise BrokerRefused(f"Queue {queue.name!r} exists with other arguments.")

    async def declare_topic(self, topic: str) -> None:
        self._check()

    async def find_size_limit(self, size: int) -> int:
        if size > self._broker.max_message_bytes:
            self.max_message_bytes = self._broker.max_message_bytes
        return self.max_message_bytes

    async def publish(self, queue: str, body: bytes, *, repeat: bool = False) -> None:
        await self._check_size(body)
        self._broker.store(queue, body, repeat)

    async def broadcast(self, topic: str, body: bytes) -> None:
        await self._check_size(body)
        for name in [name for name, queue in self._broker.queues.items() if queue.spec.topic == topic]:
            self._broker.store(name, body)

    async def consume(self, queue: str, window: int, receive: Callable[[Delivery], None]) -> str:
        self._check()
        if queue not in self._broker.queues:
            raise NoSuchQueue(f"The broker has no queue {queue!r}.")
        name = str(next(self._numbers))
        consumer = self._consumers[name] = _Consumer(self, self._broker.queues[queue], window, receive)
        consumer.queue.consumers.append(consumer)
        consumer.queue.deliver()
        return name

    async def cancel(self, consumer: str) -> None:
        self._check()
        self._remove(consumer).deliver()
        await asyncio.sleep(0)  # What was already on its way arrives first.

    async def ack(self, tags: Collection[int]) -> None:
        self._check()
        for tag in tags:
            consumer, _ = self._open.pop(tag)
            consumer.open -= 1
            consumer.queue.deliver()

    async def requeue(self, tags: Collection[int]) -> None:
        self._check()
        self._put_back(tags, [])

    async def depth(self, queue: str) -> Depth:
        self._check()
        found = self._broker.queues.get(queue)
        return Depth(len(found.ready), len(found.consumers)) if found else Depth(0, 0)

    async def exists(self, queue: str) -> bool:
        self._check()
        return queue in self._broker.queues

    async def open_direct_socket(self) -> None:
        return None

    async def examine(self, prefix: str) -> BrokerState:
        self._check()
        return BrokerState("In memory", "", alarm=False, max_message_bytes=self._broker.max_message_bytes)

    async def close(self) -> None:
        self.lost.set()
        self._put_back(self._open, [self._remove(consumer) for consumer in list(self._consumers)])

    def hand_over(self, consumer: _Consumer, body: bytes, repeat: bool) -> None:
        delivery = Delivery(body, next(self._numbers), repeat)
        if consumer.window:
            consumer.open += 1
            self._open[delivery.tag] = (consumer, body)
        asyncio.get_running_loop().call_soon(self._arrive, consumer, delivery)

    def _arrive(self, consumer: _Consumer, delivery: Delivery) -> None:
        if not self.lost.is_set():
            consumer.receive(delivery)

    def _remove(self, name: str) -> _Queue:
        consumer = self._consumers.pop(name)
        consumer.queue.consumers.remove(consumer)
        if consumer.queue.spec.private:
            del self._broker.queues[consumer.queue.spec.name]
        return consumer.queue

    def _put_back(self, tags: Collection[int], changed: list[_Queue]) -> None:
        for tag in sorted(tags, reverse=True):
            consumer, body = self._open.pop(tag)
            consumer.open -= 1
            consumer.queue.ready.appendleft((body, True))
            changed.append(consumer.queue)
        for queue in changed:
            queue.deliver()

    async def _check_size(self, body: bytes) -> None:
        self._check()
        if len(body) > await self.find_size_limit(len(body)):
            raise TooLarge(len(body), self.max_message_bytes)

    def _check(self) -> None:
        if self.lost.is_set():
            raise BrokerUnreachable("The connection to the in-memory broker is closed.")
