"""Durable functions while they live: their steps are saved and loaded, and signals and children wake them.

Whatever a worker sends counts only while it holds the turn, and changes nothing if it arrives twice.
"""

from collections.abc import Iterable

from actorq.actors.dispatcher import admission, leases
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.records import record
from actorq.actors.dispatcher.step_records import fail_call, log_of
from actorq.actors.dispatcher.step_tables import SIGNALS, STEP_LOGS, STEPS, SignalRow, StepLogRow, StepRow, step_key
from actorq.actors.dispatcher.tables import JobRow
from actorq.actors.dispatcher.waits import ForSignalOrChild
from actorq.model.status import ENDED
from actorq.model.steps import MAX_UNREAD_BYTES, MAX_UNREAD_SIGNALS, SavedStep
from actorq.model.tables import join_key, key_range
from actorq.wire.codec import decode_job
from actorq.wire.messages import Lease
from actorq.wire.steps import ArgumentsChanged, DropSignal, LoadSteps, SaveStep, SendSignal, StepPage, TurnMessage

PAGE = 5000
# A step's state only moves forward.
_STAGES = {"waiting": 0, "done": 1, "failed": 1, "forgotten": 2}


def prefetch(ledger: Ledger, ids: Iterable[str]) -> None:
    rows = filter(None, map(ledger.jobs.get, ids))
    ledger.tx.rows(STEP_LOGS).load(row.extras.steps for row in rows if row.extras and row.extras.steps)


def load(ledger: Ledger, question: LoadSteps) -> StepPage | None:
    row = ledger.jobs.get(question.lease.id) if leases.claim(ledger, question.lease) else None
    if row is None:
        return None
    tx, log = ledger.tx, _open_log(ledger, row)
    if not log.seed:
        log.seed = question.seed
        tx.rows(STEP_LOGS).put(log)
    steps, more = list[SavedStep](), False
    if question.after < log.last_number:
        rows = tx.rows(STEPS).find(after=step_key(log.key, question.after), until=key_range(log.key)[1], limit=PAGE)
        page = tx.page(rows)
        steps = [each.step for each in page]
        more = page.is_full or len(rows) == PAGE
    unread = tx.rows(SIGNALS).find(unread_in=log.key, order_by="number") if log.unread and not more else ()
    return StepPage(steps, more, [each.signal for each in unread], log.last_number, log.seed)


def lease_ahead(ledger: Ledger, lease: Lease, seed: bytes) -> bytes:
    row = ledger.jobs.get(lease.id) if leases.grant(ledger, lease) else None
    if row is None or row.ensure_extras().steps:
        return b""
    log = _open_log(ledger, row)
    log.seed = seed + log.key.encode()
    return log.seed


def apply(ledger: Ledger, message: TurnMessage) -> None:
    row = ledger.jobs.get(message.id)
    if row is None or row.turn != message.turn or row.holder != message.worker:
        return
    log = _open_log(ledger, row)
    ledger.tx.rows(STEP_LOGS).put(log)
    match message:
        case SaveStep():
            _save(ledger, row, log, message)
        case DropSignal():
            if signal := _mark_read(ledger, log, message.signal_id):
                signal.signal.value = signal.signal.hints = b""
                ledger.note(row, "signal dropped", message.reason)
                ledger.jobs.put(row)
        case ArgumentsChanged():
            log.changed = message.name


def _save(ledger: Ledger, row: JobRow, log: StepLogRow, message: SaveStep) -> None:
    step, steps = message.step, ledger.tx.rows(STEPS)
    key = step_key(log.key, step.number)
    known = steps.get(key) if step.number <= log.last_number else None
    if known is not None and _STAGES[known.step.state] >= _STAGES[step.state]:
        return
    log.last_number = max(log.last_number, step.number)
    steps.put(saved := StepRow(key, step))
    if step.undo:
        saved.previous_undo, log.newest_undo = log.newest_undo, step.number
    if step.signal is not None and (signal := _mark_read(ledger, log, step.signal[1])):
        step.value, step.hints = signal.signal.value, signal.signal.hints
    if step.is_progress:
        _count_attempts_anew(ledger, row)
    if message.child:
        job = decode_job(message.child)
        log.children[step.group] = log.children.get(step.group, 0) + 1
        child = ledger.create(job.id, job.task, job.queue or row.queue, message.child, ledger.now)
        extras = child.ensure_extras()
        extras.parent_step = (log.key, step.number)
        extras.serves_cleanup = row.is_cleanup or row.ensure_extras().serves_cleanup
        admission.route(ledger, child, job)


