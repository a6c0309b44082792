"""A job's row as others see it: the answer to a question, and what is left after a purge."""

import msgspec

from actorq.actors.dispatcher import step_records
from actorq.actors.dispatcher.tables import OUTPUTS, Extras, HistoryLine, JobRow
from actorq.actors.dispatcher.timers import EraseCopies, EraseErrors
from actorq.model.envelope import Envelope
from actorq.model.groups import member_id, skipped_key
from actorq.model.listings import JobSummary
from actorq.model.placement import UNPLACED
from actorq.model.secret import PLACEHOLDER
from actorq.model.status import ENDED, Event, JobStatus
from actorq.model.tables import join_key
from actorq.model.times import as_datetime
from actorq.wire.addresses import BATCHES, COORDINATOR
from actorq.wire.codec import decode_job, encode
from actorq.wire.gates import JobPurged
from actorq.wire.groups import MemberPurged
from actorq.wire.record import Record
from actorq.wire.transaction import Transaction

ARGS_SHOWN = 200
ERROR_SHOWN = 300


def record(row: JobRow, hindrance: str = "") -> Record:
    job = decode_job(row.job) if row.job else None
    extras = row.extras or Extras()
    placement = extras.position.placement if extras.position else UNPLACED
    # The steps that every job takes are read from its fields, so that a plain one stores no history.
    history = [HistoryLine(job.enqueued_at, "enqueued")] if job else []
    history += row.history
    if row.started_at and (row.state == "running" or row.state == "done"):
        history.append(HistoryLine(row.started_at, "started", row.attempt, row.worker))
    if row.state in ENDED:
        history.append(HistoryLine(row.changed_at, row.state, row.attempt, row.worker, row.reason))
    status = JobStatus(
        id=row.id,
        task=row.task,
        queue=row.queue,
        state=row.state,
        reason=row.reason or hindrance or None,
        due_at=as_datetime(row.due_at) if row.due_at else None,
        worker=row.worker or None,
        attempt=row.attempt,
        args=None,
        tags=list(extras.stamps or ()),
        progress=row.progress,
        batch=extras.membership.group if extras.membership else None,
        order_key=placement.order_key or None,
        fair_key=placement.fair_key or None,
        priority=placement.priority or 0,
        meta=None,
        result=None,
        error=row.error or None,
        traceback=row.traceback or None,
        history=[
            Event(as_datetime(each.at), each.event, each.attempt, each.worker or None, each.detail or None)
            for each in history
        ],
    )
    return Record(
        status, job.args if job else b"", job.meta if job else b"", row.result, row.result_hints, row.started_at
    )


def summary(row: JobRow) -> JobSummary:
    args = decode_job(row.job).args if row.job else b""
    extras = row.extras or Extras()
    member = extras.membership
    placement = extras.position.placement if extras.position else UNPLACED
    return JobSummary(
        id=row.id,
        task=row.task,
        queue=row.queue,
        state=row.state,
        changed_at=as_datetime(row.changed_at),
        due_at=as_datetime(row.due_at) if row.due_at else None,
        attempt=row.attempt,
        worker=row.worker or None,
        leased=row.is_leased,
        args=args[:ARGS_SHOWN].decode(errors="ignore") + "..." * (len(args) > ARGS_SHOWN),
        reason=row.reason[:ERROR_SHOWN] or None,
        error=row.error[:ERROR_SHOWN] or None,
        tags=list(extras.stamps or ()),
        progress=row.progress,
        batch=member.group if member else None,
        step=(member.name or None) if member else None,
        needs=[member_id(member.group, index) for index in member.needs] if member else [],
        order_key=placement.order_key or None,
        fair_key=placement.fair_key or None,
        priority=placement.priority or 0,
        cause=row.cause or None,
        started_at=as_datetime(row.started_at) if row.started_at else None,
    )


def erase(tx: Transaction, row: JobRow) -> None:
    """Leave that the job existed and how it ended, and nothing that came from its arguments or its code."""
    enqueued_at = decode_job(row.job).enqueued_at if row.job else row.changed_at
    row.job = encode(Envelope(row.id, row.task, row.queue, b"", enqueued_at))
    row.result, row.error, row.traceback, row.history, row.reason = b"", "", "", (), "purged"
    row.result_hints = b""
    extras = row.ensure_extras()
    extras.inputs = extras.position = None
    tx.erased = True
    if extras.steps or extras.parent_step:
        step_records.purge(tx, extras, record(row).status)
    if extras.met_gates:
        tx.send(COORDINATOR, JobPurged(row.id))
    if extras.membership is not None:
        erase_member(tx, extras.membership.group, extras.membership.index)
        if extras.membership.followed:
            EraseCopies(extras.membership.group).set(tx, tx.now)


def erase_member(tx: Transaction, group: str, index: int) -> None:
    """Erase what a batch or a graph keeps of a member, apart from the member's own row."""
    tx.rows(OUTPUTS).delete(join_key(group, index))
    tx.rows(OUTPUTS).delete(skipped_key(group, index))
    tx.send(BATCHES, MemberPurged(group, index))
    EraseErrors(group).set(tx, tx.now)
    tx.erased = True


def without_arguments(encoded: bytes, names: tuple[str, ...]) -> bytes:
    """The job, with the placeholder of a secret in place of these arguments."""
    job = decode_job(encoded)
    given = msgspec.json.decode(job.args, type=dict[str, msgspec.Raw])
    job.args = msgspec.json.encode({name: PLACEHOLDER if name in names else each for name, each in given.items()})
    return encode(job)
