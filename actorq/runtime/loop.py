"""The loop of every actor: read the mailbox, commit, ack, and publish what was committed."""

import asyncio
import contextlib
import itertools
import logging
import math
from collections import Counter, deque
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import anyio

from actorq.broker.port import Connection, Delivery, TooLarge
from actorq.link.link import Link
from actorq.link.tasks import task_group
from actorq.runtime.checkpoint import Checkpoints, StoreRefused, flaw
from actorq.runtime.committer import Committed, Committer, Deposed
from actorq.runtime.compaction import Compactor
from actorq.runtime.database import ActorStore
from actorq.runtime.feed_flag import FeedFlag
from actorq.runtime.prefetch import Prefetched
from actorq.runtime.status import ActorStatus
from actorq.wire import plain_json
from actorq.wire.addresses import DISPATCHER, Address
from actorq.wire.codec import decode_job, decode_message, is_parcel, pack, unpack
from actorq.wire.messages import Message, Turn, Unreadable, Verdict
from actorq.wire.tables import LEADER, Leader, Outgoing
from actorq.wire.transaction import Actor

T = TypeVar("T")

WINDOW = 64
# Mail is read in parts of this size. A transaction takes one, or a few if they hold few messages.
MAIL_BYTES = 512 << 10
MOST_MAIL_BYTES = 4 << 20
FEW_MESSAGES = 1000
# How long messages that pass the actor's `can_wait` stay uncommitted, if no other message comes.
LONGEST_WAIT = 0.25
OUTGOING_IN_FLIGHT = 64  # For each address, by the weight of the rows.
ANSWER_BYTES_IN_FLIGHT = 16 << 20
ANSWER_TIMEOUT = 10.0
# Deleting confirmed mail costs a sync of its own unless it can wait for the next transaction.
TIDY_DELAY = 0.2
STORE_CHECK_INTERVAL = 2.0
# Timers follow the wall clock, which can be set while the loop sleeps.
LONGEST_SLEEP = 600.0
STOP_TIMEOUT = 5.0

log = logging.getLogger("actorq")


async def serve(actor: Actor, store: ActorStore, link: Link, status: ActorStatus | None = None) -> NoReturn:
    status = status or ActorStatus(actor.name)
    status.has_store = True
    await link.reconnector.run_forever(lambda connection: ActorLoop(actor, store, link, connection, status).run())


