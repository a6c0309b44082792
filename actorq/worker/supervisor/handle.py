"""A supervisor's view of one worker process."""

import asyncio
import contextlib
import logging
import math
import secrets
import socket
import tempfile
import time

import psutil

from actorq.model.words import describe_exit
from actorq.telemetry import trackers
from actorq.telemetry.tally import Tally
from actorq.wire.codec import encode
from actorq.wire.messages import Gone, Lease, Usage
from actorq.worker import ipc
from actorq.worker.core.health import KILL_AFTER
from actorq.worker.run.slots import LONGEST_BLOCK
from actorq.worker.settings import WorkerSettings
from actorq.worker.shared_status import RunningAttempt, SharedStatus, shared_size
from actorq.worker.spawn import Spawned, call_when_readable, send

# A process that has not polled for this long cannot lease its running jobs, so its supervisor does.
SILENT_AFTER = 1.0
# After this long it is not merely busy. A supervisor whose own checks are half as far apart was frozen too.
UNRESPONSIVE_AFTER = 4.0
# After the grace and the jobs' clean-up: time to report, and to leave the lifespan.
EXIT_ALLOWANCE = 6.0
LIFESPAN_TIMEOUT = 15.0

log = logging.getLogger("actorq.worker")


def reason_to_kill(running: list[RunningAttempt], now: float, silent_for: float, lease_used: float) -> str:
    """For a process that is silent, as when a job holds the GIL. `lease_used` is a share of the lease period."""
    if silent_for > LONGEST_BLOCK:
        return "it does not respond"
    if silent_for > UNRESPONSIVE_AFTER and _overdue(running, now):
        return f"it does not respond, and job {_overdue(running, now)[0]} is past its timeout"
    if silent_for > SILENT_AFTER and lease_used > KILL_AFTER and any(each.exclusive for each in running):
        return "it does not respond, and the lease on its unique or gated jobs is ending"
    return ""


def exit_report(
    worker: str, unconfirmed: list[bytes], crashed_in: list[RunningAttempt] | None, overran: tuple[str, ...] = ()
) -> list[bytes]:
    """What the dispatcher must hear of a dead process. `crashed_in` is None if it ended on purpose."""
    running = crashed_in or []
    gone = Gone(worker, crashed_in is not None, culprit=running[0].id if len(running) == 1 else "", overran=overran)
    return [*unconfirmed, *(_encode_lease(worker, each) for each in running), encode(gone)]


class ProcessHandle:
    def __init__(self, settings: WorkerSettings, changed: asyncio.Event, tally: Tally) -> None:
        with tempfile.TemporaryFile() as shared:
            shared.truncate(shared_size(settings.concurrency))
            self.status = SharedStatus(shared.fileno(), settings.concurrency)
            self.process = Spawned("actorq.worker.process", shared.fileno())
        self.status.header.renewed_at = time.monotonic()
        self.name = f"{socket.gethostname()}:{self.process.popen.pid}:{secrets.token_hex(2)}"
        self.ready: ipc.Ready | None = None
        self.leaving: ipc.Leaving | None = None
        self.wants_successor = False
        # It takes no more jobs.
        self.stopping = False
        self.unconfirmed: list[bytes] = []
        self._lease = settings.lease
        self._changed = changed
        self._tally = tally
        self.has_hung_up = False
        self._leased: set[RunningAttempt] = set()
        self._overran: tuple[str, ...] = ()
        self._kill_at = math.inf
        self._checked_at = self._watching_since = time.monotonic()
        send(self.process.connection, ipc.Begin(settings, self.name))
        call_when_readable(self.process.connection, self._listen)

    def stop(self, grace: float) -> None:
        cleanup = self.ready.longest_cleanup if self.ready else 0.0
        self.stopping, self._kill_at = True, min(self._kill_at, time.monotonic() + grace + cleanup + EXIT_ALLOWANCE)
        send(self.process.connection, ipc.Stop(grace))

    def check(self) -> list[bytes]:
        """Act for a process that cannot. Gives the leases to report."""
        now, header = time.monotonic(), self.status.header
        if now - self._checked_at > UNRESPONSIVE_AFTER / 2:  # As in a paused container. It may yet wake.
            self._watching_since = now
        self._checked_at = now
        silent_for = 0.0 if self.leaving else now - max(header.polled_at or now, self._watching_since)
        running = self.status.running() if silent_for > SILENT_AFTER else []
        reason = reason_to_kill(running, now, silent_for, (now - header.renewed_at) / self._lease)
        if reason := reason or ("it has not stopped in time" if now > self._kill_at else ""):
            log.error("Worker %s is killed: %s.", self.name, reason)
            self._overran = _overdue(running, now)
            self.process.kill()
        fresh, self._leased = set(running) - self._leased, set(running)
        return [_encode_lease(self.name, each) for each in fresh]

    def usage(self) -> Usage:
        memory = 0
        with contextlib.suppress(psutil.Error):  # It has just died.
            memory = self.process.memory()
        return Usage(memory, self.status.header.jobs_started)

    def reap(self) -> list[bytes]:
        """Clean up after the dead process, and give its exit report."""
        self._listen()
        self._stop_listening()
        self.process.close()  # First, so that no subprocess of a job runs on beside the job's next attempt.
        if self.leaving is not None:
            return exit_report(self.name, self.unconfirmed, None)
        running = self.status.running()
        jobs = f" It was running {', '.join(f'job {each.id}' for each in running)}." if running else ""
        how = describe_exit(self.process.popen.returncode)
        log.error("Worker %s %s.%s", self.name, how, jobs)
        if len(running) != 1 and not self._overran:  # Otherwise it is one job's failure, and is reported as that.
            trackers.report(trackers.Failure("crash", f"its process {how}", jobs.strip()))
        return exit_report(self.name, self.unconfirmed, running, self._overran)

    def _listen(self) -> None:
        connection = self.process.connection
        try:
            while not self.has_hung_up and connection.poll():
                self._hear(ipc.decode_ipc(connection.recv_bytes()))
        except (EOFError, OSError):
            self._stop_listening()
            self._changed.set()

    def _hear(self, message: ipc.IpcMessage) -> None:
        match message:
            case Tally():
                return self._tally.merge(message)
            case ipc.Unconfirmed(messages):
                self.unconfirmed = [*self.unconfirmed, *messages] if messages else []
            case ipc.Ready():
                self.ready = message
            case ipc.Retiring(reason, stopped):
                log.log(logging.INFO if stopped else logging.WARNING, "Worker %s is replaced: %s.", self.name, reason)
                self.wants_successor, self.stopping = True, self.stopping or stopped
            case ipc.Leaving():
                self.leaving, self._kill_at = message, min(self._kill_at, time.monotonic() + LIFESPAN_TIMEOUT)
        return self._changed.set()

    def _stop_listening(self) -> None:
        if not self.has_hung_up:
            self.has_hung_up = True
            asyncio.get_running_loop().remove_reader(self.process.connection.fileno())


def _encode_lease(worker: str, running: RunningAttempt) -> bytes:
    return encode(Lease(running.id, running.turn, running.attempt, "", "", worker, running.started_at))


def _overdue(running: list[RunningAttempt], now: float) -> tuple[str, ...]:
    return tuple(each.id for each in running if 0 < each.overdue_at < now)
