"""An actor's transactions: hand it messages and due timers, then commit its rows and its mail together."""

import itertools
import logging
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from typing import NamedTuple

from actorq.link.about import about_this_process
from actorq.model.budget import PAGE_BYTES, TRANSACTION_BYTES, Budget, BytePage, OverBudget
from actorq.model.errors import ActorqError
from actorq.runtime import oversized_mail
from actorq.runtime.checkpoint import Checkpoint, new_store_id
from actorq.runtime.database import ActorStore, StoreError
from actorq.telemetry import tracing
from actorq.wire.addresses import DISPATCHER, Address
from actorq.wire.codec import pack, set_aside, unpack
from actorq.wire.feed import Page, Snapshot
from actorq.wire.messages import About, Message, Ping, Unreadable
from actorq.wire.tables import FEED, LEADER, OUTGOING, TIMERS, Leader, Outgoing, Timer
from actorq.wire.transaction import Actor, Transaction

# Few enough that the next actor can start on the first of many that are due at once.
TIMERS_PER_TRANSACTION = 500
MESSAGES_PER_TRANSACTION = 1 << 17
SNAPSHOT_PAGE = 10_000
# All queues together may have this many times as much in flight as one may. Mailboxes are never held up by them.
BUSY_QUEUES = 8

log = logging.getLogger("actorq")


class Deposed(ActorqError):
    """Another process has taken over this actor."""


class Committed(NamedTuple):
    """`handled` is how many of the messages were dealt with."""

    handled: int
    answers: dict[Address, list[bytes]]
    erased: bool


