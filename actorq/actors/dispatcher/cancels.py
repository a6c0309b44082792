"""Cancels, each carried out as a sweep.

A job that the ledger holds ends at once. One that is out has a turn *outstanding*: workers learn from
the feed to drop or interrupt it, and the feed's entries stay until every such turn has been heard of.
"""

import math

from actorq.actors.dispatcher.lifecycle import LINGER, Lifecycle, address_of
from actorq.actors.dispatcher.tables import CutoffRow, JobRow, OutstandingRow, SweepRow
from actorq.model.ids import is_generated
from actorq.model.status import ENDED, State
from actorq.model.tables import join_key
from actorq.wire.addresses import TAGS
from actorq.wire.cancels import Cancel, Drop, Find, Found, Lift, Post
from actorq.wire.codec import decode_job
from actorq.wire.feed import Entry, Kind
from actorq.wire.messages import Chore, Lease, Turn

PAGE = 2000
# A turn that has not been heard of for this long may no longer be in its queue.
FIRST_MARKER = 600.0
# A sweep is remembered this much longer, for a repeat of its request and for children that are late.
MEMORY = 24 * 3600.0
HELD_STATES: tuple[State, ...] = ("delayed", "waiting", "ready")


def begin(life: Lifecycle, cancel: Cancel) -> None:
    sweep = life.sweeps.get(cancel.request)
    if sweep is not None:  # Asked again. A new number would cover jobs that came after the first.
        sweep.cancel, sweep.answered = cancel, False
        _review(life, sweep)
        return
    subject = cancel.subjects[0] if cancel.subjects else ""
    reason = f"cancelled with {cancel.by} {subject}" if cancel.by != "id" else "cancelled by its id"
    sweep = SweepRow(cancel.request, next(life.step.numbers), reason, life.now, [], cancel)
    if cancel.by == "id":
        _sweep_ids(life, sweep, cancel.subjects)
    else:
        _cut_off(life, join_key(cancel.by, subject), sweep)
        _post(life, sweep, Entry(sweep.id, cancel.by, subject, sweep.number))
    if cancel.by == "queue":
        _revoke_all(life, sweep, life.jobs.find(state="running", queue=subject, order_by="moved"))
    if sweep.entries:
        _find(life, sweep, "")  # The reply also shows that tags has the entries.
    _review(life, sweep)


def found(life: Lifecycle, page: Found) -> None:
    sweep = life.sweeps.get(page.sweep)
    if sweep is None or sweep.cancel is None or sweep.cursor != page.cursor:
        return
    life.jobs.load(page.ids)
    _revoke_all(life, sweep, list(filter(None, map(life.jobs.get, page.ids))))
    if sweep.cancel.by == "queue":
        _sweep_queue(life, sweep, sweep.cancel.subjects[0])
    elif page.next_cursor is not None:
        _find(life, sweep, page.next_cursor)
    else:
        sweep.cursor, sweep.swept_at = None, life.now
    _review(life, sweep)


def drop(life: Lifecycle, question: Drop) -> int:
    """Gives how many of these jobs no cancel had reached."""
    turns = [(decode_job(turn.job).id, turn.number) for turn in question.turns]
    life.jobs.load(job_id for job_id, _ in turns)
    life.outstanding.load(join_key(*turn) for turn in turns)
    count = 0
    for turn in question.turns:
        if row := open_copy(life, turn, question.queue):
            life.end(row, "cancelled", f"cancelled with queue {question.queue}")
            count += 1
    return count


def open_copy(life: Lifecycle, turn: Turn, queue: str) -> JobRow | None:
    """The job of a copy that has come out of its queue, unless the copy is spare or cancelled."""
    job = decode_job(turn.job)
    row = life.open_turn(job.id, turn.number, job.task, queue, turn.job)
    if row is not None and row.holder is None and not life.cancel_if_covered(row):
        return row
    turn_over(life, job.id, turn.number, None)
    return None


def replace(life: Lifecycle, row: JobRow, by: str) -> None:
    """End a unique job for a newer one. An attempt that has started is left to finish."""
    if row.state in ENDED or row.tie().doom:
        return
    reason = f"replaced by job {by}"
    if not row.is_leased:
        if row.state == "ready":
            _keep_outstanding(life, _outstanding(life, row, running=False))  # Its copy is refused its lease.
        life.end(row, "cancelled", reason)
        return
    row.tie().doom = row.reason = reason
    life.jobs.put(row)
    withdraw(life, row, "turn")


def withdraw(life: Lifecycle, row: JobRow, kind: Kind) -> None:
    """Have workers drop the job's present turn, by an entry of this kind."""
    number = next(life.step.numbers)
    sweep = SweepRow(f"withdrawal {number}", number, "", life.now, [])
    _post(life, sweep, Entry(sweep.id, kind, row.id, row.turn))
    _await_turn(life, sweep, _outstanding(life, row, running=False))
    _review(life, sweep)


