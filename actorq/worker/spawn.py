"""Starts one of the worker's own modules as a new interpreter, joined to its parent by a socket.

Nothing is forked, so no connection that the app opened on import is shared between processes.
"""

import asyncio
import contextlib
import io
import logging
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import cached_property
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NoReturn
from weakref import WeakSet

import msgspec
import psutil

# Where the app is found. The app, or a job, may change the current folder later.
FOLDER = Path.cwd()
# Leads the process group, and kills all of it when its pipe closes, as that does when the parent dies. A thread in the
# process itself could not do this while a job holds the GIL.
_GUARD = "trap '' HUP INT QUIT TERM; read _; kill -s KILL 0"

log = logging.getLogger("actorq.worker")
_connections: WeakSet[Connection] = WeakSet()


class Spawned:
    """A process in a group of its own. Neither it nor what its jobs start outlives `close`, or the parent."""

    def __init__(self, module: str, *shared: int) -> None:
        (ours, theirs), (guards_end, our_end) = socket.socketpair(), os.pipe()
        self.connection, self._lifeline = _connect(ours.detach()), _connect(our_end)
        with theirs, os.fdopen(guards_end, "rb") as pipe:
            quiet = subprocess.DEVNULL
            self._guard = subprocess.Popen(
                ["/bin/sh", "-c", _GUARD], stdin=pipe, stdout=quiet, stderr=quiet, process_group=0
            )
            descriptors = (theirs.fileno(), *shared)
            self.popen = subprocess.Popen(
                # -P: the app's folder joins the path only after actorq's imports, so that it cannot shadow them.
                [sys.executable, "-P", "-m", module, *map(str, descriptors)],
                pass_fds=descriptors,
                stdin=quiet,
                cwd=FOLDER if FOLDER.is_dir() else None,
                process_group=self._guard.pid,
            )

    def memory(self) -> int:
        return self._process.memory_info().rss

    def kill(self) -> None:
        if self._guard.returncode is None:  # Once it is reaped, its id may be another group's.
            with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS raises the second for zombies.
                os.killpg(self._guard.pid, signal.SIGSTOP)  # Or it would report its subprocesses' deaths as failures.
                if self.popen.returncode is None:
                    kill_descendants(self.popen.pid)
                os.killpg(self._guard.pid, signal.SIGKILL)

    def close(self) -> None:
        self.kill()
        self.popen.wait()
        self._guard.wait()
        self.connection.close()
        self._lifeline.close()

    @cached_property
    def _process(self) -> psutil.Process:
        return psutil.Process(self.popen.pid)


def kill_descendants(pid: int) -> None:
    """This reaches subprocesses that have left the process group."""
    with contextlib.suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                descendant.kill()


def send(connection: Connection, message: object) -> None:
    with contextlib.suppress(OSError):  # The other side has died, which its socket shows.
        connection.send_bytes(msgspec.msgpack.encode(message))


def call_when_readable(connection: Connection, callback: Callable[[], object]) -> None:
    """`add_reader` for a connection, which must stay blocking: it would give up halfway through a large message."""
    asyncio.get_running_loop().add_reader(connection.fileno(), callback)
    os.set_blocking(connection.fileno(), True)  # uvloop has just turned that off.


async def wait_readable(connection: Connection) -> None:
    call_when_readable(connection, (readable := asyncio.Event()).set)
    try:
        await readable.wait()
    finally:
        asyncio.get_running_loop().remove_reader(connection.fileno())


def join_parent() -> tuple[Connection, list[int]]:
    """In the new process: the way to its parent, and the descriptors that they share."""
    parent, *shared = map(int, sys.argv[1:])
    for descriptor in (parent, *shared):
        os.set_inheritable(descriptor, False)  # A job's own subprocess must not keep them open.
    os.register_at_fork(after_in_child=_leave_the_pool)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # It is not in the terminal's foreground group, but may write to it.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # What a job prints must not wait in a buffer, or die in it.
    return _connect(parent), shared


def exit_now(status: int) -> NoReturn:
    """An orderly exit would wait for the jobs' threads."""
    with contextlib.suppress(Exception):  # A job may have closed or replaced it.
        sys.stdout.flush()
    kill_descendants(os.getpid())
    os._exit(status)


@contextlib.contextmanager
def exit_on_failure() -> Iterator[None]:
    try:
        yield
    except BaseException:
        log.exception("The worker process failed.")
        exit_now(1)


def _connect(descriptor: int) -> Connection:
    _connections.add(connection := Connection(descriptor))
    return connection


def _leave_the_pool() -> None:
    """In a process that a job forks. `terminate()` must end it, and it must not hide the death of its parent."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for connection in _connections:
        connection.close()
