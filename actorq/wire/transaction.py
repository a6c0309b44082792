"""The contract between an actor and the runtime that runs it."""

import itertools
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from actorq.model.budget import TRANSACTION_BYTES, Budget, BytePage
from actorq.model.envelope import Carrier
from actorq.model.tables import R, Rows, Table
from actorq.wire.addresses import DISPATCHER, Address, feed_topic, inbox
from actorq.wire.codec import encode, set_aside
from actorq.wire.feed import Change, FeedEntry
from actorq.wire.messages import Answer, Message, Question
from actorq.wire.tables import FEED, OUTGOING, TIMERS, FeedRow, Leader, Outgoing, Timer

T = TypeVar("T")

# An outgoing row holds this much, and at most one message more.
OUTGOING_ROW_BYTES = 1 << 20


class Tables(Protocol):
    def rows(self, table: Table[R]) -> Rows[R]: ...


class Transaction:
    """All that a decision may touch. It only gathers effects, which the runtime commits together or not at all."""

    def __init__(
        self,
        now: float,
        store: Tables,
        mailbox: Address,
        leader: Leader,
        budget: Budget,
        last_outgoing: int,
        *,
        tracing: bool,
    ) -> None:
        self.now = now
        self.budget = budget
        self.last_outgoing = last_outgoing
        self.rows = store.rows
        # They rise for as long as the store lasts.
        self.numbers = itertools.count(leader.next_number)
        self.first_number = leader.next_number
        # Whether `trace` does anything, so that a decision need not look for carriers in vain.
        self.tracing = tracing
        self.answers: defaultdict[Address, list[bytes]] = defaultdict(list)
        self.timers: dict[str, Timer] = {}
        self.log: list[tuple[int, str]] = []
        # Set by a decision that purges data, so that the store leaves no old copy of it.
        self.erased = False
        self.spans: list[tuple[Carrier, str, str]] = []
        self._mail: defaultdict[tuple[Address, bool], list[bytes]] = defaultdict(list)
        self._mail_bytes = 0
        self._answer_bytes = 0
        self._mailbox = mailbox
        self._leader = leader

    def send(self, address: Address, message: Message, *, spread: bool = False) -> None:
        """Deliver at least once, in order. `spread` asks for small parcels, to reach many consumers."""
        encoded = encode(message)
        self._mail[address, spread].append(encoded)
        self._mail_bytes += len(encoded)
        if self._mail_bytes > OUTGOING_ROW_BYTES:
            self.save_mail()
            self.rows(OUTGOING).release()

    def save_mail(self) -> None:
        """Put what has been sent so far into outgoing rows."""
        self.budget.spend(self._mail_bytes)
        for (address, spread), encoded in self._mail.items():
            self.last_outgoing += 1
            self.rows(OUTGOING).put(Outgoing(self.last_outgoing, address, encoded, spread))
        self._mail.clear()
        self._mail_bytes = 0

    def page(self, items: Iterable[T]) -> BytePage[T]:
        """As many of the items as one transaction should work on. The caller arranges to come back for the rest."""
        return BytePage(items, self.budget)

    def answer(self, question: Question, value: object) -> None:
        """Reply after the commit. An answer can be lost, so whoever waits for one asks again."""
        if self._answer_bytes <= TRANSACTION_BYTES:  # Only one message that ends many watched jobs gets this far.
            encoded = encode(Answer(question.ref, encode(value)))
            self.budget.spend(len(encoded))
            self._answer_bytes += len(encoded)
            self.answers[inbox(question.reply_to)].append(encoded)

    def set_timer(self, key: str, at: float, message: Message) -> None:
        """Be handed `message` at `at`. If the key already has a timer, the earlier one stands."""
        if key not in self.timers or at < self.timers[key].at:
            self.timers[key] = Timer(key, at, encode(message))

    def cancel_timer(self, key: str) -> None:
        self.timers.pop(key, None)
        self.rows(TIMERS).delete(key)

    def add_entry(self, entry: FeedEntry) -> None:
        """Put an entry in this actor's feed, which workers follow."""
        self.rows(FEED).put(FeedRow(entry.key, entry))
        self._broadcast(entry.key, entry)

    def remove_entry(self, key: str) -> FeedEntry | None:
        """Take an entry out of the feed, and give it."""
        if (row := self.rows(FEED).get(key)) is None:
            return None
        self.rows(FEED).delete(key)
        self._broadcast(key, None)
        return row.entry

    def set_aside(self, message: Message) -> None:
        """Keep a message that is not meant for this actor, where someone can see it."""
        name = self._mailbox.name
        self.send(DISPATCHER, set_aside(name, f"it is not meant for the {name} actor", message))

    def trace(self, carrier: Carrier | None, name: str, job_id: str) -> None:
        """Add a span to the job's trace after the commit, if it has one."""
        if carrier and self.tracing:
            self.spans.append((carrier, name, job_id))

    def warn(self, text: str) -> None:
        """Log a warning after the commit."""
        self.log.append((logging.WARNING, text))

    def error(self, text: str) -> None:
        """Log an error after the commit."""
        self.log.append((logging.ERROR, text))

    def _broadcast(self, key: str, entry: FeedEntry | None) -> None:
        self._leader.feed_version += 1
        self.send(feed_topic(self._mailbox), Change(self._leader.origin, self._leader.feed_version, key, entry))


@dataclass(frozen=True)
class Actor:
    """`decide` does no I/O and reads no clock, so the same rows and messages give the same effects."""

    mailbox: Address
    decide: Callable[[Transaction, list[Message]], None]
    tables: Sequence[Table[Any]] = ()
    # Where its folder of migrations is.
    package: str = ""
    also_reads: Sequence[Address] = ()
    # How long mail may gather after a commit of these messages. Each costs several syncs, however little it does.
    gather_after: Callable[[list[Message]], float] = lambda messages: 0.0
    # Whether a message can stay in the mailbox for a moment, to share its commit with the next that cannot.
    can_wait: Callable[[Message], bool] = lambda message: False
    # Where the broker keeps a flag that says whether the feed is empty.
    feed_flag: Address | None = None

    @property
    def name(self) -> str:
        return self.mailbox.name
