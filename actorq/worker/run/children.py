"""A pool of child processes, for attempts that must be killable or that may take their process down."""

import contextlib
import os
import queue
import socket
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection

import msgspec
import psutil
from msgspec import Struct

from actorq.model.errors import RemoteError
from actorq.model.outcomes import Interruption
from actorq.model.words import describe_exit
from actorq.sdk.attempt_state import AttemptState
from actorq.wire.messages import AnyTurn, Verdict
from actorq.wire.steps import ArgumentsChanged, DropSignal, SaveStep, StepPage
from actorq.worker.core.job import Start
from actorq.worker.run.runner import Runner
from actorq.worker.run.tracking import job_scope, report_verdict
from actorq.worker.settings import WorkerSettings
from actorq.worker.spawn import Spawned, send

IDLE_LIFETIME = 300.0
EXIT_TIMEOUT = 5.0
# A process takes long to start, so a job waits this long for one that is busy with a short job.
REUSE_TIMEOUT = 0.01
# While jobs this short pass through the pool, this process limits their rate, and more children would not help.
SHORT_JOB = 0.001
SHORT_JOBS_RECENT = 0.2


class Order(Struct, array_like=True):
    turn: AnyTurn
    queue: str
    started_at: float
    permit: int | None


class Stop(Struct, array_like=True, tag=-3):
    """On the control socket. Without `why`, it only says that the worker is stopping."""

    why: Interruption | None = None
    cleanup: float = 0.0


class Progress(Struct, array_like=True, tag=-1):
    counts: tuple[int, int]


class Waiting(Struct, array_like=True, tag=-2):
    """The attempt has begun or ended a wait for other jobs."""

    waiting: bool


class Load(Struct, array_like=True, tag=-4):
    """The attempt calls `Host.load_steps`. The answer has the same `ref`."""

    ref: int
    after: int
    seed: bytes


class Save(Struct, array_like=True, tag=-5):
    """The attempt calls `Host.save_steps`."""

    ref: int
    messages: list[SaveStep | DropSignal | ArgumentsChanged]


class Done(Struct, array_like=True, tag=-6):
    """On the control socket: the answer to a `Load` or a `Save`."""

    ref: int
    value: StepPage | str | None


Reply = Verdict | Progress | Waiting | Load | Save
_decode_reply = msgspec.msgpack.Decoder[Reply](Reply).decode


class Child:
    def __init__(self, settings: WorkerSettings, worker: str) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self.process = Spawned("actorq.worker.run.child", theirs.fileno())
        self.control = Connection(ours.detach())
        self.ready = False
        self.jobs = 0
        self.idle_since = 0.0
        send(self.process.connection, (settings, worker))

    def answer(self, ref: int, value: StepPage | str | None) -> None:
        send(self.control, Done(ref, value))

    def close(self) -> None:
        """Let it leave its lifespan, then make sure that it is gone."""
        self.process.connection.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.popen.wait(EXIT_TIMEOUT)
        self.process.close()


