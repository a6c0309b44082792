"""RabbitMQ, through aio-pika. Messages use its underlying aiormq channels, which are over twice as fast."""

import asyncio
import contextlib
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from functools import partial
from typing import Any

import aio_pika
import aiormq
from aio_pika.abc import AbstractConnection
from aiormq.abc import DeliveredMessage
from aiormq.connection import TCPTransportFactory, TLSTransportFactory, TransportFactory
from pamqp.header import ContentHeader

from actorq.broker.frames import REPEAT, TrimmingReader
from actorq.broker.port import BrokerState, Delivery, Depth, NoSuchQueue, Queue, Rejected
from actorq.broker.urls import Endpoint, parse_urls
from actorq.model.errors import BrokerError, BrokerRefused, BrokerUnreachable, LoginRefused

CONNECT_TIMEOUT = 5.0
CLOSE_TIMEOUT = 3.0
ALARM_TIMEOUT = 1.0
# Out of reach, but a real number: 3.13 does not know -1, and without a limit a requeue goes to the tail.
DELIVERY_LIMIT = 2**31 - 1
PRIVATE_QUEUE_LENGTH = 100_000
# RabbitMQ 4 closes the channel on a larger one, and with it every publish in flight.
LARGEST_MESSAGE = 16 << 20
# How long RabbitMQ waits for a queue's leader before it answers that the queue is empty and has no consumer.
COUNT_TIMEOUT = 0.25
COUNT_TRIES = 8

