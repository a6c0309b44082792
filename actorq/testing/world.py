"""Runs the real actors' logic in memory, and passes their messages on. It needs no thread, loop or database."""

import heapq
import itertools
import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Container
from typing import Any

import msgspec

from actorq.actors.dispatcher.records import record
from actorq.actors.dispatcher.tables import JOBS
from actorq.client.request import NewJob
from actorq.client.transport import MakeQuestion
from actorq.compose import all_actors
from actorq.link.feed import FeedCopy
from actorq.model.endings import CALLBACK_TASK
from actorq.model.errors import ActorUnavailable
from actorq.model.settings import Retention
from actorq.model.status import ENDED, STATES, JobStatus
from actorq.runtime.committer import Committer
from actorq.testing.clock import HarnessClock
from actorq.testing.store import MemoryStore
from actorq.wire.addresses import COORDINATOR, DISPATCHER, SCHEDULER, TAGS, Address, inbox
from actorq.wire.codec import decode_job, decode_message
from actorq.wire.feed import Change
from actorq.wire.messages import Answer, Message, Turn
from actorq.wire.tables import LEADER

INBOX = inbox("harness")
ALL = 1 << 62


class World:
    """The actors, their stores and the queues of one harness. Hold `lock` for each call.

    Messages wait until `settle` is called, so that many share a transaction.
    """

    def __init__(self, clock: HarnessClock) -> None:
        self.clock = clock
        self.lock = threading.RLock()
        # The work queues and the raw ones.
        self.queues: defaultdict[Address, deque[Message]] = defaultdict(deque)
        self.cancels, self.breakers = FeedCopy(), FeedCopy()
        # Whether the waiting mail may lead to jobs that are ready.
        self.has_news = False
        self.on_settled: Callable[[], None] = lambda: None
        actors = all_actors(Retention()).values()
        self._stores = {actor.mailbox: MemoryStore(actor) for actor in actors}
        self._committers = {each.mailbox: Committer(each, self._stores[each.mailbox], clock.now()) for each in actors}
        self._mail: defaultdict[Address, list[Message]] = defaultdict(list)
        self._sent: defaultdict[Address, list[int]] = defaultdict(list)
        self._delayed: list[tuple[float, int, Message]] = []
        self._answers: dict[str, bytes | None] = {}
        self._numbers = itertools.count()
        self._order: dict[str, int] = {}
        self._taken_from: Address | None = None

    def note_order(self, job: NewJob) -> None:
        """Record the order of enqueues. The ledger's own order differs, since plain jobs reach it by another way."""
        self._order.setdefault(job.id, len(self._order))

    def send(self, address: Address, message: Message, *, is_news: bool = True) -> None:
        match address.kind:
            case "mailbox":
                self._mail[address].append(message)
                self.has_news |= is_news
            case "work" | "ranked" | "low" | "raw":
                self.queues[address].append(message)
            case "rung":
                heapq.heappush(self._delayed, (self.clock.now() + int(address.name), next(self._numbers), message))
            case "topic" if isinstance(message, Change) and address.name in (TAGS.name, COORDINATOR.name):
                (self.cancels if address.name == TAGS.name else self.breakers).set(message.key, message.entry)
            case "inbox" if isinstance(message, Answer) and message.ref in self._answers:
                self._answers[message.ref] = message.value

    def settle(self) -> None:
        """Let the actors work until they have nothing left to do at this moment."""
        now, is_busy = self.clock.now(), True
        while is_busy:
            while self._delayed and self._delayed[0][0] <= now:
                self.send(SCHEDULER, heapq.heappop(self._delayed)[2])
            is_busy = False
            for mailbox, committer in self._committers.items():
                if (mail := self._mail.pop(mailbox, [])) or committer.next_timer <= now:
                    self._process(mailbox, committer, mail, now)
                    is_busy = True
        self.has_news = False
        self.on_settled()

    def advance(self, seconds: float, *, jump: bool = False) -> None:
        """Move the clock from one timer to the next or, with `jump`, all at once."""
        clock = self.clock
        self.settle()
        target = clock.advanced + seconds
        while not jump and (gap := self._next_timer() - clock.now()) <= target - clock.advanced:
            # Rounding must not leave the clock just short of the timer.
            clock.advanced = min(clock.advanced + gap + 1e-6, target) if gap > 0 else clock.advanced
            self.settle()
            if clock.advanced == target:
                break
        clock.advanced = target
        self.settle()

    def ask(self, actor: Address, question: MakeQuestion, kind: Any) -> Any:
        ref = f"\n{next(self._numbers)}"
        self.settle()
        self._answers[ref] = None
        self.send(actor, question(INBOX.name, ref))
        self.settle()
        if (answer := self._answers.pop(ref)) is None:
            raise ActorUnavailable(f"The {actor.name} actor cannot answer until a running job has stopped.")
        return msgspec.msgpack.decode(answer, type=kind)

    def take_next(self, paused: Container[str]) -> tuple[Message, str] | None:
        """The message that is next and the name of its queue: by priority, and then the one enqueued earliest."""
        heads = [
            each for each, queue in self.queues.items() if queue and each.kind != "raw" and each.name not in paused
        ]
        if not heads:
            return None
        for address in heads:
            if address.kind != "work":
                self.queues[address] = deque(sorted(self.queues[address], key=_priority, reverse=True))
        chosen = heads[0] if len(heads) == 1 else min(heads, key=self._precedence)
        # As in a worker, a queue's plain jobs take turns with its fair and ordered ones.
        if chosen == self._taken_from and not _priority(self.queues[chosen][0]):
            others = (each for each in heads if each.name == chosen.name and each != chosen and each.kind != "low")
            chosen = next(others, chosen)
        self._taken_from = chosen
        return self.queues[chosen].popleft(), chosen.name

    def is_delayed(self, job_id: str, turn: int) -> bool:
        self.settle()
        row = self._stores[DISPATCHER].peek(JOBS, job_id)
        return row is not None and (row.state, row.turn) == ("delayed", turn)

    def live_jobs(self) -> list[JobStatus]:
        self.settle()
        store = self._stores[DISPATCHER]
        with store.transaction():
            rows = [row for state in STATES if state not in ENDED for row in store.rows(JOBS).find(state=state)]
        jobs = [
            record(row).to_status() for row in sorted(rows, key=lambda row: row.number) if row.task != CALLBACK_TASK
        ]
        return sorted(jobs, key=lambda job: (job.history[0].at, self._order.get(job.id, -1)))

    def next_stamp(self) -> int:
        """A stamp that later cancels cover, and earlier ones do not."""
        self.settle()
        leader = self._stores[DISPATCHER].peek(LEADER, DISPATCHER.name)
        assert leader is not None
        return leader.next_number

    def _precedence(self, queue: Address) -> tuple[int, float, int]:
        if not isinstance(turn := self.queues[queue][0], Turn):
            return 0, 0.0, 0
        job = decode_job(turn.job)
        return -_priority(turn), job.enqueued_at, self._order.get(job.id, -1)

    def _next_timer(self) -> float:
        first_delayed = self._delayed[0][0] if self._delayed else math.inf
        return min(first_delayed, *(committer.next_timer for committer in self._committers.values()))

    def _process(self, mailbox: Address, committer: Committer, mail: list[Message], now: float) -> None:
        outgoing = list(committer.process(mail, self._sent.pop(mailbox, []), now).items())
        while committer.can_hand_out(ALL, {}):
            for row in committer.take_outgoing(ALL, {}):
                self._sent[mailbox].append(row.number)
                outgoing.append((row.address, row.messages))
        for address, messages in outgoing:
            for encoded in messages:
                self.send(address, decode_message(encoded))


def _priority(message: Message) -> int:
    return (message.placement.priority or 0) if isinstance(message, Turn) and message.placement else 0
