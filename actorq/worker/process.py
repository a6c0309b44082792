"""One worker process. Jobs have the main thread and its event loop; the broker's side runs in the portal's."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
import time
from collections.abc import Coroutine
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, NoReturn

import anyio
import psutil

from actorq.broker.rabbit import RabbitBroker
from actorq.client.portal import new_event_loop, process_portal
from actorq.link.link import Link
from actorq.link.tasks import STOP_SIGNALS, in_background
from actorq.sdk.app import App
from actorq.telemetry import trackers
from actorq.telemetry.observe import exporting
from actorq.worker.io import WorkerIO
from actorq.worker.ipc import Begin, Ready, Stop, decode_ipc
from actorq.worker.loading import prepare
from actorq.worker.run.children import Children
from actorq.worker.run.runner import Runner
from actorq.worker.run.slots import Clock, Slots
from actorq.worker.shared_status import SharedStatus
from actorq.worker.spawn import exit_now, exit_on_failure, join_parent, send, wait_readable

# The broker's thread needs the GIL several times for each frame, and waits this long behind each busy thread.
SWITCH_INTERVAL = 0.001
MEMORY_CHECK_INTERVAL = 0.1


class WorkerProcess:
    def __init__(self, begin: Begin, supervisor: Connection, status: SharedStatus) -> None:
        self._settings = begin.settings
        self._name = begin.name
        self._supervisor = supervisor
        self._status = status
        self._portal = process_portal()
        self._signalled = False
        self._io: WorkerIO | None = None
        self._telemetry = contextlib.ExitStack()

    def on_signal(self, *_: object) -> None:
        """A signal to every process of a service reaches this one too, and means the same as the supervisor's word."""
        self._signalled = True
        if self._io is not None:
            self._portal.loop.call_soon_threadsafe(self._io.stop, self._settings.grace)

    async def work(self, app: App) -> None:
        async with app.running() as state:
            self._telemetry.enter_context(exporting("worker"))
            self._telemetry.callback(trackers.flush)
            runner = Runner(app, self._name, time.time)
            children = Children(self._settings, runner)
            gc.freeze()  # What the app built on import need not be scanned again.
            with app.in_worker():
                await self._portal.call(self._run_io(runner, children, state, asyncio.get_running_loop()))
            await anyio.to_thread.run_sync(children.close)
            runner.close()
        self._telemetry.close()

    async def _run_io(self, runner: Runner, children: Children, state: Any, loop: asyncio.AbstractEventLoop) -> None:
        settings, status, clock = self._settings, self._status, Clock()
        link = Link(RabbitBroker(settings.broker.url), settings.broker.namespace, wait_for_broker=True)
        io = self._io = WorkerIO(
            link,
            runner,
            settings,
            status,
            make_slots=lambda machine, request_poll: Slots(
                machine, runner, children, status, state=state, loop=loop, clock=clock, request_poll=request_poll
            ),
            tell_supervisor=partial(send, self._supervisor),
            clock=clock,
        )
        send(self._supervisor, Ready(io.queues, max(spec.cleanup for spec in runner.specs.values())))
        if self._signalled:
            io.stop(settings.grace)
        with exit_on_failure():  # The jobs' loop may be blocked, and could not do it.
            async with in_background(partial(self._listen, io), partial(self._watch_memory, io)):
                code_still_runs = await io.run()
        if code_still_runs:
            self._telemetry.close()
            exit_now(0)  # The only way to stop a thread.
        await link.close()

    async def _listen(self, io: WorkerIO) -> NoReturn:
        while True:
            await wait_readable(self._supervisor)
            try:
                message = decode_ipc(self._supervisor.recv_bytes())
            except (EOFError, OSError):
                exit_now(1)  # With no supervisor nobody renews the leases, and its jobs would soon run in two places.
            if isinstance(message, Stop):
                io.stop(message.grace)

    async def _watch_memory(self, io: WorkerIO) -> None:
        """A process that has run no job is kept, or a limit below the app's own size would replace it for ever."""
        limit, process = self._settings.max_memory, psutil.Process()
        while limit and not io.machine.closed:
            await asyncio.sleep(MEMORY_CHECK_INTERVAL)
            if io.machine.last_start and (size := process.memory_info().rss) > limit:
                io.retire(f"it has grown to {size / 1e6:,.0f} MB, past --max-memory")


def _run_jobs_loop(work: Coroutine[Any, Any, None]) -> None:
    with asyncio.Runner(loop_factory=new_event_loop) as runner, exit_on_failure():
        loop = runner.get_loop()
        task = loop.create_task(work)
        while not task.done():
            # In a task that a job started, these stop the loop. Once it goes on, the job gets them as errors.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_until_complete(task)
        task.result()


def main() -> None:
    supervisor, (shared,) = join_parent()
    begin = decode_ipc(supervisor.recv_bytes())
    assert isinstance(begin, Begin)
    process = WorkerProcess(begin, supervisor, SharedStatus(shared, begin.settings.concurrency))
    os.close(shared)
    for number in STOP_SIGNALS:
        signal.signal(number, process.on_signal)
    sys.setswitchinterval(SWITCH_INTERVAL)
    _run_jobs_loop(process.work(prepare(begin.settings)))


if __name__ == "__main__":
    main()
