"""A client's transport over a broker. It uses its link only on the portal's loop, whichever thread calls it."""

import asyncio
import contextlib
import functools
import logging
import math
import time
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, TypeVar

import anyio
import msgspec

from actorq.broker.port import SMALL_MESSAGE_BYTES, BrokerState, Delivery, Depth, Queue
from actorq.client.portal import IoCall, call_in
from actorq.client.sync import must_block
from actorq.client.transport import MakeQuestion, OutgoingJobs, check_question, destination
from actorq.link.direct import DirectSender
from actorq.link.link import Link
from actorq.link.notices import Notices
from actorq.link.pacer import Pacer
from actorq.link.sender import not_confirmed
from actorq.link.tasks import answered_within
from actorq.model.errors import (
    ActorUnavailable,
    BrokerError,
    BrokerRefused,
    BrokerUnreachable,
    EnqueueError,
    EnqueueRefused,
    EnqueueUnknown,
)
from actorq.telemetry import sends
from actorq.wire.addresses import DISPATCHER, TAGS, Address, feed_topic, work_queue
from actorq.wire.codec import decode_job, encode, pack
from actorq.wire.messages import About, Inquire, Message, Ping, Submit, Turn, Verdict
from actorq.wire.record import Record

P = ParamSpec("P")
T = TypeVar("T")

# Long enough for an actor to start; short enough for someone at a terminal.
ABSENCE = 3.0
# Time for a job that the dispatcher has just sent out to reach its queue.
FETCH_TIMEOUT = 0.2
# A short script's notices may still have to declare the mailbox, which is slow on a busy broker.
CLOSE_TIMEOUT = 5.0
DISCONNECT_TIMEOUT = 5.0
PROBE_TIMEOUT = 5.0
FIRST_NOTICE_TIMEOUT = 1.0
# How long a wait for a result listens to the worker before it asks the ledger. Only short plain jobs gain by it.
DIRECT_RESULT_TIMEOUT = 0.003
# A send still gets this long if its time went by while its caller's event loop was blocked.
SHORTEST_TIMEOUT = 1.0
# Used time counts in these steps, so that an error names the caller's own timeout unless much of it was used up.
TIMEOUT_STEP = 0.1
# Bytes that a job leaves free under the broker's limit, for the lease or verdict that will carry it later.
HEADROOM = 4096

log = logging.getLogger("actorq")