class Children:
    """Children start on demand, one for each slot at most. Job threads call `run`."""

    def __init__(self, settings: WorkerSettings, runner: Runner) -> None:
        self._settings = settings
        self._runner = runner
        self._lock = threading.Lock()
        self._idle: deque[Child] = deque()
        self._waiters: deque[queue.SimpleQueue[Child]] = deque()
        self._busy: dict[AttemptState, Child | None] = {}
        self._starting = 0
        self._short_job_at = 0.0

    def expect(self, attempt: AttemptState) -> None:
        self._busy[attempt] = None

    def has(self, attempt: AttemptState) -> bool:
        return attempt in self._busy

    def interrupt(self, attempt: AttemptState, why: Interruption, cleanup: float) -> None:
        attempt.interruption = why
        if child := self._busy.get(attempt):
            send(child.control, Stop(why, cleanup))

    def kill(self, attempt: AttemptState) -> None:
        if child := self._busy.get(attempt):
            child.process.kill()

    def announce_stop(self) -> None:
        for child in filter(None, list(self._busy.values())):
            send(child.control, Stop())

    def run(self, start: Start, attempt: AttemptState, on_ready: Callable[[int], Start | None]) -> Verdict:
        """`on_ready` starts the attempt's clock, or gives None if it may no longer start."""
        try:
            if (child := self._acquire(attempt)) is None:
                attempt.started_at = 0.0
                return self._runner.verdicts(start, attempt).interrupted()
            self._busy[attempt] = child
            try:
                verdict = self._run_in(child, start, attempt, on_ready)
            except (EOFError, OSError):
                child.close()
                verdict = self._verdict_on_death(child, start, attempt)
                with job_scope(attempt):
                    report_verdict(attempt, verdict)
                return verdict
            self._busy[attempt] = None
            if verdict.ended_at - verdict.started_at < SHORT_JOB:
                self._short_job_at = time.monotonic()
            # Closing an interrupted child also ends whatever its job has started.
            if attempt.interruption or self._is_spent(child):
                child.close()
            else:
                self._release(child)
            return verdict
        finally:
            del self._busy[attempt]

    def close(self) -> None:
        for child in self._idle:
            child.process.connection.close()
        while self._idle:
            self._idle.pop().close()

    def _run_in(
        self, child: Child, start: Start, attempt: AttemptState, on_ready: Callable[[int], Start | None]
    ) -> Verdict:
        connection = child.process.connection
        if not child.ready:
            try:
                connection.recv_bytes()
                child.ready = True
            finally:
                with self._lock:
                    self._starting -= 1
        if attempt.interruption or (begun := on_ready(start.slot)) is None:
            attempt.started_at = 0.0
            return self._runner.verdicts(start, attempt).ended("returned")
        if attempt.host.stopping:  # Since before the attempt had a child.
            send(child.control, Stop())
        child.jobs, attempt.started_at = child.jobs + 1, begun.started_at
        connection.send_bytes(msgspec.msgpack.encode(Order(start.turn, start.queue, begun.started_at, start.permit)))
        while not isinstance(reply := _decode_reply(connection.recv_bytes()), Verdict):
            match reply:
                case Progress(counts):
                    attempt.progress = counts
                case Waiting(waiting):
                    attempt.host.lend_slot(attempt, lent=waiting)
                case Load(ref, after, seed):
                    attempt.host.load_steps(attempt, after, seed, partial(child.answer, ref))
                case Save(ref, messages):
                    attempt.host.save_steps(attempt, list(messages), partial(child.answer, ref))
        return reply

    def _verdict_on_death(self, child: Child, start: Start, attempt: AttemptState) -> Verdict:
        verdicts, status = self._runner.verdicts(start, attempt), child.process.popen.returncode
        if attempt.interruption:
            return verdicts.interrupted()
        how = f"its process {describe_exit(status)}"
        if child.ready or status < 0:
            return verdicts.crashed(how)
        # Not the job's doing, and perhaps soon over, as when the lifespan cannot reach a database.
        return verdicts.failed(RemoteError(f"It could not start: {how}. See the worker's log."))

    def _is_spent(self, child: Child) -> bool:
        settings = self._settings
        if 0 < settings.max_jobs <= child.jobs:
            return True
        with contextlib.suppress(psutil.Error):
            return bool(settings.max_memory) and child.process.memory() > settings.max_memory
        return True

    def _acquire(self, attempt: AttemptState) -> Child | None:
        """An idle child, one that becomes idle, or a new one. None if the attempt is interrupted meanwhile."""
        while (child := self._take_idle_or_wait(attempt)) is not None and child.ready:
            if child.process.popen.poll() is None:
                break
            child.close()
        return child

    def _take_idle_or_wait(self, attempt: AttemptState) -> Child | None:
        with self._lock:
            if self._idle:
                return self._idle.pop()
            self._waiters.append(handed := queue.SimpleQueue[Child]())
        cores, needs_more = os.cpu_count() or 1, False
        while True:
            with self._lock:
                alive = sum(map(bool, list(self._busy.values())))
                # The pool doubles at most, since start-ups compete for the cores.
                may_start = alive + self._starting < cores or (
                    needs_more and self._starting < max(cores, alive - self._starting)
                )
                if handed in self._waiters and (may_start or attempt.interruption):
                    self._waiters.remove(handed)
                    if attempt.interruption:
                        return None
                    self._starting += 1
                    break
            with contextlib.suppress(queue.Empty):
                return handed.get(timeout=REUSE_TIMEOUT)
            needs_more = time.monotonic() - self._short_job_at > SHORT_JOBS_RECENT
        return Child(self._settings, self._runner.worker)

    def _release(self, child: Child) -> None:
        now, unneeded = time.monotonic(), None
        with self._lock:
            if self._waiters:
                return self._waiters.popleft().put(child)
            child.idle_since = now
            self._idle.append(child)
            if now - self._idle[0].idle_since > IDLE_LIFETIME:
                unneeded = self._idle.popleft()
        return unneeded.close() if unneeded else None
