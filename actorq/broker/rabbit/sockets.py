"""One AMQP connection to one node."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

import aio_pika
import aiormq
import anyio
import pamqp.frame
from aiormq.connection import TCPTransportFactory, TLSTransportFactory, TransportFactory
from pamqp.exceptions import UnmarshalingException

from actorq.broker.rabbit.frames import DeliveryFilter, Incoming
from actorq.broker.urls import Endpoint
from actorq.model.errors import BrokerError, BrokerUnreachable, LoginRefused

CLOSE_TIMEOUT = 3.0
NOT_ALLOWED = 530


class Socket(TransportFactory):
    """It is also aiormq's transport, in order to see when the node last spoke and why it refused a connection."""

    def __init__(self, endpoint: Endpoint, deliver: Callable[[Incoming], None] | None) -> None:
        """Only a socket with `deliver` may consume."""
        self.amqp: aiormq.Connection
        # Whoever watches for silence counts this up, and any bytes from the node reset it.
        self.silent_seconds = 0
        self._endpoint = endpoint
        self._deliver = deliver
        self._connection: Any = aio_pika.Connection(
            aio_pika.connection.make_url(endpoint.url), ssl_context=endpoint.tls
        )
        self._transport: asyncio.WriteTransport | None = None
        self._last_received = b""

    async def open(self) -> None:
        self._connection.kwargs["transport_factory"] = self
        await self._connection.connect()
        self.amqp = self._connection.transport.connection
        # A call that waits for room in aiormq's queue of frames never ends if the connection does. The bound saves no
        # memory either, since frames go on to the socket's buffer, which has none.
        vars(self.amqp.write_queue)["_maxsize"] = 0

    async def channel(self, *, confirms: bool = False) -> aiormq.Channel:
        channel: Any = await self.amqp.channel(publisher_confirms=confirms, on_return_raises=True, frame_buffer_size=0)
        return channel  # type: ignore[no-any-return]

    async def is_blocked(self, timeout: float = 0.01) -> bool:
        """Whether the node has stopped reading from this socket, as it does when it is short of memory or disk."""
        with anyio.move_on_after(timeout) as waiting:
            await self.amqp.ready()
        return waiting.cancelled_caught

    def explain_failed_open(self, error: BaseException) -> BrokerError:
        where = f"RabbitMQ at {self._endpoint.label}"
        if isinstance(error, aiormq.ProbableAuthenticationError | aiormq.AuthenticationError):
            return LoginRefused(f"{where} refused the login. Check the user and password.")
        with contextlib.suppress(UnmarshalingException, ValueError):  # aiormq's own error leaves out the reason.
            frame = pamqp.frame.unmarshal(self._last_received)[2]
            if isinstance(frame, aiormq.spec.Connection.Close):
                if frame.reply_code == NOT_ALLOWED and "is reached" not in str(frame.reply_text):
                    fix = "Check its name and the user's permissions."
                    return LoginRefused(f"{where} refused the virtual host ({frame.reply_text}). {fix}")
                return BrokerUnreachable(f"{where} refused the connection ({frame.reply_text})")
        return BrokerUnreachable(f"Cannot reach {where} ({describe(error)})")

    def abort(self) -> None:
        """Drop the connection and whatever is still unsent, with no handshake."""
        if self._transport is not None:
            self._transport.abort()

    async def close(self) -> None:
        with contextlib.suppress(Exception):
            await asyncio.wait_for(self._connection.close(), CLOSE_TIMEOUT)

    async def create(self, url: Any, **options: Any) -> Any:
        factory = TLSTransportFactory() if url.scheme == "amqps" else TCPTransportFactory()
        reader, writer = await factory.create(url, **options)
        self._transport = writer.transport
        feed_data = DeliveryFilter(reader.feed_data, self._deliver).feed if self._deliver else reader.feed_data

        def receive(data: bytes) -> None:
            self.silent_seconds, self._last_received = 0, data
            feed_data(data)

        vars(reader)["feed_data"] = receive
        return reader, writer


def describe(error: BaseException | None) -> str:
    """The broker's or the system's own words in one of aiormq's errors."""
    return str(error.args[-1]) if error and error.args and error.args[-1] else "no answer"
