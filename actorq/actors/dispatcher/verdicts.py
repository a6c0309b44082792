"""What follows from the way a turn ended."""

from actorq.actors.dispatcher import cancels, cron, deadlocks, gates
from actorq.actors.dispatcher.admission import await_newer_worker
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.records import without_arguments
from actorq.actors.dispatcher.step_records import log_of
from actorq.actors.dispatcher.step_tables import STEP_LOGS
from actorq.actors.dispatcher.tables import JobRow
from actorq.actors.dispatcher.waits import ForSignalOrChild
from actorq.model.steps import Awaited
from actorq.wire.codec import decode_job
from actorq.wire.messages import Verdict

MAX_CRASHES = 3


def apply(ledger: Ledger, verdict: Verdict) -> None:
    row = ledger.open_turn(verdict.id, verdict.turn, verdict.task, verdict.queue, verdict.job)
    if row is None and verdict.outcome == "done" and ledger.outstanding_turn(verdict.id, verdict.turn):
        row = _stopped_too_late(ledger, verdict)
    # If this worker had only a spare copy of the turn, or gave its attempt up, the one that holds the turn decides.
    has_outcome = verdict.started_at and verdict.outcome != "returned"
    if row is not None and (has_outcome or row.holder in (None, verdict.worker)):
        row.worker, row.progress = verdict.worker, verdict.progress
        if verdict.erase:
            cron.erase_arguments(ledger, row, verdict.erase)
            row.job, ledger.tx.erased = without_arguments(row.job, verdict.erase), True
        if verdict.started_at:
            row.attempt, row.started_at = verdict.attempt, verdict.started_at
            ledger.attempts.append(verdict)
        if verdict.signals and not (row.extras and row.extras.cancel_reason):
            ledger.free_gates(row, verdict.signals)
        if verdict.outcome == "done":
            row.result, row.result_hints = verdict.result, verdict.result_hints
            row.error = row.traceback = ""
            ledger.end(row, "done", verdict.reason, verdict)
        elif not ledger.cancel_if_covered(row, verdict):
            _apply_setback(ledger, row, verdict)
    if ledger.cancelling:
        cancels.verdict_heard(ledger, verdict)


def _stopped_too_late(ledger: Ledger, verdict: Verdict) -> JobRow | None:
    """It was cancelled, buried or delayed before the ledger knew that it ran. Gives it, if it can still be done."""
    row = ledger.visible(verdict.id)
    if row is None or row.state not in ("cancelled", "buried", "delayed"):
        return None
    if row.state == "delayed" or row.ensure_extras().membership is None:
        return row
    ledger.note(row, "finished", f"it ran to its end, after its batch or graph had counted it as {row.state}")
    ledger.jobs.put(row)
    return None


def _apply_setback(ledger: Ledger, row: JobRow, verdict: Verdict) -> None:
    row.overran &= not verdict.started_at
    row.failures = verdict.attempt - 1
    if verdict.error:
        row.error, row.traceback = verdict.error, verdict.traceback
    if verdict.outcome not in ("unknown", "returned"):
        row.unknown_since = 0.0
    match verdict.outcome:
        case "buried" | "discarded":
            ledger.end(row, verdict.outcome, verdict.reason, verdict)
        case "cancelled":
            ledger.end(row, "cancelled", "cancelled by its id", verdict)
        case "gated":
            gates.join(ledger, row, verdict.gates, verdict.reason)
        case "rerouted":
            ledger.note(row, "rerouted", f"to {verdict.to_queue}, since {verdict.reason}")
            ledger.reroute(row, verdict.to_queue)
            # A worker adds the order key to a job whose producer did not know that its task has one.
            ledger.place(row, verdict.placement)
            if not deadlocks.cancel_if_deadlocked(ledger, row):
                ledger.next_turn(row)
        case "retry":
            row.failures = verdict.attempt
            ledger.note(row, "failed", verdict.error, verdict.ended_at)
            ledger.next_turn(row, verdict.due_at, f"attempt {verdict.attempt} failed")
        case "released":
            row.releases += 1
            ledger.note(row, "released", verdict.reason, verdict.ended_at)
            ledger.next_turn(row, verdict.due_at, "released by its task")
        case "suspended":
            _suspend(ledger, row, verdict)
        case "unknown":
            await_newer_worker(ledger, row, verdict.reason)
        case "crashed":
            lose(ledger, row, verdict.reason, own_doing=True)
        case "returned":
            if verdict.started_at:
                ledger.note(row, "interrupted", verdict.reason, verdict.ended_at)
            ledger.next_turn(row, spread=True)


def _suspend(ledger: Ledger, row: JobRow, verdict: Verdict) -> None:
    """A durable function waits. At its deadline it goes out again, for a worker to bury it."""
    ledger.close_turn(row)
    row.error = row.traceback = ""
    due_at = min(filter(None, (verdict.due_at, decode_job(row.job or verdict.job).deadline)), default=0.0)
    if (log := log_of(ledger.tx, row)) is None or verdict.awaited in (None, Awaited()):
        ledger.schedule(row, due_at, verdict.reason)
        return
    log.awaited = verdict.awaited
    ledger.tx.rows(STEP_LOGS).put(log)
    if log.has_what_it_awaits or 0 < due_at <= ledger.now:  # It came while the job was still running.
        ledger.send_out(row)
    else:
        ledger.park(row, ForSignalOrChild(), verdict.reason, due_at)


def lose(ledger: Ledger, row: JobRow, how: str, *, own_doing: bool) -> None:
    """The process that ran this job died. That costs no attempt, but a job that keeps causing it is buried."""
    row.losses += 1
    row.crashes += own_doing
    ledger.note(row, "crashed" if own_doing else "lost", how)
    ledger.tx.error(f"Job {row.id} of task {row.task} {'crashed' if own_doing else 'lost its process'}: {how}.")
    if own_doing and row.crashes == 1:  # Further crashes, and the burial for them, would only repeat the report.
        ledger.report_failure(row, "crashed", how)
    if ledger.cancel_if_covered(row):
        return
    if row.crashes >= MAX_CRASHES:
        ledger.end(row, "buried", f"it crashed its process {row.crashes} times; the last time, {how}", report=False)
    elif row.job:
        ledger.next_turn(row, spread=True)
    else:
        ledger.unlease(row)  # The worker never sent the job, so it never acked it either.
