"""The broker's side of a worker process: it turns deliveries and answers into events, and carries out effects.

It has a thread and an event loop of its own, so that no job can starve the connection.
"""

import asyncio
import contextlib
import math
import os
from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import anyio
from anyio.abc import TaskGroup

from actorq.broker.port import Connection, Delivery, TooLarge
from actorq.link.feed import Feed
from actorq.link.link import Link
from actorq.link.pacer import Pacer
from actorq.link.tasks import task_group
from actorq.model.errors import ActorqError, BrokerRefused
from actorq.telemetry.readings import OTHER
from actorq.telemetry.tally import Tally
from actorq.wire.addresses import COORDINATOR, DISPATCHER, IDLE_WORKERS, Address, low_queue, ranked_queue, work_queue
from actorq.wire.codec import encode, unpack
from actorq.wire.gates import Acquire, Permit
from actorq.wire.messages import Announce, Claim, Idle, Lease, Message, Ping, Question
from actorq.wire.placement import CountUnstarted, QueueInUse
from actorq.wire.steps import SEED_BYTES, LeaseAhead, StepPage
from actorq.worker import ipc, settle
from actorq.worker.core import effects
from actorq.worker.core.health import heartbeat_interval
from actorq.worker.core.job import Parcel, read_parcel
from actorq.worker.core.machine import Limits, Machine
from actorq.worker.core.prefetch import IDLE_INTERVAL
from actorq.worker.core.start_checks import StartChecks
from actorq.worker.feeds import CancelFeed
from actorq.worker.run.interrupt import RETRY_INTERVAL
from actorq.worker.run.runner import Runner
from actorq.worker.run.slots import Clock, Slots
from actorq.worker.settings import QueuePlan, WorkerSettings
from actorq.worker.shared_status import SharedStatus

ANNOUNCE_INTERVAL = 60.0
EMPTY_CHECK_INTERVAL = 0.2
ANSWER_TIMEOUT = 10.0
ABSENCE_TIMEOUT = 1.0
PROBE_TIMEOUT = 60.0
WATCH_INTERVAL = 0.05
# Event loops round timers to the millisecond, and one that fires early would spin.
SHORTEST_SLEEP = 0.001

MakeSlots = Callable[[Machine, Callable[[], None]], Slots]