def _count_attempts_anew(ledger: Ledger, row: JobRow) -> None:
    if row.failures or row.losses or row.crashes:
        row.failures = row.losses = row.crashes = 0
        ledger.jobs.put(row)


def _open_log(ledger: Ledger, row: JobRow) -> StepLogRow:
    if (log := log_of(ledger.tx, row)) is None:
        log = StepLogRow(str(next(ledger.tx.numbers)), row.id)
        row.ensure_extras().steps = log.key
        ledger.jobs.put(row)
        ledger.tx.rows(STEP_LOGS).put(log)
    return log


# Signals


def signal(ledger: Ledger, question: SendSignal) -> str | None:
    """Gives why the signal is refused, "" if it is stored, or None if there is no such job."""
    if (row := ledger.visible(question.id)) is None:
        return None
    sent, signals, log = question.signal, ledger.tx.rows(SIGNALS), log_of(ledger.tx, row)
    if log is not None and log.has_signals and signals.get(join_key(log.key, sent.id)) is not None:
        return ""
    if row.state in ENDED:
        fix = " Kick it first." if row.state == "buried" else ""
        return f"Job {row.id} has ended as {row.state}, so it cannot read signal {sent.name!r}.{fix}"
    log = _open_log(ledger, row)
    size = log.unread_bytes + len(sent.value) + len(sent.hints)
    if sum(log.unread.values()) >= MAX_UNREAD_SIGNALS or size > MAX_UNREAD_BYTES:
        return (
            f"Job {row.id} can have {MAX_UNREAD_SIGNALS:,} unread signals, of {MAX_UNREAD_BYTES:,} bytes in all. "
            "Send this one when it has read some, and check that it waits for their names."
        )
    sent.at, log.has_signals = ledger.now, True
    mark_unread(ledger, log, SignalRow(join_key(log.key, sent.id), next(ledger.tx.numbers), sent, None))
    _wake_if_due(ledger, row, log)
    return ""


def mark_unread(ledger: Ledger, log: StepLogRow, row: SignalRow) -> None:
    row.unread_in = log.key
    _count_unread(ledger, log, row, 1)


def _mark_read(ledger: Ledger, log: StepLogRow, signal_id: str) -> SignalRow | None:
    row = ledger.tx.rows(SIGNALS).get(join_key(log.key, signal_id))
    if row is not None and row.unread_in is not None:
        row.unread_in = None
        _count_unread(ledger, log, row, -1)
    return row


def _count_unread(ledger: Ledger, log: StepLogRow, row: SignalRow, change: int) -> None:
    if count := log.unread.pop(row.signal.name, 0) + change:
        log.unread[row.signal.name] = count
    log.unread_bytes += change * (len(row.signal.value) + len(row.signal.hints))
    ledger.tx.rows(SIGNALS).put(row)
    ledger.tx.rows(STEP_LOGS).put(log)


# Children


def child_ended(ledger: Ledger, child: JobRow, log: StepLogRow, saved: StepRow) -> None:
    step = saved.step
    if step.state != "waiting":  # It was buried and kicked. The parent has had its answer.
        return
    is_done = child.state == "done" and not child.ensure_extras().purged
    if is_done:
        step.state, step.value, step.hints = "done", child.result, child.result_hints
    else:
        fail_call(step, record(child).status)
    if count := log.children.pop(step.group) - 1:
        log.children[step.group] = count
    ledger.tx.rows(STEPS).put(saved)
    ledger.tx.rows(STEP_LOGS).put(log)
    if (parent := ledger.jobs.get(log.job)) and parent.ensure_extras().steps == log.key and parent.state not in ENDED:
        if is_done:
            _count_attempts_anew(ledger, parent)
        _wake_if_due(ledger, parent, log)


def _wake_if_due(ledger: Ledger, row: JobRow, log: StepLogRow) -> None:
    if isinstance(row.wait, ForSignalOrChild) and log.has_what_it_awaits:
        ledger.send_out(row)
