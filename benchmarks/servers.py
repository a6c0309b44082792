"""The servers of one run, each started when a contender first asks for it."""

import json
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from functools import cached_property
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from benchmarks.installs import output
from devkit.ports import LOOPBACK
from devkit.programs import install
from devkit.rabbitmq import RabbitNode
from devkit.redis import RedisNode

# What BullMQ's guide to production asks for. Snapshots are off, since with AOF they would only slow it.
REDIS_SETTINGS = {"appendonly": "yes", "appendfsync": "everysec", "maxmemory-policy": "noeviction", "save": ""}


class _Discard(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(200)
        self.end_headers()


class Servers:
    """Never containers: Docker's network would be part of every figure."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self.versions: dict[str, str] = {}

    def rabbitmq(self) -> AbstractContextManager[str]:
        return nullcontext(self._node.url)

    def rabbitmq_quorum_by_default(self) -> AbstractContextManager[str]:
        """For a contender that has no setting for the type of its queues."""
        return nullcontext(self._node.url + self._quorum_host)

    @property
    def rabbitmq_pid(self) -> int:
        return self._node.pid

    @contextmanager
    def redis(self) -> Iterator[str]:
        # New for each trial, so that none pays for rewriting the log of an earlier one.
        with RedisNode(config=REDIS_SETTINGS) as node:
            banner = output(install(f"redis-server {node.version}.*") / "bin/redis-server", "--version")
            self.versions["Redis"] = re.findall(r"v=(\S+)", banner)[0]
            yield node.url

    @cached_property
    def collector(self) -> str:
        """An OTLP endpoint that takes everything and keeps nothing."""
        server = self._stack.enter_context(ThreadingHTTPServer((LOOPBACK, 0), _Discard))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self._stack.callback(server.shutdown)
        return f"http://{LOOPBACK}:{server.server_port}"

    @cached_property
    def _node(self) -> RabbitNode:
        node = self._stack.enter_context(RabbitNode())
        self.versions["RabbitMQ"] = json.loads(node.ctl("status", "--formatter", "json"))["rabbitmq_version"]
        return node

    @cached_property
    def _quorum_host(self) -> str:
        self._node.ctl("add_vhost", "quorum", "--default-queue-type", "quorum")
        self._node.ctl("set_permissions", "--vhost", "quorum", "guest", ".*", ".*", ".*")
        return "quorum"
