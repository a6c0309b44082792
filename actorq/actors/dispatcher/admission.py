"""How jobs enter the ledger."""

import hashlib

from actorq.actors.dispatcher import by_hand, cancels, groups, unique
from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import ALIASES, QUEUES, TASKS, JobRow
from actorq.model import values
from actorq.model.envelope import Envelope
from actorq.model.errors import InvalidArguments
from actorq.model.names import DEFAULT_QUEUE
from actorq.model.tables import join_key
from actorq.wire.codec import decode_job, encode
from actorq.wire.messages import Turn, Unreadable, Wake

# How long a job waits for a worker that knows its task and its arguments.
UNKNOWN_PATIENCE = 3600.0
UNREADABLE_TASK = "actorq.unreadable"
PAGE = 2000


def notice(life: Lifecycle, job: Envelope, encoded: bytes) -> None:
    row = life.jobs.get(job.id)
    if row is None:
        queue = life.step.rows(QUEUES).get(job.queue)
        # An older job may have been done and pruned, and would show as ready for ever.
        if queue is None or job.enqueued_at > queue.pruned_until:
            life.create(job.id, job.task, job.queue, encoded, min(job.enqueued_at, life.now))
    elif not row.job:
        row.job = encoded
        life.jobs.put(row)
        life.step.trace(job.trace, row.state, row.id)  # It moved before its trace was known here.


def submit(life: Lifecycle, job: Envelope, encoded: bytes) -> None:
    if life.jobs.get(job.id) is not None or life.step.rows(ALIASES).get(job.id) is not None:
        return  # The same id again is the same job, for as long as the ledger remembers it.
    row = life.create(job.id, job.task, job.queue or DEFAULT_QUEUE, encoded, life.now)
    if job.membership is None:
        route(life, row, job, may_merge=True)
        return
    row.tie().membership = job.membership
    if job.membership.waits:
        life.tag(row, job.tags, job.inherited)
        groups.await_group(life, row, job.membership)
    else:
        route(life, row, job)


def route(life: Lifecycle, row: JobRow, job: Envelope, *, may_merge: bool = False) -> None:
    """Give the job its task's options if it came by name, then its key, and send it on its way."""
    tags, key = job.tags, job.unique
    if job.by_name or not job.queue:
        task = life.step.rows(TASKS).get(job.task)
        if task is None:
            life.tag(row, tags, job.inherited)
            # Its hour starts when it is due: the worker may well be deployed by then.
            limit = max(life.now, job.due_at) + UNKNOWN_PATIENCE
            life.park(row, "waiting", f"no worker has a task {job.task!r}", holder=_awaiting(job.task), due_at=limit)
            return
        life.reroute(row, job.queue or task.info.queue)
        if task.info.keys is not None:
            try:
                own_tags, key = task.info.keys.resolve(job.task, job.args)
            except InvalidArguments as error:
                life.tag(row, tags, job.inherited)
                row.error = str(error)
                life.end(row, "buried", "its arguments do not fit the task")
                return
            tags = (*own_tags, *tags)
    if key is not None and may_merge and unique.merge_away(life, row, key):
        return
    life.tag(row, tags, job.inherited)
    if key is None or row.tie().key or (not life.cancel_if_covered(row) and unique.claim(life, row, key)):
        life.schedule(row, job.due_at)


def _awaiting(task: str) -> str:
    return join_key("task", task)


def await_newer_worker(life: Lifecycle, row: JobRow, reason: str) -> None:
    """A worker did not know the job. Offer it again ever more slowly, and whenever a worker announces the task."""
    row.unknown_since = row.unknown_since or life.now
    waited = life.now - row.unknown_since
    if waited >= UNKNOWN_PATIENCE:
        life.end(row, "buried", f"{reason}, after an hour")
    else:
        life.close_turn(row)
        life.park(row, "waiting", reason, holder=_awaiting(row.task), due_at=life.now + min(max(waited / 4, 1), 60))


def release_awaiting(life: Lifecycle, task: str) -> bool:
    """Send out a page of the jobs that wait for `task`. Returns whether there may be more."""
    rows = life.jobs.find(holder=_awaiting(task), order_by="changed_at", limit=PAGE)
    for row in rows:
        life.close_turn(row)  # Its ticket is still on the ladder.
        route(life, row, decode_job(row.job))
    return len(rows) == PAGE


def wake(life: Lifecycle, message: Wake) -> None:
    row = life.jobs.get(message.id)
    if row is None or row.turn != message.turn:
        return
    if by_hand.is_taken(row):
        by_hand.time_out(life, row)
    elif row.state not in ("delayed", "waiting"):
        return
    elif row.holder == _awaiting(row.task) and not row.worker:
        life.end(row, "buried", f"{row.reason}, after an hour")
    else:
        life.send_out(row)


def resend_dead_letter(life: Lifecycle, turn: Turn) -> None:
    """A policy's TTL or delivery limit threw the job out of its work queue. It goes back, after a pause."""
    if row := cancels.open_copy(life, turn, decode_job(turn.job).queue or DEFAULT_QUEUE):
        row.losses = row.losses or 1  # It may be what made the deliveries fail.
        life.note(row, "dead-lettered")
        life.next_turn(row, life.now + 1, "a broker policy dead-lettered it")


def bury_unreadable(life: Lifecycle, message: Unreadable) -> None:
    """Keep the bytes as a buried job, where they can be seen. The id comes from them, so a repeat adds nothing."""
    job_id = f"unreadable-{hashlib.blake2b(message.source.encode() + message.body, digest_size=12).hexdigest()}"
    if life.jobs.get(job_id) is None:
        queue = message.source.removeprefix("queue ") if message.source.startswith("queue ") else DEFAULT_QUEUE
        args = values.encode({"source": message.source, "body_base64": message.body})
        job = encode(Envelope(job_id, UNREADABLE_TASK, queue, args, life.now))
        reason = f"unreadable message from {message.source}: {message.reason}"
        life.end(life.create(job_id, UNREADABLE_TASK, queue, job, life.now), "buried", reason)
        life.step.warn(f"Buried {job_id}, an {reason}.")
