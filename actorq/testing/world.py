"""The real actors on the in-memory broker, with the work queues left for the harness to empty."""

import asyncio
import contextlib
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from actorq.actors.dispatcher.records import record
from actorq.actors.dispatcher.tables import JOBS
from actorq.broker.memory import MemoryBroker
from actorq.client.broker_transport import BrokerTransport, on_io_loop
from actorq.client.portal import Portal, process_portal
from actorq.client.request import NewJob
from actorq.client.running import running
from actorq.client.transport import MakeQuestion
from actorq.compose import all_actors
from actorq.link.link import Link
from actorq.link.tasks import cancel_the_rest, race
from actorq.model.errors import ResultTimeout
from actorq.model.settings import Retention
from actorq.model.status import ENDED, STATES, JobStatus
from actorq.runtime.loop import serve
from actorq.runtime.store import Store
from actorq.sdk.app import App
from actorq.testing.virtual import VirtualLoop
from actorq.wire.addresses import DISPATCHER, Address, work_queue
from actorq.wire.codec import encode, unpack
from actorq.wire.messages import Announce, Claim, Gone, Heartbeat, Inquire, Message, Verdict
from actorq.wire.record import Record
from actorq.worker.attempt import Runner
from actorq.worker.compiled_task import CompiledTask
from actorq.worker.local_job import LocalJob, hold
from actorq.worker.start_checks import StartChecks
from actorq.worker.verdict import Judge

NAMESPACE = "harness"
WORKER = "harness"
TIMEOUT = 10.0
ENDLESS_LEASE = 1e12


