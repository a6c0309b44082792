"""Schedules that are made at run time.

The dispatcher keeps each one's call, and the scheduler only its rule. So a tick always runs the latest call, none runs
once the schedule is removed, and a purge has one store to erase.
"""

from collections.abc import Iterable

from actorq.actors.dispatcher import bare_secrets
from actorq.actors.dispatcher.tables import CALLS, RUNS, SCHEDULE_TAGS, TASKS, CallRow, RunsRow, ScheduleTagRow
from actorq.model.envelope import Envelope
from actorq.model.errors import InvalidArguments
from actorq.model.schedules import names_a_task
from actorq.model.tables import join_key, key_range
from actorq.model.values import is_encrypted
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import decode_job
from actorq.wire.cron import AnswerChange, DropSchedule, PutSchedule, RemoveSchedule, ScheduleChange, SetSchedule
from actorq.wire.transaction import Transaction

PAGE = 2000


def put(tx: Transaction, question: PutSchedule) -> None:
    """Making the same schedule again keeps its count of runs, and its pause."""
    name, job, tasks = question.id, decode_job(question.job), tx.rows(TASKS)
    old, task, tags = tx.rows(CALLS).get(name), tasks.get(job.task), list(job.tags)
    if old is None and tasks.get(name) is not None:
        return tx.answer(question, ScheduleChange(refusal=names_a_task(name)))
    if task is not None and (bare := bare_secrets.exposed(task.info, job)):
        return tx.answer(question, ScheduleChange(refusal=bare_secrets.explain(job.task, bare)))
    if task is not None and (keys := task.info.keys) is not None:
        try:
            if is_encrypted(job.hints):
                keys.refuse_secrets(job.args)
            tags += keys.resolve(job.args)[0]
        except InvalidArguments as error:
            return tx.answer(question, ScheduleChange(refusal=str(error)))
    call = CallRow(name, job.task, question.rule, question.job, old.tags if old else ())
    tx.rows(CALLS).put(call)
    set_tags(tx, call, tags)
    runs = tx.rows(RUNS).get(name) or RunsRow(name)
    if old is None or old.rule != call.rule or _identity(decode_job(old.job)) != _identity(job):
        runs.rule, runs.successes = call.rule, 0
        tx.rows(RUNS).put(runs)
    rule = call.rule.finished() if runs.is_finished else call.rule
    tx.send(SCHEDULER, SetSchedule(name, next(tx.numbers), rule, call.task))
    change = ScheduleChange(existed=old is not None, task_is_known=task is not None)
    return tx.send(SCHEDULER, AnswerChange(question.reply_to, question.ref, change))


def remove(tx: Transaction, question: RemoveSchedule) -> None:
    call, task = tx.rows(CALLS).get(question.id), tx.rows(TASKS).get(question.id)
    if task is not None and task.info.cron is not None:
        refusal = f"The schedule of {question.id!r} is in its task's code. Remove it there, or pause it."
        return tx.answer(question, ScheduleChange(refusal=refusal))
    drop(tx, question.id)
    return tx.send(SCHEDULER, AnswerChange(question.reply_to, question.ref, ScheduleChange(existed=call is not None)))


def drop(tx: Transaction, name: str) -> None:
    """Forget the schedule with this id, if there is one. The scheduler is told either way, in case it differs."""
    if (call := tx.rows(CALLS).get(name)) is not None:
        set_tags(tx, call, ())
        tx.rows(CALLS).delete(name)
        tx.rows(RUNS).delete(name)
    tx.send(SCHEDULER, DropSchedule(name, next(tx.numbers)))


def give_way(tx: Transaction, task: str) -> None:
    """New code has a schedule for this task, which takes the place of one with the same id."""
    if tx.rows(CALLS).get(task) is not None:
        drop(tx, task)
        tx.error(f"Removed the schedule {task!r}, since a task of that name now has one. Make it with another id.")


def purge(tx: Transaction, tag: str) -> None:
    """Remove every schedule whose call has the tag. All go in one commit, or a tick could outlast the purge."""
    after, until = key_range(tag)
    while names := [row.schedule for row in tx.rows(SCHEDULE_TAGS).find(after=after, until=until, limit=PAGE)]:
        tx.rows(CALLS).load(names)
        for name in names:
            drop(tx, name)
        after, tx.erased = join_key(tag, names[-1]), True
        for rows in (tx.rows(CALLS), tx.rows(RUNS), tx.rows(SCHEDULE_TAGS)):
            rows.release()


def set_tags(tx: Transaction, call: CallRow, tags: Iterable[str]) -> None:
    """Keep the index by which a purge finds the schedule."""
    old, new = set(call.tags), set(tags)
    if old != new:
        for tag in sorted(old - new):
            tx.rows(SCHEDULE_TAGS).delete(join_key(tag, call.id))
        for tag in sorted(new - old):
            tx.rows(SCHEDULE_TAGS).put(ScheduleTagRow(join_key(tag, call.id), call.id))
        call.tags = tuple(sorted(new))
        tx.rows(CALLS).put(call)


def _identity(job: Envelope) -> tuple[str, bytes, bytes]:
    """A secret that is encrypted anew does not make another schedule."""
    return job.task, job.args, b"" if is_encrypted(job.hints) else job.hints
