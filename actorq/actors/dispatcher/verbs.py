"""What an operator can do to a job by its id."""

from actorq.actors.dispatcher import admission, by_hand, cancels, groups, strays
from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import JobRow
from actorq.wire.codec import decode_job, encode
from actorq.wire.messages import Unreadable
from actorq.wire.operations import Pacing, Steer, Steered, Verb

# "taken" is running by hand. A job that a worker runs can only be cancelled.
ALLOWED: dict[Verb, tuple[str, ...]] = {
    "ack": ("taken",),
    "delete": ("taken", "buried", "ready", "delayed", "waiting"),
    "delay": ("taken", "ready", "delayed"),
    "bury": ("taken", "ready", "delayed", "waiting"),
    "kick": ("buried",),
    "resend": ("ready", "delayed", "taken"),
}


def steer(life: Lifecycle, question: Steer) -> Steered:
    life.jobs.load(question.ids)
    rows: dict[str, JobRow] = {}  # By their own ids, since that of a merged duplicate leads to another job.
    repeated = 0
    for job_id in dict.fromkeys(question.ids):
        row = life.visible(job_id)
        if (known := row or life.jobs.get(job_id)) and known.ties and known.ties.steered_by == question.request:
            repeated += 1
            continue
        refusal = _refusal(life, row, question.verb) if row else ""
        if row is not None and not refusal:
            rows[row.id] = row
        elif not question.lenient:
            return Steered(0, unknown="" if row else job_id, refusal=refusal)
    for row in () if question.dry_run else rows.values():
        row.tie().steered_by = question.request
        _apply(life, row, question)
    return Steered(len(rows) + repeated)


def _refusal(life: Lifecycle, row: JobRow, verb: Verb) -> str:
    state = "taken" if by_hand.is_taken(row) else row.state
    if state == "ready" and (row.may_be_running or (verb == "resend" and row.is_leased)):
        state = "running"
    if state not in ALLOWED[verb]:
        fix = " To stop it, cancel it." if state == "running" else ""
        return f"Job {row.id} is {state}, and {verb} needs one that is {' or '.join(ALLOWED[verb])}.{fix}"
    if verb == "kick" and row.task == strays.UNREADABLE_TASK:
        for message in strays.reread(life, row)[1]:
            if isinstance(message, Unreadable):
                return f"Job {row.id} is still unreadable: {message.reason}."
    return ""


def _apply(life: Lifecycle, row: JobRow, question: Steer) -> None:
    if by_hand.is_taken(row):
        cancels.turn_over(life, row.id, row.turn, row.holder)
    elif row.state == "ready" and question.verb != "resend":
        cancels.withdraw(life, row, "job")  # It may have started since the last report.
    match question.verb:
        case "ack":
            life.end(row, "done")
        case "bury":
            if not life.cancel_if_covered(row):
                life.end(row, "buried", "buried by hand")
        case "delay":
            row.last_delay = _next_delay(row, question.pacing)
            life.note(row, "delayed", f"by hand, for {row.last_delay:.3g} s")
            life.next_turn(row, life.now + row.last_delay, "delayed by hand")
        case "delete":
            life.delete(row)
        case "kick" if row.task == strays.UNREADABLE_TASK:
            address, messages = strays.reread(life, row)
            for message in messages:
                life.step.send(address, message)
            life.end(row, "done", "replayed")
        case "kick":
            _kick(life, row)
        case "resend":
            row.losses = row.losses or 1
            life.note(row, "resent", "the broker no longer had it")
            life.next_turn(row, row.due_at, row.reason)


def _next_delay(row: JobRow, pacing: Pacing) -> float:
    if pacing.seconds is not None:
        return pacing.seconds
    job = decode_job(row.job)
    last = row.last_delay or max(job.due_at - job.enqueued_at, 0)
    return min(max(last * pacing.factor, pacing.shortest), pacing.longest)


def _kick(life: Lifecycle, row: JobRow) -> None:
    """A new life: all its attempts again, no deadline, and out of reach of earlier cancels.

    Its batch or graph has counted it as buried, and does not hear of it again.
    """
    job = decode_job(row.job)
    row.last_delay = row.last_delay or max(job.due_at - job.enqueued_at, 0)
    if job.due_at or job.deadline:
        job.due_at = job.deadline = 0.0
        row.job = encode(job)
    life.note(row, "buried", row.reason, row.changed_at)
    life.note(row, "kicked")
    life.revive(row)
    job.inherited = None
    ties = row.ties
    if ties is not None and ties.membership is not None and ties.membership.waits and ties.briefing is None:
        groups.await_group(life, row, ties.membership)
    else:
        admission.route(life, row, job)
