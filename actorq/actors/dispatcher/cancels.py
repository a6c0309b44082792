"""Cancels, each carried out as a sweep.

A job that the ledger holds ends at once. One that is out has a turn *outstanding*: workers learn from
the feed to drop or interrupt it, and the feed's entries stay until every such turn has been heard of.
"""

import math
from collections.abc import Sequence

from actorq.actors.dispatcher import schedules
from actorq.actors.dispatcher.ledger import STRAGGLER_TIMEOUT, Ledger
from actorq.actors.dispatcher.tables import CutoffRow, JobRow, OutstandingRow, SweepRow
from actorq.actors.dispatcher.timers import ReviewSweep, SendMarker
from actorq.actors.dispatcher.turns import address_of
from actorq.actors.dispatcher.waits import ForCopy, ForTask
from actorq.model.ids import is_generated
from actorq.model.status import ENDED, State
from actorq.model.tables import join_key
from actorq.wire.addresses import TAGS, work_queue
from actorq.wire.cancels import AddEntries, Cancel, Drop, Find, Found, RemoveEntries, Untagged
from actorq.wire.codec import decode_job
from actorq.wire.feed import NO_CANCEL, FeedEntry, Kind
from actorq.wire.messages import Lease, Turn, Verdict

PAGE = 2000
# A turn that has not been heard of for this long may no longer be in its queue.
FIRST_MARKER = 600.0
# A sweep is remembered this much longer, for a repeat of its request and for children that are late.
MEMORY = 24 * 3600.0
HELD_STATES: tuple[State, ...] = ("delayed", "waiting", "ready")


def begin(ledger: Ledger, cancel: Cancel) -> None:
    sweep = ledger.sweeps.get(cancel.request)
    if sweep is not None:  # Asked again. A new number would cover jobs that came after the first.
        sweep.cancel, sweep.answered = cancel, False
        _review(ledger, sweep)
        return
    subject = cancel.subjects[0] if cancel.subjects else ""
    reason = f"cancelled with {cancel.by} {subject}" if cancel.by != "id" else "cancelled by its id"
    sweep = SweepRow(cancel.request, next(ledger.tx.numbers), reason, ledger.now, [], cancel)
    if cancel.by == "id":
        _sweep_ids(ledger, sweep, cancel.subjects)
    else:
        _cut_off(ledger, join_key(cancel.by, subject), sweep)
        _add_entry(ledger, sweep, FeedEntry(sweep.id, cancel.by, subject, sweep.number))
    if cancel.by == "tag" and cancel.purge:
        schedules.purge(ledger.tx, subject)
    if cancel.by == "queue":
        for row in ledger.jobs.find(state="running", queue=subject, order_by="moved"):
            revoke(ledger, sweep, row)
    if sweep.entries:
        _find(ledger, sweep, "")  # The reply also shows that tags has the entries.
    _review(ledger, sweep)


def found(ledger: Ledger, page: Found) -> None:
    sweep = ledger.sweeps.get(page.sweep)
    if sweep is None or sweep.cancel is None or sweep.cursor != page.cursor:
        return
    next_cursor = _revoke_page(ledger, sweep, ledger.jobs.get_many(page.ids)) or page.next_cursor
    if sweep.cancel.by == "queue":
        _sweep_queue(ledger, sweep, sweep.cancel.subjects[0])
    elif next_cursor is not None:
        _find(ledger, sweep, next_cursor)
    else:
        sweep.cursor, sweep.swept_at = None, ledger.now
    _review(ledger, sweep)


def drop(ledger: Ledger, question: Drop) -> int:
    """Gives how many of these jobs no cancel had reached."""
    turns = [(decode_job(turn.job).id, turn.number) for turn in question.turns]
    ledger.jobs.load(job_id for job_id, _ in turns)
    ledger.outstanding.load(join_key(*turn) for turn in turns)
    count = 0
    for turn in question.turns:
        if (row := open_copy(ledger, turn, question.queue)) is None:
            continue
        if row.is_cleanup:
            ledger.next_turn(row)
        else:
            ledger.end(row, "cancelled", f"cancelled with queue {question.queue}")
            count += 1
    return count


