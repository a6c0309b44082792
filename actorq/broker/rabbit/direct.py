"""The broker port's `DirectSocket`: an AMQP connection that only publishes, and belongs to no event loop.

aiormq needs its loop to run for every frame. Here pamqp, the codec under it, is used on a plain socket.
"""

import contextlib
import functools
import socket
import ssl
from typing import Any, TypeVar
from urllib.parse import parse_qs, unquote, urlsplit

from pamqp.body import ContentBody
from pamqp.commands import Basic, Channel, Confirm, Connection
from pamqp.exceptions import UnmarshalingException
from pamqp.frame import marshal, unmarshal
from pamqp.header import ContentHeader, ProtocolHeader
from pamqp.heartbeat import Heartbeat

from actorq.broker.urls import Endpoint
from actorq.model.errors import BrokerRefused, BrokerUnreachable

Frame = TypeVar("Frame")

CHANNEL = 1
FRAME_OVERHEAD = 8
RECEIVE_BYTES = 1 << 16
# With none, the broker would keep a connection for ever if its client vanished. It is longer than an unused socket
# stays open, so the messages themselves serve as heartbeats.
HEARTBEAT = 30


class RabbitDirectSocket:
    """It sends no heartbeats. The connection that opened it watches the node, and interrupts it when that is lost."""

    def __init__(self, endpoint: Endpoint, max_bytes: int, priority: int, timeout: float) -> None:
        """Connect and log in. This blocks."""
        self.interrupted = False
        self.unconfirmed = False
        self._label = endpoint.label
        self._priority = priority
        self._received = b""
        url = urlsplit(endpoint.url)
        port = url.port or (5671 if endpoint.tls else 5672)
        try:
            with contextlib.ExitStack() as opened:
                self._socket = opened.enter_context(socket.create_connection((url.hostname, port), timeout))
                self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                # Shutting down a TLS socket would make it write plain text, so `interrupt` uses one that is under it.
                self._tcp = opened.enter_context(self._socket.dup())
                if endpoint.tls:
                    secured = endpoint.tls.wrap_socket(self._socket, server_hostname=url.hostname)
                    self._socket = opened.enter_context(secured)
                self.max_bytes = min(max_bytes, self._log_in(endpoint.url) - FRAME_OVERHEAD)
                self._socket.setblocking(False)
                self._opened = opened.pop_all()
        except OSError as error:
            raise self._lost(error) from None

    def fileno(self) -> int:
        return self._socket.fileno()

    def publish(self, queue: str, body: bytes) -> None:
        self.unconfirmed = True
        try:
            self._socket.sendall(_frames_before(queue, len(body), self._priority) + marshal(ContentBody(body), CHANNEL))
        except OSError as error:
            raise self._lost(error) from None

    def is_confirmed(self) -> bool:
        try:
            frame = self._read_frame()
        except (BlockingIOError, ssl.SSLWantReadError):
            return False
        except OSError as error:
            raise self._lost(error) from None
        if isinstance(frame, Basic.Ack):
            self.unconfirmed = False
            return True
        if isinstance(frame, Basic.Nack | Basic.Return):
            raise BrokerRefused(f"RabbitMQ at {self._label} did not take a message.")
        raise self._lost(frame.name)

    def interrupt(self) -> None:
        self.interrupted = True
        with contextlib.suppress(OSError):
            self._tcp.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        if not self.unconfirmed:  # Or a frame may be half written.
            with contextlib.suppress(OSError):  # Without this, RabbitMQ logs a warning.
                self._socket.sendall(marshal(Connection.Close(200, "closed", 0, 0), 0))
        self.interrupt()  # A forked child may still have the socket open.
        self._opened.close()
        self.unconfirmed = False

    def _log_in(self, endpoint_url: str) -> int:
        """Open a channel with confirms, as the URL says. Gives the size of the largest frame."""
        url = urlsplit(endpoint_url)
        options = {name: values[-1] for name, values in parse_qs(url.query).items()}
        mechanism = options.get("auth", "plain").upper()
        login = f"\0{unquote(url.username or 'guest')}\0{unquote(url.password or 'guest')}"
        about: dict[str, Any] = {"product": "actorq", "connection_name": options.get("name", "actorq")}
        self._call(ProtocolHeader(), 0, Connection.Start)
        start = Connection.StartOk(about, mechanism, login if mechanism == "PLAIN" else "")
        tune = self._call(start, 0, Connection.Tune)
        self._socket.sendall(marshal(Connection.TuneOk(CHANNEL, tune.frame_max, HEARTBEAT), 0))
        self._call(Connection.Open(unquote(url.path[1:]) or "/"), 0, Connection.OpenOk)
        self._call(Channel.Open(), CHANNEL, Channel.OpenOk)
        self._call(Confirm.Select(), CHANNEL, Confirm.SelectOk)
        return tune.frame_max or RECEIVE_BYTES

    def _call(self, request: Any, channel: int, expected: type[Frame]) -> Frame:
        self._socket.sendall(marshal(request, channel))
        if not isinstance(reply := self._read_frame(), expected):
            raise ConnectionError(getattr(reply, "reply_text", reply.name))
        return reply

    def _read_frame(self) -> Any:
        while True:
            if self._received:
                with contextlib.suppress(UnmarshalingException):  # Only a part of it has come.
                    size, _, frame = unmarshal(self._received)
                    self._received = self._received[size:]
                    if isinstance(frame, Heartbeat):
                        continue
                    return frame
            if not (more := self._socket.recv(RECEIVE_BYTES)):
                raise ConnectionError("closed")
            self._received += more

    def _lost(self, cause: object) -> BrokerUnreachable:
        return BrokerUnreachable(f"Lost the connection to RabbitMQ at {self._label} ({cause}).")


@functools.lru_cache(maxsize=1024)
def _frames_before(queue: str, size: int, priority: int) -> bytes:
    """What precedes a message's body. A task's jobs have few different sizes, and pamqp is slow."""
    header = ContentHeader(0, size, Basic.Properties(delivery_mode=2, priority=priority))
    return marshal(Basic.Publish(routing_key=queue, mandatory=True), CHANNEL) + marshal(header, CHANNEL)
