"""A job's steps as others see them, and their removal when the job is pruned or purged."""

import msgspec

from actorq.actors.dispatcher.step_tables import SIGNALS, STEP_LOGS, STEPS, StepLogRow, StepRow, step_key
from actorq.actors.dispatcher.tables import Extras, JobRow
from actorq.actors.dispatcher.timers import Unwind
from actorq.actors.dispatcher.waits import ForSignalOrChild
from actorq.model.status import JobStatus, StepStatus
from actorq.model.steps import SavedStep
from actorq.model.tables import key_range
from actorq.model.times import as_datetime
from actorq.wire.transaction import Transaction

STEPS_LISTED = 1000
DETAIL_BYTES = 200
ERROR_CHARS = 300
# Up to this many steps are deleted by their keys, which takes no query.
FEW_STEPS = 100
# What deleting a step counts for in a transaction's budget.
DELETION_BYTES = 200


def log_of(tx: Transaction, row: JobRow) -> StepLogRow | None:
    return tx.rows(STEP_LOGS).get(row.extras.steps) if row.extras is not None and row.extras.steps else None


def with_steps(tx: Transaction, row: JobRow, status: JobStatus) -> JobStatus:
    if (log := log_of(tx, row)) is None or log.disposal:
        return status
    start, end = key_range(log.key)
    latest = tx.page(tx.rows(STEPS).find(after=start, until=end, descending=True, limit=STEPS_LISTED))
    steps = [_describe(each, tx.now) for each in latest if each.step.state != "forgotten"]
    signals = log.awaited.signals if log.awaited and isinstance(row.wait, ForSignalOrChild) else ()
    return msgspec.structs.replace(status, steps=steps[::-1], awaited_signals=list(signals))


def _describe(row: StepRow, now: float) -> StepStatus:
    step = row.step
    assert step.state != "forgotten"
    is_asleep = step.kind == "sleep" and step.due_at > now
    result = step.value[:DETAIL_BYTES].decode(errors="ignore") + "..." * (len(step.value) > DETAIL_BYTES)
    return StepStatus(
        step.number,
        step.kind,
        step.name,
        row.undo_state or ("waiting" if is_asleep else step.state),
        as_datetime(step.at),
        as_datetime(step.due_at) if step.due_at else None,
        step.error or result or None,
        step.job or None,
    )


def fail_call(step: SavedStep, child: JobStatus) -> None:
    """Keep how the child ended, without its arguments or its history."""
    brief = msgspec.structs.replace(child, history=[], traceback=None, meta={})
    step.state, step.value, step.hints = "failed", msgspec.msgpack.encode(brief), b""
    step.error = f"{child.state}: {child.explanation}"[:ERROR_CHARS]


def purge(tx: Transaction, extras: Extras, status: JobStatus) -> None:
    """Erase a purged job's steps once it has been undone, and the copy of its ending that its parent has."""
    if extras.steps and (log := tx.rows(STEP_LOGS).get(extras.steps)):
        log.disposal = "purge"
        tx.rows(STEP_LOGS).put(log)
        Unwind(log.key).set(tx, tx.now)
    if extras.parent_step and not extras.is_cleanup:
        row = tx.rows(STEPS).get(step_key(*extras.parent_step))
        if row is not None and row.step.state in ("done", "failed"):
            fail_call(row.step, status)
            tx.rows(STEPS).put(row)


def prune(tx: Transaction, key: str) -> None:
    if (log := tx.rows(STEP_LOGS).get(key)) is None or log.disposal:
        return
    if log.is_undoing:
        log.disposal = "prune"
        tx.rows(STEP_LOGS).put(log)
    else:
        delete(tx, log)


def delete(tx: Transaction, log: StepLogRow) -> None:
    tx.budget.spend(DELETION_BYTES * log.last_number)
    if log.last_number > FEW_STEPS:
        tx.rows(STEPS).delete_range(*key_range(log.key))
    else:
        for number in range(1, log.last_number + 1):
            tx.rows(STEPS).delete(step_key(log.key, number))
    if log.has_signals:
        tx.rows(SIGNALS).delete_range(*key_range(log.key))
    tx.rows(STEP_LOGS).delete(log.key)
