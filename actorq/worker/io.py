"""The half of a worker process that talks to the broker. It has a thread and a loop that no job can block."""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Callable
from typing import NoReturn

from actorq.broker.port import Connection
from actorq.link.link import Link
from actorq.link.tasks import race
from actorq.model.errors import ActorqError
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.messages import Announce, Ping
from actorq.worker.contact import Contact
from actorq.worker.intake import Intake
from actorq.worker.ipc import IpcMessage, Leaving, Retiring
from actorq.worker.meter import Meter
from actorq.worker.permit_prefetcher import PermitPrefetcher
from actorq.worker.report import Reporter
from actorq.worker.settings import WorkerSettings
from actorq.worker.shared_status import ConnectionState
from actorq.worker.sharing import Sharing
from actorq.worker.slots import Slots
from actorq.worker.start_checks import StartChecks
from actorq.worker.watchdog import Watchdog
from actorq.worker.window import STALE

TICK = 0.05
# What outlives these becomes a lease, and its delivery is acked: the broker's ack timeout never applies.
RUNNING_LEASE_AFTER = 0.25
WAITING_LEASE_AFTER = 1.0
ANNOUNCE_INTERVAL = 60.0
EMPTY_CHECK_INTERVAL = 0.2
FLUSH_TIMEOUT = 5.0

log = logging.getLogger("actorq.worker")