def catch(life: Lifecycle, row: JobRow) -> None:
    """Apply an earlier cancel that covers this job, if its sweep has not reached it."""
    if (sweep := life.covering(row)) is not None:
        revoke(life, sweep, row)
        _review(life, sweep)


def revoke(life: Lifecycle, sweep: SweepRow, row: JobRow) -> None:
    if sweep.purges:
        life.purge(row)
    if row.state in ENDED:
        return
    ties, running = row.tie(), row.may_be_running
    if running or row.state == "ready":
        if not _await_turn(life, sweep, _outstanding(life, row, running=running)):
            return
        _post_for(life, sweep, row.id, row.turn, running=running)
    # A queue is cancelled in two sweeps, which must not both count a job that is slow to stop.
    sweep.covered += not (sweep.cancel and sweep.cancel.by == "queue" and ties.doom == sweep.reason)
    if running:
        ties.doom = row.reason = sweep.reason
        row.moved = next(life.step.numbers)  # Out of reach of the next page.
        life.jobs.put(row)
    else:
        life.end(row, "cancelled", sweep.reason)


def seen_held(life: Lifecycle, lease: Lease) -> None:
    """A worker reports a turn that was cancelled while it seemed to be in its queue."""
    turn = life.outstanding_turn(lease.id, lease.turn)
    if turn is None or turn.holder not in (None, lease.worker):
        return
    turn.holder = lease.worker
    if lease.started_at and not turn.running:
        turn.running = True
        for sweep in filter(None, map(life.sweeps.get, turn.sweeps)):
            sweep.running += 1
            if sweep.cancel is not None:
                _post_for(life, sweep, lease.id, lease.turn, running=True)
            _review(life, sweep)
    life.outstanding.put(turn)


def turn_over(life: Lifecycle, job_id: str, number: int, worker: str | None) -> None:
    turn = life.outstanding_turn(job_id, number)
    if turn is not None and turn.holder in (None, worker):
        heard_of(life, turn)


def worker_gone(life: Lifecycle, worker: str) -> None:
    for turn in life.outstanding.find(holder=worker):
        heard_of(life, turn)


def look_again(life: Lifecycle, sweep_id: str) -> None:
    if (sweep := life.sweeps.get(sweep_id)) is not None:
        _review(life, sweep)


def open_entries(life: Lifecycle) -> list[Entry]:
    sweeps = life.sweeps.find(order_by="posted_at", after=0)
    return [entry for sweep in sweeps for entry in sweep.entries]


def _cut_off(life: Lifecycle, key: str, sweep: SweepRow) -> None:
    cutoff = life.cutoffs.get(key) or CutoffRow(key, sweep.id)
    cutoff.sweep = sweep.id
    if sweep.purges:
        cutoff.purge = sweep.id
    life.cutoffs.put(cutoff)
    life.cancel_horizon = sweep.number


def _revoke_all(life: Lifecycle, sweep: SweepRow, rows: list[JobRow]) -> None:
    life.outstanding.load(join_key(row.id, row.turn) for row in rows)
    life.keys.load(row.ties.key for row in rows if row.ties and row.ties.key)
    for row in rows:
        revoke(life, sweep, row)


def _sweep_ids(life: Lifecycle, sweep: SweepRow, ids: list[str]) -> None:
    life.jobs.load(ids)
    for job_id in ids:
        if (row := life.jobs.get(job_id)) is not None:
            revoke(life, sweep, row)
        elif is_generated(job_id, since=life.now - MEMORY):  # A plain job whose notice was lost, perhaps.
            _post_for(life, sweep, job_id, 1, running=False)
            sweep.quiet_at = life.now + MEMORY


def _sweep_queue(life: Lifecycle, sweep: SweepRow, queue: str) -> None:
    """A job that changes state meanwhile leaves these pages, but is caught as it does."""
    room = PAGE
    for state in HELD_STATES:
        rows = life.jobs.find(state=state, queue=queue, order_by="moved", until=sweep.number, limit=room)
        _revoke_all(life, sweep, rows)
        room -= len(rows)
    if room:
        sweep.cursor, sweep.swept_at = None, life.now
    else:
        _find(life, sweep, str(sweep.covered))


def _find(life: Lifecycle, sweep: SweepRow, cursor: str) -> None:
    sweep.cursor, cancel = cursor, sweep.cancel
    if cancel is not None and cancel.by == "tag":
        life.step.send(TAGS, Find(sweep.id, cursor, cancel.subjects[0], sweep.number, cancel.purge))
    else:
        life.step.send(TAGS, Find(sweep.id, cursor))


