"""Starts one of the worker's own modules as a new interpreter, joined to its parent by a socket.

Nothing is forked, so no connection that the app opened on import is shared between processes.
"""

import asyncio
import contextlib
import fcntl
import logging
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Coroutine
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any
from weakref import WeakSet

from actorq.client.portal import new_event_loop
from actorq.client.running import running
from actorq.sdk.app import App
from actorq.telemetry.logs import set_up_logging, stamp_records
from actorq.worker.loading import load_app
from actorq.worker.settings import WorkerSettings

# Where the app is found. The app, or a job, may change the current folder later.
FOLDER = Path.cwd()

log = logging.getLogger("actorq.worker")
_ties: WeakSet[Connection] = WeakSet()


def spawn(module: str, *shared: int, **popen: Any) -> tuple[subprocess.Popen[bytes], Connection, Connection]:
    """Gives the process, the way to it, and its lifeline: it dies when that is closed."""
    (ours, theirs), (far_end, lifeline) = socket.socketpair(), os.pipe()
    with theirs, os.fdopen(far_end, "rb"):
        descriptors = (theirs.fileno(), far_end, *shared)
        # -P: the app's folder joins the path only after actorq's imports, so that it cannot shadow them.
        command = [sys.executable, "-P", "-m", module, *map(str, descriptors)]
        folder = FOLDER if FOLDER.is_dir() else None
        process = subprocess.Popen(command, pass_fds=descriptors, stdin=subprocess.DEVNULL, cwd=folder, **popen)
    return process, _tie(ours.detach()), _tie(lifeline)


def join_parent(doomed: int) -> tuple[Connection, list[int]]:
    """In the new process: the way to its parent, and the descriptors that they share.

    `doomed` is the id of the process, or negated of the group, that dies with the parent.
    """
    parent, lifeline, *shared = map(int, sys.argv[1:])
    for descriptor in (parent, lifeline, *shared):
        os.set_inheritable(descriptor, False)  # A job's own subprocess must not keep them open.
    # The kernel sends SIGIO, which is fatal, when the pipe closes. A watching thread would need the GIL.
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, doomed)
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    os.register_at_fork(after_in_child=_leave_the_pool)
    return _tie(parent), shared


def _tie(descriptor: int) -> Connection:
    _ties.add(connection := Connection(descriptor))
    return connection


def _leave_the_pool() -> None:
    """In a process that a job forks. `terminate()` must end it, and it must not hide the death of its parent."""
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    for connection in _ties:
        connection.close()


def prepare(settings: WorkerSettings) -> App:
    app = load_app(settings.app, settings.scripts)
    app.settings = settings.broker
    # After the import, so that the app's own set-up wins.
    set_up_logging(settings.log_level, settings.log_format)
    stamp_records(running)
    return app


def run_jobs_loop(work: Coroutine[Any, Any, None]) -> None:
    with asyncio.Runner(loop_factory=new_event_loop) as runner:
        loop = runner.get_loop()
        task = loop.create_task(work)
        try:
            while not task.done():
                # In a task that a job started, these stop the loop. Once it goes on, the job gets them as errors.
                with contextlib.suppress(SystemExit, KeyboardInterrupt):
                    loop.run_until_complete(task)
            task.result()
        except BaseException:
            log.exception("The worker process failed.")
            sys.stdout.flush()
            os._exit(1)  # An orderly exit would wait for the jobs' threads, and keep their leases alive.
