"""How jobs enter the ledger."""

import contextlib
import itertools
import math
from typing import cast

import msgspec

from actorq.actors.dispatcher import bare_secrets, deadlocks, gates, groups, manual, unique
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.records import without_arguments
from actorq.actors.dispatcher.tables import CALLS, TASKS, CallRow, JobRow, TaskRow
from actorq.actors.dispatcher.timers import ReleaseTask
from actorq.actors.dispatcher.waits import (
    ForAck,
    ForAnnouncement,
    ForDueTime,
    ForGates,
    ForGroup,
    ForSignalOrChild,
    ForTask,
    ForUniqueKey,
)
from actorq.model.endings import BadEnding
from actorq.model.envelope import Envelope
from actorq.model.errors import InvalidArguments
from actorq.model.names import DEFAULT_QUEUE
from actorq.model.placement import WEIGHT_NEEDS_KEY
from actorq.model.values import is_encrypted
from actorq.wire.codec import decode_job, encode
from actorq.wire.messages import TaskInfo, Wake

# How long a job waits for a worker that knows its task and its arguments.
UNKNOWN_TASK_TIMEOUT = 3600.0
PAGE = 2000


def notice(ledger: Ledger, job: Envelope, encoded: bytes) -> None:
    row = ledger.jobs.get(job.id)
    if row is None:
        queue = ledger.queues.get(job.queue)
        # An older job may have been done and pruned, and would show as ready for ever.
        if queue is None or job.enqueued_at > queue.pruned_until:
            ledger.create(job.id, job.task, job.queue, encoded, min(job.enqueued_at, ledger.now))
    elif not row.job:
        row.job = encoded
        ledger.jobs.put(row)
        ledger.tx.trace(job.trace, row.state, row.id)  # It moved before its trace was known here.


def submit(ledger: Ledger, job: Envelope, encoded: bytes) -> None:
    if ledger.jobs.get(job.id) is not None or ledger.aliases.get(job.id) is not None:
        if job.membership is not None:
            groups.rejoin(ledger, job, job.membership)
        return  # The same id again is the same job, for as long as the ledger remembers it.
    row = ledger.create(job.id, job.task, job.queue or DEFAULT_QUEUE, encoded, ledger.now)
    if job.membership is None:
        route(ledger, row, job, may_merge=True)
        return
    row.ensure_extras().membership = job.membership
    if job.by_name and job.membership.waits and (task := ledger.tx.rows(TASKS).get(job.task)):
        _erase_bare_secrets(ledger, row, job, task.info)  # A worker buries it when its wait is over.
    if job.membership.on_failure:
        ledger.make_cleanup(row, dict.fromkeys(job.tags, row.number))
        row.job = encode(msgspec.structs.replace(job, tags=()))
        groups.await_group(ledger, row, job.membership)
    elif job.membership.waits:
        ledger.tag(row, (*_early_tags(ledger, job, job.membership.into), *job.tags), job.inherited)
        groups.await_group(ledger, row, job.membership)
    else:
        route(ledger, row, job)


def _early_tags(ledger: Ledger, job: Envelope, missing: str) -> list[str]:
    """Its task's tags, for a job by name that waits for its group. A cancel must find it meanwhile."""
    if job.by_name and (task := ledger.tx.rows(TASKS).get(job.task)) and task.info.keys:
        with contextlib.suppress(InvalidArguments):  # It is buried when it is routed.
            return task.info.keys.resolve(job.args, missing)[0]
    return []


