"""The broker port's `Connection`, on one RabbitMQ node."""

import asyncio
import contextlib
import itertools
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable, Collection, Iterator
from typing import NoReturn

import aiormq
import anyio

from actorq.broker.port import MAX_MESSAGE_BYTES, BrokerState, Delivery, Depth, NoSuchQueue, Queue, Rejected, TooLarge
from actorq.broker.rabbit.arguments import SCRATCH_ARGUMENTS, TAKEOVER_ARGUMENT, queue_arguments, saved_marker
from actorq.broker.rabbit.consumers import Consumers
from actorq.broker.rabbit.direct import RabbitDirectSocket
from actorq.broker.rabbit.frames import REPEAT
from actorq.broker.rabbit.inspection import inspect
from actorq.broker.rabbit.limits import Limits, message_limit
from actorq.broker.rabbit.sockets import Socket, describe
from actorq.broker.rabbit.watchdog import STALL_TIMEOUT, Action, Watchdog
from actorq.broker.urls import Endpoint
from actorq.model.errors import BrokerError, BrokerRefused, BrokerUnreachable
from actorq.wire.codec import pack

CONNECT_TIMEOUT = 5.0
# How long RabbitMQ waits for a queue's leader before it answers that the queue is empty and has no consumer.
COUNT_TIMEOUT = 0.25
COUNT_TRIES = 8
# How long RabbitMQ may take to write its index of quorum queues by itself.
INDEX_SAVE_DELAY = 1.5
# A queue that has been emptied tells its publishers so a moment later.
REPLACE_DELAYS = (0.0, 0.01, 0.05, 0.25)
# Well within the time that a worker or a client waits for an answer, so that it can ask again.
PRIVATE_CHECK_INTERVAL = 5.0
# What RabbitMQ 4.3 gives a message that has none. With less, plain JSON would overtake all of actorq's own mail.
PRIORITY = 4

log = logging.getLogger("actorq")


