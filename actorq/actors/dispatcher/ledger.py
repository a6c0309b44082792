"""Every change of a job's state.

One rule keeps repeats from multiplying: a turn ends once. Ending it either ends the job or raises
`row.turn`, and whatever names an earlier turn is ignored from then on.
"""

import functools
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import Literal

from actorq.actors.dispatcher import causes, overdue, tables, timers, watchers
from actorq.actors.dispatcher.backlogs import Backlogs
from actorq.actors.dispatcher.callbacks import callback_job, tracker_job
from actorq.actors.dispatcher.lines import Lines
from actorq.actors.dispatcher.records import erase
from actorq.actors.dispatcher.tables import (
    BacklogRow,
    HistoryLine,
    JobRow,
    OutstandingRow,
    Position,
    QueueRow,
    SweepRow,
)
from actorq.actors.dispatcher.turns import address_of, make_turn
from actorq.actors.dispatcher.waits import ForAnnouncement, ForCopy, ForGates, ForLine, Wait
from actorq.model.endings import CALLBACK_TASK, BadEnding, Ending
from actorq.model.envelope import Carrier
from actorq.model.listings import RAW_TASK
from actorq.model.placement import Placement
from actorq.model.status import ENDED, State
from actorq.model.tables import join_key
from actorq.wire.addresses import BATCHES, COORDINATOR, SCHEDULER, TAGS, Address
from actorq.wire.cancels import Tagged, Untagged
from actorq.wire.codec import decode_job, encode
from actorq.wire.gates import TurnEnded
from actorq.wire.groups import MemberChanged
from actorq.wire.messages import Signals, Ticket, Verdict
from actorq.wire.transaction import Transaction

HISTORY_LENGTH = 30
MARKER_TASK = "actorq.marker"
# How long a copy of a turn may take to be heard of, once one that was beside it in the queue has been.
STRAGGLER_TIMEOUT = 60.0
# Time for workers to report the jobs that they hold, or to hear of a feed entry.
SETTLE_DELAY = 5.0


