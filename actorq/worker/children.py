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
from actorq.worker.attempt import Runner
from actorq.worker.compiled_task import CompiledTask
from actorq.worker.local_job import LocalJob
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

    def kill(self, _held: LocalJob | None = None) -> None:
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

    def __init__(self, settings: WorkerSettings, runner: Runner) -> None:
        self._settings = settings
        self._runner = runner
        self._idle: deque[Child] = deque()

    def run(self, local: LocalJob, compiled: CompiledTask, begin: Callable[[LocalJob], Verdict | None]) -> Verdict:
        child = self._acquire()
        local.stop = child.kill
        try:
            if not child.ready:
                child.connection.recv_bytes()  # Its start-up does not count against the timeout.
                child.ready = True
            verdict = begin(local) or self._exchange(child, local)
        except (EOFError, OSError):
            child.close()
            if local.interruption:
                return self._runner.interrupted(local, compiled)
            how = f"its process {describe_exit(child.process.returncode)}"
            judge, now = self._runner.judge, self._runner.now()
            if child.ready or child.process.returncode < 0:
                return judge.other(local, "crashed", now, how)
            # Not the job's doing, and perhaps soon over, as when the lifespan cannot reach a database.
            local.started_at, error = now, RemoteError(f"It could not start: {how}. See the worker's log.")
            return judge.failed(local, compiled.retry, now, error)
        local.stop = None
        if local.interruption:  # The kill may be on its way, and must not hit the next job.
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
        return Child(self._settings, self._runner.judge.worker)

    def _exchange(self, child: Child, local: LocalJob) -> Verdict:
        child.connection.send_bytes(encode(Order(local.turn, local.queue, local.started_at, local.permit)))
        while isinstance(message := decode_message(child.connection.recv_bytes()), Lease):
            local.progress_made = message.progress
        assert isinstance(message, Verdict)
        return message
