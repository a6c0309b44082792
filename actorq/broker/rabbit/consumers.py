"""The consumers of one socket and their open deliveries, on as many channels as the broker's limit calls for."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Collection
from typing import Any

import aiormq

from actorq.broker.port import Delivery
from actorq.broker.rabbit.frames import REPEAT
from actorq.broker.rabbit.limits import Limits

# Each channel numbers its own deliveries, so a tag has the channel's index above these bits.
TAG_BITS = 48


class ConsumerChannel:
    def __init__(self, channel: aiormq.Channel, index: int, lost: asyncio.Event) -> None:
        self.channel = channel
        # By consumer: who gets its deliveries, and whether they need an ack.
        self.receivers: dict[str, tuple[Callable[[Delivery], None], bool]] = {}
        self._first_tag = index << TAG_BITS
        self._open_tags: dict[int, None] = {}
        self._lost = lost
        vars(channel)["_on_deliver_frame"] = self._on_deliver_frame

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

    async def _on_deliver_frame(self, frame: Any) -> None:
        """Replaces aiormq's method of this name, whose task for each delivery costs a quarter of a lone job."""
        frames = self.channel.frames
        _, header = await frames.get()
        parts, missing = [], header.body_size
        while missing > 0:
            parts.append((await frames.get())[1].value)
            missing -= len(parts[-1])
        receive, needs_ack = self.receivers[frame.consumer_tag]
        tag = self._first_tag + frame.delivery_tag
        if needs_ack:
            self._open_tags[tag] = None
        if not self._lost.is_set():
            receive(Delivery(b"".join(parts), tag, frame.redelivered or header.properties.message_type == REPEAT))


class Consumers:
    def __init__(self, open_channel: Callable[[], Awaitable[aiormq.Channel]], limits: Limits, lost: asyncio.Event):
        self._open_channel = open_channel
        self._limits = limits
        self._lost = lost
        self._channels: list[ConsumerChannel] = []
        self._numbers = itertools.count(1)
        self._lock = asyncio.Lock()

    @property
    def take_work(self) -> bool:
        """Whether any of them acks, as the consumers of work queues and mailboxes do."""
        return any(needs_ack for each in self._channels for _, needs_ack in each.receivers.values())

    async def start(self, queue: str, window: int, receive: Callable[[Delivery], None]) -> str:
        consumer = f"actorq.{next(self._numbers)}"  # Never the same twice: RabbitMQ 4.3 may keep a tag taken.
        async with self._lock:
            chosen = await self._channel_with_room()
            chosen.receivers[consumer] = (receive, bool(window))
            await chosen.channel.basic_qos(prefetch_count=window)
            await chosen.channel.basic_consume(queue, _never_called, no_ack=not window, consumer_tag=consumer)
        return consumer

    async def cancel(self, consumer: str) -> None:
        chosen = next(each for each in self._channels if consumer in each.receivers)
        await chosen.channel.basic_cancel(consumer)
        del chosen.receivers[consumer]

    async def ack(self, tags: Collection[int]) -> None:
        for index, each in enumerate(self._channels):
            await each.ack([tag for tag in tags if tag >> TAG_BITS == index])

    async def requeue(self, tags: Collection[int]) -> None:
        for tag in sorted(tags):
            await self._channels[tag >> TAG_BITS].requeue(tag)

    async def _channel_with_room(self) -> ConsumerChannel:
        for each in self._channels:
            if len(each.receivers) < self._limits.consumers_per_channel:
                return each
        self._channels.append(ConsumerChannel(await self._open_channel(), len(self._channels), self._lost))
        return self._channels[-1]


async def _never_called(message: object) -> None:
    raise AssertionError("aiormq no longer passes deliveries to _on_deliver_frame.")
