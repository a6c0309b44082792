"""Serves the dashboard by itself."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Iterator

import anyio
import uvicorn

from actorq.dashboard.app import Dashboard
from actorq.model.errors import ConfigError

log = logging.getLogger("actorq.dashboard")


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # Signals are left to the caller, which may be running a worker too.


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0]
        raise ConfigError(f"The dashboard cannot listen on port {port} of {host}: {reason}.") from None


async def serve(dashboard: Dashboard, listener: socket.socket) -> None:
    """Serve until cancelled."""
    config = uvicorn.Config(
        dashboard, log_config=None, log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=3
    )
    server, (host, port, *_) = _Server(config), listener.getsockname()
    serving = asyncio.create_task(server.serve([listener]))
    log.info("The dashboard is at http://%s:%d/", f"[{host}]" if ":" in host else host, port)
    try:
        await asyncio.shield(serving)
    finally:
        server.should_exit = True
        with anyio.CancelScope(shield=True):
            await serving