def open_copy(ledger: Ledger, turn: Turn, queue: str) -> JobRow | None:
    """The job of a copy that has come out of its queue, unless the copy is spare or cancelled."""
    job = decode_job(turn.job)
    row = ledger.open_turn(job.id, turn.number, job.task, queue, turn.job)
    if row is not None and row.holder is None and not ledger.cancel_if_covered(row):
        return row
    turn_over(ledger, job.id, turn.number, None)
    return None


def replace(ledger: Ledger, row: JobRow, by: str) -> None:
    """End a unique job for a newer one. An attempt that has started is left to finish."""
    if row.state in ENDED or row.ensure_extras().cancel_reason:
        return
    reason = f"replaced by job {by}"
    if not row.is_leased:
        if row.is_out:
            _keep_outstanding(ledger, _outstanding(ledger, row, running=False))  # Its copy is refused its lease.
        ledger.end(row, "cancelled", reason)
        return
    row.ensure_extras().cancel_reason = row.reason = reason
    ledger.jobs.put(row)
    withdraw(ledger, row, "turn")


def cancel_ids(ledger: Ledger, ids: list[str], reason: str) -> None:
    """A cancel that nobody has asked for, and that gets no answer."""
    number = next(ledger.tx.numbers)
    sweep = SweepRow(f"cancel {number}", number, reason, ledger.now, [])
    for row in ledger.jobs.get_many(ids):
        revoke(ledger, sweep, row)
    _review(ledger, sweep)


def withdraw(ledger: Ledger, row: JobRow, kind: Kind) -> None:
    """Have workers drop the job's present turn, by an entry of this kind."""
    number = next(ledger.tx.numbers)
    sweep = SweepRow(f"withdrawal {number}", number, "", ledger.now, [])
    _add_entry(ledger, sweep, FeedEntry(sweep.id, kind, row.id, row.turn))
    _await_turn(ledger, sweep, _outstanding(ledger, row, running=False))
    _review(ledger, sweep)


def require_claims(ledger: Ledger, queue: str) -> None:
    """Have workers lease every job of the queue before they start it, until all that is in it now has come out."""
    number = next(ledger.tx.numbers)
    sweep = SweepRow(f"claims {number}", number, "", ledger.now, [])
    _add_entry(ledger, sweep, FeedEntry(sweep.id, "queue", queue, NO_CANCEL))
    # No job has this turn, so only a marker ends the wait for it.
    turn = OutstandingRow(join_key("", number), join_key(*work_queue(queue)), number, ledger.now, None, False, [])
    _await_turn(ledger, sweep, turn)
    _review(ledger, sweep)


def catch(ledger: Ledger, row: JobRow) -> None:
    """Apply an earlier cancel that covers this job, if its sweep has not reached it."""
    if (sweep := ledger.covering(row)) is not None:
        revoke(ledger, sweep, row)
        _review(ledger, sweep)


def revoke(ledger: Ledger, sweep: SweepRow, row: JobRow) -> None:
    if sweep.purges:
        ledger.purge(row)
    if row.state in ENDED:
        return
    if row.is_cleanup and sweep.cancel is not None and sweep.cancel.by != "id":
        ledger.renumber(row)  # It is spared, so it must leave the sweep's pages.
        return
    extras, running = row.ensure_extras(), row.may_be_running
    if running or row.is_out:
        if not _await_turn(ledger, sweep, _outstanding(ledger, row, running=running)):
            return
        if sweep.cancel and sweep.cancel.by == "tag" and sweep.cancel.subjects[0] not in (extras.stamps or ()):
            _add_job_entry(ledger, sweep, row.id, row.turn)  # Its worker does not know that a purge covers it.
        else:
            _add_entry_for(ledger, sweep, row.id, row.turn, running=running)
    # A queue is cancelled in two sweeps, which must not both count a job that is slow to stop.
    sweep.covered += not (sweep.cancel and sweep.cancel.by == "queue" and extras.cancel_reason == sweep.reason)
    if running:
        extras.cancel_reason = row.reason = sweep.reason
        ledger.renumber(row)  # Out of reach of the next page.
    else:
        ledger.end(row, "cancelled", sweep.reason)


