"""How jobs enter the ledger."""

import contextlib

from actorq.actors.dispatcher import by_hand, groups, unique
from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import TASKS, JobRow
from actorq.model.envelope import Envelope
from actorq.model.errors import InvalidArguments
from actorq.model.names import DEFAULT_QUEUE
from actorq.model.tables import join_key
from actorq.wire.codec import decode_job
from actorq.wire.messages import Chore, Wake

# How long a job waits for a worker that knows its task and its arguments.
UNKNOWN_PATIENCE = 3600.0
PAGE = 2000


def notice(life: Lifecycle, job: Envelope, encoded: bytes) -> None:
    row = life.jobs.get(job.id)
    if row is None:
        queue = life.queues.get(job.queue)
        # An older job may have been done and pruned, and would show as ready for ever.
        if queue is None or job.enqueued_at > queue.pruned_until:
            life.create(job.id, job.task, job.queue, encoded, min(job.enqueued_at, life.now))
    elif not row.job:
        row.job = encoded
        life.jobs.put(row)
        life.step.trace(job.trace, row.state, row.id)  # It moved before its trace was known here.


def submit(life: Lifecycle, job: Envelope, encoded: bytes) -> None:
    if life.jobs.get(job.id) is not None or life.aliases.get(job.id) is not None:
        if job.membership is not None:
            groups.rejoin(life, job, job.membership)
        return  # The same id again is the same job, for as long as the ledger remembers it.
    row = life.create(job.id, job.task, job.queue or DEFAULT_QUEUE, encoded, life.now)
    if job.membership is None:
        route(life, row, job, may_merge=True)
        return
    row.tie().membership = job.membership
    if job.membership.waits:
        life.tag(row, (*_early_tags(life, job, job.membership.into), *job.tags), job.inherited)
        groups.await_group(life, row, job.membership)
    else:
        route(life, row, job)


def _early_tags(life: Lifecycle, job: Envelope, missing: str) -> list[str]:
    """Its task's tags, for a job by name that waits for its group. A cancel must find it meanwhile."""
    if job.by_name and (task := life.step.rows(TASKS).get(job.task)) and task.info.keys:
        with contextlib.suppress(InvalidArguments):  # It is buried when it is routed.
            return task.info.keys.resolve(job.args, missing)[0]
    return []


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
                own_tags, key = task.info.keys.resolve(job.args)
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


def release_awaiting(life: Lifecycle, task: str) -> None:
    """Send out the jobs that wait for `task`, a page in each step."""
    rows = life.jobs.find(holder=_awaiting(task), order_by="changed_at", limit=PAGE)
    for row in rows:
        life.close_turn(row)  # Its ticket is still on the ladder.
        route(life, row, decode_job(row.job))
    if len(rows) == PAGE:
        life.step.set_timer(f"release {task}", life.now, Chore("release", task))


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
