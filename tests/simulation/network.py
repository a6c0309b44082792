"""Processes that can be killed or cut off, and their unreliable way to the in-memory broker."""

import asyncio
import contextlib
import contextvars
import inspect

import anyio

from actorq.broker.memory import MemoryBroker, MemoryConnection
from actorq.broker.port import NoSuchQueue
from actorq.client.broker_transport import BrokerTransport
from actorq.link.link import Link
from actorq.model.errors import BrokerUnreachable
from tests.simulation.clock import now

LATENCIES = (0.001, 0.001, 0.003, 0.02)
LATEST_COPY = 1.5

here = contextvars.ContextVar("process")


class Network:
    """`echoes` is the share of parcels that are stored again later, as when a confirm is lost."""

    def __init__(self, chance, journal):
        self.chance, self.journal = chance, journal
        self.broker = MemoryBroker(now)
        self.processes = []
        self.echoes = 0.0

    def store_late(self, queue, body, repeat):
        def store():
            with contextlib.suppress(NoSuchQueue):
                self.broker.store(queue, body, repeat)

        if not self.broker.queues[queue].spec.latest_only:
            self.journal.faults["late parcel"] += 1
            asyncio.get_running_loop().call_later(self.chance.uniform(0, LATEST_COPY), store)


class Process:
    """To the code in it, this is also the broker and the portal."""

    now = staticmethod(now)

    def __init__(self, network, name):
        self.network, self.name = network, name
        self.loop = asyncio.get_running_loop()
        self.alive = True
        self.tasks = {}
        # The moment, such as "before ack", at which it is to die.
        self.fatal_moment = None
        self.on_death = lambda: None
        self.link = Link(self, "sim", wait_for_broker=True)
        self.transport = BrokerTransport(self.loop, self.link, 10.0)
        self._connections = []
        self._cut_until = 0.0
        self._context = contextvars.Context()
        self._context.run(here.set, self)
        network.processes.append(self)

    def start(self, work):
        task = asyncio.create_task(work, context=self._context.copy())
        task.add_done_callback(lambda _: not self.alive or task.cancelled() or task.result())
        return task

    async def call(self, work):
        return await work

    async def connect(self):
        if not self.alive or now() < self._cut_until:
            raise BrokerUnreachable("The simulation has cut this process off.")
        self._connections.append(connection := Connection(self))
        return connection

    def cut_off(self, seconds):
        self._cut_until = max(self._cut_until, now() + seconds)
        self.network.journal.outage(self.name, self._cut_until)
        while self._connections:
            self._connections.pop().drop()

    def lose_replies(self, seconds):
        """The broker still takes what it sends. Each end gives the connection up in its own time."""
        connections, self._connections = self._connections, []
        self.cut_off(seconds)
        for connection in connections:
            connection.is_deaf = True
            gives_up = self.network.chance.uniform(0, seconds)
            self.loop.call_later(gives_up, connection.lost.set)
            self.loop.call_later(broker_gives_up := gives_up + self.network.chance.uniform(0, seconds), connection.drop)
            self.network.journal.outage(self.name, now() + broker_gives_up)

    def kill(self):
        if self.alive:
            self.alive = False
            self.cut_off(0)
            self.on_death()
            self._reap()

    def reach(self, moment):
        if moment == self.fatal_moment and self.alive:
            self.network.journal.faults[f"crash {moment}"] += 1
            self.kill()

    def _reap(self):
        """Until none is left, since some code outlives a cancel. Whatever it does then reaches nobody."""
        if self.tasks:
            for task in list(self.tasks):
                _close_if_unstarted(task.get_coro())
                task.cancel()
            asyncio.get_running_loop().call_later(0.001, self._reap)


def _close_if_unstarted(wrapper):
    """anyio wraps a task's coroutine, and never awaits it if the task is cancelled before its first step."""
    is_unstarted = inspect.getcoroutinestate(wrapper) == inspect.CORO_CREATED
    if is_unstarted and isinstance(handle := inspect.getcoroutinelocals(wrapper).get("self"), anyio.TaskHandle):
        handle.coro.close()


def owned_task(loop, work, context=None):
    """A task factory, by which each process knows its tasks."""
    task = asyncio.Task(work, loop=loop, context=context)
    if process := (context or contextvars.copy_context()).get(here):
        process.tasks[task] = None
        task.add_done_callback(process.tasks.pop)
    return task


class Connection(MemoryConnection):
    """It keeps its own order. Parcels overtake each other only between connections, an old and a new one too."""

    def __init__(self, process):
        super().__init__(process.network.broker)
        self._process, self._network, self._chance = process, process.network, process.network.chance
        self._busy_until = 0.0
        self.is_deaf = False

    async def publish(self, queue, body, *, repeat=False):
        self._check()
        durable = queue in self._broker.queues and not self._broker.queues[queue].spec.private
        try:
            await self._travel("before publish")
        except (BrokerUnreachable, asyncio.CancelledError):
            if durable and self.lost.is_set() and self._chance.random() < 0.3:
                self._network.store_late(queue, body, repeat)
            raise
        await super().publish(queue, body, repeat=repeat)
        if durable and self._chance.random() < self._network.echoes:
            self._network.store_late(queue, body, True)
        self._process.reach("before confirm")
        await self._reply()

    async def broadcast(self, topic, body):
        await self._travel("before publish")
        await super().broadcast(topic, body)
        await self._reply()

    async def ack(self, tags):
        if tags:
            await self._travel("before ack")
            await super().ack(tags)
            self._process.reach("after ack")
        self._check()

    async def consume(self, queue, window, receive):
        run = contextvars.copy_context().run
        consumer = await super().consume(queue, window, lambda delivery: self.is_deaf or run(receive, delivery))
        await self._reply()
        return consumer

    async def cancel(self, consumer):
        await self._travel("before cancel")  # Or a worker that keeps retuning its window would stop the clock.
        await super().cancel(consumer)
        await self._reply()

    async def depth(self, queue):
        await self._reply()
        return await super().depth(queue)

    async def exists(self, queue):
        await self._reply()
        return await super().exists(queue)

    def drop(self):
        with contextlib.suppress(StopIteration):
            self.close().send(None)

    async def _reply(self):
        if self.is_deaf:
            await self.lost.wait()
        self._check()

    async def _travel(self, moment):
        self._process.reach(moment)
        self._check()
        self._busy_until = max(self._busy_until + 1e-5, now() + self._chance.choice(LATENCIES))
        await asyncio.sleep(self._busy_until - now())
        self._check()
