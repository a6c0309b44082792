"""The tasks that workers have announced, so that a job sent by name gets its task's options."""

import functools

import msgspec

from actorq.actors.dispatcher import schedules
from actorq.actors.dispatcher.tables import (
    CATALOGUES,
    QUEUES,
    TASKS,
    WORKERS,
    CatalogueRow,
    QueueRow,
    TaskRow,
    WorkerRow,
)
from actorq.model import keys
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import encode
from actorq.wire.cron import SetSchedule
from actorq.wire.messages import Announce
from actorq.wire.transaction import Transaction


def announce(tx: Transaction, worker: WorkerRow, message: Announce) -> bool:
    """Returns whether this is news. Workers repeat themselves, in case the store was replaced."""
    digest = keys.digest(encode(message.tasks), 12)
    if worker.catalogue == digest:
        return False
    worker.catalogue, worker.queues, worker.concurrency = digest, tuple(message.queues), message.concurrency
    tx.rows(WORKERS).put(worker)
    if tx.rows(CATALOGUES).get(digest) is None:
        tx.rows(CATALOGUES).put(CatalogueRow(digest, tx.now, message.tasks))
    for queue in message.queues:
        tx.rows(QUEUES).put(tx.rows(QUEUES).get(queue) or QueueRow(queue))
    refresh(tx)
    return True


def refresh(tx: Transaction) -> None:
    """Of the versions that are running, the newest defines a task. So a rollback takes hold once it is complete."""
    workers = tx.rows(WORKERS).find()
    digests = sorted({worker.catalogue for worker in workers})
    running = sorted(filter(None, map(tx.rows(CATALOGUES).get, digests)), key=lambda each: each.first_seen)
    newest = {
        info.name: TaskRow(info.name, info, each.digest if info.cron else None)
        for each in running
        for info in each.tasks
    }
    tx.rows(TASKS).load(newest)
    for task in newest.values():
        _define(tx, task)
    served = {queue for worker in workers for queue in worker.queues}
    replaced = functools.cache(lambda digest: _has_successor(tx.rows(CATALOGUES).get(digest), running))
    for task in tx.rows(TASKS).find(order_by="scheduled_by", after=""):
        # A schedule outlasts its workers, but not its code: that is gone once other code has taken its place.
        if task.name not in newest and (task.info.queue in served or replaced(task.scheduled_by)):
            _define(tx, TaskRow(task.name, msgspec.structs.replace(task.info, cron=None)))


def _define(tx: Transaction, task: TaskRow) -> None:
    known = tx.rows(TASKS).get(task.name)
    if known != task:
        tx.rows(TASKS).put(task)
        if (known and known.info.cron) != task.info.cron:
            schedules.give_way(tx, task.name)
            tx.send(SCHEDULER, SetSchedule(task.name, next(tx.numbers), task.info.cron))


def _has_successor(old: CatalogueRow | None, running: list[CatalogueRow]) -> bool:
    """Whether a later version of the same app runs: one that has some of its tasks."""
    names = {info.name for info in old.tasks} if old else set()
    return any(
        old and each.first_seen > old.first_seen and any(info.name in names for info in each.tasks) for each in running
    )
