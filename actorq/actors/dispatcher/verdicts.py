"""What follows from the way a turn ended."""

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.admission import await_newer_worker
from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import JobRow
from actorq.wire.addresses import COORDINATOR
from actorq.wire.codec import decode_job
from actorq.wire.gates import GateTicket
from actorq.wire.messages import Verdict

MAX_CRASHES = 3


def apply(life: Lifecycle, verdict: Verdict) -> None:
    row = life.open_turn(verdict.id, verdict.turn, verdict.task, verdict.queue, verdict.job)
    if row is None and verdict.outcome == "done" and life.outstanding_turn(verdict.id, verdict.turn):
        row = _stopped_too_late(life, verdict)
    # If this worker had only a spare copy of the turn, or gave its attempt up, the one that holds the turn decides.
    has_outcome = verdict.started_at and verdict.outcome != "returned"
    if row is not None and (has_outcome or row.holder in (None, verdict.worker)):
        row.worker, row.progress = verdict.worker, verdict.progress
        if verdict.started_at:
            row.attempt, row.started_at = verdict.attempt, verdict.started_at
            life.attempts.append(verdict)
        if verdict.signals and not (row.ties and row.ties.doom):
            life.free_gates(row, verdict.signals)
        if verdict.outcome == "done":
            row.result = verdict.result
            row.error = row.traceback = ""
            life.end(row, "done", verdict.reason, verdict.ended_at)
        elif not life.cancel_if_covered(row):
            _apply_setback(life, row, verdict)
    if life.cancelling:
        cancels.turn_over(life, verdict.id, verdict.turn, verdict.worker)


def _stopped_too_late(life: Lifecycle, verdict: Verdict) -> JobRow | None:
    """It was cancelled, buried or delayed before the ledger knew that it ran. Gives it, if it can still be done."""
    row = life.visible(verdict.id)
    if row is None or row.state not in ("cancelled", "buried", "delayed"):
        return None
    if row.state == "delayed" or row.tie().membership is None:
        return row
    life.note(row, "finished", f"it ran to its end, after its batch or graph had counted it as {row.state}")
    life.jobs.put(row)
    return None


def _apply_setback(life: Lifecycle, row: JobRow, verdict: Verdict) -> None:
    row.overran &= not verdict.started_at
    row.failures = verdict.attempt - 1
    if verdict.error:
        row.error, row.traceback = verdict.error, verdict.traceback
    if verdict.outcome not in ("unknown", "returned"):
        row.unknown_since = 0.0
    match verdict.outcome:
        case "buried" | "discarded":
            life.end(row, verdict.outcome, verdict.reason, verdict.ended_at)
        case "cancelled":
            life.end(row, "cancelled", "cancelled by its id", verdict.ended_at)
        case "gated":
            life.close_turn(row)
            # At its deadline it goes out again, for a worker to bury it and call its callbacks.
            life.park(row, "waiting", verdict.reason, due_at=decode_job(row.job).deadline)
            row.tie().gated = True
            ticket = GateTicket(row.id, row.turn, row.number, list(verdict.gates), life.carrier(row))
            life.step.send(COORDINATOR, ticket)
        case "rerouted":
            life.note(row, "rerouted", f"to {verdict.to_queue}, since {verdict.reason}")
            life.reroute(row, verdict.to_queue)
            life.next_turn(row)
        case "retry":
            row.failures = verdict.attempt
            life.note(row, "failed", verdict.error, verdict.ended_at)
            life.next_turn(row, verdict.due_at, f"attempt {verdict.attempt} failed")
        case "released":
            row.releases += 1
            life.note(row, "released", verdict.reason, verdict.ended_at)
            life.next_turn(row, verdict.due_at, "released by its task")
        case "unknown":
            await_newer_worker(life, row, verdict.reason)
        case "crashed":
            lose(life, row, verdict.reason, own_doing=True)
        case "returned":
            if verdict.started_at:
                life.note(row, "interrupted", verdict.reason, verdict.ended_at)
            life.next_turn(row, spread=True)


def lose(life: Lifecycle, row: JobRow, how: str, *, own_doing: bool) -> None:
    """The process that ran this job died. That costs no attempt, but a job that keeps causing it is buried."""
    row.losses += 1
    row.crashes += own_doing
    life.note(row, "crashed" if own_doing else "lost", how)
    if life.cancel_if_covered(row):
        return
    if row.crashes >= MAX_CRASHES:
        life.end(row, "buried", f"it crashed its process {row.crashes} times; the last time, {how}")
    elif row.job:
        life.next_turn(row, spread=True)
    else:
        life.unlease(row)  # The worker never sent the job, so it never acked it either.