class WorkerIO:
    def __init__(self, link: Link, slots: Slots, settings: WorkerSettings, send: Callable[[IpcMessage], None]) -> None:
        lines, runner = slots.lines, slots.runner
        self._link = link
        self._slots = slots
        self._lines = lines
        self._send = send
        self._judge = runner.judge
        self._exit_when_empty = settings.exit_when_empty
        self._contact = Contact(slots.shared_status.health, settings.lease)
        self._watchdog = Watchdog(slots)
        self._reporter = Reporter(link, self._judge)
        self._meter = Meter(self._reporter.finish, send) if settings.measured else None
        self._start_checks = StartChecks(
            link, self._judge, self._apply_cancels, on_wish=lambda: self._permit_prefetcher.look()
        )
        self._permit_prefetcher: PermitPrefetcher = PermitPrefetcher(
            lines, self._start_checks.wish_ahead, self._reporter.hand_back
        )
        self._intake = Intake(link, slots, self._reporter, self._start_checks, self._is_stalled)
        self._sharing = Sharing(link, lines, self._reporter, self._judge.worker)
        self._has_breakers = any(compiled.breakers for compiled in runner.compiled_tasks.values())
        self._announcement = Announce(
            self._judge.worker, list(lines.by_queue), runner.app.catalogue(), len(slots.current)
        )
        self._announced = asyncio.Event()
        self._stopping = asyncio.Event()
        self._found_empty = False
        self._interrupt_at = math.inf
        self._free_at = 0.0
        slots.start_checks, slots.finish = self._start_checks, (self._meter or self._reporter).finish
        slots.on_free, slots.note_duration = self._intake.changed.set, self._permit_prefetcher.note_duration

    def stop(self, grace: float) -> None:
        """Start nothing more, and interrupt what still runs after `grace` seconds."""
        self._lines.closed = True
        self._interrupt_at = min(self._interrupt_at, time.monotonic() + grace)
        self._stopping.set()

    async def run(self) -> Leaving:
        """Work until stopped. Gives the verdicts on attempts that only the end of the process can stop."""
        async with asyncio.TaskGroup() as group:
            work = [self._link.reconnector.run_forever(self._session), self._reporter.run(), self._tick()]
            tasks: list[asyncio.Task[None]] = [group.create_task(each) for each in work]
            if self._meter is not None:
                tasks.append(group.create_task(self._meter.run()))
            if self._exit_when_empty:
                tasks.append(group.create_task(self._await_empty()))
            await self._stopping.wait()
            await self._wind_down()
            for task in tasks:
                task.cancel()
        self._start_checks.close()
        self._permit_prefetcher.close()
        return Leaving(await self._watchdog.last_words(), self._found_empty)

    async def _wind_down(self) -> None:
        self._slots.wake()
        giving_back = asyncio.create_task(self._intake.stop())
        while self._watchdog.can_still_end(time.monotonic()):
            await asyncio.sleep(TICK)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(FLUSH_TIMEOUT):
                await giving_back
                await self._reporter.flush()

    async def _session(self, connection: Connection) -> None:
        await self._link.reconnector.ensure_declared(DISPATCHER)
        await race(
            self._start_checks.cancels.run(connection),
            self._intake.run(connection),
            self._sharing.run(connection),
            self._contact.keep(connection, self._link.reconnector.topology.name(DISPATCHER)),
            self._announce(),
            *([self._start_checks.breakers.follow(connection)] if self._has_breakers else []),
        )

    def _apply_cancels(self) -> None:
        cancels = self._start_checks.cancels
        for local in self._lines.remove(cancels.covers):
            self._reporter.finish(local, self._judge.other(local, "cancelled", self._link.now()))
        for local in self._watchdog.busy():
            if cancels.covers(local, started=True):
                local.interrupt("cancel", time.monotonic())

    async def _announce(self) -> NoReturn:
        while True:
            await self._link.send(DISPATCHER, self._announcement)
            self._announced.set()
            await asyncio.sleep(ANNOUNCE_INTERVAL)

    async def _tick(self) -> NoReturn:
        while True:
            now = time.monotonic()
            self._slots.shared_status.health.beat = now
            self._watch(now)
            self._lease_what_lingers(now)
            self._gauge(now)
            await asyncio.sleep(TICK)

    def _watch(self, now: float) -> None:
        self._watchdog.patrol(now)
        cut_off = self._contact.is_lost(now, TICK)
        self._start_checks.cancels.deaf = self._contact.is_deaf(now)
        self._start_checks.cancels.set_cut_off(cut_off)
        connected = ConnectionState.WORKING if self._intake.consuming else ConnectionState.NO_CONSUMER
        self._slots.shared_status.health.standing = ConnectionState.CUT_OFF if cut_off else connected
        for local in self._watchdog.busy():
            if now >= self._interrupt_at or self._start_checks.cancels.is_unsafe(local):
                local.interrupt("shutdown", now)
        if not self._stopping.is_set() and (stuck := self._watchdog.stuck(now)):
            log.warning("Job %s (%s) does not stop, so this process is being replaced.", stuck[0].id, stuck[0].task)
            self._send(Retiring())
            self.stop(math.inf)

    def _lease_what_lingers(self, now: float) -> None:
        for local in self._watchdog.busy():
            # Progress waits for the last lease's confirm, or leases would pile up, each with the whole job.
            has_news = local.told != "running" or (
                local.progress_made != local.reported_progress and local.reported_at <= self._reporter.confirmed_until
            )
            lingers = now - max(local.began, local.reported_at) > RUNNING_LEASE_AFTER or not self._intake.consuming
            if local.stage != "taken" and has_news and lingers:
                self._reporter.lease(local)
        for parcel in self._reporter.deliveries.parcels:
            if now - parcel.received_at < WAITING_LEASE_AFTER or self._stopping.is_set():
                break
            for local in parcel.turns:
                if local.stage == "waiting" and not local.reported_at:
                    self._reporter.lease(local)

    def _gauge(self, now: float) -> None:
        """Tell the intake and the other workers how much room there is."""
        free = self._slots.any_free() and not self._watchdog.blocked_for(now)
        if free:
            self._free_at = now  # A slot that has just been woken looks busy, but has not stalled.
        self._intake.changed.set()
        if free and self._intake.consuming and not self._lines.has_work() and not self._lines.closed:
            self._sharing.idle_since = self._sharing.idle_since or now
        else:
            self._sharing.idle_since = None

    def _is_stalled(self, now: float) -> bool:
        if self._watchdog.blocked_for(now) or self._start_checks.cancels.cut_off:
            return True
        # Resuming costs two calls to the broker for each queue, so a worker with many waits longer.
        patience = max(STALE, len(self._lines.by_queue) * TICK)
        stands_still = now - max(self._slots.last_start, self._free_at) > patience
        # Or it would take again the turns that it has just given up for an idle worker.
        return not self._slots.any_free() and (stands_still or now - self._sharing.gave_up_at < 2 * STALE)

    async def _await_empty(self) -> None:
        await self._announced.wait()
        empty_before = False
        while True:
            await asyncio.sleep(EMPTY_CHECK_INTERVAL)
            last_start, empty = self._slots.last_start, False
            with contextlib.suppress(ActorqError):
                empty = await self._is_empty() and self._slots.last_start == last_start
            # Twice, because a busy broker can answer 0 for a queue that is not empty.
            if empty and empty_before:
                self._found_empty = True
                return self.stop(math.inf)
            empty_before = empty

    async def _is_empty(self) -> bool:
        if self._reporter.local or not self._reporter.is_quiet or not self._intake.consuming:
            return False
        if (await self._link.reconnector.depth(DISPATCHER)).consumers:
            # It may have jobs for us in its mailbox, or waiting for the announcement.
            await self._link.ask(DISPATCHER, Ping, None, ANNOUNCE_INTERVAL, absence=0)
        depths = [
            await self._link.reconnector.depth(work_queue(queue))
            for queue in self._lines.by_queue
            if queue not in self._start_checks.cancels.paused_queues
        ]
        return not self._reporter.local and not any(depth.messages for depth in depths)