# actorq reports each failure once, in its own words. Without a handler Python would print theirs as well.
for _library in ("aiormq", "aio_pika"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


class RabbitBroker:
    now = staticmethod(time.time)

    def __init__(self, urls: str) -> None:
        self._endpoints = parse_urls(urls)

    async def connect(self) -> "RabbitConnection":
        """Connect to the first node that answers, starting with the one that answered last."""
        failures = []
        for _ in self._endpoints:
            connection = RabbitConnection(self._endpoints[0])
            try:
                await connection.open()
            except BrokerUnreachable as error:
                failures.append(str(error))
                self._endpoints = [*self._endpoints[1:], self._endpoints[0]]
            else:
                return connection
        causes = "; ".join(failures)
        fix = "Check that it runs and that ACTORQ_URL points to it."
        if "CERTIFICATE_VERIFY_FAILED" in causes:
            fix = "Use the host that its certificate names, and ?cafile= for a private CA."
        raise BrokerUnreachable(f"{causes}. {fix}")


class RabbitConnection:
    """Two sockets: in an alarm the broker stops reading from one that publishes, acks included.

    Any failure loses the whole connection, which leaves the link as the one owner of recovery.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self.lost = asyncio.Event()
        self._endpoint = endpoint
        self._sockets: list[AbstractConnection] = []
        self._publishing: aiormq.Channel
        self._consuming: aiormq.Channel | None = None
        self._spare: aiormq.Channel | None = None
        self._consume_lock = asyncio.Lock()
        self._spare_lock = asyncio.Lock()
        self._message_ids = itertools.count(1)
        self._open_tags: dict[int, None] = {}
        self._consumers: dict[str, tuple[Callable[[Delivery], None], bool]] = {}
        self._may_be_blocked = False
        self._closing: asyncio.Task[None] | None = None

    async def open(self) -> None:
        self._publishing = await self._dial(confirms=True)

    async def declare(self, queue: Queue) -> None:
        if queue.private:
            await self._consumer_channel()  # A private queue belongs to the socket that declares it.
        if queue.topic:
            await self.declare_topic(queue.topic)
        async with self._spare_channel() as channel:
            private = queue.private
            await channel.queue_declare(
                queue.name, durable=not private, exclusive=private, auto_delete=private, arguments=_arguments(queue)
            )
            if queue.topic:
                await channel.queue_bind(queue.name, queue.topic)

    async def declare_topic(self, topic: str) -> None:
        async with self._spare_channel() as channel:
            await channel.exchange_declare(topic, exchange_type="fanout", durable=True)

    async def publish(self, queue: str, body: bytes, *, repeat: bool = False) -> None:
        await self._publish("", queue, body, REPEAT if repeat else None)

    async def broadcast(self, topic: str, body: bytes) -> None:
        with contextlib.suppress(Rejected):  # A listener left at that moment. The others have their copies.
            await self._publish(topic, "", body, None)

    async def consume(self, queue: str, window: int, receive: Callable[[Delivery], None]) -> str:
        channel = await self._consumer_channel()
        consumer = f"actorq.{next(self._message_ids)}"  # Never the same twice: RabbitMQ 4.3 may keep a tag taken.
        self._consumers[consumer] = (receive, bool(window))
        async with self._consume_lock:
            with self._translated():
                await channel.basic_qos(prefetch_count=window)
                await channel.basic_consume(queue, self._on_message, no_ack=not window, consumer_tag=consumer)
        return consumer

    async def cancel(self, consumer: str) -> None:
        channel = await self._consumer_channel()
        with self._translated():
            await channel.basic_cancel(consumer)
        del self._consumers[consumer]

    async def ack(self, tags: Collection[int]) -> None:
        channel = await self._consumer_channel()
        # One frame settles the oldest deliveries, up to the first that must stay open.
        alone = set(tags)
        oldest = list(itertools.takewhile(alone.__contains__, self._open_tags))
        with self._translated():
            if oldest:
                await channel.basic_ack(oldest[-1], multiple=True, wait=False)
            for tag in alone.difference(oldest):
                await channel.basic_ack(tag, wait=False)
        for tag in tags:
            del self._open_tags[tag]

    async def requeue(self, tags: Collection[int]) -> None:
        channel = await self._consumer_channel()
        with self._translated():
            for tag in sorted(tags):
                await channel.basic_nack(tag, requeue=True)
                del self._open_tags[tag]

    async def depth(self, queue: str) -> Depth:
        for _ in range(COUNT_TRIES):
            asked_at = time.monotonic()
            depth = await self._count(queue) or Depth(0, 0)
            if any(depth) or time.monotonic() - asked_at < COUNT_TIMEOUT:
                break
        return depth

    async def exists(self, queue: str) -> bool:
        return await self._count(queue) is not None

    async def examine(self) -> BrokerState:
        socket: Any = self._publishing.connection
        # The broker tells of an alarm only those who publish. These reach no queue, and the first may slip through.
        for _ in range(2):
            probe = asyncio.gather(self.broadcast("", b"probe"), return_exceptions=True)
            await asyncio.wait([probe], timeout=ALARM_TIMEOUT)
        try:
            await asyncio.wait_for(socket.ready(), ALARM_TIMEOUT)
            alarm = False
        except TimeoutError:
            alarm = True
        return BrokerState(socket.server_properties["product"], socket.server_properties["version"], alarm)

    async def close(self) -> None:
        await asyncio.shield(self._lose())

    async def _count(self, queue: str) -> Depth | None:
        try:
            async with self._spare_channel() as channel:
                counts = await channel.queue_declare(queue, passive=True)
        except NoSuchQueue:
            return None
        return Depth(counts.message_count or 0, counts.consumer_count or 0)

    async def _on_deliver_frame(self, frames: asyncio.Queue[Any], frame: Any) -> None:
        """Stands in for aiormq's method of this name, whose task for each delivery costs a quarter of a lone job."""
        _, header = await frames.get()
        parts, missing = [], header.body_size
        while missing > 0:
            parts.append((await frames.get())[1].value)
            missing -= len(parts[-1])
        self._hand_over(frame, header, b"".join(parts))

    async def _on_message(self, message: DeliveredMessage) -> None:
        """The public way, which takes over if a later aiormq renames that method."""
        self._hand_over(message.delivery, message.header, message.body)

    def _hand_over(self, frame: Any, header: ContentHeader, body: bytes) -> None:
        receive, needs_ack = self._consumers[frame.consumer_tag]
        if needs_ack:
            self._open_tags[frame.delivery_tag] = None
        if not self.lost.is_set():
            receive(Delivery(body, frame.delivery_tag, frame.redelivered or header.properties.message_type == REPEAT))

    async def _publish(self, exchange: str, key: str, body: bytes, kind: str | None) -> None:
        if len(body) > LARGEST_MESSAGE:
            raise BrokerRefused(f"A message for {key or exchange!r} takes {len(body):,} bytes, over RabbitMQ's limit.")
        # aiormq matches a returned message to its publish by the id. Without a priority, RabbitMQ 4.3 would let
        # a cancel overtake a plain JSON job that was published with 0.
        properties = aiormq.spec.Basic.Properties(
            delivery_mode=2, priority=0, message_id=str(next(self._message_ids)), message_type=kind
        )
        with self._translated():
            try:
                if self._may_be_blocked:  # Or all that is given up in an alarm would wait in memory for its end.
                    await self._publishing.create_task(self._publishing.connection.ready())
                    self._may_be_blocked = False
                await self._publishing.basic_publish(
                    body, exchange=exchange, routing_key=key, properties=properties, mandatory=bool(key), wait=False
                )
            except asyncio.CancelledError:
                self._may_be_blocked = True
                raise
            except aiormq.PublishError:
                raise NoSuchQueue(f"RabbitMQ has no queue {key!r}.") from None
            except aiormq.DeliveryError:
                raise Rejected(f"RabbitMQ refused a message for {key!r}. Is the queue at its limit?") from None
            except aiormq.ChannelClosed as error:
                # The channel took every publish in flight with it, so none is known to be refused.
                raise ConnectionError(_describe(error)) from None

    async def _dial(self, *, confirms: bool) -> aiormq.Channel:
        where = self._endpoint.label
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                socket = await _open_socket(self._endpoint, consumes=not confirms)
                self._sockets.append(socket)
                channel = await _open_channel(socket, confirms)
        except (aiormq.ProbableAuthenticationError, aiormq.AuthenticationError):
            raise LoginRefused(f"RabbitMQ at {where} refused the login. Check the user and password.") from None
        except (Exception, asyncio.CancelledError) as error:
            self._lose()
            _reraise_own_cancel(error)
            if "Connection.OpenOk" in str(error):
                raise LoginRefused(
                    f"RabbitMQ at {where} refused the virtual host. Check its name and the user's permissions."
                ) from None
            raise BrokerUnreachable(f"Cannot reach RabbitMQ at {where} ({_describe(error)})") from None
        channel.closing.add_done_callback(self._lose)
        return channel

    async def _consumer_channel(self) -> aiormq.Channel:
        if self._consuming is None:
            async with self._consume_lock:
                if self._consuming is None:
                    with self._translated():
                        self._consuming = await self._dial(confirms=False)
                    # The broker cancels a consumer whose queue was deleted, or whose delivery timed out.
                    self._consuming.on_consumer_cancel_callbacks.add(self._lose_quietly)
                    vars(self._consuming)["_on_deliver_frame"] = partial(self._on_deliver_frame, self._consuming.frames)
        return self._consuming

    @contextlib.asynccontextmanager
    async def _spare_channel(self) -> AsyncIterator[aiormq.Channel]:
        """A channel that nothing else depends on, since a refused or cancelled call closes it."""
        async with self._spare_lock:
            with self._translated():
                channel, self._spare = self._spare, None
                socket: Any = self._sockets[-1]
                if channel is None or channel.is_closed or channel.connection is not socket.transport.connection:
                    channel = await _open_channel(socket, confirms=False)
                yield channel
                self._spare = channel

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            if self.lost.is_set():
                raise ConnectionError("closed")
            yield
        except BrokerError:
            raise
        except aiormq.ChannelNotFoundEntity as error:
            raise NoSuchQueue(f"RabbitMQ says: {_describe(error)}.") from None
        except (aiormq.ChannelAccessRefused, aiormq.ChannelPreconditionFailed) as error:
            raise BrokerRefused(f"RabbitMQ says: {_describe(error)}.") from None
        except (Exception, asyncio.CancelledError) as error:
            _reraise_own_cancel(error)
            self._lose()
            lost = f"Lost the connection to RabbitMQ at {self._endpoint.label} ({_describe(error)})."
            raise BrokerUnreachable(lost) from None

    def _lose(self, _cause: object = None) -> asyncio.Task[None]:
        self.lost.set()
        if self._closing is None:
            self._closing = asyncio.create_task(self._close_sockets())
        return self._closing

    def _lose_quietly(self, _cause: object) -> None:
        self._lose()

    async def _close_sockets(self) -> None:
        closing = [asyncio.create_task(socket.close()) for socket in self._sockets]
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*closing, return_exceptions=True), CLOSE_TIMEOUT)


