"""A pool of child processes, for attempts that must be killable or that may take their process down."""

import contextlib
import os
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable

from msgspec import Struct

from actorq.model.errors import RemoteError
from actorq.model.words import describe_exit
from actorq.wire.codec import decode_message, encode
from actorq.wire.messages import Lease, Turn, Verdict
from actorq.worker.attempt import Performer
from actorq.worker.held import Held
from actorq.worker.routine import Routine
from actorq.worker.settings import WorkerSettings
from actorq.worker.spawn import spawn

IDLE_LIFETIME = 300.0
EXIT_TIMEOUT = 5.0


class Order(Struct):
    turn: Turn
    queue: str
    started_at: float
    permit: int | None


class Child:
    def __init__(self, settings: WorkerSettings, worker: str) -> None:
        # A group of its own, so that killing it also ends whatever the job has started.
        self.process, self.connection, self._lifeline = spawn("actorq.worker.child", process_group=0)
        self.connection.send_bytes(encode((settings, worker)))
        self.ready = False
        self.idle_since = 0.0

    def kill(self, _held: Held | None = None) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)

    def close(self) -> None:
        """Let it leave its lifespan, then make sure that it is gone."""
        self.connection.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(EXIT_TIMEOUT)
        self.kill()
        self.process.wait()
        self._lifeline.close()


class Children:
    """Started on demand, one for each slot at most. Slots call `run` from their threads."""

    def __init__(self, settings: WorkerSettings, performer: Performer) -> None:
        self._settings = settings
        self._performer = performer
        self._idle: deque[Child] = deque()

    def run(self, held: Held, routine: Routine, begin: Callable[[Held], Verdict | None]) -> Verdict:
        child = self._acquire()
        held.stop = child.kill
        try:
            if not child.ready:
                child.connection.recv_bytes()  # Its start-up does not count against the timeout.
                child.ready = True
            verdict = begin(held) or self._exchange(child, held)
        except (EOFError, OSError):
            child.close()
            if held.interruption:
                return self._performer.interrupted(held, routine)
            how = f"its process {describe_exit(child.process.returncode)}"
            judge, now = self._performer.judge, self._performer.now()
            if child.ready or child.process.returncode < 0:
                return judge.other(held, "crashed", now, how)
            # Not the job's doing, and perhaps soon over, as when the lifespan cannot reach a database.
            held.started_at, error = now, RemoteError(f"It could not start: {how}. See the worker's log.")
            return judge.failed(held, routine.retry, now, error)
        held.stop = None
        if held.interruption:  # The kill may be on its way, and must not hit the next job.
            child.close()
        else:
            child.idle_since = time.monotonic()
            self._idle.append(child)
        return verdict

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _acquire(self) -> Child:
        with contextlib.suppress(IndexError):
            while time.monotonic() - self._idle[0].idle_since > IDLE_LIFETIME and len(self._idle) > 1:
                self._idle.popleft().close()
            while (child := self._idle.pop()).process.poll() is not None:
                child.close()
            return child
        return Child(self._settings, self._performer.judge.worker)

    def _exchange(self, child: Child, held: Held) -> Verdict:
        child.connection.send_bytes(encode(Order(held.turn, held.queue, held.started_at, held.permit)))
        while isinstance(word := decode_message(child.connection.recv_bytes()), Lease):
            held.progress_made = word.progress
        assert isinstance(word, Verdict)
        return word
