"""The HTTP server of /healthz, /readyz and /metrics."""

import asyncio
import contextlib
import logging
import socket
import socketserver
import sys
import threading
from collections.abc import Iterator
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from actorq.model.errors import ConfigError
from actorq.telemetry import prometheus
from actorq.telemetry.readings import Subject

WAIT_TIMEOUT = 10.0
PLAIN = "text/plain; charset=utf-8"

log = logging.getLogger("actorq")


@contextlib.contextmanager
def serving(host: str, port: int, subject: Subject) -> Iterator[None]:
    try:
        server = _Server(host, port, subject)
    except OSError as error:
        fix = "Give --http another address."
        raise ConfigError(f"Cannot serve probes on port {port} of {host}: {error.strerror}. {fix}") from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.1], name="actorq-probes", daemon=True).start()
        log.info("Serving /healthz, /readyz and /metrics on port %d of %s.", server.server_address[1], host)
        try:
            yield
        finally:
            server.shutdown()


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True

    def __init__(self, host: str, port: int, subject: Subject) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.loop = asyncio.get_running_loop()
        self._subject = subject
        super().__init__((host, port), _Handler)

    async def answer(self, path: str) -> tuple[HTTPStatus, str, bytes]:
        """Answer a probe. This runs on the process's event loop, so that a loop that hangs fails the probe."""
        if path == "/metrics":
            readings = await self._subject.measure()
            return HTTPStatus.OK, prometheus.CONTENT_TYPE, await asyncio.to_thread(prometheus.render, readings)
        if path not in ("/healthz", "/readyz"):
            return HTTPStatus.NOT_FOUND, PLAIN, b"Try /healthz, /readyz or /metrics.\n"
        if path == "/readyz" and (trouble := self._subject.trouble()):
            return HTTPStatus.SERVICE_UNAVAILABLE, PLAIN, f"{trouble}\n".encode()
        return HTTPStatus.OK, PLAIN, b"ok\n"

    def handle_error(self, *_: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # A prober may hang up at any time.
            log.exception("Could not answer a probe.")


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = WAIT_TIMEOUT

    def do_GET(self) -> None:
        answer = asyncio.run_coroutine_threadsafe(self.server.answer(self.path.partition("?")[0]), self.server.loop)
        try:
            status, kind, body = answer.result(WAIT_TIMEOUT)
        except TimeoutError:
            status, kind, body = HTTPStatus.SERVICE_UNAVAILABLE, PLAIN, b"The process does not respond.\n"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """Probes come every few seconds, and would drown the log."""
