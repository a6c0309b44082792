"""Callback jobs, which run a task's callbacks for an ending that no worker ran them for."""

from typing import Literal

import msgspec

from actorq.actors.dispatcher.tables import TASKS, JobRow
from actorq.model.endings import CALLBACK_TASK, TRACKED, BadEnding, EndedJob
from actorq.model.envelope import Envelope
from actorq.model.keys import digest
from actorq.model.tables import join_key
from actorq.wire.codec import decode_job
from actorq.wire.transaction import Transaction


def callback_job(tx: Transaction, row: JobRow, state: BadEnding) -> Envelope | None:
    """The callback job for a job that has just ended, if its task has a callback for that ending."""
    task = tx.rows(TASKS).get(row.task)
    if task is None or state not in task.info.callbacks or row.task == CALLBACK_TASK or not row.job:
        return None
    job = decode_job(row.job)
    tags = tuple(row.extras.stamps or ()) if row.extras else ()
    args = msgspec.Raw(job.args or b"{}")
    ended = EndedJob(row.id, row.task, state, args, job.enqueued_at, row.attempt, row.reason, row.error, tags)
    # A kick gives the job a new number, so each of its endings has a callback job of its own.
    job_id = f"callback-{digest(join_key(row.id, row.number).encode(), 12)}"
    # A job by name may have ended before it was routed to its task's queue.
    queue = row.queue if job.queue or row.worker else task.info.queue
    encoded = msgspec.json.encode(ended)
    return Envelope(
        job_id, CALLBACK_TASK, queue, encoded, tx.now, job.trace, meta=job.meta, hints=job.hints, timeout=job.timeout
    )


def tracker_job(tx: Transaction, row: JobRow, state: Literal["buried", "crashed"], reason: str) -> Envelope | None:
    """The callback job that tells a worker's error tracker of a failure, if there is one. It has no arguments."""
    task = tx.rows(TASKS).get(row.task)
    if task is None or TRACKED not in task.info.callbacks:
        return None
    tags = tuple(row.extras.stamps or ()) if row.extras else ()
    failed = EndedJob(row.id, row.task, state, msgspec.Raw(b"{}"), tx.now, row.attempt, reason, "", tags, True)
    job_id = f"report-{digest(join_key(row.id, row.number, state).encode(), 12)}"
    queue = row.queue if row.worker else task.info.queue
    return Envelope(job_id, CALLBACK_TASK, queue, msgspec.json.encode(failed), tx.now)