class Ledger:
    def __init__(self, tx: Transaction) -> None:
        self.tx = tx
        self.now = tx.now
        self.jobs = tx.rows(tables.JOBS)
        self.aliases = tx.rows(tables.ALIASES)
        self.cutoffs = tx.rows(tables.CUTOFFS)
        self.keys = tx.rows(tables.KEYS)
        self.outstanding = tx.rows(tables.OUTSTANDING)
        self.queues = tx.rows(tables.QUEUES)
        self.sweeps = tx.rows(tables.SWEEPS)
        self.lines = Lines(tx)
        self.backlogs = Backlogs(tx)
        # Whether any job waits at a set of gates, for those that have been looked up.
        self.has_waiters: dict[ForGates, bool] = {}
        # For each task that no worker has, the `changed_at` of the last job that waits for it.
        self.last_unrouted: dict[str, float] = {}
        self.tracing = tx.tracing
        self.any_ended = False
        # Whether this transaction moves any job, and is not only answering questions.
        self.busy = False
        # The ids of jobs with extras that have just ended, until their keys, groups and schedules are updated.
        self.ended: deque[str] = deque()
        # How attempts have ended in this transaction, until they are tallied.
        self.attempts: list[Verdict] = []
        self.cancelling = bool(self.outstanding.find(limit=1))
        self._counts: defaultdict[tuple[str, State], int] = defaultdict(int)

    @functools.cached_property
    def cancel_horizon(self) -> int:
        """No cancel has a higher number, so a job numbered from here on needs no look-up."""
        return self.tx.first_number if self.cutoffs.find(limit=1) else 0

    @functools.cached_property
    def served(self) -> Counter[str]:
        """How many workers each queue has."""
        return Counter(queue for worker in self.tx.rows(tables.WORKERS).find() for queue in worker.queues)

    @functools.cached_property
    def any_at_gates(self) -> bool:
        return self.any_waiting(ForGates)

    def visible(self, job_id: str) -> JobRow | None:
        """The job that an id leads to, for someone who asks."""
        row = self.jobs.get(job_id)
        if row is None and (alias := self.aliases.get(job_id)):
            row = self.jobs.get(alias.job)
        return None if row is None or (row.extras is not None and row.extras.deleted) else row

    def outstanding_turn(self, job_id: str, turn: int) -> OutstandingRow | None:
        return self.outstanding.get(join_key(job_id, turn)) if self.cancelling else None

    def carrier(self, row: JobRow) -> Carrier | None:
        return decode_job(row.job).trace if self.tracing and row.job else None

    def create(self, job_id: str, task: str, queue: str, job: bytes, at: float) -> JobRow:
        """A job starts as ready, on its first turn."""
        number = next(self.tx.numbers)
        row = JobRow(job_id, task, queue, "ready", at, job, number, number)
        self._counts[queue, "ready"] += 1
        self.jobs.put(row)
        return row

    def uncreate(self, row: JobRow) -> None:
        self._counts[row.queue, row.state] -= 1
        self.jobs.delete(row.id)

    def tag(self, row: JobRow, tags: Sequence[str], inherited: dict[str, int] | None) -> None:
        if tags or inherited:
            extras = row.ensure_extras()
            stamps = dict.fromkeys(tags, row.number) | (inherited or {}) | (extras.stamps or {})
            if stamps != extras.stamps:
                extras.stamps = stamps
                self.tx.send(TAGS, Tagged(row.id, row.number, stamps, self.carrier(row)))

    def place(self, row: JobRow, placement: Placement | None) -> None:
        """Give the job its order key, fairness key and priority, unless it is in a line already."""
        if placement is not None and not placement.is_plain:
            extras = row.ensure_extras()
            if extras.position is None:
                extras.position = Position(placement)
            elif not extras.position.in_line:
                extras.position.placement = placement

    def open_turn(self, job_id: str, turn: int, task: str, queue: str, job: bytes) -> JobRow | None:
        """The job that a worker speaks of, unless that turn is over. Its notice may still be on the way."""
        row = self.jobs.get(job_id)
        if row is None:
            if task == MARKER_TASK:
                self._marker_came_out(job_id)
                return None
            if self.cancelling and self.outstanding_turn(job_id, turn):
                return None  # It was cancelled, and pruned while its copy sat in the queue.
            row = self.create(job_id, task, queue, job, self.now)
        if job and not row.job:
            row.job = job
            self.jobs.put(row)
        if turn < row.turn or (row.state != "ready" and row.state != "running"):
            return None
        row.turn = turn
        return row

    def lease(self, row: JobRow, worker: str, attempt: int, started_at: float) -> None:
        row.holder = row.worker = worker
        row.failures = attempt - 1
        if started_at:
            row.attempt, row.started_at = attempt, started_at
            self._move(row, "running")
        self.jobs.put(row)

    def unlease(self, row: JobRow) -> None:
        """Back to ready on the same turn: the job is still in its work queue."""
        row.holder = None
        self._move(row, "ready")

    def close_turn(self, row: JobRow) -> None:
        self.free_gates(row)
        row.turn += 1

    def free_gates(self, row: JobRow, signals: Signals = ()) -> None:
        if signals or (row.extras is not None and row.extras.gated):
            extras = row.ensure_extras()
            extras.gated, extras.met_gates = False, True
            ended = TurnEnded(row.id, row.turn, signals, self.carrier(row), next(self.tx.numbers), self.now)
            self.tx.send(COORDINATOR, ended)

    def next_turn(self, row: JobRow, due_at: float = 0.0, reason: str = "", *, spread: bool = False) -> None:
        self.close_turn(row)
        self.schedule(row, due_at, reason, spread=spread)

    def schedule(self, row: JobRow, due_at: float, reason: str = "", *, spread: bool = False) -> None:
        if due_at <= self.now:
            self.send_out(row, spread=spread)
        else:
            self.park(row, overdue.expect(self.tx, due_at), reason, due_at)

    def park(self, row: JobRow, wait: Wait, reason: str, due_at: float = 0.0) -> bool:
        """Keep the job here until it is woken: by the scheduler, if there is a `due_at`. False if it is cancelled."""
        if self.cancel_if_covered(row):
            return False
        row.holder, row.reason, row.due_at = wait.holder, reason, due_at
        self._move(row, wait.state)
        if due_at:
            self.tx.send(SCHEDULER, Ticket(row.id, row.turn, due_at, self.carrier(row)))
        return True

    def waiting_for(self, wait: Wait, limit: int | None = None) -> Sequence[JobRow]:
        """The jobs with this wait, those that have waited longest first."""
        return self.jobs.find(holder=wait.holder, order_by="changed_at", limit=limit)

    def any_waiting(self, kind: type[Wait]) -> bool:
        start, end = kind.holders()
        return bool(self.jobs.find(order_by="holder", after=start, until=end, limit=1))

    def send_out(self, row: JobRow, *, spread: bool = False) -> None:
        """The job could start now. A plain one goes to its work queue, and any other to its line or its backlog."""
        if self.cancel_if_covered(row):
            return
        if row.extras is None or (position := row.extras.position) is None:
            self.publish(row, spread=spread)
        elif position.placement.order_key and not self.lines.join(row, position):
            self.park(row, ForLine(), "earlier jobs with its order key have to end")
        else:
            # A job that was handed back, or woken at a gate, has had its wait.
            first = spread or (row.holder or "").startswith(ForGates.prefix)
            row.reason, row.due_at = "", 0.0
            self._move(row, "ready")
            self.backlogs.hold(row, position, first=first)

    def publish(self, row: JobRow, *, spread: bool = False, after: str = "") -> None:
        """Send the job's turn to the broker. It may start only `after` the job with that id, if one is given."""
        row.holder, row.reason, row.due_at = None, "", 0.0
        self._move(row, "ready")
        if row.extras is not None and (position := row.extras.position) is not None:
            self.backlogs.sent(row, position, can_start=not after)
        self.tx.send(address_of(row), make_turn(row, after), spread=spread or row.task == RAW_TASK)

    def end(
        self, row: JobRow, state: Ending, reason: str = "", verdict: Verdict | None = None, *, report: bool = True
    ) -> None:
        """`verdict` is the worker's, if that is what ends the job. Its outcome may differ from `state`.

        Without `report`, error trackers are not told of a burial.
        """
        if state == "buried" and row.extras is not None and row.extras.purged:
            state = "cancelled"  # Without its arguments it could not be kicked.
        if verdict is not None and verdict.outcome != state:
            verdict = None
        row.holder, row.reason, row.due_at = None, reason, 0.0
        self._move(row, state)
        if verdict is not None and verdict.ended_at:
            row.changed_at = verdict.ended_at
        self.any_ended = True
        if state != "done":
            if state == "buried" and verdict is None:  # A worker logs the burials that it decides.
                self.tx.error(f"Buried job {row.id} of task {row.task}: {reason}.")
                if report:
                    self.report_failure(row, "buried", reason)
            if verdict is None or not verdict.called_back:
                self.call_back(row, state)
        if (extras := row.extras) is not None:
            self.free_gates(row)
            self.ended.append(row.id)
            if extras.stamps:
                self.tx.send(TAGS, Untagged(row.id, row.number, extras.stamps))
            if extras.purged:
                self.purge(row)
        if row.watchers:
            watchers.answer(self.tx, row, row)

    def report_failure(self, row: JobRow, state: Literal["buried", "crashed"], reason: str) -> None:
        """Have a worker tell its error tracker of a failure that no worker has reported."""
        if (job := tracker_job(self.tx, row, state, reason)) and self.jobs.get(job.id) is None:
            self.send_out(self.create(job.id, job.task, job.queue, encode(job), self.now))

    def delete(self, row: JobRow) -> None:
        """For its batch, its graph and whoever waits for it, this is a cancel. In the totals it is nothing."""
        if row.state != "buried":
            self.end(row, "cancelled", "deleted")
        self.purge(row)
        row.ensure_extras().deleted, row.reason = True, "deleted"
        queue = self.queues.get(row.queue) or QueueRow(row.queue)
        queue.pruned["cancelled"] = queue.pruned.get("cancelled", 0) - 1
        self.queues.put(queue)

    def revive(self, row: JobRow) -> None:
        """Give a buried job a new number, and reset its counts. It must be routed next."""
        row.turn, row.number, row.holder = row.turn + 1, next(self.tx.numbers), None
        row.failures = row.releases = row.losses = row.crashes = 0
        row.unknown_since, row.worker, row.progress, row.overran = 0.0, "", None, False
        if (extras := row.extras) is not None:
            tags, extras.stamps, extras.key, extras.cancel_reason = list(extras.stamps or ()), None, "", ""
            extras.skipped = False
            self.tag(row, tags, None)
        self._move(row, "ready")
        self.tell_group(row)

    def tell_group(self, row: JobRow) -> None:
        """Report the state of a member that its batch or graph has counted as buried."""
        if (extras := row.extras) is not None and extras.counted and (member := extras.membership):
            self.tx.send(BATCHES, MemberChanged(member.group, member.index, row.state, row.moved))

    def make_cleanup(self, row: JobRow, stamps: dict[str, int]) -> None:
        """Have cancels spare a new job, and purges of these tags find it."""
        extras = row.ensure_extras()
        extras.is_cleanup, extras.purge_stamps = True, stamps or None
        if stamps:
            self.tx.send(TAGS, Untagged(row.id, row.number, stamps))

    def purge(self, row: JobRow) -> None:
        """Erase the job's data as soon as it has ended. A buried one could not run again, so it is cancelled."""
        extras = row.ensure_extras()
        extras.purged = True
        self.jobs.put(row)
        if row.state == "buried":
            self._move(row, "cancelled")
            self.tell_group(row)
            self.any_ended = True
        if row.state in ENDED:
            erase(self.tx, row)
        if extras.callback and (callback := self.jobs.get(extras.callback)):
            self.purge(callback)

    def covering(self, row: JobRow) -> SweepRow | None:
        """An earlier cancel of the job's queue or of one of its tags: a purge, if there is one."""
        if not self.cancel_horizon or row.is_cleanup:
            return None
        stamps = [("queue", row.queue, row.number)]
        if row.extras is not None and row.extras.stamps:
            stamps += [("tag", tag, stamp) for tag, stamp in row.extras.stamps.items()]
        found = []
        for by, subject, stamp in stamps:
            if stamp < self.cancel_horizon and (cutoff := self.cutoffs.get(join_key(by, subject))):
                sweeps = map(self.sweeps.get, filter(None, (cutoff.sweep, cutoff.purge)))
                found += [sweep for sweep in sweeps if sweep is not None and stamp < sweep.number]
        return max(found, key=lambda sweep: sweep.purges) if found else None

    def cancel_if_covered(self, row: JobRow, verdict: Verdict | None = None) -> bool:
        """For a job that is not out, or whose turn has just ended. Returns whether it was cancelled."""
        reason = row.extras.cancel_reason if row.extras is not None else ""
        if not reason and self.cancel_horizon and (sweep := self.covering(row)) is not None:
            reason = sweep.reason
            sweep.covered += 1
            self.sweeps.put(sweep)
            if sweep.purges:
                self.purge(row)
        if reason:
            self.end(row, "cancelled", reason, verdict)
        return bool(reason)

    def renumber(self, row: JobRow) -> None:
        """List the job as if it had just changed state."""
        row.moved = next(self.tx.numbers)
        self.jobs.put(row)
        if row.cause:
            causes.track(self.tx, row)

    def reroute(self, row: JobRow, queue: str) -> None:
        self._counts[row.queue, row.state] -= 1
        self._counts[queue, row.state] += 1
        row.queue = queue

    def note(self, row: JobRow, event: str, detail: str = "", at: float = 0.0) -> None:
        line = HistoryLine(at or self.now, event, row.attempt, row.worker, detail[:300])
        row.history = (*row.history[1 - HISTORY_LENGTH :], line)

    def save_counts(self) -> None:
        for (name, state), change in self._counts.items():
            if change:
                queue = self.queues.get(name) or QueueRow(name)
                queue.kept[state] = queue.kept.get(state, 0) + change
                self.queues.put(queue)
        self._counts.clear()

    def searched(self, address: Address) -> QueueRow | BacklogRow | None:
        """The row that has the search for a broker queue's lost jobs. What is changed in it is stored."""
        if address.kind != "work":
            return None if address.kind == "raw" else self.backlogs.get(join_key(*address))
        if (queue := self.queues.get(address.name)) is not None:
            self.queues.put(queue)
        return queue

    def _marker_came_out(self, marker: str) -> None:
        timers.MarkerPassed(marker).set(self.tx, self.now + STRAGGLER_TIMEOUT)
        kind, name, number = marker.split("\n")
        queue = self.searched(Address._make((kind, name)))
        # A marker that is ahead of this store's numbers was sent before the store was restored.
        if queue is not None and queue.lost.marker < int(number) < self.tx.first_number:
            if queue.lost.claims_for > queue.lost.checked:
                return  # The jobs ahead of an earlier one are still being sent out.
            queue.lost.marker, queue.lost.next_at = int(number), self.now + SETTLE_DELAY

    def call_back(self, row: JobRow, state: BadEnding) -> None:
        """Make the job's callback job. That waits if a copy of the job is still out, since the copy may be running."""
        if row.task != CALLBACK_TASK and self.tx.rows(tables.TASKS).get(row.task) is None:
            row.holder = ForAnnouncement(row.task).holder
            self.jobs.put(row)
        job = callback_job(self.tx, row, state)
        if job is None or self.jobs.get(job.id) is not None:
            return
        extras = row.ensure_extras()
        extras.callback = job.id
        self.jobs.put(row)
        callback = self.create(job.id, job.task, job.queue, encode(job), self.now)
        if extras.stamps:
            self.make_cleanup(callback, extras.stamps)
        if (turn := self.outstanding_turn(row.id, row.turn)) is None:
            self.send_out(callback)
        else:
            turn.callback = callback.id
            self.outstanding.put(turn)
            self.park(callback, ForCopy(row.id), f"a copy of job {row.id} is still in its queue or with a worker")

    def _move(self, row: JobRow, state: State) -> None:
        counts = self._counts
        counts[row.queue, row.state] -= 1
        counts[row.queue, state] += 1
        row.state = state
        row.changed_at, row.moved = self.now, next(self.tx.numbers)
        self.jobs.put(row)
        if row.extras is not None and (position := row.extras.position) is not None:
            self.backlogs.moved(row, position)
            if position.in_line:
                self.lines.moved(row, position)
        if row.error or row.cause or state == "buried":
            causes.track(self.tx, row)
        if self.tracing and state != "running":  # The worker's own span shows that.
            self.tx.trace(self.carrier(row), state, row.id)
