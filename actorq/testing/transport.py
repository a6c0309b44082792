"""The transport of a client in a harness. Its answers are up to date, and a wait that cannot end fails at once."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, Generic, TypeVar

from actorq.broker.port import BrokerState, Depth, Queue
from actorq.client.running import running
from actorq.client.sync import complete, must_block
from actorq.client.transport import MakeQuestion, OutgoingJobs, check_question, destination
from actorq.link.topology import Topology
from actorq.model.errors import ActorUnavailable, ResultTimeout
from actorq.testing.worker import HarnessWorker
from actorq.testing.world import World
from actorq.wire.addresses import DISPATCHER, Address
from actorq.wire.codec import encode, pack
from actorq.wire.messages import About, Inquire, Message, Notice, Submit, Turn
from actorq.wire.record import Record

T = TypeVar("T")

NAMESPACE = "harness"
# On the real clock, while a drain is under way elsewhere.
POLL_INTERVAL = 0.002


class Finished(Generic[T]):
    """Work that has been done at once, since nothing here suspends."""

    def __init__(self, work: Coroutine[Any, Any, T]) -> None:
        self._error: Exception | None = None
        try:
            self._result = complete(work)
        except Exception as error:
            self._error = error

    async def wait(self) -> T:
        if self._error is not None:
            raise self._error
        return self._result

    def cancel(self) -> None:
        pass


class HarnessTransport:
    """See `Transport` for what each method does."""

    topology = Topology(NAMESPACE)
    timeout = 10.0
    notice_lag = 0.0
    connected = True

    def __init__(self, world: World, worker: HarnessWorker) -> None:
        self._world = world
        self._worker = worker
        self.now = world.clock.now

    async def connect(self) -> None:
        pass

    def is_outage(self, error: Exception) -> bool:
        return isinstance(error, ActorUnavailable)

    def start(self, work: Coroutine[Any, Any, T]) -> Finished[T]:
        return Finished(work)

    async def send_jobs(self, jobs: OutgoingJobs) -> None:
        world = self._world
        with world.lock:
            for queue, encoded in jobs.by_queue.items():
                for job in encoded:
                    world.send(destination(queue), Turn(job) if queue else Submit(job))
                    if queue:
                        world.send(DISPATCHER, Notice(job), is_news=False)

    async def send(self, address: Address, *messages: Message) -> None:
        with self._world.lock:
            for message in messages:
                self._world.send(address, message)

    async def ask(
        self, actor: Address, question: MakeQuestion, kind: Any, *, timeout: float = 0.0, if_running: bool = False
    ) -> Any:
        check_question(question)
        try:
            with self._world.lock:
                self._worker.catch_up()
                return self._world.ask(actor, question, kind)
        except ActorUnavailable as error:
            await self.wait_for_work(timeout, str(error))
            raise

    async def ping(self, actor: Address, timeout: float) -> float:
        return 0.0

    async def sleep(self, seconds: float) -> None:
        pass

    async def wait_for_work(self, seconds: float, unfinished: str) -> None:
        if running.get(None) is not None:
            raise ResultTimeout(f"{unfinished} A harness runs one job at a time, so none can wait for another.")
        if not self._worker.is_working:
            raise ResultTimeout(f"{unfinished} In a harness, only drain() runs jobs and only advance() moves time.")
        await _pause()

    def expect_result(self, job_id: str) -> str:
        return ""

    async def wait_for_end(self, job_id: str, timeout: float) -> Record | None:
        found: Record | None = await self.ask(DISPATCHER, partial(Inquire, id=job_id), Record | None)
        if found is not None and not found.status.ended:
            await self.wait_for_work(timeout, f"Job {job_id} is {found.status.state}.")
        return found

    async def depth(self, address: Address) -> Depth:
        with self._world.lock:
            self._world.settle()
            return Depth(len(self._world.queues.get(address, ())), int(address.kind == "mailbox"))

    async def fetch(self, address: Address, count: int, handle: Callable[[list[bytes]], Awaitable[bool]]) -> None:
        with self._world.lock:
            queue = self._world.queues[address]
            held = [queue.popleft() for _ in range(min(count, len(queue)))]
        is_handled = False
        try:
            is_handled = bool(held) and await handle([pack([encode(message)]) for message in held])
        finally:
            queue.extendleft(() if is_handled else reversed(held))

    async def examine(self) -> BrokerState:
        return BrokerState("In memory", "", alarm=False)

    async def probe(self, broker_queue: str) -> None:
        pass

    async def ask_workers(self, count: int, timeout: float) -> list[About]:
        return []

    async def exists(self, broker_queue: str) -> bool:
        return True

    async def declare(self, queue: Queue) -> None:
        pass


async def _pause() -> None:
    if must_block.get() or asyncio._get_running_loop() is None:
        time.sleep(POLL_INTERVAL)
    else:
        await asyncio.sleep(POLL_INTERVAL)
