"""An actor in a child process of `actorq run`.

The child's standard input is a socket. It sends a line break once its store is accepted, and its error if it fails, so
that the parent can show one error for all actors. It stops when the socket closes, so it cannot outlive the parent.
"""

import asyncio
import contextlib
import os
import socket
import sys
from collections.abc import Iterator
from typing import NoReturn

import anyio

from actorq.cli.output import with_notes
from actorq.link.tasks import in_background
from actorq.model.errors import ActorqError
from actorq.model.words import describe_exit

RESTART_DELAY = 1.0


async def keep_actor(name: str, environment: dict[str, str], store_accepted: asyncio.Event) -> NoReturn:
    """Run the actor, and restart it if it is killed. If it fails by itself, raise its error."""
    command = [sys.executable, "-P", "-m", "actorq", "actor", name, "--until-eof"]
    while True:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                process = await asyncio.create_subprocess_exec(
                    *command, env=os.environ | environment, stdin=theirs.fileno()
                )
            try:
                error = await _read_reports(ours, store_accepted)
                status = await process.wait()
            finally:
                with contextlib.suppress(ProcessLookupError), anyio.CancelScope(shield=True):
                    process.terminate()
                    await process.wait()
        if status > 0:
            raise ActorqError(error or f"The {name} {describe_exit(status)}.")
        await asyncio.sleep(RESTART_DELAY)


async def _read_reports(child: socket.socket, store_accepted: asyncio.Event) -> str:
    """Read until the child exits, and return its error, if it sent one."""
    child.setblocking(False)
    received = b""
    while more := await asyncio.get_running_loop().sock_recv(child, 4096):
        if (received := received + more).startswith(b"\n"):
            store_accepted.set()
    return received.decode().strip()


async def stay_with_parent(store_accepted: asyncio.Event) -> None:
    """In the child: report that the store is accepted, and return when the parent has gone."""

    async def report() -> None:
        await store_accepted.wait()
        _send("\n")

    async with in_background(report):
        await anyio.wait_readable(sys.stdin)


@contextlib.contextmanager
def errors_to_parent() -> Iterator[None]:
    """In the child: send an error to the parent, in place of printing it."""
    try:
        yield
    except ActorqError as error:
        _send(with_notes(error))
        sys.exit(1)


def _send(text: str) -> None:
    with contextlib.suppress(ConnectionError):  # The parent has gone.
        os.write(sys.stdin.fileno(), text.encode(errors="backslashreplace"))
