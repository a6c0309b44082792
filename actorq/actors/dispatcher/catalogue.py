"""The tasks that workers have announced, so that a job sent by name gets its task's options."""

import functools

import msgspec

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
from actorq.wire.step import Step


def announce(step: Step, worker: WorkerRow, message: Announce) -> bool:
    """Returns whether this is news. Workers repeat themselves, in case the store was replaced."""
    digest = keys.digest(encode(message.tasks), 12)
    if worker.catalogue == digest:
        return False
    worker.catalogue, worker.queues, worker.concurrency = digest, tuple(message.queues), message.concurrency
    step.rows(WORKERS).put(worker)
    if step.rows(CATALOGUES).get(digest) is None:
        step.rows(CATALOGUES).put(CatalogueRow(digest, step.now, message.tasks))
    for queue in message.queues:
        step.rows(QUEUES).put(step.rows(QUEUES).get(queue) or QueueRow(queue))
    refresh(step)
    return True


def refresh(step: Step) -> None:
    """Of the versions that are running, the newest defines a task. So a rollback takes hold once it is complete."""
    workers = step.rows(WORKERS).find()
    digests = sorted({worker.catalogue for worker in workers})
    running = sorted(filter(None, map(step.rows(CATALOGUES).get, digests)), key=lambda each: each.first_seen)
    newest = {
        info.name: TaskRow(info.name, info, each.digest if info.cron else None)
        for each in running
        for info in each.tasks
    }
    step.rows(TASKS).load(newest)
    for task in newest.values():
        _define(step, task)
    served = {queue for worker in workers for queue in worker.queues}
    replaced = functools.cache(lambda digest: _has_successor(step.rows(CATALOGUES).get(digest), running))
    for task in step.rows(TASKS).find(order_by="scheduled_by", after=""):
        # A schedule outlasts its workers, but not its code: that is gone once other code has taken its place.
        if task.name not in newest and (task.info.queue in served or replaced(task.scheduled_by)):
            _define(step, TaskRow(task.name, msgspec.structs.replace(task.info, cron=None)))


def _define(step: Step, task: TaskRow) -> None:
    known = step.rows(TASKS).get(task.name)
    if known != task:
        step.rows(TASKS).put(task)
        if (known and known.info.cron) != task.info.cron:
            step.send(SCHEDULER, SetSchedule(task.name, next(step.numbers), task.info.cron))


def _has_successor(old: CatalogueRow | None, running: list[CatalogueRow]) -> bool:
    """Whether a later version of the same app runs: one that has some of its tasks."""
    names = {info.name for info in old.tasks} if old else set()
    return any(
        old and each.first_seen > old.first_seen and any(info.name in names for info in each.tasks) for each in running
    )
