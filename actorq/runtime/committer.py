"""One step of an actor: hand it messages and due timers, then commit its rows and its mail together."""

import logging
import math
import time
from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from itertools import islice

from actorq.link.about import about_this_process
from actorq.model.errors import ActorqError
from actorq.runtime.checkpoint import Checkpoint, new_store_id
from actorq.runtime.database import ActorStore, StoreError
from actorq.telemetry import tracing
from actorq.wire.addresses import DISPATCHER, Address
from actorq.wire.codec import pack, set_aside, unpack
from actorq.wire.feed import Page, Snapshot
from actorq.wire.messages import About, Message, Ping, Unreadable
from actorq.wire.tables import FEED, LEADER, OUTGOING, TIMERS, Leader, Outgoing, Timer
from actorq.wire.transaction import Actor, Transaction

TIMERS_PER_STEP = 2000
SNAPSHOT_PAGE = 10_000

log = logging.getLogger("actorq")


class Deposed(ActorqError):
    """Another process has taken over this actor."""


class Committer:
    """Runs in the store's thread, for one spell as the leader."""

    def __init__(self, actor: Actor, store: ActorStore, now: float) -> None:
        self._actor = actor
        self._store = store
        with store.transaction(evict=True):
            leader = store.rows(LEADER).get(actor.name) or Leader(actor.name, 0, now)
            self._epoch = leader.epoch = leader.epoch + 1
            leader.store_id = leader.store_id or new_store_id()
            store.rows(LEADER).put(leader)
            # The last leader may have published these before it stopped.
            self.inherited = self._last_outgoing = self._highest_outgoing()
            self.next_timer = self._earliest_timer()
        self.checkpoint = Checkpoint(leader.store_id, leader.commits)
        self._looked_at = 0
        # The numbers of outgoing rows that were passed over, because their address had no room.
        self._held: dict[Address, deque[int]] = {}

    def can_hand_out(self, limit: int, in_flight: Mapping[Address, int]) -> bool:
        return self._looked_at < self._last_outgoing or any(in_flight.get(each, 0) < limit for each in self._held)

    def process(self, messages: list[Message], confirmed: list[int], now: float) -> dict[Address, list[bytes]]:
        """Commit the effects of the timers that are due and of `messages`, and give the answers to send."""
        began_ns = time.time_ns()
        due = self._due_timers(now)
        fired = unpack(pack(timer.message for timer in due), self._actor.name)
        answers: defaultdict[Address, list[bytes]] = defaultdict(list)
        for tx in self._commit_or_split(fired + messages, due, confirmed, now):
            for address, encoded in tx.answers.items():
                answers[address] += encoded
            for level, text in tx.log:
                log.log(level, "%s", text)
            tracing.record_spans(self._actor.name, tx.spans, began_ns)
        return answers

    def take_outgoing(self, limit: int, in_flight: Mapping[Address, int]) -> list[Outgoing]:
        """The next mail for each address, up to `limit` rows in flight there, so that a stuck one holds up no other."""
        busy = Counter(in_flight)
        released = [number for address, held in self._held.items() for number in islice(held, limit - busy[address])]
        outbox = self._store.rows(OUTGOING)
        with self._store.transaction():
            self._check_epoch()  # Or two leaders would publish the same mail, neither as a repeat.
            outbox.load(released)
            taken = [row for row in map(outbox.get, released) if row]
            fresh = outbox.find(after=self._looked_at, limit=limit)
        for row in taken:
            busy[row.address] += 1
            self._held[row.address].popleft()
        self._held = {address: held for address, held in self._held.items() if held}
        for row in fresh:
            if busy[row.address] < limit:
                busy[row.address] += 1
                taken.append(row)
            else:
                self._held.setdefault(row.address, deque()).append(row.number)
        self._looked_at = fresh[-1].number if fresh else self._last_outgoing
        return taken

    def _commit_or_split(
        self, messages: list[Message], timers: list[Timer], confirmed: list[int], now: float
    ) -> list[Transaction]:
        """A message that breaks the decision is found by halving, and set aside, so that it stops nothing.

        The first messages came from `timers`, and each timer is deleted in the commit that acts on it.
        """
        try:
            return [self._commit(messages, timers, confirmed, now)]
        except (StoreError, Deposed):
            raise
        except Exception as error:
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
            last_outgoing = self._last_outgoing
            tx = Transaction(now, store, self._actor.mailbox, leader, tracing=tracing.is_on())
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
            next_timer = self._earliest_timer() if timers else self.next_timer
            next_timer = min([next_timer, *(timer.at for timer in tx.timers.values())])
            for (address, spread), encoded in tx.mail.items():
                last_outgoing += 1
                store.rows(OUTGOING).put(Outgoing(last_outgoing, address, encoded, spread))
        self._last_outgoing, self.next_timer = last_outgoing, next_timer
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
            return self._store.rows(TIMERS).find(order_by="at", until=now, limit=TIMERS_PER_STEP)

    def _save_timers(self, wanted: dict[str, Timer]) -> None:
        timers = self._store.rows(TIMERS)
        timers.load(wanted)
        for timer in wanted.values():
            standing = timers.get(timer.key)
            if standing is None or timer.at < standing.at:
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