def _post_for(life: Lifecycle, sweep: SweepRow, job_id: str, turn: int, *, running: bool) -> None:
    """Make sure that the feed has an entry that stops this turn."""
    cancel = sweep.cancel
    if cancel is not None and (cancel.by == "tag" or (cancel.by == "queue" and not running)):
        if not sweep.entries:
            _post(life, sweep, Entry(sweep.id, cancel.by, cancel.subjects[0], sweep.number))
    else:
        _post(life, sweep, Entry(join_key(sweep.id, job_id), "job", job_id, turn))


def _post(life: Lifecycle, sweep: SweepRow, entry: Entry) -> None:
    sweep.entries.append(entry)
    sweep.posted_at = life.now
    life.step.send(TAGS, Post([entry]))


def _await_turn(life: Lifecycle, sweep: SweepRow, turn: OutstandingRow) -> bool:
    """Returns whether the sweep did not await this turn already."""
    if sweep.id in turn.sweeps:
        return False
    turn.sweeps.append(sweep.id)
    _keep_outstanding(life, turn)
    sweep.outstanding += 1
    sweep.running += turn.running
    return True


def _outstanding(life: Lifecycle, row: JobRow, *, running: bool) -> OutstandingRow:
    key, lane = join_key(row.id, row.turn), join_key(*address_of(row))
    known = life.outstanding_turn(row.id, row.turn)
    return known or OutstandingRow(key, lane, next(life.step.numbers), life.now, row.holder, running, [])


def _keep_outstanding(life: Lifecycle, turn: OutstandingRow) -> None:
    life.outstanding.put(turn)
    life.step.set_timer(turn.lane, life.now + FIRST_MARKER, Chore("mark", turn.lane))
    life.cancelling = True


def heard_of(life: Lifecycle, turn: OutstandingRow) -> None:
    life.outstanding.delete(turn.key)
    for sweep in filter(None, map(life.sweeps.get, turn.sweeps)):
        sweep.outstanding -= 1
        sweep.running -= turn.running
        if not sweep.outstanding:
            sweep.quiet_at = max(sweep.quiet_at, life.now)
        _review(life, sweep)


def _review(life: Lifecycle, sweep: SweepRow) -> None:
    """Answer, lift and forget, each as soon as its time has come."""
    step = life.step
    life.sweeps.put(sweep)
    if sweep.cursor is not None:
        return
    cancel, next_look = sweep.cancel, math.inf
    if cancel is not None and not sweep.answered:
        # An attempt that has only just started is not in the ledger yet. `settle` is the time for it to show.
        must_wait = cancel.wait and life.cancelling
        if must_wait and step.now < (settled_at := max(sweep.swept_at, sweep.began_at) + cancel.settle):
            next_look = settled_at
        elif not (must_wait and (sweep.running or _await_late_starts(life, sweep, cancel))):
            step.answer(cancel, sweep.covered)
            sweep.answered = True
    if not sweep.outstanding:
        next_look = min(next_look, _retire(life, sweep))
    if next_look < math.inf:
        step.set_timer(f"sweep {sweep.id}", next_look, Chore("sweep", sweep.id))


def _await_late_starts(life: Lifecycle, sweep: SweepRow, cancel: Cancel) -> bool:
    """Jobs that something else ended as ready, and that proved to be running. Returns whether there are any."""
    for turn in life.outstanding.find(order_by="holder"):
        job_id, _, number = turn.key.partition("\n")
        row = life.jobs.get(job_id) if turn.running else None
        if row is not None and _covers(cancel, sweep.number, row) and _await_turn(life, sweep, turn):
            _post_for(life, sweep, job_id, int(number), running=True)
    return sweep.running > 0


def _covers(cancel: Cancel, number: int, row: JobRow) -> bool:
    if cancel.by == "id":
        return row.id in cancel.subjects
    stamps = {row.queue: row.number} if cancel.by == "queue" else row.tie().stamps or {}
    return stamps.get(cancel.subjects[0], number) < number


def _retire(life: Lifecycle, sweep: SweepRow) -> float:
    """Gives the time of the next stage."""
    step, cancel = life.step, sweep.cancel
    lift_at = max(sweep.quiet_at, sweep.swept_at, sweep.began_at) + LINGER
    if step.now < lift_at:
        return lift_at
    if sweep.entries:
        step.send(TAGS, Lift([entry.key for entry in sweep.entries]))
        sweep.entries, sweep.posted_at = [], None
    if cancel is not None:
        if step.now < lift_at + MEMORY:
            return lift_at + MEMORY
        if cancel.by == "tag" and life.any_unrouted():
            return step.now + MEMORY  # Its tags are not known yet, and may include this one.
        key = join_key(cancel.by, *cancel.subjects[:1])
        if (cutoff := life.cutoffs.get(key)) and cutoff.sweep == sweep.id:
            life.cutoffs.delete(key)
    life.sweeps.delete(sweep.id)
    return math.inf
