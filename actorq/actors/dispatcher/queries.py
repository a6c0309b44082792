"""Answers about jobs, queues and workers. They go through the mailbox, so each is true of all that was sent before."""

import msgspec

from actorq.actors.dispatcher import placements, watchers
from actorq.actors.dispatcher.leases import TICK_INTERVAL
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.records import record, summary
from actorq.actors.dispatcher.step_records import with_steps
from actorq.actors.dispatcher.tables import ALIASES, JOBS, QUEUES, TASKS, WORKERS, JobRow, QueueRow
from actorq.model.listings import RAW_TASK, JobSummary, QueueInfo, WorkerInfo
from actorq.model.status import ENDED, STATES, QueueStats
from actorq.model.times import as_datetime
from actorq.wire.codec import decode_job
from actorq.wire.messages import Admission, Admitted, Inquire
from actorq.wire.record import Record
from actorq.wire.transaction import Transaction

RUNNING_LISTED = 5000


def inquire(ledger: Ledger, question: Inquire) -> Record | None:
    row = ledger.visible(question.id)
    if row is None:
        return None
    if question.watch and row.state not in ENDED:
        watchers.add(ledger.tx, row, question.reply_to, question.id)
    found = record(row, _why_not_started(ledger, row) if row.state == "ready" else "")
    if (head := ledger.lines.head_before(row)) is not None and row.state not in ENDED:
        found.status = msgspec.structs.replace(found.status, behind=head.id, reason=placements.why_behind(row, head))
    if not question.watch:
        found.status = with_steps(ledger.tx, row, found.status)
    return found


def admitted(tx: Transaction, question: Admitted) -> Admission:
    alias, row = tx.rows(ALIASES).get(question.id), tx.rows(JOBS).get(question.id)
    task = tx.rows(TASKS).get(question.task)
    duplicate = alias is not None or bool(row and row.extras and row.extras.duplicate)
    if question.nonce and row is not None:
        duplicate |= not row.job or decode_job(row.job).nonce != question.nonce
    never_unique = task is not None and not (task.info.keys and task.info.keys.unique)
    return Admission(alias.job if alias else question.id, duplicate, never_unique)


def count(tx: Transaction) -> dict[str, QueueStats]:
    return {queue.name: _stats(tx, queue) for queue in tx.rows(QUEUES).find()}


def list_queues(ledger: Ledger) -> list[QueueInfo]:
    held = placements.count_held(ledger)
    return [
        QueueInfo(
            name=queue.name,
            paused=bool(queue.paused),
            workers=ledger.served[queue.name],
            stats=_stats(ledger.tx, queue),
            held_back=held[queue.name],
        )
        for queue in ledger.queues.find()
    ]


def list_workers(tx: Transaction) -> list[WorkerInfo]:
    running: dict[str | None, list[JobSummary]] = {}
    for row in tx.rows(JOBS).find(state="running", order_by="queue", limit=RUNNING_LISTED):
        running.setdefault(row.holder, []).append(summary(row))
    return [
        WorkerInfo(
            name=worker.name,
            queues=list(worker.queues),
            concurrency=worker.concurrency,
            since=as_datetime(worker.since),
            silent_seconds=worker.missed * TICK_INTERVAL,
            running=sorted(running.get(worker.name, []), key=lambda job: job.started_at or job.changed_at),
            memory_bytes=worker.usage.memory_bytes if worker.usage else None,
            jobs_started=worker.usage.jobs_started if worker.usage else None,
        )
        for worker in tx.rows(WORKERS).find()
    ]


def _stats(tx: Transaction, queue: QueueRow) -> QueueStats:
    counts = {state: queue.kept.get(state, 0) + queue.pruned.get(state, 0) for state in STATES}
    age = 0.0
    if counts["ready"]:
        oldest = tx.rows(JOBS).find(state="ready", queue=queue.name, order_by="moved", limit=1)
        age = round(max(tx.now - oldest[0].changed_at, 0.0), 3)
    return QueueStats(**counts, oldest_ready_seconds=age)


def _why_not_started(ledger: Ledger, row: JobRow) -> str:
    queue = ledger.queues.get(row.queue)
    if queue is not None and queue.paused:
        return f"queue {row.queue!r} is paused"
    if row.task == RAW_TASK:
        return "nobody has taken it yet"
    if row.is_leased:
        return f"worker {row.holder} has it, and no free slot yet"
    if not ledger.served[row.queue]:
        return f"no worker serves queue {row.queue!r}"
    return placements.why_held(row) if row.is_held_back else "it is in line for a worker"
