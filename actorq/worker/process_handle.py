"""A supervisor's view of one worker process."""

import asyncio
import logging
import math
import secrets
import signal
import socket
import tempfile
import time

from actorq.model.words import describe_exit
from actorq.telemetry.tally import Tally
from actorq.wire.messages import Gone, Lease, Message
from actorq.worker.descendants import kill_descendants
from actorq.worker.ipc import Begin, Leaving, Ready, Retiring, Stop, decode_ipc, send
from actorq.worker.settings import WorkerSettings
from actorq.worker.shared_status import Posting, SharedStatus, shared_size
from actorq.worker.spawn import spawn
from actorq.worker.watchdog import LONGEST_BLOCK, STOP_TIMEOUT

# A process that has not ticked for this long cannot lease its running jobs, so its supervisor does.
SILENT_AFTER = 1.0
# After the grace: time to interrupt attempts, to report, and to leave the lifespan.
EXIT_ALLOWANCE = 15.0

log = logging.getLogger("actorq.worker")


class ProcessHandle:
    def __init__(self, settings: WorkerSettings, changed: asyncio.Event, tally: Tally) -> None:
        with tempfile.TemporaryFile() as shared:
            shared.truncate(shared_size(settings.concurrency))
            self.shared_status = SharedStatus(shared.fileno(), settings.concurrency)
            self.process, self._connection, self._lifeline = spawn("actorq.worker.process", shared.fileno())
        self.shared_status.health.renewed_at = time.monotonic()
        self.name = f"{socket.gethostname()}:{self.process.pid}:{secrets.token_hex(2)}"
        self.ready = False
        self.retiring = False
        self.leaving: Leaving | None = None
        self._changed = changed
        self._tally = tally
        self._leased: set[Posting] = set()
        self._overran: tuple[str, ...] = ()
        self._kill_at = math.inf
        self._checked_at = self._watching_since = time.monotonic()
        send(self._connection, Begin(settings, self.name))
        asyncio.get_running_loop().add_reader(self._connection.fileno(), self._listen)

    def stop(self, grace: float) -> None:
        self._kill_at = min(self._kill_at, time.monotonic() + grace + EXIT_ALLOWANCE)
        send(self._connection, Stop(grace))

    def check(self) -> list[Message]:
        """Act for a process that cannot, because a job holds the GIL. Gives the leases to report."""
        now = time.monotonic()
        if now - self._checked_at > STOP_TIMEOUT:  # Both were frozen, as in a paused container, and it may wake later.
            self._watching_since = now
        self._checked_at = now
        silent_for = now - max(self.shared_status.health.beat or now, self._watching_since)
        postings = self.shared_status.postings() if silent_for > SILENT_AFTER else []
        overdue = [each.id for each in postings if each.limit and now > each.limit + STOP_TIMEOUT]
        if now > self._kill_at or silent_for > LONGEST_BLOCK or (overdue and silent_for > 2 * STOP_TIMEOUT):
            log.error("Worker %s does not respond, and is killed.", self.name)
            self._overran = tuple(overdue)
            self.process.send_signal(signal.SIGSTOP)  # Or it would report their deaths as failures.
            kill_descendants(self.process.pid)
            self.process.kill()
        fresh, self._leased = set(postings) - self._leased, set(postings)
        return list(map(self._lease, fresh))

    def exit_report(self) -> list[Message]:
        """What the dispatcher must hear, now that the process is dead."""
        self._listen()
        self._hang_up()
        self._lifeline.close()
        if self.leaving is not None:
            return [*self.leaving.verdicts, Gone(self.name, crashed=False)]
        log.error("Worker %s %s.", self.name, describe_exit(self.process.returncode))
        running = self.shared_status.postings()
        culprit = running[0].id if len(running) == 1 else ""
        return [*map(self._lease, running), Gone(self.name, crashed=True, culprit=culprit, overran=self._overran)]

    def _lease(self, posting: Posting) -> Lease:
        return Lease(posting.id, posting.turn, posting.attempt, "", "", self.name, posting.started_at)

    def _listen(self) -> None:
        try:
            while not self._connection.closed and self._connection.poll():
                message = decode_ipc(self._connection.recv_bytes())
                self.ready |= isinstance(message, Ready)
                self.retiring |= isinstance(message, Retiring)
                if isinstance(message, Tally):
                    self._tally.merge(message)
                if isinstance(message, Leaving):
                    self.leaving = message
                    self._kill_at = min(self._kill_at, time.monotonic() + EXIT_ALLOWANCE)
        except (EOFError, OSError):
            self._hang_up()
        self._changed.set()

    def _hang_up(self) -> None:
        if not self._connection.closed:
            asyncio.get_running_loop().remove_reader(self._connection.fileno())
            self._connection.close()