def seen_held(ledger: Ledger, lease: Lease) -> None:
    """A worker reports a turn that was cancelled while it seemed to be in its queue."""
    turn = ledger.outstanding_turn(lease.id, lease.turn)
    if turn is None or turn.holder not in (None, lease.worker):
        return
    if not turn.sweeps and ledger.jobs.get(lease.id) is None:
        return  # It is kept only to refuse messages about a pruned job. With a holder, no marker would remove it.
    turn.holder = lease.worker
    if lease.started_at and not turn.running:
        turn.running = True
        for sweep in filter(None, map(ledger.sweeps.get, turn.sweeps)):
            sweep.running += 1
            if sweep.cancel is not None:
                _add_entry_for(ledger, sweep, lease.id, lease.turn, running=True)
            _review(ledger, sweep)
    ledger.outstanding.put(turn)


def turn_over(ledger: Ledger, job_id: str, number: int, worker: str | None) -> None:
    turn = ledger.outstanding_turn(job_id, number)
    if turn is None or turn.holder not in (None, worker):
        return
    heard_of(ledger, turn)
    if worker is not None and ledger.jobs.get(job_id) is None:
        # The job has been pruned, so another message about this turn would enter it as a new one. This row has such
        # messages refused, until the next marker removes it.
        kept = OutstandingRow(turn.key, turn.lane, next(ledger.tx.numbers), ledger.now, None, False, [])
        _keep_outstanding(ledger, kept)


def verdict_heard(ledger: Ledger, verdict: Verdict) -> None:
    """End the wait for a cancelled turn. If the copy finished or ran the callbacks, no callback job is needed."""
    turn = ledger.outstanding_turn(verdict.id, verdict.turn)
    if turn is not None and (callback := _waiting_callback(ledger, turn)):
        ended = ledger.jobs.get(verdict.id)
        if verdict.outcome == "done" or (verdict.called_back and ended and ended.state == verdict.outcome):
            ledger.uncreate(callback)
            if stamps := callback.ensure_extras().purge_stamps:
                ledger.tx.send(TAGS, Untagged(callback.id, callback.number, stamps, pruned=True))
    turn_over(ledger, verdict.id, verdict.turn, verdict.worker)


def _waiting_callback(ledger: Ledger, turn: OutstandingRow) -> JobRow | None:
    row = ledger.jobs.get(turn.callback) if turn.callback else None
    return row if row is not None and isinstance(row.wait, ForCopy) else None


def worker_gone(ledger: Ledger, worker: str) -> None:
    for turn in ledger.outstanding.find(holder=worker):
        heard_of(ledger, turn)


def look_again(ledger: Ledger, sweep_id: str) -> None:
    if (sweep := ledger.sweeps.get(sweep_id)) is not None:
        _review(ledger, sweep)


def open_entries(ledger: Ledger) -> list[FeedEntry]:
    sweeps = ledger.sweeps.find(order_by="posted_at", after=0)
    return [entry for sweep in sweeps for entry in sweep.entries]


def _cut_off(ledger: Ledger, key: str, sweep: SweepRow) -> None:
    cutoff = ledger.cutoffs.get(key) or CutoffRow(key, sweep.id)
    cutoff.sweep = sweep.id
    if sweep.purges:
        cutoff.purge = sweep.id
    ledger.cutoffs.put(cutoff)
    ledger.cancel_horizon = sweep.number