def route(ledger: Ledger, row: JobRow, job: Envelope, *, may_merge: bool = False, is_kick: bool = False) -> None:
    """Give the job its task's options if it came by name, then its key, and send it on its way."""
    tags, key, placement = job.tags, job.unique, job.placement
    if job.by_name or not job.queue:
        task = ledger.tx.rows(TASKS).get(job.task)
        # While earlier jobs of its task are still being released, a new one must not pass them.
        if task is None or (may_merge and _is_ordered(task, job) and ReleaseTask(job.task).is_set(ledger.tx)):
            ledger.tag(row, tags, job.inherited)
            # Its hour starts when it is due: the worker may well be deployed by then.
            limit = max(ledger.now, job.due_at) + UNKNOWN_TASK_TIMEOUT
            _await_task(ledger, row, limit)
            return
        ledger.reroute(row, job.queue or task.info.queue)
        bare = _erase_bare_secrets(ledger, row, job, task.info) if task.info.secrets else ()
        if task.info.keys is not None:
            try:
                if is_encrypted(job.hints):
                    task.info.keys.refuse_secrets(job.args)
                own_tags, key = task.info.keys.resolve(job.args)
                placement = task.info.keys.place(job.args, placement)
            except InvalidArguments as error:
                _refuse(ledger, row, job, tags, "its arguments do not fit the task", str(error))
                return
            tags = (*own_tags, *tags)
        if bare:
            _refuse(ledger, row, job, tags, "its arguments do not fit the task", bare_secrets.explain(job.task, bare))
            return
        if placement is not None and placement.has_unused_weight and not is_kick:
            fix = "A kick runs this job without its weight."
            _refuse(ledger, row, job, tags, "it has a weight but no fairness key", f"{WEIGHT_NEEDS_KEY} {fix}")
            return
    if key is not None and may_merge and unique.merge_away(ledger, row, key, job.parent):
        return
    ledger.tag(row, tags, job.inherited)
    ledger.place(row, placement)
    if deadlocks.cancel_if_deadlocked(ledger, row, key):
        return
    may_go = key is None or bool(row.ensure_extras().key)
    may_go = may_go or bool(key and not ledger.cancel_if_covered(row) and unique.claim(ledger, row, key, job.parent))
    if may_go and (job.due_at > ledger.now or not _joins_gates(ledger, row)):
        ledger.schedule(row, job.due_at)
    elif not may_go and job.due_at <= ledger.now:
        _join_line_as_successor(ledger, row)


def _refuse(ledger: Ledger, row: JobRow, job: Envelope, tags: tuple[str, ...], reason: str, error: str) -> None:
    """Bury a job by name for a mistake that its producer could not see without the task's code."""
    ledger.tag(row, tags, job.inherited)
    row.error = error
    ledger.end(row, "buried", reason)


def _erase_bare_secrets(ledger: Ledger, row: JobRow | CallRow, job: Envelope, task: TaskInfo) -> tuple[str, ...]:
    """Gives the names of the arguments that had any."""
    if names := bare_secrets.exposed(task, job):
        row.job, ledger.tx.erased = without_arguments(row.job, names), True
        job.args = decode_job(row.job).args
    return names


def erase_earlier_secrets(ledger: Ledger, announced: list[TaskInfo]) -> None:
    """Call this before the tasks are stored. It erases bare secrets that came while their task was unknown.

    Jobs that wait for the task itself are left to `route`. The others are not indexed by task, so all are read, once.
    """
    tx, (start, end) = ledger.tx, ForGroup.holders()
    new = {task.name: task for task in announced if task.secrets and tx.rows(TASKS).get(task.name) is None}
    if not new:
        return
    for call in tx.rows(CALLS).find():
        if call.task in new and _erase_bare_secrets(ledger, call, decode_job(call.job), new[call.task]):
            tx.rows(CALLS).put(call)
    in_groups = ledger.jobs.find(order_by="holder", after=start, until=end)
    for row in itertools.chain(in_groups, *(ledger.waiting_for(ForAnnouncement(name)) for name in new)):
        job = decode_job(row.job) if row.task in new and row.job else None
        if job and job.by_name and _erase_bare_secrets(ledger, row, job, new[row.task]):
            ledger.jobs.put(row)


