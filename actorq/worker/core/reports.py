"""When the dispatcher is told of leases and verdicts, and which parcels that lets the worker ack."""

import math
from collections import Counter

from actorq.wire.codec import encode
from actorq.wire.messages import Message, Verdict
from actorq.worker.core.effects import BackUp, Effect, Ended, Report, Save
from actorq.worker.core.job import LocalJob, Parcel

# Each report costs the broker and the dispatcher a disk sync. So while jobs overlap, reports are this far apart...
STREAM_INTERVAL = 0.02
# ...and this far, if nobody is likely to be waiting for them.
LAZY_INTERVAL = 0.2
# Other jobs may be waiting for an exclusive job's key or permit, so it takes this many of those to count as a stream.
STREAM_MESSAGES = 8
# A report that is unconfirmed for this long is copied to the supervisor, so that its verdicts outlive this process.
BACKUP_AFTER = 1.0
LARGEST_DIRECT_RESULT = 16 << 10


class Reports:
    """One report is in flight at a time, and all that happens meanwhile shares the next."""

    def __init__(self, *, measured: bool) -> None:
        # The parcels that are not settled, oldest first, and how many of them each queue has.
        self.parcels: dict[Parcel, None] = {}
        self.open: Counter[str] = Counter()
        # The broker has confirmed all that was added up to this time.
        self.confirmed_until = 0.0
        # A prefetch window is filling up, so acks must not wait.
        self.crowded = False
        # How many reports have been sent.
        self.sent = 0
        self._measured = measured
        self._messages: list[bytes] = []
        self._complete: list[Parcel] = []
        self._ended: list[Ended] = []
        self._replies: dict[str, list[bytes]] = {}
        self._saves: list[Save] = []
        # For each job with a verdict in the next report, and in the one in flight: the turn that it ends.
        self._turns: dict[str, int] = {}
        self._turns_in_flight: dict[str, int] = {}
        self._awaited = False
        self._exclusive = False
        # A job has ended that probably waited at its gate, where the next can be woken only after this report.
        self._frees_gate = False
        self._in_flight: Report | None = None
        self._being_acked: list[Parcel] = []
        self._sent_at = -math.inf
        self._in_stream = False
        self._backed_up = 0

    @property
    def is_empty(self) -> bool:
        return not (self._in_flight or self._messages or self._complete or self._saves)

    @property
    def due_at(self) -> float:
        if self._saves and not self._in_flight:
            return 0.0
        if self._in_flight or not (self._messages or self._complete):
            return math.inf
        if not (self._awaited or self.crowded):
            return self._sent_at + LAZY_INTERVAL
        return self._sent_at + STREAM_INTERVAL if self._in_stream and not self._frees_gate else 0.0

    def open_parcel(self, parcel: Parcel) -> None:
        self.parcels[parcel] = None
        self.open[parcel.queue] += 1
        if not parcel.unreported:
            self._complete.append(parcel)

    def close_parcels(self, parcels: list[Parcel]) -> list[Parcel]:
        """Gives those that were still open."""
        still_open = [parcel for parcel in parcels if parcel in self.parcels]
        for parcel in still_open:
            del self.parcels[parcel]
            self.open[parcel.queue] -= 1
            parcel.jobs = []
        return still_open

    def add(self, message: Message | None, parcel: Parcel | None) -> None:
        """`message` accounts for one of the parcel's messages. None is for one that the ledger has accounted for."""
        if message is not None:
            self._messages.append(encode(message))
        if parcel is not None:
            parcel.unreported -= 1
            if not parcel.unreported:
                self._complete.append(parcel)

    def add_verdict(self, verdict: Verdict, local: LocalJob) -> None:
        job = local.job
        self.add(verdict, local.parcel)
        self._turns[job.id] = verdict.turn
        if job.reply_to and _is_final(verdict, local) and len(verdict.result) <= LARGEST_DIRECT_RESULT:
            self._replies.setdefault(job.reply_to, []).append(self._messages[-1])
        if not self._awaited:
            others_wait = local.exclusive or job.membership is not None or local.turn.placement is not None
            others_wait |= local.turn.has_parent
            self._awaited = others_wait or bool(job.reply_to or verdict.result) or verdict.outcome != "done"
        self._exclusive |= local.exclusive
        if local.permit is not None and local.turn.number > 1:
            self._frees_gate = True
        if self._measured:
            first = local.turn.attempt == 1 and not local.turn.releases
            self._ended.append(Ended(verdict, local.task is not None, first * max(job.enqueued_at, job.due_at)))

    def has_unconfirmed_verdict(self, local: LocalJob) -> bool:
        """Whether this worker has ended the job's turn already, in a report that the broker has yet to confirm."""
        return local.turn.number in (self._turns.get(local.job.id), self._turns_in_flight.get(local.job.id))

    def add_save(self, save: Save) -> None:
        self._messages += save.messages
        self._saves.append(save)

    def hurry(self) -> None:
        self._awaited = True

    def send(self, effects: list[Effect], now: float, *, at_once: bool) -> None:
        if self._in_flight is not None:
            if now - self._sent_at > BACKUP_AFTER and (unsaved := self.not_backed_up()):
                self._backed_up += len(unsaved)
                effects.append(BackUp(unsaved))
        elif self.due_at <= now or (at_once and not self.is_empty):
            receipts = [parcel.receipt for parcel in self._complete if parcel in self.parcels]
            self._in_flight = Report(self._messages, receipts, self._ended, self._replies, self._saves)
            self._being_acked, self._messages, self._complete = self._complete, [], []
            self._ended, self._replies, self._saves = [], {}, []
            self._turns_in_flight, self._turns = self._turns, {}
            self._sent_at, self._awaited, self._frees_gate, self.sent = now, False, False, self.sent + 1
            effects.append(self._in_flight)

    def confirmed(self, effects: list[Effect]) -> None:
        assert self._in_flight is not None
        # In a chain each job waits for the last one's report, so a pause between reports would only slow it.
        count = 0 if self._in_flight.saves else len(self._in_flight.messages) + len(self._messages)
        self._in_stream = count >= STREAM_MESSAGES or (count > 1 and not self._exclusive)
        self.close_parcels(self._being_acked)
        self._in_flight, self._being_acked, self._turns_in_flight, self._exclusive = None, [], {}, False
        self.confirmed_until = self._sent_at
        if self._backed_up:
            self._backed_up = 0
            effects.append(BackUp([]))

    def not_backed_up(self) -> list[bytes]:
        """The unconfirmed messages that the supervisor does not have."""
        return [*(self._in_flight.messages if self._in_flight else ()), *self._messages][self._backed_up :]


def _is_final(verdict: Verdict, local: LocalJob) -> bool:
    """Whether the ledger is sure to end the job with this verdict, and no other job waits for it to do so."""
    only_copy = local.turn.number == 1 and local.lease == "none" and not (local.must_claim or local.redelivered)
    return verdict.outcome == "done" and only_copy and not local.exclusive and local.job.membership is None