class World:
    """Its coroutines run on the virtual loop. Each returns only when the actors have nothing left to do."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._loop = VirtualLoop()
        epoch = float(int(time.time()))
        self.broker = MemoryBroker(lambda: epoch + self._loop.time())
        self.judge = Judge(WORKER)
        self.portal = Portal(self._loop)
        self.working = False
        self._link = Link(self.broker, NAMESPACE)
        self.transport = WorldTransport(self._loop, self._link, self)
        self._stores: dict[str, Store] = {}
        self._actors: list[asyncio.Task[None]] = []
        self._order: dict[str, int] = {}
        self._lines: defaultdict[str, deque[Message]] = defaultdict(deque)
        self._running: LocalJob | None = None

    async def start(self) -> None:
        for name, actor in all_actors(Retention()).items():
            store = self._stores[name] = Store(actor)
            self._actors.append(asyncio.create_task(serve(actor, store, Link(self.broker, NAMESPACE))))
        await self._announce()

    def close(self) -> None:
        self.portal.start(self._stop()).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self.portal.thread.join()
        self._loop.close()

    def note_order(self, job: NewJob) -> None:
        """The ledger's own order differs, since plain jobs reach it by another way."""
        self._order.setdefault(job.id, len(self._order))

    async def advance(self, seconds: float = 0) -> None:
        self.transport.notices.flush()
        await self._loop.run_for(seconds)
        for actor in self._actors:
            if actor.done():
                actor.result()

    async def jump(self, seconds: float) -> None:
        await self.advance()
        self._loop.jump(seconds)
        await self.advance()

    async def live_jobs(self) -> list[JobStatus]:
        await self._announce()
        store = self._stores[DISPATCHER.name]
        with store.transaction():
            rows = [row for state in STATES if state not in ENDED for row in store.rows(JOBS).find(state=state)]
        jobs = [record(row).to_status() for row in sorted(rows, key=lambda row: row.number)]
        return sorted(jobs, key=lambda job: (job.history[0].at, self._order.get(job.id, -1)))

    async def begin_work(self, runner: Runner) -> None:
        """Stand in for a worker that has just started."""
        self.working = True
        self._runner = runner
        self._start_checks = start_checks = StartChecks(
            self._link, self.judge, self._stop_if_cancelled, on_wish=lambda: None
        )
        connection = await self._link.reconnector.connect()
        following = race(start_checks.cancels.run(connection), start_checks.breakers.follow(connection))
        self._following = asyncio.create_task(following)
        await self._announce()

    async def end_work(self) -> None:
        self.working, self._running = False, None
        self._following.cancel()
        self._start_checks.close()
        await self._report(Gone(WORKER, crashed=False))

    async def next_job(self) -> tuple[LocalJob, Verdict | None] | None:
        """The oldest job that is ready: either leased and started, or with the verdict that keeps it from that."""
        await self.advance()
        await self._learn_tasks()
        while local := self._take():
            answer = await self._clear(local)
            if answer is not False:
                return local, None if answer is True else answer
        return None

    async def end_job(self, verdict: Verdict) -> None:
        self._running = None
        await self._report(verdict)

    def report_progress(self) -> None:
        if (local := self._running) is not None and local.progress_made != local.reported_progress:
            local.reported_progress = local.progress_made
            self._link.publish(DISPATCHER, [encode(self.judge.lease(local, local.started_at, with_job=False))])

    @contextlib.contextmanager
    def alarm(self, seconds: float, ring: Callable[[], object]) -> Iterator[None]:
        """From any thread: call `ring` if the clock moves this far before the block ends."""
        waiting = self.portal.start(asyncio.sleep(seconds))
        waiting.add_done_callback(lambda _: waiting.cancelled() or ring())
        try:
            yield
        finally:
            waiting.cancel()

    def _take(self) -> LocalJob | None:
        prefix = self._link.reconnector.topology.name(work_queue(""))
        for name, queue in self.broker.queues.items():
            while name.startswith(prefix) and queue.ready:
                self._lines[name.removeprefix(prefix)] += unpack(queue.ready.popleft()[0], name)
        compiled_tasks, paused = self._runner.compiled_tasks, self._start_checks.cancels.paused_queues
        heads = [
            hold(compiled_tasks, line[0], queue) for queue, line in self._lines.items() if line and queue not in paused
        ]
        turns = [local for local in heads if isinstance(local, LocalJob)]
        oldest = min(turns, key=lambda local: (local.job.enqueued_at, self._order.get(local.id, -1)), default=None)
        if oldest is not None:
            self._lines[oldest.queue].popleft()
        return oldest

    async def _clear(self, local: LocalJob) -> Verdict | bool:
        if self._start_checks.cancels.covers(local):
            return self.judge.other(local, "cancelled", self.broker.now())
        if self._start_checks.is_needed(local):
            asking = asyncio.create_task(self._start_checks.ask(local))
            await self.advance()
            while not asking.done():  # A permit may be for a moment that is a little ahead.
                await self.advance(0.001)
            if (answer := asking.result()) is not True:
                return answer
        if refusal := self._runner.refuse(local, local.compiled, self.broker.now()):
            return refusal
        local.started_at = self.broker.now()
        claim = partial(Claim, leases=[self.judge.lease(local, local.started_at, with_job=True)])
        granted: list[bool] = await self._link.ask(DISPATCHER, claim, list[bool], TIMEOUT, TIMEOUT)
        self._running = local if granted[0] else None
        return granted[0]

    def _stop_if_cancelled(self) -> None:
        if self._running is not None and self._start_checks.cancels.covers(self._running, started=True):
            self._running.interrupt("cancel", time.monotonic())

    async def _learn_tasks(self) -> None:
        compiled_tasks, definitions = self._runner.compiled_tasks, self._app.definitions
        if new := definitions.keys() - compiled_tasks.keys():
            compiled_tasks |= {name: CompiledTask(self._app, definitions[name]) for name in new}
            await self._announce()

    async def _announce(self) -> None:
        """Make the app's tasks known. A worker that stayed would cost a tick for each second that passes."""
        stay = Heartbeat([WORKER], ENDLESS_LEASE) if self.working else Gone(WORKER, crashed=False)
        await self._report(Announce(WORKER, self._app.queues, self._app.catalogue()), stay)

    async def _report(self, *messages: Message) -> None:
        await self._link.send(DISPATCHER, *messages)
        await self.advance()

    async def _stop(self) -> None:
        await cancel_the_rest()
        for store in self._stores.values():
            store.close()


class WorldTransport(BrokerTransport):
    """Its answers are never behind, and it does not wait for what nothing is going to do."""

    notice_lag = 0.0

    def __init__(self, loop: VirtualLoop, link: Link, world: World) -> None:
        super().__init__(loop, link, TIMEOUT)
        self._world = world

    @on_io_loop
    async def ask(
        self, actor: Address, question: MakeQuestion, kind: Any, *, timeout: float = TIMEOUT, if_running: bool = False
    ) -> Any:
        self._world.report_progress()
        await self._world.advance()
        return await super().ask(actor, question, kind)

    async def sleep(self, seconds: float) -> None:
        pass

    async def wait_for_end(self, job_id: str, timeout: float) -> Record | None:
        found: Record | None = await self.ask(DISPATCHER, partial(Inquire, id=job_id), Record | None)
        if found is not None and not found.status.ended:
            await self.wait_for_work(timeout, f"Job {job_id} is {found.status.state}.")
        return found

    async def wait_for_work(self, seconds: float, unfinished: str) -> None:
        if running.get(None) is not None:
            raise ResultTimeout(f"{unfinished} A harness runs one job at a time, so none can wait for another.")
        if not self._world.working:
            raise ResultTimeout(f"{unfinished} In a harness, only drain() runs jobs and only advance() moves time.")
        await process_portal().call(asyncio.sleep(min(seconds, 0.01)))  # On the real clock.
