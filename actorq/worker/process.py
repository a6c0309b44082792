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
from actorq.worker.attempt import Performer
from actorq.worker.board import Board
from actorq.worker.children import Children
from actorq.worker.descendants import kill_descendants
from actorq.worker.desk import Desk
from actorq.worker.lines import Lines
from actorq.worker.slots import Slots
from actorq.worker.spawn import join_parent, prepare, run_jobs_loop
from actorq.worker.verdict import Judge
from actorq.worker.words import Begin, Ready, Stop, decode_word, tell

# The desk needs the GIL several times for each frame, and waits this long behind each busy thread.
SWITCH_INTERVAL = 0.001


class WorkerProcess:
    def __init__(self, begin: Begin, supervisor: Connection, board: Board) -> None:
        self._settings = begin.settings
        self._name = begin.name
        self._supervisor = supervisor
        self._board = board
        self._portal = process_portal()
        self._lines = Lines(self._settings.queues)
        self._desk: Desk | None = None
        self._telemetry = contextlib.ExitStack()

    def on_signal(self, *_: object) -> None:
        """A signal to the whole group reaches this process too, and means the same as the supervisor's word."""
        self._lines.closed = True
        self._portal.loop.call_soon_threadsafe(self._stop_desk)

    def _stop_desk(self) -> None:
        if self._desk is not None:
            self._desk.stop(self._settings.grace)

    async def work(self, app: App) -> None:
        async with app.running() as state:
            self._telemetry.enter_context(exporting("worker"))
            performer = Performer(app, Judge(self._name), state)
            children = Children(self._settings, performer)
            slots = Slots(self._settings.concurrency, self._lines, performer, children, self._board, self._portal)
            gc.freeze()  # What the app built on import need not be scanned again.
            link = Link(RabbitBroker(self._settings.broker.url), self._settings.broker.namespace, patient=True)
            desk = await self._portal.call(self._open_desk(link, slots))
            await asyncio.gather(slots.run(), self._portal.call(self._run_desk(link, desk)))
            await anyio.to_thread.run_sync(children.close)
        self._telemetry.close()

    async def _open_desk(self, link: Link, slots: Slots) -> Desk:
        self._desk = Desk(link, slots, self._settings, partial(tell, self._supervisor))
        asyncio.get_running_loop().add_reader(self._supervisor.fileno(), self._listen, self._desk)
        tell(self._supervisor, Ready())
        if self._lines.closed:
            self._stop_desk()
        return self._desk

    async def _run_desk(self, link: Link, desk: Desk) -> None:
        tell(self._supervisor, leaving := await desk.run())
        if leaving.verdicts:
            self._telemetry.close()
            sys.stdout.flush()
            kill_descendants(os.getpid())
            os._exit(0)  # The only way to stop a thread.
        await link.close()

    def _listen(self, desk: Desk) -> None:
        try:
            word = decode_word(self._supervisor.recv_bytes())
        except (EOFError, OSError):
            os._exit(1)  # The supervisor died before the lifeline was set.
        if isinstance(word, Stop):
            desk.stop(word.grace)


def main() -> None:
    # Without a supervisor nobody renews the leases, and a job that went on would soon run in two places.
    supervisor, (board,) = join_parent(os.getpid())
    begin = decode_word(supervisor.recv_bytes())
    assert isinstance(begin, Begin)
    process = WorkerProcess(begin, supervisor, Board(board, begin.settings.concurrency))
    for number in STOP_SIGNALS:
        signal.signal(number, process.on_signal)
    sys.setswitchinterval(SWITCH_INTERVAL)
    run_jobs_loop(process.work(prepare(begin.settings)))


if __name__ == "__main__":
    main()