class RabbitConnection:
    """Two sockets: in an alarm the broker stops reading from one that publishes, acks included.

    Any failure loses the whole connection, which leaves the link as the one owner of recovery.
    """

    def __init__(self, endpoint: Endpoint, limits: Limits, on_failure: Callable[[], None], clustered: bool) -> None:
        self.lost = asyncio.Event()
        self.why_lost = ""
        self.max_message_bytes = MAX_MESSAGE_BYTES
        self._endpoint = endpoint
        self._limits = limits
        self._on_failure = on_failure
        self._clustered = clustered
        self._sockets: list[Socket] = []
        self._publishing: aiormq.Channel
        self._consumers = Consumers(self._open_consumer_channel, limits, self.lost)
        self._spare: aiormq.Channel | None = None
        self._direct: RabbitDirectSocket | None = None
        self._socket_lock = asyncio.Lock()
        self._spare_lock = asyncio.Lock()
        self._size_lock = asyncio.Lock()
        self._message_ids = itertools.count(1)
        self._accepted_bytes = limits.small_message_bytes
        self._latest_only: set[str] = set()
        self._may_be_blocked = False
        self._watchdog = Watchdog(endpoint.heartbeat, clustered)
        self._watched_queue = ""
        self._watching: asyncio.Task[None] | None = None
        self._closing: asyncio.Task[None] | None = None

    async def open(self) -> None:
        async with self._opening(consumes=False) as socket:
            self._publishing = await socket.channel(confirms=True)
        self._publishing.closing.add_done_callback(self._on_closed)
        self._watching = asyncio.create_task(self._watch())

    def watch_through(self, queue: str) -> None:
        self._watched_queue = queue

    async def probe(self, queue: str) -> None:
        await self._publish("", queue, pack([]), None, expiry="0")

    async def declare(self, queue: Queue) -> None:
        if queue.private:
            await self._consuming_socket()  # A private queue belongs to the socket that declares it.
        if queue.latest_only:
            self._latest_only.add(queue.name)
        if queue.topic:
            await self.declare_topic(queue.topic)
        private, arguments = queue.private, queue_arguments(queue)
        try:
            async with self._spare_channel() as channel:
                await channel.queue_declare(
                    queue.name, durable=not private, exclusive=private, auto_delete=private, arguments=arguments
                )
        except BrokerRefused as error:
            if f"inequivalent arg '{TAKEOVER_ARGUMENT}'" not in str(error):
                raise
        # In a cluster the other nodes would have the messages of a queue that this one forgot.
        if not (private or self._clustered or await self._is_saved(queue.name)):
            await self._save_new_queue(queue.name)
        if queue.topic:
            async with self._spare_channel() as channel:
                await channel.queue_bind(queue.name, queue.topic)

    async def declare_topic(self, topic: str) -> None:
        async with self._spare_channel() as channel:
            await channel.exchange_declare(topic, exchange_type="fanout", durable=True)

    async def find_size_limit(self, size: int) -> int:
        """A message over the limit closes its channel, so a blank one goes first, on another channel, to no queue."""
        if self._accepted_bytes < min(size, self.max_message_bytes):
            async with self._size_lock:
                if self._accepted_bytes < min(size, self.max_message_bytes):
                    await self._try_size(min(1 << (size - 1).bit_length(), self.max_message_bytes))
        return self.max_message_bytes

    async def publish(self, queue: str, body: bytes, *, repeat: bool = False) -> None:
        try:
            await self._publish("", queue, body, REPEAT if repeat else None)
        except Rejected:
            if queue not in self._latest_only:
                raise
            await self._replace(queue, body)

    async def open_direct_socket(self) -> RabbitDirectSocket:
        max_bytes = min(self._limits.small_message_bytes, self.max_message_bytes)
        self._direct = await asyncio.to_thread(RabbitDirectSocket, self._endpoint, max_bytes, PRIORITY, CONNECT_TIMEOUT)
        if self.lost.is_set():
            self._direct.interrupt()
        return self._direct

    async def broadcast(self, topic: str, body: bytes) -> None:
        # The confirm waits for every listener, also one on a node that is frozen. A connection that outlasts
        # STALL_TIMEOUT has had a later message confirmed, so the other listeners have their copies.
        with (
            anyio.move_on_after(STALL_TIMEOUT + 2 if self._clustered else None) as waiting,
            contextlib.suppress(Rejected),  # A listener left at that moment.
        ):
            await self._publish(topic, "", body, None)
        if waiting.cancelled_caught and await self._sockets[0].is_blocked():
            raise BrokerUnreachable(f"RabbitMQ at {self._endpoint.label} takes no messages.")

    async def consume(self, queue: str, window: int, receive: Callable[[Delivery], None]) -> str:
        await self._consuming_socket()
        async with self._call():
            return await self._consumers.start(queue, window, receive)

    async def cancel(self, consumer: str) -> None:
        async with self._call():
            await self._consumers.cancel(consumer)

    async def ack(self, tags: Collection[int]) -> None:
        with self._translated():
            await self._consumers.ack(tags)

    async def requeue(self, tags: Collection[int]) -> None:
        with self._translated():
            await self._consumers.requeue(tags)

    async def depth(self, queue: str) -> Depth:
        for _ in range(COUNT_TRIES):
            asked_at = time.monotonic()
            depth = await self._count(queue) or Depth(0, 0)
            if any(depth) or time.monotonic() - asked_at < COUNT_TIMEOUT:
                break
        return depth

    async def exists(self, queue: str) -> bool:
        return await self._count(queue) is not None

    async def examine(self, prefix: str) -> BrokerState:
        async with self._call():
            state = await inspect(self._sockets[0], prefix)
        if state.alarm or state.missing_right:
            return state
        return state._replace(max_message_bytes=await self.find_size_limit(MAX_MESSAGE_BYTES))

    async def close(self) -> None:
        await asyncio.shield(self._shut_down("closed"))

    def abandon(self) -> None:
        """Close it without waiting."""
        self._shut_down("closed")

    async def _is_saved(self, name: str) -> bool:
        """That a queue exists does not show this: another process may have declared it a moment ago."""
        try:
            async with self._spare_channel() as channel:
                await channel.exchange_declare(saved_marker(name), passive=True)
        except BrokerRefused:
            return False
        return True

    async def _save_new_queue(self, name: str) -> None:
        """RabbitMQ writes its index of quorum queues late, and a crash before that loses a new queue's messages.

        Declaring another quorum queue makes it write the index at once. An exchange then tells other processes that
        this has been done. It is bound to the queue only so that RabbitMQ deletes the two together.
        """
        scratch = f"{name}.{secrets.token_hex(8)}"
        try:
            async with self._spare_channel() as channel:
                await channel.queue_declare(scratch, durable=True, arguments=SCRATCH_ARGUMENTS)
                await channel.queue_delete(scratch)
        except BrokerRefused:  # As at the limit on queues.
            await asyncio.sleep(INDEX_SAVE_DELAY)
        with contextlib.suppress(BrokerRefused):  # As at a limit on exchanges. Then each process saves for itself.
            async with self._spare_channel() as channel:
                marker = saved_marker(name)
                await channel.exchange_declare(marker, exchange_type="fanout", durable=True, auto_delete=True)
                await channel.queue_bind(name, marker)

    async def _count(self, queue: str) -> Depth | None:
        try:
            async with self._spare_channel() as channel:
                counts = await channel.queue_declare(queue, passive=True)
        except NoSuchQueue:
            return None
        return Depth(counts.message_count or 0, counts.consumer_count or 0)

    async def _publish(self, exchange: str, key: str, body: bytes, kind: str | None, expiry: str | None = None) -> None:
        if len(body) > self._accepted_bytes and len(body) > await self.find_size_limit(len(body)):
            raise TooLarge(len(body), self.max_message_bytes)
        # aiormq matches a returned message to its publish by the id.
        message_id = str(next(self._message_ids))
        properties = aiormq.spec.Basic.Properties(
            delivery_mode=2, priority=PRIORITY, message_id=message_id, message_type=kind, expiration=expiry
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
                self._watchdog.stalled_seconds = 0
                raise NoSuchQueue(f"RabbitMQ has no queue {key!r}.") from None
            except aiormq.DeliveryError:
                self._watchdog.stalled_seconds = 0
                raise Rejected(f"RabbitMQ refused a message for {key!r}. Is the queue at its limit?") from None
            except aiormq.ChannelClosed as error:
                if isinstance(error, aiormq.ChannelAccessRefused) and f"'{exchange or 'amq.default'}'" in str(error):
                    raise
                # The channel took every publish in flight with it, so none is known to be refused.
                raise ConnectionError(describe(error)) from None
        if key:
            self._watchdog.stalled_seconds = 0

    async def _try_size(self, size: int) -> None:
        with self._translated():
            channel = await self._sockets[0].channel(confirms=True)
            try:
                await channel.basic_publish(bytes(size), wait=False)
                self._accepted_bytes = size
            except aiormq.ChannelPreconditionFailed as error:
                if not (limit := message_limit(describe(error))):
                    raise
                self._accepted_bytes = self.max_message_bytes = limit
            finally:
                self._publishing.create_task(channel.close())

    async def _replace(self, queue: str, body: bytes) -> None:
        """Publish to a queue that should drop its older messages, but that a policy makes reject new ones instead.

        The old ones are held and not acked until the new one is stored, so a crash cannot leave the queue empty.
        """
        async with self._call():
            channel = await self._sockets[0].channel()
            try:
                while isinstance((await channel.basic_get(queue)).delivery, aiormq.spec.Basic.GetOk):
                    pass
                for delay in REPLACE_DELAYS:
                    with contextlib.suppress(Rejected):
                        await self._publish("", queue, body, None)
                        break
                    await asyncio.sleep(delay)
                else:
                    raise Rejected(f"RabbitMQ refused a message for {queue!r}, though the queue is empty.")
                await channel.basic_ack(0, multiple=True)  # Tag 0 stands for all that the channel holds.
            finally:
                self._publishing.create_task(channel.close())

    @contextlib.asynccontextmanager
    async def _opening(self, *, consumes: bool) -> AsyncIterator[Socket]:
        socket = Socket(self._endpoint, self._consumers.deliver if consumes else None)
        try:
            async with asyncio.timeout(CONNECT_TIMEOUT):
                await socket.open()
                yield socket
        except (Exception, asyncio.CancelledError) as error:
            socket.abort()
            await socket.close()  # Or its finaliser would, with a warning in whichever thread collects it.
            _reraise_own_cancel(error)
            failure = socket.explain_failed_open(error)
            self._fail(str(failure))
            raise failure from None
        self._sockets.append(socket)

    async def _consuming_socket(self) -> Socket:
        async with self._socket_lock:
            if len(self._sockets) == 1:
                with self._translated():
                    async with self._opening(consumes=True) as socket:
                        socket.amqp.closing.add_done_callback(self._on_closed)
                if self.lost.is_set():  # The other socket was closed meanwhile, without this one.
                    await socket.close()
        return self._sockets[1]

    async def _open_consumer_channel(self) -> aiormq.Channel:
        channel = await self._sockets[1].channel()
        channel.closing.add_done_callback(self._on_closed)
        channel.on_consumer_cancel_callbacks.add(
            lambda _: self._fail("it cancelled a consumer, whose queue was deleted or whose delivery timed out")
        )
        return channel

    @contextlib.asynccontextmanager
    async def _spare_channel(self) -> AsyncIterator[aiormq.Channel]:
        """A channel that nothing else depends on, since a refused or cancelled call closes it."""
        async with self._spare_lock, self._call():
            channel, self._spare, socket = self._spare, None, self._sockets[-1]
            if channel is None or channel.is_closed or channel.connection is not socket.amqp:
                channel = await socket.channel()
            yield channel
            self._spare = channel

    @contextlib.asynccontextmanager
    async def _call(self) -> AsyncIterator[None]:
        """Around a request. A node that passes it on to a frozen one waits a minute, unless it is given up."""
        with self._translated():
            async with asyncio.timeout(STALL_TIMEOUT if self._clustered else None):
                yield

    @contextlib.contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            if self.lost.is_set():
                raise ConnectionError
            yield
        except BrokerError:
            raise
        except aiormq.ChannelNotFoundEntity as error:
            raise NoSuchQueue(f"RabbitMQ says: {describe(error)}.") from None
        except aiormq.ChannelAccessRefused as error:
            raise BrokerRefused(f"RabbitMQ says: {describe(error)}. `actorq doctor` gives the rights.") from None
        except aiormq.ChannelPreconditionFailed as error:
            raise BrokerRefused(f"RabbitMQ says: {describe(error)}.") from None
        except (Exception, asyncio.CancelledError) as error:
            _reraise_own_cancel(error)
            self._fail(describe(error))
            raise BrokerUnreachable(self.why_lost) from None

    async def _watch(self) -> None:
        async with anyio.create_task_group() as probes:
            probes.start_soon(self._check_private_queues)
            while True:
                await asyncio.sleep(1)
                match await self._tick_watchdog():
                    case Action("probe") if self._watched_queue:
                        probes.start_soon(self._send_probe)
                    case Action("log", trouble):
                        log.warning("RabbitMQ at %s %s. Still waiting.", self._endpoint.label, trouble)
                    case Action("abandon", trouble):
                        self._fail(f"it {trouble}")
                        for socket in self._sockets:
                            socket.abort()

    async def _tick_watchdog(self) -> Action | None:
        silent_seconds = max(socket.silent_seconds for socket in self._sockets)
        for socket in self._sockets:
            socket.silent_seconds += 1
        needs_cluster = self._consumers.take_work or (self._direct is not None and self._direct.unconfirmed)
        waiting = bool(self._publishing.confirmations) or (self._clustered and needs_cluster)
        in_alarm = waiting and await self._sockets[0].is_blocked()
        return self._watchdog.tick(silent_seconds, waiting=waiting, in_alarm=in_alarm)

    async def _check_private_queues(self) -> NoReturn:
        """A cluster deletes the private queues of a node that went away, even some that were declared after its return.

        Their consumers are not told, so this process would miss every answer and cancel.
        """
        queues = self._consumers.private_queues
        while True:
            await asyncio.sleep(PRIVATE_CHECK_INTERVAL)
            for consumer, queue in list(queues.items()):
                with contextlib.suppress(BrokerError):
                    if not await self.exists(queue) and consumer in queues:
                        self._fail("it has deleted this process's inbox")

    async def _send_probe(self) -> None:
        with contextlib.suppress(BrokerError):
            await self.probe(self._watched_queue)

    def _on_closed(self, closing: asyncio.Future[object]) -> None:
        self._fail(describe(None if closing.cancelled() else closing.exception()))

    def _fail(self, reason: str) -> None:
        self._limits.learn(reason)
        if not self.lost.is_set():
            self._on_failure()
            self._shut_down(reason)

    def _shut_down(self, reason: str) -> asyncio.Task[None]:
        if self._closing is None:
            self.why_lost = f"Lost the connection to RabbitMQ at {self._endpoint.label} ({reason})."
            self.lost.set()
            self._closing = asyncio.create_task(self._close_sockets())
            if self._direct is not None:
                self._direct.interrupt()
            if self._watching is not None:
                self._watching.cancel()
        return self._closing

    async def _close_sockets(self) -> None:
        await asyncio.gather(*(socket.close() for socket in self._sockets), return_exceptions=True)


def _reraise_own_cancel(error: BaseException) -> None:
    """aiormq also raises CancelledError, with no cancel pending, when the peer has gone silent."""
    task = asyncio.current_task()
    if isinstance(error, asyncio.CancelledError) and task is not None and task.cancelling():
        raise error
