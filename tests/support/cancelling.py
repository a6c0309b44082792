"""The dispatcher and tags in drivers, with their mail carried between them."""

import itertools

import msgspec

from actorq.actors.tags import tags
from actorq.wire.addresses import DISPATCHER, TAGS
from actorq.wire.cancels import Cancel
from actorq.wire.messages import Claim, Submit
from actorq.wire.tables import FEED
from tests.support.driver import Driver
from tests.support.ledger import Ledger, job, lease


class Pair(Ledger):
    """A ledger whose every message, and each of its tags actor's, is delivered `copies` times."""

    def __init__(self, copies=1, **retention):
        super().__init__(**retention)
        self.tags = Driver(tags())
        self._copies = copies
        self._requests = map(str, itertools.count())

    def tell(self, *messages):
        self.now += 0.001
        while True:
            for _ in range(self._copies):
                self.step(*messages)
            if not (mail := self.take(TAGS)):
                return
            for _ in range(self._copies):
                self.tags.step(*mail)
            messages = self.tags.take(DISPATCHER)

    def submit(self, job_id, **fields):
        self.tell(Submit(job(job_id, **fields)))

    def claim(self, job_id, **fields):
        self.tell(Claim("worker", "claim", [lease(job_id, started_at=0.0, **fields)]))
        return self.answer("claim")[0]

    def cancel(self, by, subject, **fields):
        """The count, or None while there is no answer, which `answer("cancel")` gives later."""
        self.tell(Cancel("client", "cancel", next(self._requests), by, [subject], **fields))
        return self.answer("cancel")

    def answer(self, ref):
        return msgspec.msgpack.decode(self.answers.pop(ref, b"\xc0"))

    def wait(self, seconds):
        self.advance(seconds)
        self.tell()

    def states(self, *ids):
        return [self[job_id].state for job_id in ids]

    def feed(self):
        return sorted({(row.entry.kind, row.entry.subject) for row in self.tags.rows(FEED)})
