"""The `Step` that a decision is given. It gathers what must wait for the commit."""

import itertools
from collections import defaultdict

from actorq.model.envelope import Carrier
from actorq.shell.store import Store
from actorq.shell.tables import FEED, Leader, Posted, Timer
from actorq.telemetry import tracing
from actorq.wire.addresses import DISPATCHER, Address, feed_topic, inbox
from actorq.wire.codec import encode, set_aside
from actorq.wire.feed import Change, Entry, Page, Snapshot
from actorq.wire.messages import Answer, Message

SNAPSHOT_PAGE = 10_000


class Effects:
    def __init__(self, now: float, store: Store, mailbox: Address, leader: Leader) -> None:
        self.now = now
        self.numbers = itertools.count(leader.next_number)
        self.first_number = leader.next_number
        self.mail: defaultdict[tuple[Address, bool], list[bytes]] = defaultdict(list)
        self.answers: defaultdict[Address, list[bytes]] = defaultdict(list)
        self.timers: dict[str, Timer] = {}
        self.warnings: list[str] = []
        self.tracing = tracing.is_on()
        self.deeds: list[tuple[Carrier, str, str]] = []
        self.feed_version = leader.feed_version
        self.rows = store.rows
        self._mailbox = mailbox
        self._origin = leader.origin

    def send(self, address: Address, message: Message, *, spread: bool = False) -> None:
        self.mail[address, spread].append(encode(message))

    def answer(self, reply_to: str, ref: str, value: object) -> None:
        self.answers[inbox(reply_to)].append(encode(Answer(ref, encode(value))))

    def set_timer(self, key: str, at: float, message: Message) -> None:
        if key not in self.timers or at < self.timers[key].at:
            self.timers[key] = Timer(key, at, encode(message))

    def post(self, entry: Entry) -> None:
        self.rows(FEED).put(Posted(entry.key, entry))
        self._broadcast(entry.key, entry)

    def lift(self, key: str) -> Entry | None:
        if (posted := self.rows(FEED).get(key)) is None:
            return None
        self.rows(FEED).delete(key)
        self._broadcast(key, None)
        return posted.entry

    def feed_is_empty(self) -> bool:
        return not self.rows(FEED).find(limit=1)

    def answer_snapshot(self, question: Snapshot) -> None:
        entries = [row.entry for row in self.rows(FEED).find(after=question.after, limit=SNAPSHOT_PAGE)]
        page = Page(self._origin, self.feed_version, entries, more=len(entries) == SNAPSHOT_PAGE)
        self.answer(question.reply_to, question.ref, page)

    def set_aside(self, message: Message) -> None:
        name = self._mailbox.name
        self.send(DISPATCHER, set_aside(name, f"it is not meant for the {name} actor", message))

    def trace(self, carrier: Carrier | None, deed: str, job_id: str) -> None:
        if carrier and self.tracing:
            self.deeds.append((carrier, deed, job_id))

    def warn(self, text: str) -> None:
        self.warnings.append(text)

    def _broadcast(self, key: str, entry: Entry | None) -> None:
        self.feed_version += 1
        self.send(feed_topic(self._mailbox), Change(self._origin, self.feed_version, key, entry))