def _revoke_page(ledger: Ledger, sweep: SweepRow, rows: Sequence[JobRow]) -> str | None:
    """Gives the id of the last job that it reached, if it stopped for the page's size."""
    if isinstance(rows, list):  # The rows are in memory, so what they lead to can be fetched in bulk too.
        ledger.outstanding.load(join_key(row.id, row.turn) for row in rows)
        ledger.keys.load(row.extras.key for row in rows if row.extras and row.extras.key)
    page, last = ledger.tx.page(rows), None
    for row in page:
        revoke(ledger, sweep, row)
        last = row.id
    return last if page.is_full else None


def _sweep_ids(ledger: Ledger, sweep: SweepRow, ids: list[str]) -> None:
    ledger.jobs.load(ids)
    for job_id in ids:
        if (row := ledger.jobs.get(job_id)) is not None:
            revoke(ledger, sweep, row)
        elif is_generated(job_id, since=ledger.now - MEMORY):  # A plain job whose notice was lost, perhaps.
            _add_entry_for(ledger, sweep, job_id, 1, running=False)
            sweep.quiet_at = ledger.now + MEMORY


def _sweep_queue(ledger: Ledger, sweep: SweepRow, queue: str) -> None:
    """A job that changes state meanwhile leaves these pages, but is caught as it does."""
    room = PAGE
    for state in HELD_STATES:
        rows = ledger.jobs.find(state=state, queue=queue, order_by="moved", until=sweep.number, limit=room)
        room -= len(rows)
        if _revoke_page(ledger, sweep, rows) or not room:
            _find(ledger, sweep, str(sweep.covered))
            return
    sweep.cursor, sweep.swept_at = None, ledger.now


def _find(ledger: Ledger, sweep: SweepRow, cursor: str) -> None:
    sweep.cursor, cancel = cursor, sweep.cancel
    if cancel is not None and cancel.by == "tag":
        ledger.tx.send(TAGS, Find(sweep.id, cursor, cancel.subjects[0], sweep.number, cancel.purge))
    else:
        ledger.tx.send(TAGS, Find(sweep.id, cursor))


def _add_entry_for(ledger: Ledger, sweep: SweepRow, job_id: str, turn: int, *, running: bool) -> None:
    """Make sure that the feed has an entry that stops this turn."""
    cancel = sweep.cancel
    if cancel is not None and (cancel.by == "tag" or (cancel.by == "queue" and not running)):
        if not sweep.entries:
            _add_entry(ledger, sweep, FeedEntry(sweep.id, cancel.by, cancel.subjects[0], sweep.number))
    else:
        _add_job_entry(ledger, sweep, job_id, turn)


def _add_job_entry(ledger: Ledger, sweep: SweepRow, job_id: str, turn: int) -> None:
    _add_entry(ledger, sweep, FeedEntry(join_key(sweep.id, job_id), "job", job_id, turn))


def _add_entry(ledger: Ledger, sweep: SweepRow, entry: FeedEntry) -> None:
    sweep.entries.append(entry)
    sweep.posted_at = ledger.now
    ledger.tx.send(TAGS, AddEntries([entry]))


def _await_turn(ledger: Ledger, sweep: SweepRow, turn: OutstandingRow) -> bool:
    """Returns whether the sweep did not await this turn already."""
    if sweep.id in turn.sweeps:
        return False
    turn.sweeps.append(sweep.id)
    _keep_outstanding(ledger, turn)
    sweep.outstanding += 1
    sweep.running += turn.running
    return True


def _outstanding(ledger: Ledger, row: JobRow, *, running: bool) -> OutstandingRow:
    key, lane = join_key(row.id, row.turn), join_key(*address_of(row))
    known = ledger.outstanding_turn(row.id, row.turn)
    if known and (known.sweeps or known.number > row.number):  # Otherwise it is of a pruned job with the same id.
        return known
    return OutstandingRow(key, lane, next(ledger.tx.numbers), ledger.now, row.holder, running, [])


