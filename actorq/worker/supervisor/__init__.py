"""Keeps a number of worker processes alive, replaces them, and tells the dispatcher which of them live."""

import asyncio
import contextlib
import logging
import math
import signal
import time
from functools import partial
from pathlib import Path

import anyio
from anyio.abc import TaskGroup

from actorq.broker.rabbit import RabbitBroker
from actorq.link.link import Link
from actorq.link.tasks import STOP_SIGNALS, task_group
from actorq.model.errors import ActorqError, BrokerError
from actorq.telemetry.metrics import CRASHES, RUNNING, SLOTS
from actorq.telemetry.readings import Reading
from actorq.telemetry.tally import Tally
from actorq.wire.addresses import DISPATCHER
from actorq.wire.codec import encode
from actorq.wire.messages import Heartbeat
from actorq.worker.core.health import CUT_OFF_AFTER, ConnectionState, heartbeat_interval
from actorq.worker.settings import WorkerSettings
from actorq.worker.settle import send_report
from actorq.worker.supervisor.handle import ProcessHandle

CHECK_INTERVAL = 0.25
# A process has closed its socket, and is about to exit.
EXIT_CHECK_INTERVAL = 0.01
FAILED_START_DELAY = 2.0
FLUSH_TIMEOUT = 2.0
# A process that is being replaced waits for its long jobs. With this many for each working one, one that only has a
# stuck thread goes on working instead.
MOST_RETIRING = 3

log = logging.getLogger("actorq.worker")