class ActorLoop:
    """Lasts as long as one connection. The broker gives a mailbox to one consumer, which makes it the leader."""

    def __init__(
        self, actor: Actor, store: ActorStore, link: Link, connection: Connection, status: ActorStatus
    ) -> None:
        self._actor = actor
        self._store = store
        self._link = link
        self._connection = connection
        self._status = status
        self._checkpoints = Checkpoints(link.reconnector, actor.name)
        self._compactor = Compactor(store.database)
        self._feed_flag = FeedFlag(link.reconnector, connection, actor.feed_flag)
        self._mail = Prefetched()
        # The outcome and size of each parcel of answers that may be unconfirmed.
        self._answers: deque[tuple[asyncio.Future[Any], int]] = deque()
        self._answer_bytes = 0
        self._has_work = asyncio.Event()
        self._publishing: set[asyncio.Task[None]] = set()
        self._in_flight: Counter[Address] = Counter()
        self._confirmed: list[int] = []
        self._gather_until = 0.0

    async def run(self) -> None:
        try:
            await self._check_store()  # A standby with the wrong store should fail now, not when it is needed.
            await self._consume(self._actor.mailbox)
            self._status.has_broker = True
            await self._await_leadership()
            await self._check_store()
            committer = await self._in_store(Committer, self._actor, self._store, self._link.now())
            self._status.leads = True
            self._status.store_accepted.set()
            log.info("The %s actor is running.", self._actor.name)
            self._feed_flag.update(empty=committer.feed_is_empty)
            async with task_group() as beside:
                beside.start_soon(self._feed_flag.keep_up, self._has_work.set)
                if self._store.database.durable:
                    beside.start_soon(self._checkpoints.keep_up, lambda: committer.checkpoint)
                await self._lead(committer)
        except Deposed as error:
            log.warning("%s", error)
        finally:
            self._status.has_broker = self._status.leads = False
            self._mail.close()
            for task in self._publishing:
                task.cancel()

    async def _lead(self, committer: Committer) -> NoReturn:
        for address in self._actor.also_reads:
            await self._consume(address)
        while True:
            await self._process_mail(committer)
            await self._publish_outgoing(committer)
            if self._compactor.due_at <= self._link.now():
                await self._in_store(self._compactor.run, self._link.now())
            await self._await_work(committer)
            await self._gather()

    async def _check_store(self) -> None:
        if not self._store.database.durable:
            return
        checkpoint = await self._checkpoints.read()  # First, so that a leader at work cannot put it ahead of the row.
        if problem := flaw(await self._read_leader(), checkpoint):
            namespace = self._link.reconnector.topology.namespace
            raise StoreRefused(
                f"The {self._actor.name} actor has run in namespace {namespace!r} before, "
                f"but its store {self._store.database.label} {problem}. Point ACTORQ_STORE to the one that it used."
            )
        if checkpoint is not None:
            self._status.store_accepted.set()

    async def _read_leader(self) -> Leader | None:
        return await self._in_store(self._store.peek, LEADER, self._actor.name)

    async def _consume(self, address: Address) -> None:
        await self._link.reconnector.ensure_declared(address)
        await self._connection.consume(self._link.reconnector.topology.name(address), WINDOW, self._receive)

    def _receive(self, delivery: Delivery) -> None:
        self._mail.append(delivery)
        self._has_work.set()

    async def _await_leadership(self) -> None:
        """Only a delivery shows who leads, so make sure of one. A standby's empty parcels cost the leader nothing."""
        for turn in itertools.count():
            if self._mail:
                return
            if turn == 1:
                log.info("The %s actor is standing by.", self._actor.name)
            nudge = self._connection.publish(self._link.reconnector.topology.name(self._actor.mailbox), pack([]))
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await nudge
                    await self._has_work.wait()
            if not self._mail:
                await self._read_leader()  # Keeps the status true, and the connection ready for a takeover.
                if not self._status.store_accepted.is_set():  # The leader had written no checkpoint to compare with.
                    await self._check_store()

    async def _process_mail(self, committer: Committer) -> None:
        deliveries, messages = await self._read_mail(committer)
        if all(is_parcel(delivery.body) for delivery in deliveries):
            await self._act_on(committer, deliveries, messages)
            return
        # Plain JSON may have no id, so a stop between its commit and its ack would make two jobs of it.
        acting = asyncio.create_task(self._act_on(committer, deliveries, messages))
        try:
            await asyncio.shield(acting)
        finally:
            with contextlib.suppress(Exception), anyio.CancelScope(shield=True):
                await asyncio.wait_for(acting, STOP_TIMEOUT)

    async def _read_mail(self, committer: Committer) -> tuple[list[Delivery], list[Message]]:
        """The mail for one transaction. As long as all of it can wait, this waits a moment for more."""
        deliveries, messages, size, can_wait = list[Delivery](), list[Message](), 0, self._store.database.durable
        until = min(self._link.now() + LONGEST_WAIT, committer.next_timer)
        while True:
            taken = self._mail.take(MAIL_BYTES)
            read = [message for delivery in taken for message in self._read(delivery.body)]
            deliveries += taken
            messages += read
            size += sum(len(delivery.body) for delivery in taken)
            if size >= MOST_MAIL_BYTES or len(messages) >= FEW_MESSAGES or len(deliveries) >= WINDOW // 2:
                return deliveries, messages
            can_wait = can_wait and bool(messages) and all(map(self._actor.can_wait, read))
            if not self._mail:
                left = until - self._link.now()
                if not (can_wait and 0 < left <= LONGEST_WAIT) or self._can_publish(committer):
                    return deliveries, messages
                await self._wait(left)

    async def _act_on(self, committer: Committer, deliveries: list[Delivery], messages: list[Message]) -> None:
        sent, self._confirmed = self._confirmed, []
        if self._store.database.durable and (pause := self._actor.gather_after(messages)):
            self._gather_until = asyncio.get_running_loop().time() + pause
        now = self._link.now()
        if messages or sent or committer.next_timer <= now:
            await self._commit(committer, messages, sent)
            if committer.next_timer < now:  # More were due than one transaction takes.
                self._gather_until = 0.0
        elif self._store.database.remote:
            await self._read_leader()  # An idle leader, too, should know when its store has gone.
        # Only now: a crash before the commit leaves the messages in the mailbox.
        await self._connection.ack([delivery.tag for delivery in deliveries])

    async def _commit(self, committer: Committer, messages: list[Message], sent: list[int]) -> None:
        """It takes several transactions if the messages are about large jobs. Their mail leaves in between."""
        while True:
            handled, answers, _ = await self._in_store(self._process_some, committer, messages, sent)
            self._feed_flag.update(empty=committer.feed_is_empty)
            if answers and await self._feed_flag.is_safe_within(ANSWER_TIMEOUT):
                for address, encoded in answers.items():
                    await self._answer(address, encoded)
            if not (messages := messages[handled:]):
                return
            await self._publish_outgoing(committer)
            sent, self._confirmed = self._confirmed, []

    def _process_some(self, committer: Committer, messages: list[Message], sent: list[int]) -> Committed:
        committed = committer.process_some(messages, sent, self._link.now())
        self._compactor.after_commit(self._link.now(), erased=committed.erased)
        return committed

    async def _answer(self, address: Address, encoded: list[bytes]) -> None:
        """Waits while the broker has yet to confirm too many bytes of earlier answers."""
        for publication in self._link.publish(address, encoded, ANSWER_TIMEOUT):
            self._answers.append((publication.outcome, publication.size))
            self._answer_bytes += publication.size
        while self._answers and (self._answers[0][0].done() or self._answer_bytes > ANSWER_BYTES_IN_FLIGHT):
            outcome, size = self._answers.popleft()
            self._answer_bytes -= size
            await outcome

    def _read(self, body: bytes) -> list[Message]:
        if self._actor.mailbox == DISPATCHER and not is_parcel(body):
            return plain_json.read(body, self._link.now())
        return unpack(body, self._actor.name)

    async def _publish_outgoing(self, committer: Committer) -> None:
        """Confirms are awaited on the side, so a broker alarm cannot stop the mailbox from being read."""
        if self._can_publish(committer):
            for row in await self._in_store(committer.take_outgoing, OUTGOING_IN_FLIGHT, dict(self._in_flight)):
                self._in_flight[row.address] += row.weight
                self._publishing.add(asyncio.create_task(self._publish(row, row.number <= committer.inherited)))

    async def _publish(self, row: Outgoing, repeat: bool) -> None:
        # A store of actorq 0.1 can hold an old value of the feed's flag as mail.
        messages = [] if row.address == self._actor.feed_flag else row.messages
        publications = self._link.publish(row.address, messages, repeat=repeat, spread=row.spread)
        try:
            for publication in publications:
                if isinstance(error := await publication.outcome, TooLarge):
                    await self._report_oversized(row.address, publication.messages[0], error)
                elif error is not None:
                    raise error
        finally:
            for publication in publications:
                publication.outcome.cancel()  # The next leader sends it, if this one could not.
        self._publishing.discard(asyncio.current_task())
        self._in_flight -= Counter({row.address: row.weight})
        self._confirmed.append(row.number)
        self._has_work.set()

    async def _report_oversized(self, address: Address, encoded: bytes, error: TooLarge) -> None:
        """The broker will never take this message. Have the dispatcher bury its job, or else keep the start of it."""
        message = decode_message(encoded)
        if isinstance(message, Turn):
            job, reason = decode_job(message.job), str(error).removesuffix(".")
            log.error("Job %s of task %s cannot be sent to its queue, and is buried. %s", job.id, job.task, error)
            turn = job.id, message.number, message.attempt, job.task, address.name
            report: Message = Verdict(*turn, "", "buried", 0.0, self._link.now(), reason=reason)
        else:
            log.error("The %s actor cannot send a message to %s. %s", self._actor.name, address.name, error)
            report = Unreadable(self._actor.name, f"only its start is kept. {error}", encoded[: error.limit // 2])
        await self._link.send(DISPATCHER, report)

    def _can_publish(self, committer: Committer) -> bool:
        return self._feed_flag.safe.is_set() and committer.can_hand_out(OUTGOING_IN_FLIGHT, self._in_flight)

    async def _await_work(self, committer: Committer) -> None:
        wake_at = min(committer.next_timer, self._compactor.due_at)
        if self._store.database.remote:
            wake_at = min(wake_at, self._link.now() + STORE_CHECK_INTERVAL)
        while not self._mail and not self._can_publish(committer) and (now := self._link.now()) < wake_at:
            if self._confirmed:
                wake_at = min(wake_at, now + TIDY_DELAY)
            await self._wait(min(wake_at - now, LONGEST_SLEEP) if wake_at < math.inf else None)

    async def _gather(self) -> None:
        while len(self._mail) < WINDOW // 2 and (left := self._gather_until - asyncio.get_running_loop().time()) > 0:
            await self._wait(left)

    async def _wait(self, seconds: float | None) -> None:
        """Until mail or a confirm arrives. Event loops round timers to the millisecond, and an early one would spin."""
        self._has_work.clear()
        with anyio.move_on_after(seconds and max(seconds, 0.001)):
            await self._has_work.wait()

    async def _in_store(self, work: Callable[..., T], *args: Any) -> T:
        return await self._status.await_store(lambda: self._store.run(work, *args))