def _keep_outstanding(ledger: Ledger, turn: OutstandingRow) -> None:
    ledger.outstanding.put(turn)
    SendMarker(turn.lane).set(ledger.tx, ledger.now + FIRST_MARKER)
    ledger.cancelling = True


def heard_of(ledger: Ledger, turn: OutstandingRow) -> None:
    ledger.outstanding.delete(turn.key)
    if callback := _waiting_callback(ledger, turn):
        ledger.send_out(callback)
    for sweep in filter(None, map(ledger.sweeps.get, turn.sweeps)):
        sweep.outstanding -= 1
        sweep.running -= turn.running
        if not sweep.outstanding:
            sweep.quiet_at = max(sweep.quiet_at, ledger.now)
        _review(ledger, sweep)


def _review(ledger: Ledger, sweep: SweepRow) -> None:
    """Answer the cancel, remove its feed entries and forget it, each as soon as its time has come."""
    tx = ledger.tx
    ledger.sweeps.put(sweep)
    if sweep.cursor is not None:
        return
    cancel, next_look = sweep.cancel, math.inf
    if cancel is not None and not sweep.answered:
        # An attempt that has only just started is not in the ledger yet. `settle` is the time for it to show.
        must_wait = cancel.wait and ledger.cancelling
        if must_wait and tx.now < (settled_at := max(sweep.swept_at, sweep.began_at) + cancel.settle):
            next_look = settled_at
        elif not (must_wait and (sweep.running or _await_late_starts(ledger, sweep, cancel))):
            tx.answer(cancel, sweep.covered)
            sweep.answered = True
    if not sweep.outstanding:
        next_look = min(next_look, _retire(ledger, sweep))
    if next_look < math.inf:
        ReviewSweep(sweep.id).set(tx, next_look)


def _await_late_starts(ledger: Ledger, sweep: SweepRow, cancel: Cancel) -> bool:
    """Jobs that something else ended as ready, and that proved to be running. Returns whether there are any."""
    for turn in ledger.outstanding.find(order_by="holder"):
        job_id, _, number = turn.key.partition("\n")
        row = ledger.jobs.get(job_id) if turn.running else None
        if row is not None and _covers(cancel, sweep.number, row) and _await_turn(ledger, sweep, turn):
            _add_entry_for(ledger, sweep, job_id, int(number), running=True)
    return sweep.running > 0


def _covers(cancel: Cancel, number: int, row: JobRow) -> bool:
    if cancel.by == "id":
        return row.id in cancel.subjects
    stamps = {row.queue: row.number} if cancel.by == "queue" else row.ensure_extras().stamps or {}
    return stamps.get(cancel.subjects[0], number) < number


def _retire(ledger: Ledger, sweep: SweepRow) -> float:
    """Gives the time of the next stage."""
    tx, cancel = ledger.tx, sweep.cancel
    remove_at = max(sweep.quiet_at, sweep.swept_at, sweep.began_at) + STRAGGLER_TIMEOUT
    if tx.now < remove_at:
        return remove_at
    if sweep.entries:
        tx.send(TAGS, RemoveEntries([entry.key for entry in sweep.entries]))
        sweep.entries, sweep.posted_at = [], None
    if cancel is not None:
        if tx.now < remove_at + MEMORY:
            return remove_at + MEMORY
        if cancel.by == "tag" and ledger.any_waiting(ForTask):
            return tx.now + MEMORY  # Its tags are not known yet, and may include this one.
        key = join_key(cancel.by, *cancel.subjects[:1])
        if (cutoff := ledger.cutoffs.get(key)) and cutoff.sweep == sweep.id:
            ledger.cutoffs.delete(key)
    ledger.sweeps.delete(sweep.id)
    return math.inf
