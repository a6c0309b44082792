"""Keeps a number of worker processes alive, and tells the dispatcher which of them are."""

import asyncio
import logging
import signal
import time
from functools import partial

from actorq.broker.rabbit import RabbitBroker
from actorq.link.link import Link
from actorq.link.tasks import STOP_SIGNALS, wait_up_to
from actorq.model.errors import ActorqError, BrokerError
from actorq.telemetry.metrics import CRASHES, RUNNING, SLOTS
from actorq.telemetry.readings import Reading
from actorq.telemetry.tally import Tally
from actorq.wire.addresses import DISPATCHER
from actorq.wire.codec import encode
from actorq.wire.messages import Heartbeat
from actorq.worker.contact import MARGIN
from actorq.worker.io import FLUSH_TIMEOUT
from actorq.worker.process_handle import ProcessHandle
from actorq.worker.settings import WorkerSettings
from actorq.worker.shared_status import ConnectionState

CHECK_INTERVAL = 0.25
HEARTBEATS_PER_LEASE = 5
FAILED_START_PAUSE = 2.0
# Retiring processes wait for their long jobs. Past this many for each working one, successors wait too.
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
        self._interrupts = 0
        self._failure = ""
        self._tally = Tally()
        self._crashes = 0

    def trouble(self) -> str:
        """Why the pool is not ready, or nothing."""
        pulses = [handle.shared_status.health for handle in self._working()]
        # A process whose job holds the GIL cannot say that it is cut off.
        lapsed = time.monotonic() - self._settings.lease * MARGIN
        if not self._wanted:
            return "The worker is stopping."
        if not self._link.reconnector.connected:
            return "The worker cannot reach the broker."
        if not pulses:
            return "The worker is starting."
        if any(health.standing == ConnectionState.CUT_OFF or health.renewed_at < lapsed for health in pulses):
            return "The worker is cut off: the broker does not answer, or takes nothing from it."
        if any(health.standing == ConnectionState.NO_CONSUMER for health in pulses):
            return "The worker has no consumer on its queues."
        return ""

    async def measure(self) -> list[Reading]:
        return [
            Reading(SLOTS, {}, len(self._working()) * self._settings.concurrency),
            Reading(RUNNING, {}, sum(len(handle.shared_status.postings()) for handle in self._handles)),
            Reading(CRASHES, {}, self._crashes),
            *self._tally.readings(self._link.reconnector.topology),
        ]

    def _working(self) -> list[ProcessHandle]:
        return [handle for handle in self._handles if handle.ready and not handle.retiring]

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, self._on_signal, number)
        try:
            await self._await_broker()
            while self._wanted or self._handles:
                self._changed.clear()
                self._tend()
                await wait_up_to(CHECK_INTERVAL, self._changed.wait())
            await self._link.flush(FLUSH_TIMEOUT)
        finally:
            await self._link.close()
        if self._failure:
            raise ActorqError(self._failure)

    async def _await_broker(self) -> None:
        while self._wanted:
            try:
                await self._link.reconnector.ensure_declared(DISPATCHER)
                return
            except BrokerError as error:
                await self._link.reconnector.wait_to_retry(error)

    def _on_signal(self, number: int) -> None:
        self._interrupts += number == signal.SIGINT
        grace = 0 if self._interrupts > 1 else self._settings.grace
        if self._wanted or not grace:
            log.info("Stopping. Running jobs have %g s to finish.", grace)
        self._stop(grace)

    def _stop(self, grace: float) -> None:
        self._wanted = 0
        for handle in self._handles:
            handle.stop(grace)
        self._changed.set()

    def _tend(self) -> None:
        for handle in list(self._handles):
            if handle.process.poll() is not None:
                self._reap(handle)
            elif leases := handle.check():
                self._link.publish(DISPATCHER, list(map(encode, leases)))
        if not self._ever_ready and any(handle.ready for handle in self._handles):
            self._ever_ready = True
            log.info("The worker is running, on %s.", ", ".join(self._settings.queues.weights))
        self._top_up()
        self._send_heartbeat()

    def _reap(self, handle: ProcessHandle) -> None:
        self._handles.remove(handle)
        self._link.publish(DISPATCHER, list(map(encode, handle.exit_report())))
        self._crashes += handle.leaving is None
        if handle.leaving is not None and handle.leaving.found_empty:
            self._wanted = max(self._wanted - 1, 0)
        elif not handle.ready and self._wanted:
            self._start_at = time.monotonic() + FAILED_START_PAUSE
            if not self._ever_ready:
                self._failure = "The worker could not start. Its error is above; check the app's lifespan."
                self._stop(self._settings.grace)
        self._ever_ready |= handle.ready

    def _top_up(self) -> None:
        working = sum(not handle.retiring for handle in self._handles)
        room = self._settings.processes * (1 + MOST_RETIRING) - len(self._handles)
        if time.monotonic() >= self._start_at:
            for _ in range(min(self._wanted - working, room)):
                self._handles.append(ProcessHandle(self._settings, self._changed, self._tally))
                self._heartbeat_at = 0.0

    def _send_heartbeat(self) -> None:
        """From here, not from the processes themselves: a job can hold the GIL for as long as it likes."""
        now, lease = time.monotonic(), self._settings.lease
        if now >= self._heartbeat_at and self._handles:
            self._heartbeat_at = now + lease / HEARTBEATS_PER_LEASE
            heartbeat = Heartbeat([handle.name for handle in self._handles], lease)
            (publication,) = self._link.publish(DISPATCHER, [encode(heartbeat)], lease)
            publication.outcome.add_done_callback(partial(self._renew, now))

    def _renew(self, at: float, outcome: asyncio.Future[BrokerError | None]) -> None:
        for handle in self._handles if outcome.result() is None else ():
            handle.shared_status.health.renewed_at = max(at, handle.shared_status.health.renewed_at)
