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
from actorq.worker.board import Standing
from actorq.worker.contact import MARGIN
from actorq.worker.desk import FLUSH_TIMEOUT
from actorq.worker.settings import WorkerSettings
from actorq.worker.ward import Ward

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
            RabbitBroker(settings.broker.url), settings.broker.namespace, patient=not settings.exit_when_empty
        )
        self._wards: list[Ward] = []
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
        pulses = [ward.board.pulse for ward in self._working()]
        # A process whose job holds the GIL cannot say that it is cut off.
        lapsed = time.monotonic() - self._settings.lease * MARGIN
        if not self._wanted:
            return "The worker is stopping."
        if not self._link.dialer.connected:
            return "The worker cannot reach the broker."
        if not pulses:
            return "The worker is starting."
        if any(pulse.standing == Standing.CUT_OFF or pulse.renewed_at < lapsed for pulse in pulses):
            return "The worker is cut off: the broker does not answer, or takes nothing from it."
        if any(pulse.standing == Standing.NO_CONSUMER for pulse in pulses):
            return "The worker has no consumer on its queues."
        return ""

    async def measure(self) -> list[Reading]:
        return [
            Reading(SLOTS, {}, len(self._working()) * self._settings.concurrency),
            Reading(RUNNING, {}, sum(len(ward.board.postings()) for ward in self._wards)),
            Reading(CRASHES, {}, self._crashes),
            *self._tally.readings(self._link.dialer.topology),
        ]

    def _working(self) -> list[Ward]:
        return [ward for ward in self._wards if ward.ready and not ward.retiring]

    async def run(self) -> None:
        loop = asyncio.get_running_loop()
        for number in STOP_SIGNALS:
            loop.add_signal_handler(number, self._on_signal, number)
        try:
            await self._await_broker()
            while self._wanted or self._wards:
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
                await self._link.dialer.reach(DISPATCHER)
                return
            except BrokerError as error:
                await self._link.dialer.bear(error)

    def _on_signal(self, number: int) -> None:
        self._interrupts += number == signal.SIGINT
        grace = 0 if self._interrupts > 1 else self._settings.grace
        if self._wanted or not grace:
            log.info("Stopping. Running jobs have %g s to finish.", grace)
        self._stop(grace)

    def _stop(self, grace: float) -> None:
        self._wanted = 0
        for ward in self._wards:
            ward.stop(grace)
        self._changed.set()

    def _tend(self) -> None:
        for ward in list(self._wards):
            if ward.process.poll() is not None:
                self._reap(ward)
            elif leases := ward.check():
                self._link.post(DISPATCHER, list(map(encode, leases)))
        if not self._ever_ready and any(ward.ready for ward in self._wards):
            self._ever_ready = True
            log.info("The worker is running, on %s.", ", ".join(self._settings.queues.weights))
        self._top_up()
        self._send_heartbeat()

    def _reap(self, ward: Ward) -> None:
        self._wards.remove(ward)
        self._link.post(DISPATCHER, list(map(encode, ward.obituary())))
        self._crashes += ward.leaving is None
        if ward.leaving is not None and ward.leaving.found_empty:
            self._wanted = max(self._wanted - 1, 0)
        elif not ward.ready and self._wanted:
            self._start_at = time.monotonic() + FAILED_START_PAUSE
            if not self._ever_ready:
                self._failure = "The worker could not start. Its error is above; check the app's lifespan."
                self._stop(self._settings.grace)
        self._ever_ready |= ward.ready

    def _top_up(self) -> None:
        working = sum(not ward.retiring for ward in self._wards)
        room = self._settings.processes * (1 + MOST_RETIRING) - len(self._wards)
        if time.monotonic() >= self._start_at:
            for _ in range(min(self._wanted - working, room)):
                self._wards.append(Ward(self._settings, self._changed, self._tally))
                self._heartbeat_at = 0.0

    def _send_heartbeat(self) -> None:
        """From here, not from the processes themselves: a job can hold the GIL for as long as it likes."""
        now, lease = time.monotonic(), self._settings.lease
        if now >= self._heartbeat_at and self._wards:
            self._heartbeat_at = now + lease / HEARTBEATS_PER_LEASE
            heartbeat = Heartbeat([ward.name for ward in self._wards], lease)
            (post,) = self._link.post(DISPATCHER, [encode(heartbeat)], lease)
            post.outcome.add_done_callback(partial(self._renew, now))

    def _renew(self, at: float, outcome: asyncio.Future[BrokerError | None]) -> None:
        for ward in self._wards if outcome.result() is None else ():
            ward.board.pulse.renewed_at = max(at, ward.board.pulse.renewed_at)