def _join_line_as_successor(ledger: Ledger, row: JobRow) -> None:
    """A job that waits for the unique key of one in its own line takes its place now, or later jobs would pass it."""
    if row.position is None or not row.order_key or not isinstance(wait := row.wait, ForUniqueKey):
        return
    holder = ledger.jobs.get(key.job) if (key := ledger.keys.get(wait.subject)) else None
    if holder and holder.position and holder.position.in_line and holder.order_key == row.order_key:
        ledger.lines.join(row, row.position)
        ledger.jobs.put(row)


def _is_ordered(task: TaskRow, job: Envelope) -> bool:
    own = task.info.keys and task.info.keys.placement
    return any(each and each.order_key for each in (own, job.placement))


def _await_task(ledger: Ledger, row: JobRow, limit: float) -> None:
    """These jobs are released in the order of `changed_at`, so each gets a later one than the last."""
    wait = ForTask(row.task)
    if row.task not in ledger.last_unrouted:
        newest = ledger.jobs.find(holder=wait.holder, order_by="changed_at", descending=True, limit=1)
        ledger.last_unrouted[row.task] = newest[0].changed_at if newest else 0.0
    if ledger.park(row, wait, f"no worker has a task {row.task!r}", limit):
        row.changed_at = max(ledger.now, math.nextafter(ledger.last_unrouted[row.task], math.inf))
        ledger.last_unrouted[row.task] = row.changed_at


def _joins_gates(ledger: Ledger, row: JobRow) -> bool:
    """A job with a placement goes through its line and its backlog first."""
    return row.position is None and gates.join_if_crowded(ledger, row)


def await_newer_worker(ledger: Ledger, row: JobRow, reason: str) -> None:
    """A worker did not know the job. Offer it again ever more slowly, and whenever a worker announces the task."""
    row.unknown_since = row.unknown_since or ledger.now
    waited = ledger.now - row.unknown_since
    if waited >= UNKNOWN_TASK_TIMEOUT:
        ledger.end(row, "buried", f"{reason}, after an hour")
    else:
        ledger.close_turn(row)
        ledger.park(row, ForTask(row.task), reason, ledger.now + min(max(waited / 4, 1), 60))


def release_awaiting(ledger: Ledger, task: str) -> None:
    """Send out the jobs that wait for `task`, a page in each transaction."""
    rows = ledger.waiting_for(ForTask(task), PAGE)
    for row in (page := ledger.tx.page(rows)):
        ledger.close_turn(row)  # Its ticket is still on the ladder.
        route(ledger, row, decode_job(row.job))
    if page.is_full or len(rows) == PAGE:
        ReleaseTask(task).set(ledger.tx, ledger.now)
    else:
        _call_back_ended(ledger, task)


def _call_back_ended(ledger: Ledger, task: str) -> None:
    """Make the callback jobs for a page of the jobs that ended before their task was announced."""
    rows = ledger.waiting_for(ForAnnouncement(task), PAGE)
    for row in (page := ledger.tx.page(rows)):
        row.holder = None
        ledger.jobs.put(row)
        if not (row.extras and row.extras.purged):
            ledger.call_back(row, cast(BadEnding, row.state))
    if page.is_full or len(rows) == PAGE:
        ReleaseTask(task).set(ledger.tx, ledger.now)


def wake(ledger: Ledger, message: Wake) -> None:
    row = ledger.jobs.get(message.id)
    if row is None or row.turn != message.turn:
        return
    match row.wait:
        case ForAck():
            manual.time_out(ledger, row)
        case ForTask() if not (row.worker or row.unknown_since):
            # It has never been routed, so its ticket was for the end of its hour.
            ledger.end(row, "buried", f"{row.reason}, after an hour")
        case ForDueTime() if _joins_gates(ledger, row):
            pass
        case ForGates() if message.place is not None:
            row.ensure_extras().woken = row.turn, message.place
            ledger.send_out(row)
        case ForDueTime() | ForGates() | ForSignalOrChild() | ForTask():
            ledger.send_out(row)