class WorkerIO:
    def __init__(
        self,
        link: Link,
        runner: Runner,
        settings: WorkerSettings,
        status: SharedStatus,
        *,
        make_slots: MakeSlots,
        tell_supervisor: Callable[[ipc.IpcMessage], None],
        clock: Clock,
    ) -> None:
        self._link = link
        self._settings = settings
        self._header = status.header
        self._tell_supervisor = tell_supervisor
        self._now, self._wall = clock
        self._loop = asyncio.get_running_loop()
        self._pacer = Pacer(link)
        self._cancels = CancelFeed(link, self._cancels_changed, self._hear_broadcast)
        self._breakers = Feed(link, COORDINATOR, partial(self._breakers_changed, True))
        plan = settings.queues or QueuePlan(dict.fromkeys(runner.app.queues, 1))
        limits = Limits(
            concurrency=settings.concurrency,
            lease=settings.lease,
            max_jobs=settings.max_jobs,
            measured=settings.measured,
        )
        self._checks = StartChecks(self._cancels.values, self._breakers.values)
        self.machine = Machine(runner.worker, runner.specs, plan, limits, self._checks, self._now())
        self.slots = make_slots(self.machine, self._request_poll)
        self.queues = list(plan.weights)
        self._lock = self.slots.lock
        self._has_gates = any(spec.gates for spec in runner.specs.values())
        self._announcement = Announce(runner.worker, self.queues, runner.app.catalogue(), settings.concurrency)
        self._announced = asyncio.Event()
        self._exit: asyncio.Future[effects.Exit] = self._loop.create_future()
        self._found_empty = False
        self._poll_requested = False
        self._timer: asyncio.TimerHandle | None = None
        self._timer_at = math.inf
        self._watch_at = 0.0
        # Actors that did not answer. Until they do, their work should wait in their mailboxes, and not in slots.
        self._away: set[Address] = set()
        self._tasks: TaskGroup
        # The connection, the tasks that end with it, and its consumers by queue.
        self._session: tuple[Connection, TaskGroup] | None = None
        self._consumers: dict[str, str] = {}

    async def run(self) -> bool:
        """Work until stopped. Returns whether some job's code is still running, which only an exit can end."""
        try:
            async with task_group() as self._tasks:
                self._tasks.start_soon(self._link.reconnector.run_forever, self._serve)
                if self._settings.exit_when_empty:
                    self._tasks.start_soon(self._stop_when_empty)
                self._poll()
                leaving = await self._exit
                self._tasks.cancel_scope.cancel()
        finally:
            self._exit.cancel()
            self._pacer.close()
        if leaving.messages:
            self._tell_supervisor(ipc.Unconfirmed(leaving.messages))
        self._tell_supervisor(ipc.Leaving(self._found_empty))
        return leaving.force

    def stop(self, grace: float) -> None:
        with self._lock:
            self.machine.stop(grace, self._now())
        if grace < math.inf:
            self.slots.announce_stop()
        self._request_poll()

    def retire(self, reason: str) -> None:
        with self._lock:
            self.machine.retire(reason, self._now())
        self._request_poll()

    # Polling the machine

    def _request_poll(self) -> None:
        """From any thread."""
        if not self._poll_requested:
            self._poll_requested = True
            self._loop.call_soon_threadsafe(self._poll)

    def _poll_soon(self) -> None:
        """After the other events that have arrived with this one."""
        if not self._poll_requested:
            self._poll_requested = True
            self._loop.call_soon(self._poll)

    def _on_timer(self) -> None:
        self._timer_at = math.inf
        self._poll()

    def _poll(self) -> None:
        self._poll_requested = False
        if self._exit.done():
            return
        try:
            if self.slots.failure is not None:
                raise self.slots.failure
            self._poll_machine()
        except BaseException as error:  # In a callback it would only be logged.
            self._exit.set_exception(error)

    def _poll_machine(self) -> None:
        machine, slots, header, others = self.machine, self.slots, self._header, []
        with self._lock:
            header.polled_at = now = self._now()
            if now >= self._watch_at:
                self._watch_at = now + WATCH_INTERVAL
                slots.watch(now)
            for effect in machine.poll(now, self._wall(), header.renewed_at):
                if isinstance(effect, effects.InterruptSlot | effects.AbandonSlot):
                    slots.carry_out(effect)  # Under the lock, while the slot still holds that attempt.
                else:
                    others.append(effect)
            slots.wake()
            poll_at = machine.poll_at
            if slots.interrupter.pending:
                slots.interrupter.retry(now)
                poll_at = min(poll_at, now + RETRY_INTERVAL)
        header.connection_state = machine.connection_state
        for effect in others:
            self._carry_out(effect)
        if poll_at < self._timer_at:
            if self._timer is not None:
                self._timer.cancel()
            self._timer_at = poll_at
            self._timer = self._loop.call_later(max(poll_at - now, SHORTEST_SLEEP), self._on_timer)

    def _carry_out(self, effect: effects.Effect) -> None:
        match effect:
            case effects.Report():
                self._tasks.start_soon(self._report, effect)
            case effects.RequestLeasesAhead():
                self._tasks.start_soon(self._lease_ahead, effect)
            case effects.RequestLeases():
                self._tasks.start_soon(self._request_leases, effect)
            case effects.RequestPermits():
                self._tasks.start_soon(self._request_permits, effect)
            case effects.RequestSteps():
                self._tasks.start_soon(self._request_steps, effect)
            case effects.Requeue():
                self._tasks.start_soon(settle.requeue, effect.receipts)
            case effects.AnnounceIdle():
                self._link.publish(IDLE_WORKERS, [encode(Idle(self.machine.name, self.queues))], IDLE_INTERVAL)
            case effects.BackUp():
                self._tell_supervisor(ipc.Unconfirmed(effect.messages))
            case effects.Retire():
                self._tell_supervisor(ipc.Retiring(effect.reason, effect.stopped))
            case effects.Exit():
                self._exit.set_result(effect)
            case effects.Subscribe() | effects.CheckBacklog() | effects.ListenForIdle() if self._session is not None:
                connection, tasks = self._session
                tasks.start_soon(self._carry_out_on, connection, effect)

    async def _carry_out_on(self, connection: Connection, effect: effects.Effect) -> None:
        match effect:
            case effects.Subscribe(queue, window):
                # A consumer's window is fixed, so a new window is a new consumer.
                await self._cancel_consumer(connection, queue)
                if window:
                    address = self.machine.ready.by_name[queue].address
                    await self._link.reconnector.ensure_declared(address)
                    name = self._link.reconnector.topology.name(address)
                    receive = partial(self._receive, connection, queue, address.name)
                    self._consumers[queue] = await connection.consume(name, window, receive)
                with self._lock:
                    self.machine.subscribed(queue)
            case effects.CheckBacklog(queue, for_peer):
                depth = self._link.reconnector.depth
                empty = not (await depth(self.machine.ready.by_name[queue].address)).messages
                if empty and for_peer:
                    empty = bool((await depth(DISPATCHER)).consumers)
                with self._lock:
                    self.machine.backlog_checked(effect, self._now(), self._wall(), empty=empty)
            case effects.ListenForIdle(True):
                _, self._consumers[""] = await self._link.reconnector.listen(connection, self._hear_idle, IDLE_WORKERS)
            case effects.ListenForIdle(False):
                await self._cancel_consumer(connection, "")
        self._poll_soon()

    async def _cancel_consumer(self, connection: Connection, queue: str) -> None:
        if (consumer := self._consumers.pop(queue, None)) is not None:
            await connection.cancel(consumer)

    # One connection

    async def _serve(self, connection: Connection) -> None:
        reconnector = self._link.reconnector
        await reconnector.ensure_declared(DISPATCHER)
        try:
            async with task_group() as tasks:
                tasks.start_soon(self._cancels.follow, connection)
                tasks.start_soon(self._ping, connection)
                tasks.start_soon(self._announce)
                if self._has_gates:
                    tasks.start_soon(self._breakers.follow, connection)
                await self._cancels.usable.wait()
                for queue in self.queues:
                    await reconnector.ensure_declared(work_queue(queue))
                    # Now, so that urgent jobs that are there already start before the plain ones. Nothing
                    # else would clear out the copies of cancelled jobs either, once their queue has no live job.
                    for address in ranked_queue(queue), low_queue(queue):
                        if await connection.exists(reconnector.topology.name(address)):
                            await self._include(address)
                with self._lock:
                    self._session, self._consumers = (connection, tasks), {}
                    self.machine.connected(self._now())
                self._poll_soon()
                try:
                    await anyio.sleep_forever()
                finally:
                    with self._lock:
                        self._session = None
                        self.machine.disconnected(self._now())
        finally:
            self._breakers_changed(False)

    def _receive(self, connection: Connection, ready_queue: str, queue: str, delivery: Delivery) -> None:
        if self._session is not None and self._session[0] is connection:
            jobs, unreadable = read_parcel(self.machine.tasks, delivery.body, queue)
            parcel = Parcel(settle.Receipt(connection, delivery.tag), ready_queue, self._now(), delivery.sent_twice)
            with self._lock:
                self.machine.delivered(parcel, jobs, unreadable, len(delivery.body), redelivered=delivery.repeat)
            self._poll_soon()

    def _hear_idle(self, delivery: Delivery) -> None:
        for message in unpack(delivery.body, IDLE_WORKERS.name):
            if isinstance(message, Idle) and message.worker != self.machine.name:
                with self._lock:
                    self.machine.peer_idle(message.queues, self._now())
                self._poll_soon()

    def _hear_broadcast(self, message: Message) -> None:
        if isinstance(message, QueueInUse) and self._session and self.machine.ready.lacks(message.address):
            self._session[1].start_soon(self._include, message.address)

    async def _include(self, address: Address) -> None:
        """Serve a ranked or a low queue too. If the broker allows no more queues, the others must go on."""
        try:
            await self._link.reconnector.ensure_declared(address)
        except BrokerRefused as error:
            self._link.reconnector.log_once(error)
        else:
            with self._lock:
                self.machine.queue_in_use(address)
            self._poll_soon()

    def _cancels_changed(self, up_to_date: bool) -> None:
        with self._lock:
            self.machine.cancels_changed(self._now(), self._wall(), up_to_date=up_to_date)
        self._poll_soon()

    def _breakers_changed(self, up_to_date: bool) -> None:
        with self._lock:
            self.machine.breakers_changed(up_to_date=up_to_date)
        self._poll_soon()

    async def _ping(self, connection: Connection) -> NoReturn:
        """Only an answer shows that the broker can still reach this process."""
        while True:
            await connection.exists(self._link.reconnector.topology.name(DISPATCHER))
            self.machine.health.broker_answered()
            await asyncio.sleep(heartbeat_interval(self._settings.lease))

    async def _announce(self) -> NoReturn:
        while True:
            await self._link.send(DISPATCHER, self._announcement)
            self._announced.set()
            await asyncio.sleep(ANNOUNCE_INTERVAL)

    # Reports and questions

    async def _report(self, report: effects.Report) -> None:
        if report.ended:
            tally = Tally()
            for each in report.ended:
                tally.add(each.verdict, each.verdict.task if each.known_task else OTHER, each.due_at)
            self._tell_supervisor(tally)
        await settle.report_and_ack(self._link, self._pacer, report)
        with self._lock:
            self.machine.reported()
        self._poll_soon()

    async def _request_leases(self, request: effects.RequestLeases) -> None:
        granted = await self._ask_with_leases(partial(Claim, leases=request.leases), request.leases, list[bool])
        with self._lock:
            self.machine.leases_answered(request, granted, self._now(), self._wall())
        self._poll_soon()

    async def _lease_ahead(self, request: effects.RequestLeases) -> None:
        question = partial(LeaseAhead, leases=request.leases, seed=os.urandom(SEED_BYTES))
        seeds = await self._ask_with_leases(question, request.leases, list[bytes])
        with self._lock:
            self.machine.leased_ahead(request, seeds, self._now())
        self._poll_soon()

    async def _request_permits(self, request: effects.RequestPermits) -> None:
        permits = await self._ask(COORDINATOR, partial(Acquire, requests=request.requests), list[Permit])
        with self._lock:
            self.machine.permits_answered(request, permits, self._now(), self._wall())
        self._poll_soon()

    async def _request_steps(self, request: effects.RequestSteps) -> None:
        request.done(await self._ask_with_leases(request.question, [request.lease], StepPage | None))

    async def _ask_with_leases(self, question: Callable[[str, str], Question], leases: list[Lease], kind: Any) -> Any:
        try:
            return await self._ask(DISPATCHER, question, kind)
        except TooLarge:
            for lease in leases:
                lease.job = b""  # Their parcels are not acked until a report has brought the ledger the jobs.
            return await self._ask(DISPATCHER, question, kind)

    async def _ask(self, actor: Address, question: Callable[[str, str], Question], kind: Any) -> Any:
        """None if the actor is away."""
        if actor not in self._away:
            try:
                return await self._link.ask(actor, question, kind, ANSWER_TIMEOUT, ABSENCE_TIMEOUT)
            except ActorqError as error:
                if isinstance(error, TooLarge) and actor == DISPATCHER:
                    raise
            if actor not in self._away:
                self._away.add(actor)
                self._tasks.start_soon(self._await_return, actor)
        return None

    async def _await_return(self, actor: Address) -> None:
        with contextlib.suppress(ActorqError):
            await self._link.ask(actor, Ping, None, PROBE_TIMEOUT, PROBE_TIMEOUT)
        self._away.discard(actor)

    # --exit-when-empty

    async def _stop_when_empty(self) -> None:
        await self._announced.wait()
        times_empty = 0
        while times_empty < 2:  # Twice, because a busy broker can answer 0 for a queue that is not empty.
            await asyncio.sleep(EMPTY_CHECK_INTERVAL)
            last_start, empty = self.machine.last_start, False
            with contextlib.suppress(ActorqError):
                empty = await self._is_empty() and self.machine.last_start == last_start
            times_empty = times_empty + 1 if empty else 0
        self._found_empty = True
        self.stop(math.inf)

    async def _is_empty(self) -> bool:
        depth = self._link.reconnector.depth
        if self._session is None or not self.machine.is_idle:
            return False
        queues = [queue for queue in self.queues if queue not in self._checks.paused_queues]
        # It may have jobs for us in its mailbox, held back, or waiting for the announcement.
        if (await depth(DISPATCHER)).consumers and await self._link.ask(
            DISPATCHER, partial(CountUnstarted, queues=queues), int, ANNOUNCE_INTERVAL, absence=0
        ):
            return False
        addresses = [each.address for each in self.machine.ready.by_name.values()]
        depths = [await depth(address) for address in addresses if address.name in queues]
        return self.machine.is_idle and not any(each.messages for each in depths)
