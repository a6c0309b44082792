"""The actors and workers of one history, which come back after a crash."""

import asyncio
import contextlib
import itertools
import math
from unittest.mock import Mock

from actorq.compose import all_actors
from actorq.model.errors import BrokerError
from actorq.model.settings import Retention
from actorq.runtime.loop import serve
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Heartbeat
from actorq.wire.tables import RUNTIME_TABLES
from actorq.worker import ipc
from actorq.worker.core.health import heartbeat_interval
from actorq.worker.io import WorkerIO
from actorq.worker.run.children import Children
from actorq.worker.run.runner import Runner
from actorq.worker.run.slots import Clock, Slots
from actorq.worker.settings import WorkerSettings
from actorq.worker.settle import send_report
from actorq.worker.shared_status import SharedStatus
from actorq.worker.supervisor.handle import exit_report
from tests.simulation.network import Process
from tests.simulation.tasks import app

LEASE = 3.0
SLOTS = 3


class Fleet:
    def __init__(self, network, new_store):
        self.network = network
        self.definitions = all_actors(Retention())
        self.stores = {name: new_store(actor) for name, actor in self.definitions.items()}
        self.actors, self.workers = {}, []
        self._numbers = itertools.count(1)

    def start_actor(self, name):
        process = self.actors[name] = Process(self.network, name)
        process.start(serve(self.definitions[name], self.stores[name], process.link))

    def start_worker(self):
        self.workers.append(Worker(self.network, f"worker {next(self._numbers)}", self._replace))

    def _replace(self, worker):
        if worker in self.workers:
            self.network.journal.faults["worker retired"] += 1
            self.workers.remove(worker)
            self.start_worker()

    async def stop_workers(self):
        while self.workers:
            await self.workers.pop().stop(grace=1)

    def rows(self, actor, table):
        with self.stores[actor].transaction():
            return self.stores[actor].rows(table).find()

    def tables(self):
        return [(name, table) for name, actor in self.definitions.items() for table in (*RUNTIME_TABLES, *actor.tables)]


class LoopSlots(Slots):
    """Threads and child processes would not follow the seed, so their jobs run on the loop too."""

    def _wake_thread(self):
        self._loop.call_soon(self._spawn, self._serve_as_thread())

    async def _serve_as_thread(self):
        with self.lock:
            self._thread_is_taking = False
            taken = self._next("thread")
            if taken and self._machine.has_more:
                self._wake("thread")
        if taken:
            start, attempt = taken
            if start.place == "child":
                start = self._child_ready(start.slot) or start
            attempt.task = asyncio.current_task()
            verdict = await self._runner.run_async(start, attempt)
            attempt.task = None
            with self.lock:
                self._next(None, (attempt, verdict))


class Worker:
    """The real state machine, broker side and slots. Only the supervisor is played."""

    def __init__(self, network, name, replace):
        self.name, self._replace = name, replace
        self.takes_supervisor_along = False
        self.process, self.supervisor = Process(network, name), Process(network, f"supervisor of {name}")
        self._status = SharedStatus(-1, SLOTS)
        self._status.header.renewed_at = asyncio.get_running_loop().time()
        self._io, self._unconfirmed, self._is_leaving = None, [], False
        self.process.on_death = self._died
        self._working = self.process.start(self._work())
        self.supervisor.start(self._beat())

    def cut_off(self, seconds):
        self.process.cut_off(seconds)
        self.supervisor.cut_off(seconds)

    def lose_replies(self, seconds):
        self.process.lose_replies(seconds)
        self.supervisor.lose_replies(seconds)

    async def stop(self, grace):
        await asyncio.sleep(0)
        self._io.stop(grace)
        await asyncio.wait([self._working])

    async def _work(self):
        link, loop = self.process.link, asyncio.get_running_loop()
        runner, clock = Runner(app, self.name, link.now), Clock(loop.time, link.now)

        def make_slots(machine, request_poll):
            no_children = Mock(Children, has=lambda attempt: False)
            return LoopSlots(
                machine,
                runner,
                no_children,
                self._status,
                state=None,
                loop=loop,
                clock=clock,
                request_poll=request_poll,
            )

        settings = WorkerSettings("", None, None, SLOTS, lease=LEASE)
        self._io = WorkerIO(
            link, runner, settings, self._status, make_slots=make_slots, tell_supervisor=self._hear, clock=clock
        )
        self.process.machine = self._io.machine
        await self._io.run()
        self.process.kill()

    def _hear(self, message):
        match message:
            case ipc.Retiring():
                self._replace(self)
                asyncio.get_running_loop().call_soon(self._io.stop, math.inf)
            case ipc.Unconfirmed(messages):
                self._unconfirmed = [*self._unconfirmed, *messages] if messages else []
            case ipc.Leaving():
                self._is_leaving = True
                self._replace(self)

    async def _beat(self):
        while self.process.alive:
            at = asyncio.get_running_loop().time()
            with contextlib.suppress(BrokerError):
                await self.supervisor.link.send(DISPATCHER, Heartbeat([self.name], LEASE), timeout=LEASE)
                self._status.header.renewed_at = at
            await asyncio.sleep(heartbeat_interval(LEASE))

    def _died(self):
        if self._io is not None:
            self._io.machine.closed = True
        if self.takes_supervisor_along:
            self.supervisor.kill()
        if self.supervisor.alive:
            report = exit_report(self.name, self._unconfirmed, None if self._is_leaving else self._status.running())
            self.supervisor.start(send_report(self.supervisor.link, report))
