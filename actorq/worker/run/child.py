"""A child process of the pool. It runs one attempt at a time in its main thread, until its parent closes the socket."""

import asyncio
import contextlib
import itertools
import select
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, cast

import msgspec

from actorq.client.portal import new_event_loop
from actorq.sdk.app import App
from actorq.sdk.attempt_state import LONGEST_PAUSE, AttemptState
from actorq.telemetry.observe import exporting
from actorq.wire.codec import decode_job
from actorq.wire.messages import Verdict
from actorq.wire.steps import OnPage, OnSaved, TurnMessage
from actorq.worker.core.job import Start
from actorq.worker.loading import prepare
from actorq.worker.run.children import Done, Load, Order, Progress, Save, Stop, Waiting
from actorq.worker.run.interrupt import RETRY_INTERVAL, Interrupter
from actorq.worker.run.one_thread import OneThread
from actorq.worker.run.runner import Runner
from actorq.worker.run.slots import Taken
from actorq.worker.settings import WorkerSettings
from actorq.worker.spawn import exit_on_failure, join_parent, send, wait_readable

PROGRESS_INTERVAL = 0.25
# Between blocking jobs the loop stays stopped: for this long in all, and while the next job comes this soon.
LONGEST_RUN = 0.05
NEXT_ORDER_MS = 2

_decode_order = msgspec.msgpack.Decoder(Order).decode
_decode_control = msgspec.msgpack.Decoder[Stop | Done](Stop | Done).decode


class ChildProcess:
    longest_pause = LONGEST_PAUSE
    restarts_steps = False

    def __init__(self, app: App, parent: Connection, control: Connection) -> None:
        self.state: Any = None
        self.stopping = False
        self.app = app
        self._parent = parent
        self._control = control
        self._sending = threading.Lock()
        self._refs = itertools.count()
        self._awaiting: dict[int, Callable[[Any], None]] = {}
        self._attempt: AttemptState | None = None
        self._interrupter = Interrupter(by_signal=True)
        self._main_thread = OneThread(new_event_loop())

    def run(self, worker: str) -> None:
        threading.Thread(target=self._listen, name="actorq-control", daemon=True).start()
        self._main_thread.run(self._serve(worker))

    def lend_slot(self, attempt: AttemptState, *, lent: bool) -> None:
        with self._sending:
            if attempt is self._attempt:
                send(self._parent, Waiting(lent))

    def now(self) -> float:
        return time.time()

    def load_steps(self, attempt: AttemptState, after: int, seed: bytes, done: OnPage) -> None:
        self._ask(attempt, Load(next(self._refs), after, seed), done)

    def save_steps(self, attempt: AttemptState, messages: list[TurnMessage], done: OnSaved) -> None:
        self._ask(attempt, Save(next(self._refs), cast(Any, messages)), done)

    def _ask(self, attempt: AttemptState, question: Load | Save, done: Callable[[Any], None]) -> None:
        with self._sending:
            if attempt is self._attempt:
                self._awaiting[question.ref] = done
                send(self._parent, question)

    async def _serve(self, worker: str) -> None:
        async with self.app.running() as self.state:
            with exporting("worker"), contextlib.suppress(EOFError, ConnectionError):
                runner = Runner(self.app, worker, time.time, self._main_thread)
                send(self._parent, "ready")
                while True:
                    await wait_readable(self._parent)
                    taken: Taken | None = self._receive(runner)
                    if taken is not None and runner.is_blocking(taken[0]):
                        taken = await asyncio.wrap_future(self._main_thread.submit(self._run_blocking, runner, taken))
                    if taken is not None:
                        self._reply(await runner.run_apart(*taken))

    def _run_blocking(self, runner: Runner, taken: Taken) -> Taken | None:
        """Run this job and the blocking ones that follow at once, since starting the loop costs more than a short job.

        Gives a job that it has received and not run.
        """
        until, orders = time.monotonic() + LONGEST_RUN, select.poll()
        orders.register(self._parent, select.POLLIN)
        while runner.is_blocking(taken[0]):
            self._reply(runner.run_blocking(*taken))
            if time.monotonic() > until or not orders.poll(NEXT_ORDER_MS):
                return None
            taken = self._receive(runner)
        return taken

    def _receive(self, runner: Runner) -> Taken:
        order = _decode_order(self._parent.recv_bytes())
        turn, queue, job = order.turn, order.queue, decode_job(order.turn.job)
        spec = runner.specs[job.task]
        gates = spec.gates(job, queue) if spec.gates else None
        start = Start(job, turn, queue, "child", 0, order.started_at, 0.0, False, gates, order.permit, None)
        self._attempt = AttemptState(job, turn, queue, self, 0, order.started_at, order.permit)
        return start, self._attempt

    def _reply(self, verdict: Verdict) -> None:
        with self._sending:
            assert self._attempt is not None
            self._attempt.error, self._attempt = None, None
            send(self._parent, verdict)

    def _listen(self) -> None:
        """In a thread: pass the attempt's progress up, and its interruption down. No job follows an interrupted one."""
        stop, reported = Stop(), None
        while True:
            try:
                if self._control.poll(RETRY_INTERVAL if stop.why else PROGRESS_INTERVAL):
                    if isinstance(message := _decode_control(self._control.recv_bytes()), Done):
                        self._awaiting.pop(message.ref)(message.value)
                    else:
                        stop = message if message.why else stop
                        self.stopping |= message.why in (None, "shutdown")
            except (EOFError, OSError):
                return
            with self._sending:
                attempt = self._attempt
                if attempt is not None and attempt.progress is not None and attempt.progress is not reported:
                    send(self._parent, Progress(reported := attempt.progress))
            if attempt is not None and stop.why:
                self._interrupter.interrupt(attempt, stop.why, stop.cleanup, time.monotonic())
                self._interrupter.retry(time.monotonic())


def main() -> None:
    parent, (control,) = join_parent()
    # systemd signals every process of a service. When an attempt must stop is for the parent to say.
    signal.signal(signal.SIGTERM, lambda *_: None)
    settings, worker = msgspec.msgpack.decode(parent.recv_bytes(), type=tuple[WorkerSettings, str])
    with exit_on_failure():
        ChildProcess(prepare(settings), parent, Connection(control)).run(worker)


if __name__ == "__main__":
    main()
