"""A throwaway Redis on a free loopback port."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from devkit.ports import LOOPBACK, free_port
from devkit.programs import install
from devkit.server import Server


class RedisNode(Server):
    """`config` holds redis.conf settings."""

    kind = "redis"

    def __init__(self, version: str = "8", *, config: Mapping[str, str] | None = None) -> None:
        self.version = version
        self.port = free_port()
        self.url = f"redis://{LOOPBACK}:{self.port}/0"
        self._config = dict(config or {})

    def _prepare(self) -> None:
        self._prefix = install(f"redis-server {self.version}.*")

    def _launch(self) -> None:
        command = [str(self._prefix / "bin/redis-server"), "--bind", LOOPBACK, "--port", str(self.port)]
        for key, value in self._config.items():
            command += [f"--{key}", value]
        self._server = self._workspace.spawn("redis", command)
        self._server.wait_until(self._answers, "answer a ping")

    def _answers(self) -> bool:
        # Redis listens while it is still loading its data, and answers -LOADING until it is done.
        try:
            with socket.create_connection((LOOPBACK, self.port), timeout=5) as connection:
                connection.sendall(b"PING\r\n")
                return connection.recv(64).startswith((b"+PONG", b"-NOAUTH"))
        except OSError:
            return False


@contextmanager
def redis(config: Mapping[str, str] | None = None) -> Iterator[str]:
    """Give the URL of a Redis that lasts as long as the `with` block."""
    with RedisNode(config=config) as node:
        yield node.url
