"""A TCP relay in front of a server, whose connections can be cut or silenced."""

import contextlib
import socket
import threading
from dataclasses import dataclass
from urllib.parse import urlsplit

from devkit.ports import LOOPBACK


@dataclass(eq=False)
class _Connection:
    client: socket.socket
    server: socket.socket
    lost_bytes: bool = False


class Relay:
    """While it `swallows`, nothing gets through, and while it `swallows_replies`, nothing gets back.

    A stream that has lost bytes stays silent, as it would behind a firewall that has forgotten it.
    """

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self.swallows = self.swallows_replies = False
        self._server = (parts.hostname, parts.port or 5672)
        self._listener = socket.create_server((LOOPBACK, 0))
        self._connections: set[_Connection] = set()
        login = "".join(parts.netloc.rpartition("@")[:2])
        self.url = parts._replace(netloc=f"{login}{LOOPBACK}:{self._listener.getsockname()[1]}").geturl()
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def is_clear(self) -> bool:
        """Whether both ends have given up every connection that lost bytes."""
        return not any(connection.lost_bytes for connection in list(self._connections))

    def cut(self) -> None:
        """End the connections that are open. New ones are still accepted."""
        for connection in list(self._connections):
            _hang_up(connection.client)
            _hang_up(connection.server)

    def close(self) -> None:
        _hang_up(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, contextlib.suppress(OSError), socket.create_connection(self._server) as server:
            self._connections.add(connection := _Connection(client, server))
            replies = threading.Thread(target=self._copy, args=(connection, server, client), daemon=True)
            replies.start()
            self._copy(connection, client, server)
            replies.join()
            self._connections.remove(connection)

    def _copy(self, connection: _Connection, source: socket.socket, sink: socket.socket) -> None:
        silent = False
        with contextlib.suppress(OSError):
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if silent or self.swallows or (self.swallows_replies and sink is connection.client):
                    silent = connection.lost_bytes = True
                else:
                    sink.sendall(data)
        if silent or self.swallows:
            connection.lost_bytes = True
        else:
            _hang_up(sink)


def _hang_up(end: socket.socket) -> None:
    with contextlib.suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