class _Trimming(TransportFactory):
    async def create(self, url: Any, **options: Any) -> Any:
        factory = TLSTransportFactory() if url.scheme == "amqps" else TCPTransportFactory()
        reader, writer = await factory.create(url, **options)
        return TrimmingReader(reader), writer


async def _open_socket(endpoint: Endpoint, *, consumes: bool) -> Any:
    socket: Any = aio_pika.Connection(aio_pika.connection.make_url(endpoint.url), ssl_context=endpoint.tls)
    if consumes:
        socket.kwargs["transport_factory"] = _Trimming()
    try:
        await socket.connect()
    except BaseException:
        await socket.close()  # Or its finaliser would, with a warning in whichever thread collects it.
        raise
    # A call that waits for room in aiormq's queue of frames never ends if the connection does. The bound saves no
    # memory either, since frames go on to the socket's buffer, which has none.
    socket.transport.connection.write_queue._maxsize = 0
    return socket


async def _open_channel(socket: Any, confirms: bool) -> aiormq.Channel:
    channel: aiormq.Channel = await socket.transport.connection.channel(
        publisher_confirms=confirms, on_return_raises=True, frame_buffer_size=0
    )
    return channel


def _arguments(queue: Queue) -> dict[str, Any]:
    if queue.private:
        return {"x-queue-type": "classic", "x-max-length": PRIVATE_QUEUE_LENGTH}
    arguments: dict[str, Any] = {
        "x-queue-type": "quorum",
        "x-delivery-limit": DELIVERY_LIMIT,
        "x-overflow": "reject-publish",  # With any other, dead-lettering may drop messages.
    }
    if queue.dead_letters:
        arguments["x-dead-letter-exchange"] = ""
        arguments["x-dead-letter-routing-key"] = queue.dead_letters
        arguments["x-dead-letter-strategy"] = "at-least-once"
    if queue.ttl:
        arguments["x-message-ttl"] = queue.ttl * 1000
    if queue.latest_only:
        arguments |= {"x-max-length": 1, "x-overflow": "drop-head"}
    if queue.single_consumer:
        arguments["x-single-active-consumer"] = True
    return arguments


def _reraise_own_cancel(error: BaseException) -> None:
    """aiormq also raises CancelledError, with no cancel pending, when the peer has gone silent."""
    task = asyncio.current_task()
    if isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling():
        raise error


def _describe(error: BaseException) -> str:
    return str(error.args[-1]) if error.args and error.args[-1] else "no answer"
