"""What follows when a durable function ends badly: its children are cancelled, then its steps undone, newest first.

A kick forgets what was undone, and a purge erases the steps once nothing needs them.
"""

from actorq.actors.dispatcher import admission, cancels, step_records, steps
from actorq.actors.dispatcher.groups import pass_result
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.step_records import log_of
from actorq.actors.dispatcher.step_tables import SIGNALS, STEP_LOGS, STEPS, StepLogRow, StepRow, step_key
from actorq.actors.dispatcher.tables import JobRow
from actorq.actors.dispatcher.timers import Unwind
from actorq.model.tables import join_key, key_range
from actorq.wire.codec import decode_job, encode

PAGE = 1000


def job_ended(ledger: Ledger, row: JobRow) -> None:
    extras, logs = row.ensure_extras(), ledger.tx.rows(STEP_LOGS)
    if row.state != "done" and (log := log_of(ledger.tx, row)) and not log.is_undoing:
        log.is_undoing, log.cancelled_until, log.stamps = True, 0, extras.stamps
        log.next_undo, log.newest_undo = log.newest_undo, 0
        advance(ledger, log)
    if extras.parent_step is None or (log := logs.get(extras.parent_step[0])) is None:
        return
    if (saved := ledger.tx.rows(STEPS).get(step_key(*extras.parent_step))) is None:
        return
    if extras.is_cleanup:
        saved.undo_state = "undone" if row.state == "done" else "undo failed"
        ledger.tx.rows(STEPS).put(saved)
        log.undo_job = "" if log.undo_job == row.id else log.undo_job
    else:
        steps.child_ended(ledger, row, log, saved)
    if log.is_undoing:
        advance(ledger, log)


def go_on(ledger: Ledger, key: str) -> None:
    if log := ledger.tx.rows(STEP_LOGS).get(key):
        advance(ledger, log)


def advance(ledger: Ledger, log: StepLogRow) -> None:
    ledger.tx.rows(STEP_LOGS).put(log)
    if log.is_undoing:
        if log.children and log.cancelled_until < log.last_number:
            _cancel_children(ledger, log)
        if log.children or log.undo_job:
            return
        if log.next_undo and (saved := ledger.tx.rows(STEPS).get(step_key(log.key, log.next_undo))):
            _start_undo(ledger, log, saved)
            return
        log.is_undoing = False
    if log.disposal == "purge":
        _erase(ledger, log)
    elif log.disposal == "prune":
        step_records.delete(ledger.tx, log)


def _cancel_children(ledger: Ledger, log: StepLogRow) -> None:
    """A page of them."""
    after, until = step_key(log.key, max(log.cancelled_until, min(log.children) - 1)), key_range(log.key)[1]
    ids = []
    for saved in ledger.tx.page(ledger.tx.rows(STEPS).find(after=after, until=until, limit=PAGE)):
        log.cancelled_until = saved.step.number
        if saved.step.kind == "call" and saved.step.state == "waiting":
            ids.append(saved.step.job)
    cancels.cancel_ids(ledger, ids, f"cancelled with its parent, job {log.job}")
    if log.cancelled_until < log.last_number:
        Unwind(log.key).set(ledger.tx, ledger.now)


def _start_undo(ledger: Ledger, log: StepLogRow, saved: StepRow) -> None:
    step, job = saved.step, decode_job(saved.step.undo)
    pass_result(job, step.undo_into, step.value, step.hints)
    tags, job.tags, job.enqueued_at = job.tags, (), ledger.now
    step.job, saved.undo_state = job.id, "undoing"
    ledger.tx.rows(STEPS).put(saved)
    log.undo_job, log.next_undo = job.id, saved.previous_undo
    log.undone_from = min(log.undone_from or step.number, step.first_uuid or step.number)
    ledger.tx.warn(f"Job {log.job} did not end as done, so job {job.id} of task {job.task} undoes step {step.name!r}.")
    row = ledger.create(job.id, job.task, job.queue, encode(job), ledger.now)
    row.ensure_extras().parent_step = (log.key, step.number)
    ledger.make_cleanup(row, dict.fromkeys(tags, row.number) | (log.stamps or {}))
    admission.route(ledger, row, job)


def _erase(ledger: Ledger, log: StepLogRow) -> None:
    """A page of the steps, with their child jobs and undo jobs."""
    tx, (start, end) = ledger.tx, key_range(log.key)
    tx.erased = True
    rows = tx.rows(STEPS).find(after=start, until=end, limit=PAGE)
    for saved in (page := tx.page(rows)):
        tx.rows(STEPS).delete(saved.key)
        if saved.step.job and (row := ledger.jobs.get(saved.step.job)):
            ledger.purge(row)
    if page.is_full or len(rows) == PAGE:
        Unwind(log.key).set(tx, tx.now)
    else:
        step_records.delete(tx, log)


def refusal_of_kick(ledger: Ledger, row: JobRow) -> str:
    if (log := log_of(ledger.tx, row)) is None or not log.is_undoing:
        return ""
    what = f"undo job {log.undo_job}" if log.undo_job else "its cancelled child jobs"
    return f"Job {row.id} is being undone. Kick it when {what} and the rest have ended."


def kick(ledger: Ledger, row: JobRow) -> None:
    """Forget saved errors and all from the oldest undone step on, and accept the arguments that have changed."""
    if (log := log_of(ledger.tx, row)) is None:
        return
    tx, (start, end) = ledger.tx, key_range(log.key)
    for saved in tx.rows(STEPS).find(after=start, until=end):
        step = saved.step
        has_timed_out = step.state == "waiting" and 0 < step.due_at <= ledger.now
        if step.state in ("failed", "forgotten") or has_timed_out or 0 < log.undone_from <= step.number:
            tx.rows(STEPS).delete(saved.key)
            if step.signal is not None and (signal := tx.rows(SIGNALS).get(join_key(log.key, step.signal[1]))):
                steps.mark_unread(ledger, log, signal)
        elif step.name == log.changed and step.nth:
            step.nth = 0
            tx.rows(STEPS).put(saved)
    log.seed = b"" if log.undone_from else log.seed
    log.undone_from, log.changed = 0, ""
    tx.rows(STEP_LOGS).put(log)
