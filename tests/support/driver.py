"""Runs an actor's decision on a store, with no broker and with the time given."""

from collections import defaultdict

import msgspec

from actorq.runtime.committer import Committer
from actorq.wire.codec import decode_message
from tests.support.stores import new_store

START = 1_800_000_000.0


class Driver:
    """What the actor sends piles up in `mail`, by address, and what it answers in `answers`, by ref."""

    def __init__(self, actor, now=START):
        self.actor = actor
        self.now = now
        self.store = new_store(actor, self)
        self.committer = Committer(actor, self.store, now)
        self.mail = defaultdict(list)
        self.answers = {}
        self._confirmed = []

    def step(self, *messages):
        """Deliver the messages, and fire the timers that are due."""
        confirmed, self._confirmed = self._confirmed, []
        for encoded in self.committer.process(list(messages), confirmed, self.now).values():
            self.answers |= {answer.ref: answer.value for answer in map(decode_message, encoded)}
        while self.committer.can_hand_out(1, {}):
            for row in self.committer.take_outgoing(100, {}):
                self.mail[row.address] += map(decode_message, row.messages)
                self._confirmed.append(row.number)

    def advance(self, seconds):
        """Let time pass: each timer fires at its time, and mail to the actor itself arrives at once."""
        end = self.now + seconds
        while self.committer.next_timer <= end:
            self.now = max(self.now, self.committer.next_timer)
            self.step()
            while own := self.take(self.actor.mailbox):
                self.step(*own)
        self.now = end

    def ask(self, question, kind, **fields):
        self.step(question("driver", "question", **fields))
        return msgspec.msgpack.decode(self.answers.pop("question"), type=kind)

    def take(self, address):
        """The messages sent to `address` since they were last taken."""
        return self.mail.pop(address, [])

    def row(self, table, key):
        with self.store.transaction():
            return self.store.rows(table).get(key)

    def rows(self, table, **equal):
        with self.store.transaction():
            return list(self.store.rows(table).find(**equal))
