"""The actors and workers of one history, which come back after a crash."""

import asyncio
import contextlib
import itertools

from actorq.compose import all_actors
from actorq.model.errors import BrokerError
from actorq.model.settings import Retention
from actorq.runtime.loop import serve
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Gone, Heartbeat, Lease
from actorq.wire.tables import RUNTIME_TABLES
from actorq.worker.attempt import Runner
from actorq.worker.io import WorkerIO
from actorq.worker.ipc import Retiring
from actorq.worker.ready_queues import ReadyQueues
from actorq.worker.settings import QueuePlan, WorkerSettings
from actorq.worker.shared_status import SharedStatus
from actorq.worker.slots import Slots
from actorq.worker.supervisor import HEARTBEATS_PER_LEASE
from actorq.worker.verdict import Judge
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
        self.network.journal.faults["worker retired"] += 1
        if worker in self.workers:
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


class LoopLines(ReadyQueues):
    def add(self, line, turns):
        for local in turns:
            local.place = "loop"  # A suspect would get a child process.
        super().add(line, turns)


class Worker:
    """A real desk and real slots. Only the supervisor is played."""

    def __init__(self, network, name, replace):
        self.name, self._replace = name, replace
        self.takes_supervisor_along = False
        self.process, self.supervisor = Process(network, name), Process(network, f"supervisor of {name}")
        self._shared_status = SharedStatus(-1, SLOTS)
        self._shared_status.health.renewed_at = asyncio.get_running_loop().time()
        self._lines = LoopLines(QueuePlan(dict.fromkeys(app.queues, 1)))
        self._io = None
        self.process.on_death = self._died
        self._working = self.process.start(self._work())
        self.supervisor.start(self._beat())

    def cut_off(self, seconds):
        self.process.cut_off(seconds)
        self.supervisor.cut_off(seconds)

    async def stop(self, grace):
        await asyncio.sleep(0)
        self._io.stop(grace)
        await asyncio.wait([self._working])

    async def _work(self):
        link = self.process.link
        runner = Runner(app, Judge(self.name), None, link.now)
        slots = Slots(SLOTS, self._lines, runner, None, self._shared_status, self.process)
        self._io = WorkerIO(link, slots, WorkerSettings("", None, None, lease=LEASE), self._hear)
        self.process.start(slots.run())
        verdicts = (await self._io.run()).verdicts
        self.process.on_death = lambda: self._last_words(*verdicts, Gone(self.name, crashed=False))
        self.process.kill()

    def _hear(self, message):
        if isinstance(message, Retiring):
            self._replace(self)

    async def _beat(self):
        while self.process.alive:
            at = asyncio.get_running_loop().time()
            with contextlib.suppress(BrokerError):
                await self.supervisor.link.send(DISPATCHER, Heartbeat([self.name], LEASE), timeout=LEASE)
                self._shared_status.health.renewed_at = at
            await asyncio.sleep(LEASE / HEARTBEATS_PER_LEASE)

    def _died(self):
        self._lines.closed = True
        if self.takes_supervisor_along:
            self.supervisor.kill()
        running = self._shared_status.postings()
        leases = [Lease(each.id, each.turn, each.attempt, "", "", self.name, each.started_at) for each in running]
        self._last_words(*leases, Gone(self.name, crashed=True, culprit=running[0].id if len(running) == 1 else ""))

    def _last_words(self, *messages):
        if self.supervisor.alive:
            self.supervisor.start(self.supervisor.link.send(DISPATCHER, *messages))