class Supervisor:
    def __init__(self, settings: WorkerSettings) -> None:
        self._settings = settings
        self._link = Link(
            RabbitBroker(settings.broker.url), settings.broker.namespace, wait_for_broker=not settings.exit_when_empty
        )
        self._handles: list[ProcessHandle] = []
        self._wanted = settings.processes
        self._changed = asyncio.Event()
        self._ever_ready = False
        self._start_at = 0.0
        self._heartbeat_at = 0.0
        self._stop_by = math.inf
        # The reports on dead processes that the broker has not confirmed, and how many of them hold verdicts.
        self._unsent = self._unsent_verdicts = 0
        self._tasks: TaskGroup
        self._interrupts = 0
        self._failure = ""
        self._tally = Tally()
        self._crashes = 0

    def trouble(self) -> str:
        """Why the pool is not ready, or nothing."""
        headers = [handle.status.header for handle in self._working()]
        # A process whose job holds the GIL cannot say that it is cut off.
        lapsed = time.monotonic() - self._settings.lease * CUT_OFF_AFTER
        if not self._wanted:
            return "The worker is stopping."
        if not self._link.reconnector.connected:
            return "The worker cannot reach the broker."
        if not headers:
            return "The worker is starting."
        if any(each.connection_state == ConnectionState.CUT_OFF or each.renewed_at < lapsed for each in headers):
            return "The worker is cut off: the broker does not answer, or takes nothing from it."
        if any(each.connection_state == ConnectionState.NO_CONSUMER for each in headers):
            return "The worker has no consumer on its queues."
        return ""

    async def measure(self) -> list[Reading]:
        return [
            Reading(SLOTS, {}, len(self._working()) * self._settings.concurrency),
            Reading(RUNNING, {}, _running_jobs(self._handles)),
            Reading(CRASHES, {}, self._crashes),
            *self._tally.readings(self._link.reconnector.topology),
        ]

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, self._on_signal, number)
        try:
            await self._await_broker()
            async with task_group() as self._tasks:
                self._tasks.start_soon(self._reload_on_change)
                # Jobs that have ended would run again without their verdicts, so those get all of the grace.
                while self._wanted or self._handles or (self._unsent_verdicts and time.monotonic() < self._stop_by):
                    self._changed.clear()
                    self._check_processes()
                    exiting = any(handle.has_hung_up for handle in self._handles)
                    with anyio.move_on_after(EXIT_CHECK_INTERVAL if exiting else CHECK_INTERVAL):
                        await self._changed.wait()
                with anyio.move_on_after(FLUSH_TIMEOUT):
                    while self._unsent:
                        await anyio.sleep(EXIT_CHECK_INTERVAL)
                self._tasks.cancel_scope.cancel()
        finally:
            await self._link.close()
        if self._failure:
            raise ActorqError(self._failure)

    def _working(self) -> list[ProcessHandle]:
        return [handle for handle in self._handles if handle.ready and not handle.stopping]

    async def _await_broker(self) -> None:
        while self._wanted:
            try:
                await self._link.reconnector.ensure_declared(DISPATCHER)
                return
            except BrokerError as error:
                await self._link.reconnector.wait_to_retry(error)

    async def _reload_on_change(self) -> None:
        if not self._settings.reload:
            return
        import watchfiles

        logging.getLogger("watchfiles").setLevel(logging.WARNING)
        scripts = [Path(folder).resolve() for folder in self._settings.scripts]
        is_source, is_python = watchfiles.DefaultFilter(), watchfiles.PythonFilter()

        def matters(change: watchfiles.Change, path: str) -> bool:
            return (is_source if any(map(Path(path).is_relative_to, scripts)) else is_python)(change, path)

        async for changes in watchfiles.awatch(
            Path.cwd(), *scripts, watch_filter=matters, ignore_permission_denied=True
        ):
            log.info("%s has changed. Reloading.", min(path for _, path in changes))
            for handle in self._handles:
                handle.stop(self._settings.grace)
            self._start_at, self._ever_ready = 0.0, False
            self._changed.set()

    def _on_signal(self, number: int) -> None:
        self._interrupts += number == signal.SIGINT
        grace = 0 if self._interrupts > 1 else self._settings.grace
        if self._wanted or not grace:
            log.info("Stopping. Running jobs have %g s to finish.", grace)
        self._stop(grace)

    def _stop(self, grace: float) -> None:
        self._wanted, self._stop_by = 0, min(self._stop_by, time.monotonic() + grace)
        for handle in self._handles:
            handle.stop(grace)
        self._changed.set()

    def _check_processes(self) -> None:
        for handle in list(self._handles):
            if handle.process.popen.poll() is not None:
                self._reap(handle)
            elif leases := handle.check():
                self._link.publish(DISPATCHER, leases)
        if not self._ever_ready and (working := self._working()) and working[0].ready:
            self._ever_ready = True
            log.info("The worker is running, on %s.", ", ".join(working[0].ready.queues))
        self._start_successors()
        self._send_heartbeat()

    def _reap(self, handle: ProcessHandle) -> None:
        self._handles.remove(handle)
        messages, has_verdicts = handle.reap(), bool(handle.unconfirmed)
        self._unsent, self._unsent_verdicts = self._unsent + 1, self._unsent_verdicts + has_verdicts
        self._tasks.start_soon(self._send_exit_report, messages, has_verdicts)
        self._crashes += handle.leaving is None
        if handle.leaving is not None and handle.leaving.found_empty:
            self._wanted = max(self._wanted - 1, 0)
        elif not (handle.ready or handle.stopping):
            self._start_at = time.monotonic() + FAILED_START_DELAY
            if self._settings.reload and not self._ever_ready:
                self._start_at = math.inf
                log.error("The worker could not start. Its error is above. It tries again when a file changes.")
            elif not self._ever_ready:
                self._failure = "The worker could not start. Its error is above; check the app's lifespan."
                self._stop(self._settings.grace)
        elif not self._settings.reload:
            self._ever_ready |= handle.ready is not None

    async def _send_exit_report(self, messages: list[bytes], has_verdicts: bool) -> None:
        with contextlib.suppress(BrokerError):
            await send_report(self._link, messages)
        self._unsent, self._unsent_verdicts = self._unsent - 1, self._unsent_verdicts - has_verdicts
        self._changed.set()

    def _start_successors(self) -> None:
        settings = self._settings
        retiring = [handle for handle in self._handles if handle.stopping]
        for handle in self._working():
            if handle.wants_successor and len(retiring) < MOST_RETIRING * settings.processes:
                handle.stop(math.inf)
                retiring.append(handle)
        missing = self._wanted - (len(self._handles) - len(retiring))
        if missing <= 0 or time.monotonic() < self._start_at:
            return
        crowded = len(retiring) > MOST_RETIRING * settings.processes
        # Jobs that wait for other jobs do not count, since only a new process can run those.
        busy = _running_jobs(retiring) - sum(handle.status.header.jobs_waiting for handle in retiring)
        if not (crowded and busy >= settings.processes * settings.concurrency):
            self._handles += [ProcessHandle(settings, self._changed, self._tally) for _ in range(missing)]
            self._heartbeat_at = 0.0

    def _send_heartbeat(self) -> None:
        """From here, not from the processes themselves: a job can hold the GIL for as long as it likes."""
        now, lease = time.monotonic(), self._settings.lease
        if now >= self._heartbeat_at and self._handles:
            self._heartbeat_at = now + heartbeat_interval(lease)
            usage = {handle.name: handle.usage() for handle in self._handles}
            heartbeat = Heartbeat(list(usage), lease, usage)
            (publication,) = self._link.publish(DISPATCHER, [encode(heartbeat)], lease)
            publication.outcome.add_done_callback(partial(self._renew, now))

    def _renew(self, at: float, outcome: asyncio.Future[BrokerError | None]) -> None:
        for handle in self._handles if outcome.result() is None else ():
            handle.status.header.renewed_at = max(at, handle.status.header.renewed_at)


def _running_jobs(handles: list[ProcessHandle]) -> int:
    return sum(len(handle.status.running()) for handle in handles)
