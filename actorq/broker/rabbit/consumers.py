"""The consumers of one socket and their open deliveries, on as many channels as the broker's limit calls for."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Collection
from typing import NamedTuple

import aiormq

from actorq.broker.port import Delivery
from actorq.broker.rabbit.frames import Incoming
from actorq.broker.rabbit.limits import Limits

# Each channel numbers its own deliveries, so a tag has the channel's index above these bits.
TAG_BITS = 48


class ConsumerChannel:
    def __init__(self, channel: aiormq.Channel, index: int) -> None:
        self.channel = channel
        self._first_tag = index << TAG_BITS
        self._open_tags: dict[int, None] = {}

    def open_tag(self, delivery_tag: int) -> int:
        """Note that a delivery awaits its ack, and give the tag to ack it by."""
        self._open_tags[tag := self._first_tag + delivery_tag] = None
        return tag

    async def ack(self, tags: Collection[int]) -> None:
        # One frame settles the oldest deliveries, up to the first that must stay open.
        alone = set(tags)
        oldest = list(itertools.takewhile(alone.__contains__, self._open_tags))
        if oldest:
            await self.channel.basic_ack(oldest[-1] - self._first_tag, multiple=True, wait=False)
        for tag in alone.difference(oldest):
            await self.channel.basic_ack(tag - self._first_tag, wait=False)
        for tag in tags:
            del self._open_tags[tag]

    async def requeue(self, tag: int) -> None:
        await self.channel.basic_nack(tag - self._first_tag, requeue=True)
        del self._open_tags[tag]


class Consumer(NamedTuple):
    channel: ConsumerChannel
    receive: Callable[[Delivery], None]
    acks: bool


class Consumers:
    def __init__(self, open_channel: Callable[[], Awaitable[aiormq.Channel]], limits: Limits, lost: asyncio.Event):
        # The queue of each consumer that needs no acks, until it is about to be cancelled. These are the private ones.
        self.private_queues: dict[str, str] = {}
        self._open_channel = open_channel
        self._limits = limits
        self._lost = lost
        self._channels: list[ConsumerChannel] = []
        self._by_name: dict[str, Consumer] = {}
        self._numbers = itertools.count(1)
        self._lock = asyncio.Lock()

    @property
    def take_work(self) -> bool:
        """Whether any of them acks, as the consumers of work queues and mailboxes do."""
        return any(consumer.acks for consumer in self._by_name.values())

    def deliver(self, incoming: Incoming) -> None:
        channel, receive, acks = self._by_name[incoming.consumer.decode()]
        if not self._lost.is_set():
            tag, repeat = channel.open_tag(incoming.tag) if acks else 0, incoming.redelivered or incoming.sent_twice
            receive(Delivery(b"".join(incoming.parts), tag, repeat, incoming.sent_twice))

    async def start(self, queue: str, window: int, receive: Callable[[Delivery], None]) -> str:
        consumer = f"actorq.{next(self._numbers)}"  # Never the same twice: RabbitMQ 4.3 may keep a tag taken.
        async with self._lock:
            chosen = await self._channel_with_room()
            self._by_name[consumer] = Consumer(chosen, receive, bool(window))
            await chosen.channel.basic_qos(prefetch_count=window)
            await chosen.channel.basic_consume(queue, _never_called, no_ack=not window, consumer_tag=consumer)
        if not window:
            self.private_queues[consumer] = queue
        return consumer

    async def cancel(self, consumer: str) -> None:
        self.private_queues.pop(consumer, None)
        await self._by_name[consumer].channel.channel.basic_cancel(consumer)
        del self._by_name[consumer]

    async def ack(self, tags: Collection[int]) -> None:
        for index, each in enumerate(self._channels):
            await each.ack([tag for tag in tags if tag >> TAG_BITS == index])

    async def requeue(self, tags: Collection[int]) -> None:
        for tag in sorted(tags):
            await self._channels[tag >> TAG_BITS].requeue(tag)

    async def _channel_with_room(self) -> ConsumerChannel:
        counts = Counter(consumer.channel for consumer in self._by_name.values())
        for each in self._channels:
            if counts[each] < self._limits.consumers_per_channel:
                return each
        self._channels.append(ConsumerChannel(await self._open_channel(), len(self._channels)))
        return self._channels[-1]


async def _never_called(message: object) -> None:
    raise AssertionError("A delivery reached aiormq, and so did not pass the filter in frames.py.")
