"""One worker process. Jobs have the main thread and its loop; the desk has the portal's."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
from functools import partial
from multiprocessing.connection import Connection

import anyio

from actorq.broker.rabbit import RabbitBroker
from actorq.client.portal import process_portal
from actorq.link.link import Link
from actorq.link.tasks import STOP_SIGNALS
from actorq.sdk.app import App
from actorq.telemetry.observe import exporting
from actorq.worker.attempt import Runner
from actorq.worker.children import Children
from actorq.worker.descendants import kill_descendants
from actorq.worker.io import WorkerIO
from actorq.worker.ipc import Begin, Ready, Stop, decode_ipc, send
from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.shared_status import SharedStatus
from actorq.worker.slots import Slots
from actorq.worker.spawn import join_parent, prepare, run_jobs_loop
from actorq.worker.verdict import Judge

# The desk needs the GIL several times for each frame, and waits this long behind each busy thread.
SWITCH_INTERVAL = 0.001


class WorkerProcess:
    def __init__(self, begin: Begin, supervisor: Connection, shared_status: SharedStatus) -> None:
        self._settings = begin.settings
        self._name = begin.name
        self._supervisor = supervisor
        self._shared_status = shared_status
        self._portal = process_portal()
        self._lines = ReadyQueues(self._settings.queues)
        self._io: WorkerIO | None = None
        self._telemetry = contextlib.ExitStack()

    def on_signal(self, *_: object) -> None:
        """A signal to the whole group reaches this process too, and means the same as the supervisor's word."""
        self._lines.closed = True
        self._portal.loop.call_soon_threadsafe(self._stop_io)

    def _stop_io(self) -> None:
        if self._io is not None:
            self._io.stop(self._settings.grace)

    async def work(self, app: App) -> None:
        async with app.running() as state:
            self._telemetry.enter_context(exporting("worker"))
            runner = Runner(app, Judge(self._name), state)
            children = Children(self._settings, runner)
            slots = Slots(self._settings.concurrency, self._lines, runner, children, self._shared_status, self._portal)
            gc.freeze()  # What the app built on import need not be scanned again.
            link = Link(RabbitBroker(self._settings.broker.url), self._settings.broker.namespace, wait_for_broker=True)
            io = await self._portal.call(self._open_io(link, slots))
            await asyncio.gather(slots.run(), self._portal.call(self._run_io(link, io)))
            await anyio.to_thread.run_sync(children.close)
        self._telemetry.close()

    async def _open_io(self, link: Link, slots: Slots) -> WorkerIO:
        self._io = WorkerIO(link, slots, self._settings, partial(send, self._supervisor))
        asyncio.get_running_loop().add_reader(self._supervisor.fileno(), self._listen, self._io)
        send(self._supervisor, Ready())
        if self._lines.closed:
            self._stop_io()
        return self._io

    async def _run_io(self, link: Link, io: WorkerIO) -> None:
        send(self._supervisor, leaving := await io.run())
        if leaving.verdicts:
            self._telemetry.close()
            sys.stdout.flush()
            kill_descendants(os.getpid())
            os._exit(0)  # The only way to stop a thread.
        await link.close()

    def _listen(self, io: WorkerIO) -> None:
        try:
            message = decode_ipc(self._supervisor.recv_bytes())
        except (EOFError, OSError):
            os._exit(1)  # The supervisor died before the lifeline was set.
        if isinstance(message, Stop):
            io.stop(message.grace)


def main() -> None:
    # Without a supervisor nobody renews the leases, and a job that went on would soon run in two places.
    supervisor, (shared_status,) = join_parent(os.getpid())
    begin = decode_ipc(supervisor.recv_bytes())
    assert isinstance(begin, Begin)
    process = WorkerProcess(begin, supervisor, SharedStatus(shared_status, begin.settings.concurrency))
    for number in STOP_SIGNALS:
        signal.signal(number, process.on_signal)
    sys.setswitchinterval(SWITCH_INTERVAL)
    run_jobs_loop(process.work(prepare(begin.settings)))


if __name__ == "__main__":
    main()
