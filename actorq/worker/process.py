"""One worker process. Jobs have the main thread and its loop; the desk has the portal's."""

import asyncio
import contextlib
import gc
import os
import signal
import sys
from collections.abc import Iterator
from multiprocessing.connection import Connection

import anyio

from actorq.broker.rabbit import RabbitBroker
from actorq.client.portal import process_portal
from actorq.link.link import Link
from actorq.link.tasks import STOP_SIGNALS
from actorq.sdk.app import App
from actorq.telemetry.environment import exporting
from actorq.wire.codec import encode
from actorq.worker.attempt import Performer
from actorq.worker.board import Board
from actorq.worker.children import Children
from actorq.worker.desk import Desk
from actorq.worker.lines import Lines
from actorq.worker.meter import Meter
from actorq.worker.slots import Slots
from actorq.worker.spawn import join_parent, prepare, run_jobs_loop
from actorq.worker.verdict import Judge
from actorq.worker.words import Begin, Counted, Leaving, Ready, Retiring, Stop, Word, decode_word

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
            slots = Slots(self._settings.concurrency, self._lines, performer, children, self._board)
            gc.freeze()  # What the app built on import need not be scanned again.
            desk = await self._portal.call(self._open_desk(slots, performer))
            slots.call_desk = self._portal.call
            await asyncio.gather(slots.run(), self._portal.call(self._run_desk(desk, slots)))
            await anyio.to_thread.run_sync(children.close)
        self._telemetry.close()

    async def _open_desk(self, slots: Slots, performer: Performer) -> Desk:
        broker = self._settings.broker
        self._link = Link(RabbitBroker(broker.url), broker.namespace, patient=True)
        self._desk = Desk(self._link, self._lines, slots, performer, self._board, self._settings.lease)
        self._desk.on_retiring = lambda: self._tell(Retiring())
        asyncio.get_running_loop().add_reader(self._supervisor.fileno(), self._listen, self._desk)
        self._tell(Ready())
        if self._lines.closed:
            self._stop_desk()
        return self._desk

    async def _run_desk(self, desk: Desk, slots: Slots) -> None:
        with self._metering(slots) if self._settings.measured else contextlib.nullcontext():
            verdicts = await desk.run(self._settings.exit_when_empty)
        self._tell(Leaving(verdicts, desk.found_empty))
        if verdicts:
            self._telemetry.close()
            sys.stdout.flush()
            os._exit(0)  # The only way to stop a thread.
        await self._link.close()

    @contextlib.contextmanager
    def _metering(self, slots: Slots) -> Iterator[None]:
        meter = Meter(slots.finish, lambda tally: self._tell(Counted(tally)))
        slots.finish, counting = meter.finish, asyncio.create_task(meter.run())
        try:
            yield
        finally:
            counting.cancel()
            meter.flush()

    def _listen(self, desk: Desk) -> None:
        try:
            word = decode_word(self._supervisor.recv_bytes())
        except (EOFError, OSError):
            os._exit(1)  # The supervisor died before the lifeline was set.
        if isinstance(word, Stop):
            desk.stop(word.grace)

    def _tell(self, word: Word) -> None:
        with contextlib.suppress(OSError):
            self._supervisor.send_bytes(encode(word))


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