def on_io_loop(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    """Make a method run on the transport's loop."""

    @functools.wraps(method)
    def call(self: "BrokerTransport", /, *args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        return call_in(self.loop, method(self, *args, **kwargs))

    return call


class BrokerTransport:
    """See `Transport` for what each method does."""

    notice_lag = 0.5

    def __init__(self, loop: asyncio.AbstractEventLoop, link: Link, timeout: float) -> None:
        self.loop = loop
        self.link = link
        self.timeout = timeout
        self.now = link.now
        self.topology = link.reconnector.topology
        self.notices = Notices(loop, link, longest_wait=timeout / 2)
        self._pacer = Pacer(link)
        self._direct = DirectSender(link.reconnector)
        self._in_flight: set[OutgoingJobs] = set()
        # The broker's name for each key of `OutgoingJobs.by_queue` under which it has confirmed a job.
        self._declared: dict[str, str] = {}

    @property
    def connected(self) -> bool:
        return self.link.reconnector.connected

    @on_io_loop
    async def connect(self) -> None:
        await self.link.reconnector.connect()

    def is_outage(self, error: Exception) -> bool:
        if isinstance(error, BrokerUnreachable):
            return not self.link.reconnector.is_final(error)
        return isinstance(error, ActorUnavailable)

    def start(self, work: Coroutine[Any, Any, T]) -> IoCall[T]:
        return IoCall(self.loop, work)

    async def send_jobs(self, jobs: OutgoingJobs) -> None:
        """A lone job leaves from the caller's own thread while nothing else is in flight. All else takes the link."""
        began, block, maybe_stored = time.monotonic(), must_block.get(), False
        try:
            self._in_flight.add(jobs)
            lone = jobs.count == 1 and len(self._in_flight) == 1 and asyncio._get_running_loop() is not self.loop
            shortest = TIMEOUT_STEP if block else SHORTEST_TIMEOUT
            if lone:
                try:
                    if await self._send_directly(jobs, began, block):
                        return
                except BrokerError as error:
                    maybe_stored = not isinstance(error, BrokerRefused)
            elif not block and not await self._direct.wait_for_turn():
                shortest = TIMEOUT_STEP  # Its time went to the broker, and not to a blocked loop.
            await self._send_through_link(jobs, began, shortest, lone, maybe_stored)
        finally:
            self._in_flight.discard(jobs)

    async def _send_directly(self, jobs: OutgoingJobs, began: float, block: bool) -> bool:
        ((queue, encoded),) = jobs.by_queue.items()
        if (name := self._declared.get(queue)) is None or not self.notices.has_room:
            return False
        body = pack(_as_messages(queue, encoded))
        try:
            if not await self._direct.publish(name, body, HEADROOM, self.timeout, block=block):
                return False
        except TimeoutError:
            cause = not_confirmed(self.timeout)
            sends.record(name, 1, began, cause)
            raise _failure(str(cause), [decode_job(encoded[0]).id], [], 0) from cause
        if queue:
            self.notices.add(encoded, jobs.size)
        sends.record(name, 1, began, None)
        return True

    @on_io_loop
    async def _send_through_link(
        self, jobs: OutgoingJobs, began: float, shortest: float, lone: bool, maybe_stored: bool
    ) -> None:
        used = math.floor((time.monotonic() - began) / TIMEOUT_STEP) * TIMEOUT_STEP
        timeout = max(self.timeout - used, min(self.timeout, shortest))
        publish = functools.partial(self.link.publish, timeout=timeout, repeat=maybe_stored, headroom=HEADROOM)
        published = {
            queue: publish(destination(queue), _as_messages(queue, part)) for queue, part in jobs.by_queue.items()
        }
        await self.notices.wait_for_room()
        unknown: list[str] = []
        refused: list[str] = []
        cause, first_in_queue = None, False
        for queue, publications in published.items():
            start, name = 0, self.topology.name(destination(queue))
            for publication in publications:
                part = jobs.by_queue[queue][start : (start := start + len(publication.messages))]
                if error := await publication.outcome:
                    cause = error
                    (unknown if publication.maybe_stored else refused).extend(decode_job(job).id for job in part)
                else:
                    if queue:
                        self.notices.add(part, publication.size)
                        first_in_queue |= queue not in self._declared
                    self._declared[queue] = name
                sends.record(name, len(part), began, error)
        if cause is not None:
            raise _failure(str(cause), unknown, refused, jobs.count - len(unknown) - len(refused)) from cause
        if first_in_queue:  # If this process is killed now, the ledger still knows in which queues to look.
            self.notices.flush()
            await self.link.flush(min(FIRST_NOTICE_TIMEOUT, timeout / 4), DISPATCHER)
        if jobs.count > 1:
            await self._pacer.pace(jobs.count)
        elif lone and jobs.size + HEADROOM < SMALL_MESSAGE_BYTES:
            self._direct.count_missed()

    @on_io_loop
    async def send(self, address: Address, *messages: Message) -> None:
        await self.link.send(address, *messages, timeout=self.timeout)

    @on_io_loop
    async def ask(
        self, actor: Address, question: MakeQuestion, kind: Any, *, timeout: float = math.inf, if_running: bool = False
    ) -> Any:
        check_question(question)
        self.link.results.clear()
        self.notices.flush()
        # Tags hears of jobs from the dispatcher, so a question must take the same way not to overtake them.
        via = DISPATCHER if actor == TAGS else None
        absence = 0 if if_running else ABSENCE
        return await self.link.ask(actor, question, kind, min(timeout, self.timeout), absence, via=via)

    @on_io_loop
    async def ping(self, actor: Address, timeout: float) -> float:
        async with answered_within(self.timeout):
            await self.link.open_inbox()
            await self.link.reconnector.ensure_declared(actor)
        began = self.loop.time()
        await self.link.ask(actor, Ping, None, timeout, absence=0)
        return self.loop.time() - began

    @on_io_loop
    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def wait_for_work(self, seconds: float, unfinished: str) -> None:
        await self.sleep(seconds)

    def expect_result(self, job_id: str) -> str:
        return self.link.inbox if self.link.results.expect(job_id) else ""

    @on_io_loop
    async def wait_for_end(self, job_id: str, timeout: float) -> Record | Verdict | None:
        deadline = self.loop.time() + timeout
        if verdict := await self.link.results.wait(job_id, DIRECT_RESULT_TIMEOUT):
            return verdict
        with self.link.expect(job_id, Record) as ended:
            question = functools.partial(Inquire, id=job_id, watch=True)
            record: Record | None = await self.ask(DISPATCHER, question, Record | None, timeout=timeout)
            if record is not None and not record.status.ended:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout_at(deadline):
                        record = await ended
            return record

    @on_io_loop
    async def depth(self, address: Address) -> Depth:
        async with answered_within(self.timeout):
            return await self.link.reconnector.depth(address)

    @on_io_loop
    async def fetch(self, address: Address, count: int, handle: Callable[[list[bytes]], Awaitable[bool]]) -> None:
        connection = await self.link.reconnector.connect()
        held: list[Delivery] = []
        full = asyncio.Event()

        def receive(delivery: Delivery) -> None:
            held.append(delivery)
            if len(held) == count:
                full.set()

        async def consume() -> None:
            async with answered_within(self.timeout):
                consumer = await connection.consume(self.topology.name(address), count, receive)
                with anyio.move_on_after(FETCH_TIMEOUT):
                    await full.wait()
                await connection.cancel(consumer)

        consuming = asyncio.create_task(consume())  # Shielded, because cancelling a call on a channel closes it.
        try:
            await asyncio.shield(consuming)
            if held and await handle([delivery.body for delivery in held]):
                acked, held = held, []
                await connection.ack([delivery.tag for delivery in acked])
        finally:
            await asyncio.wait([consuming])
            if held and not connection.lost.is_set():
                await connection.requeue([delivery.tag for delivery in held])

    @on_io_loop
    async def examine(self) -> BrokerState:
        async with answered_within(self.timeout):  # Policies match by name, so it is named like a work queue.
            return await (await self.link.reconnector.connect()).examine(self.topology.name(work_queue("doctor#")))

    @on_io_loop
    async def probe(self, broker_queue: str) -> None:
        async with answered_within(min(self.timeout, PROBE_TIMEOUT)):
            await (await self.link.reconnector.connect()).probe(broker_queue)

    @on_io_loop
    async def ask_workers(self, count: int, timeout: float) -> list[About]:
        answers = await self.link.ask_all(feed_topic(TAGS), functools.partial(Ping, about=True), count, timeout)
        return [msgspec.msgpack.decode(answer, type=About) for answer in answers]

    @on_io_loop
    async def exists(self, broker_queue: str) -> bool:
        async with answered_within(self.timeout):
            return await (await self.link.reconnector.connect()).exists(broker_queue)

    @on_io_loop
    async def declare(self, queue: Queue) -> None:
        async with answered_within(self.timeout):
            await (await self.link.reconnector.connect()).declare(queue)

    async def close(self) -> None:
        """Send what is left, and disconnect. It gives up in the end, since it may be all that delays an exit."""
        if asyncio._get_running_loop() is self.loop and not must_block.get():
            return await self._close()
        try:
            await self.start(self._close()).wait_up_to(limit := min(self.timeout, CLOSE_TIMEOUT) + DISCONNECT_TIMEOUT)
        except TimeoutError:
            log.warning("The connection to the broker did not close within %g s, and is left as it is.", limit)

    async def _close(self) -> None:
        self._pacer.close()
        await self._direct.close()
        self.notices.flush()
        await self.link.flush(min(self.timeout, CLOSE_TIMEOUT))
        await self.link.close()


def _as_messages(queue: str, jobs: list[bytes]) -> list[bytes]:
    return list(map(encode, map(Turn if queue else Submit, jobs)))


def _failure(cause: str, unknown: list[str], refused: list[str], enqueued: int) -> EnqueueError:
    if not unknown:
        return EnqueueRefused(f"Not enqueued. {cause}", refused, enqueued)
    jobs = f"job {unknown[0]}" if len(unknown) == 1 else f"{len(unknown):,} jobs"
    return EnqueueUnknown(f"Outcome unknown: {jobs} may or may not run. {cause}", unknown, enqueued)
