"""What an operator can do to a job by its id."""

from actorq.actors.dispatcher import admission, cancels, dead_letters, groups, manual, resumption, undo
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import JobRow
from actorq.wire.codec import decode_job, encode
from actorq.wire.messages import Unreadable
from actorq.wire.operations import AdminCommand, AdminResult, Pacing, Verb

# "taken" is running by hand. A job that a worker runs can only be cancelled.
ALLOWED: dict[Verb, tuple[str, ...]] = {
    "ack": ("taken",),
    "delete": ("taken", "buried", "ready", "delayed", "waiting"),
    "delay": ("taken", "ready", "delayed"),
    "bury": ("taken", "ready", "delayed", "waiting"),
    "kick": ("buried",),
    "resend": ("ready", "delayed", "taken"),
}


def run_command(ledger: Ledger, question: AdminCommand) -> AdminResult:
    ledger.jobs.load(question.ids)
    chosen: dict[str, None] = {}  # Their own ids, since that of a merged duplicate leads to another job.
    repeated = 0
    for job_id in dict.fromkeys(question.ids):
        row = ledger.visible(job_id)
        if (known := row or ledger.jobs.get(job_id)) and known.extras and known.extras.last_command == question.request:
            repeated += 1
            continue
        refusal = _refusal(ledger, row, question.verb) if row else ""
        if row is not None and not refusal:
            chosen[row.id] = None
        elif not question.lenient:
            return AdminResult(0, unknown="" if row else job_id, refusal=refusal)
    for row in () if question.dry_run else filter(None, map(ledger.jobs.get, chosen)):
        row.ensure_extras().last_command = question.request
        _apply(ledger, row, question)
    return AdminResult(len(chosen) + repeated)


def _refusal(ledger: Ledger, row: JobRow, verb: Verb) -> str:
    state = "taken" if manual.is_taken(row) else row.state
    if state == "ready" and (row.may_be_running or (verb == "resend" and row.is_leased)):
        state = "running"
    if state not in ALLOWED[verb]:
        fix = " To stop it, cancel it." if state == "running" else ""
        return f"Job {row.id} is {state}, and {verb} needs one that is {' or '.join(ALLOWED[verb])}.{fix}"
    if verb == "kick" and row.task == dead_letters.UNREADABLE_TASK:
        for message in dead_letters.reread(ledger, row)[1]:
            if isinstance(message, Unreadable):
                return f"Job {row.id} is still unreadable: {message.reason}."
    return undo.refusal_of_kick(ledger, row) if verb == "kick" else ""


def _apply(ledger: Ledger, row: JobRow, question: AdminCommand) -> None:
    if manual.is_taken(row):
        cancels.turn_over(ledger, row.id, row.turn, row.holder)
    elif row.is_out and question.verb != "resend":
        cancels.withdraw(ledger, row, "job")  # It may have started since the last report.
    match question.verb:
        case "ack":
            ledger.end(row, "done")
        case "bury":
            if not ledger.cancel_if_covered(row):
                ledger.end(row, "buried", "buried by hand", report=False)
        case "delay":
            row.last_delay = _next_delay(row, question.pacing)
            ledger.note(row, "delayed", f"by hand, for {row.last_delay:.3g} s")
            ledger.next_turn(row, ledger.now + row.last_delay, "delayed by hand")
        case "delete":
            ledger.delete(row)
        case "kick" if row.task == dead_letters.UNREADABLE_TASK:
            address, messages = dead_letters.reread(ledger, row)
            for message in messages:
                ledger.tx.send(address, message)
            ledger.end(row, "done", "replayed")
        case "kick":
            _kick(ledger, row)
        case "resend":
            row.losses = row.losses or 1
            ledger.note(row, "resent", "the broker no longer had it")
            ledger.next_turn(row, row.due_at, row.reason)


def _next_delay(row: JobRow, pacing: Pacing) -> float:
    if pacing.seconds is not None:
        return pacing.seconds
    job = decode_job(row.job)
    last = row.last_delay or max(job.due_at - job.enqueued_at, 0)
    return min(max(last * pacing.factor, pacing.shortest), pacing.longest)


def _kick(ledger: Ledger, row: JobRow) -> None:
    """A new life: all its attempts again, no deadline, and out of reach of earlier cancels.

    A batch has counted it as buried, and does not count it again.
    """
    job = decode_job(row.job)
    row.last_delay = row.last_delay or max(job.due_at - job.enqueued_at, 0)
    if job.due_at or job.deadline:
        job.due_at = job.deadline = 0.0
        row.job = encode(job)
    ledger.note(row, "buried", row.reason, row.changed_at)
    ledger.note(row, "kicked")
    undo.kick(ledger, row)
    resumption.resume_followers(ledger, row)
    ledger.revive(row)
    job.inherited = None
    extras = row.extras
    if extras is not None and extras.membership is not None and extras.membership.waits and extras.inputs is None:
        groups.await_group(ledger, row, extras.membership)
    else:
        admission.route(ledger, row, job, is_kick=True)