class Committer:
    """Runs in the store's thread, for one term as the leader."""

    def __init__(self, actor: Actor, store: ActorStore, now: float) -> None:
        self._actor = actor
        self._store = store
        with store.transaction(evict=True):
            leader = store.rows(LEADER).get(actor.name) or Leader(actor.name, 0, now)
            self._epoch = leader.epoch = leader.epoch + 1
            leader.store_id = leader.store_id or new_store_id()
            store.rows(LEADER).put(leader)
            oversized_mail.split(store.rows(OUTGOING))
            # The last leader may have published these before it stopped.
            self.inherited = self._last_outgoing = self._highest_outgoing()
            self.next_timer = self._earliest_timer()
            self.feed_is_empty, self._feed_version = not store.rows(FEED).find(limit=1), leader.feed_version
        self.checkpoint = Checkpoint(leader.store_id, leader.commits)
        self._looked_at = 0
        # The numbers of outgoing rows that were passed over, because their address had no room.
        self._held: dict[Address, deque[int]] = {}
        # How many messages, and how many timers, are expected to fit the budget of a transaction.
        self._capacity = MESSAGES_PER_TRANSACTION

    def can_hand_out(self, limit: int, in_flight: Mapping[Address, int]) -> bool:
        return self._looked_at < self._last_outgoing or any(_has_room(each, limit, in_flight) for each in self._held)

    def process(self, messages: list[Message], confirmed: list[int], now: float) -> dict[Address, list[bytes]]:
        """Commit the effects of `messages` and of timers that are due, and give the answers to send."""
        handled, answers, _ = self.process_some(messages, confirmed, now)
        while messages := messages[handled:]:
            handled, more, _ = self.process_some(messages, [], now)
            for address, encoded in more.items():
                answers.setdefault(address, []).extend(encoded)
        return answers

    def process_some(self, messages: list[Message], confirmed: list[int], now: float) -> Committed:
        """As `process`, for as many of the first messages as fit one transaction, and at least one."""
        began_ns = time.time_ns()
        due = self._due_timers(now)
        while True:
            due, messages = due[: self._capacity], messages[: self._capacity]
            fired = unpack(pack(timer.message for timer in due), self._actor.name)
            try:
                done = self._commit_or_split(fired + messages, due, confirmed, now, may_raise=self._capacity > 1)
                break
            except OverBudget:
                self._capacity = max(len(due) // 4, len(messages) // 4, 1)
        if sum(tx.budget.spent for tx in done) < PAGE_BYTES:
            self._capacity = min(self._capacity * 2, MESSAGES_PER_TRANSACTION)
        answers: defaultdict[Address, list[bytes]] = defaultdict(list)
        for tx in done:
            for address, encoded in tx.answers.items():
                answers[address] += encoded
            for level, text in tx.log:
                log.log(level, "%s", text)
            tracing.record_spans(self._actor.name, tx.spans, began_ns)
        return Committed(len(messages), answers, any(tx.erased for tx in done))

    def take_outgoing(self, limit: int, in_flight: Mapping[Address, int]) -> list[Outgoing]:
        """The next mail for each address that has less than `limit` in flight, by the rows' weight.

        The limit is for each address, so that a stuck one holds up no other.
        """
        busy, taken, held = Counter(in_flight), list[Outgoing](), list[tuple[Address, int]]()
        outbox, looked_at = self._store.rows(OUTGOING), self._last_outgoing
        with self._store.transaction():
            self._check_epoch()  # Or two leaders would publish the same mail, neither as a repeat.
            for address, numbers in self._held.items():
                for number in itertools.takewhile(lambda _: _has_room(address, limit, busy), numbers):  # noqa: B023
                    if row := outbox.get(number):
                        busy[address] += row.weight
                        taken.append(row)
            released = Counter(row.address for row in taken)
            outbox.budget = budget = Budget()
            for row in BytePage(outbox.find(after=self._looked_at, limit=limit), budget):
                looked_at = row.number
                if _has_room(row.address, limit, busy):
                    busy[row.address] += row.weight
                    taken.append(row)
                else:
                    held.append((row.address, row.number))
        # Only now, since the store may have failed, and the call is then repeated.
        for address, count in released.items():
            for _ in range(count):
                self._held[address].popleft()
        for address, number in held:
            self._held.setdefault(address, deque()).append(number)
        self._held = {address: numbers for address, numbers in self._held.items() if numbers}
        self._looked_at = looked_at
        return taken

    def _commit_or_split(
        self, messages: list[Message], timers: list[Timer], confirmed: list[int], now: float, *, may_raise: bool = False
    ) -> list[Transaction]:
        """A message that breaks the decision is found by halving, and set aside, so that it stops nothing.

        The first messages came from `timers`, and each timer is deleted in the commit that acts on it.
        A transaction that is over its budget is halved too, unless the caller lets it raise.
        """
        try:
            return [self._commit(messages, timers, confirmed, now)]
        except (StoreError, Deposed):
            raise
        except Exception as error:
            if may_raise and isinstance(error, OverBudget):
                raise
            if half := len(messages) // 2:
                parts = [(messages[:half], timers[:half]), (messages[half:], timers[half:])]
            elif messages and not isinstance(messages[0], Unreadable):
                log.exception("The %s could not act on a message.", self._actor.name)
                reason = f"the {self._actor.name} could not act on it ({error!r})"
                parts = [([set_aside(self._actor.name, reason, messages[0])], timers)]
            else:
                raise
        return [tx for part in parts for tx in self._commit_or_split(*part, confirmed, now)]

    def _commit(self, messages: list[Message], timers: list[Timer], confirmed: list[int], now: float) -> Transaction:
        store = self._store
        with store.transaction():
            leader = self._check_epoch()
            # One message cannot be split. Its memory is bounded all the same, by the cache of rows.
            budget = Budget(TRANSACTION_BYTES if len(messages) > 1 else math.inf)
            for table in self._actor.tables:
                store.rows(table).budget = budget
            tx = Transaction(
                now, store, self._actor.mailbox, leader, budget, self._last_outgoing, tracing=tracing.is_on()
            )
            for number in confirmed:
                store.rows(OUTGOING).delete(number)
            for timer in timers:
                store.rows(TIMERS).delete(timer.key)
            if to_decide := self._sort_out(messages, tx, leader):
                self._actor.decide(tx, to_decide)
            leader.next_number = next(tx.numbers)
            leader.commits += 1
            store.rows(LEADER).put(leader)
            self._save_timers(tx.timers)
            next_timer = self._earliest_timer() if timers or self.next_timer <= now else self.next_timer
            next_timer = min([next_timer, *(timer.at for timer in tx.timers.values())])
            tx.save_mail()
            if tx.erased:
                store.request_scrub()
            feed_changed = leader.feed_version != self._feed_version
            feed_is_empty = not store.rows(FEED).find(limit=1) if feed_changed else self.feed_is_empty
        self.feed_is_empty, self._feed_version = feed_is_empty, leader.feed_version
        self._last_outgoing, self.next_timer = tx.last_outgoing, next_timer
        self.checkpoint = Checkpoint(leader.store_id, leader.commits)
        return tx

    def _check_epoch(self) -> Leader:
        leader = self._store.rows(LEADER).get(self._actor.name)
        if leader is None or leader.epoch != self._epoch:
            raise Deposed(f"Another {self._actor.name} has taken over.")
        if leader.commits < self.checkpoint.commits:
            raise Deposed(f"The store of the {self._actor.name} actor has lost commits.")
        if leader.commits > self.checkpoint.commits:
            # A commit that seemed to fail took effect. Its messages come again, as they would after a crash.
            self._last_outgoing = max(self._last_outgoing, self._highest_outgoing())
            self.next_timer = self._earliest_timer()
            self.checkpoint = Checkpoint(leader.store_id, leader.commits)
        return leader

    def _sort_out(self, messages: list[Message], tx: Transaction, leader: Leader) -> list[Message]:
        """Deal with what every actor treats alike, and give the rest."""
        rest = []
        forwards = self._actor.mailbox != DISPATCHER
        for message in messages:
            if type(message) is Ping:
                tx.answer(message, _about(tx) if message.about else None)
            elif type(message) is Snapshot:
                entries = [row.entry for row in tx.rows(FEED).find(after=message.after, limit=SNAPSHOT_PAGE)]
                page = Page(leader.origin, leader.feed_version, entries, more=len(entries) == SNAPSHOT_PAGE)
                tx.answer(message, page)
            elif forwards and type(message) is Unreadable:
                tx.send(DISPATCHER, message)
            else:
                rest.append(message)
        return rest

    def _due_timers(self, now: float) -> list[Timer]:
        if self.next_timer > now:
            return []
        with self._store.transaction():
            timers = self._store.rows(TIMERS)
            timers.budget = budget = Budget()
            return list(BytePage(timers.find(order_by="at", until=now, limit=TIMERS_PER_TRANSACTION), budget))

    def _save_timers(self, wanted: dict[str, Timer]) -> None:
        timers = self._store.rows(TIMERS)
        timers.load(wanted)
        for timer in wanted.values():
            earlier = timers.get(timer.key)
            if earlier is None or timer.at < earlier.at:
                timers.put(timer)

    def _earliest_timer(self) -> float:
        earliest = self._store.rows(TIMERS).find(order_by="at", limit=1)
        return earliest[0].at if earliest else math.inf

    def _highest_outgoing(self) -> int:
        last = self._store.rows(OUTGOING).find(descending=True, limit=1)
        return last[0].number if last else 0


def _about(tx: Transaction) -> About:
    about = about_this_process(tx.now)
    for oldest in tx.rows(OUTGOING).find(limit=1):
        about.unsent_number, about.unsent_to = oldest.number, oldest.address
    return about


def _has_room(address: Address, limit: int, in_flight: Mapping[Address, int]) -> bool:
    if in_flight.get(address, 0) >= limit:
        return False
    return address.kind == "mailbox" or sum(in_flight.values()) < limit * BUSY_QUEUES
