"""Turns a schedule's ticks into jobs. Only the ledger knows whether the last one has ended."""

import functools

import msgspec

from actorq.actors.dispatcher import admission, schedules
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.records import without_arguments
from actorq.actors.dispatcher.tables import CALLS, RUNS, TASKS, CallRow, JobRow, RunsRow
from actorq.model.envelope import Envelope
from actorq.model.keys import digest
from actorq.model.schedules import MAX_ID_BYTES
from actorq.model.status import ENDED
from actorq.model.times import as_datetime
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import decode_job, encode
from actorq.wire.cron import MISSED_AFTER, Fire, SetSchedule, TicksSkipped


def job_id(tick: Fire) -> str:
    return f"cron:{_short(tick.task)}:{_timestamp(tick.at)}"


def fire(ledger: Ledger, tick: Fire) -> None:
    call = None if tick.in_code else ledger.tx.rows(CALLS).get(tick.task)
    if call is None and not tick.in_code:
        schedules.drop(ledger.tx, tick.task)
        return
    rule, table = call.rule if call else tick.rule, ledger.tx.rows(RUNS)
    if rule.expression != tick.rule.expression or 0 < rule.until < tick.at:
        return  # It was replaced while this tick was on its way.
    runs = table.get(tick.task) or RunsRow(tick.task)
    if runs.rule != rule:
        runs.rule, runs.successes = rule, 0
    missed = ledger.now - tick.at > MISSED_AFTER
    if rule.missed != "all" and (tick.at <= runs.covered_until or (missed and rule.missed == "skip")):
        return
    # A late job stands for every tick up to now. One that is skipped stays skipped, if it is sent again.
    runs.covered_until = ledger.now if missed else tick.at
    table.put(runs)
    if _finish_if_spent(ledger, runs):
        return
    skipped_for = "" if rule.overlap else runs.live_job
    if runs.skipping != bool(skipped_for):
        runs.skipping = bool(skipped_for)
        ledger.tx.send(SCHEDULER, TicksSkipped(tick.task, tick.at, skipped_for))
    if skipped_for:
        return
    job = _make_job(tick, call)
    if ledger.jobs.get(job.id) is None:
        admission.submit(ledger, job, encode(job))
        if (row := ledger.jobs.get(job.id)) is not None:  # Unless it was merged into a unique job.
            runs.live_job = job.id
            (extras := row.ensure_extras()).scheduled = True
            if call is not None and extras.stamps:  # Its task may have other tags since a deploy.
                schedules.set_tags(ledger.tx, call, (*call.tags, *extras.stamps))
            if call is not None and row.state == "buried":  # The admission may have erased a bare secret.
                call.job = encode(msgspec.structs.replace(decode_job(call.job), args=decode_job(row.job).args))
                ledger.tx.rows(CALLS).put(call)
            if row.state in ENDED:
                job_ended(ledger, row)


def job_ended(ledger: Ledger, row: JobRow) -> None:
    runs = ledger.tx.rows(RUNS).get(name) if (name := schedule_name(row)) else None
    if runs is not None and runs.live_job == row.id:
        runs.live_job = ""
        runs.successes += row.state == "done"
        ledger.tx.rows(RUNS).put(runs)
        _finish_if_spent(ledger, runs)


def erase_arguments(ledger: Ledger, row: JobRow, names: tuple[str, ...]) -> None:
    """A tick's arguments showed a secret, so its schedule must not keep them either."""
    if (call := ledger.tx.rows(CALLS).get(schedule_name(row))) and decode_job(call.job).args == decode_job(
        row.job
    ).args:
        call.job = without_arguments(call.job, names)
        ledger.tx.rows(CALLS).put(call)


def schedule_name(row: JobRow) -> str:
    """The name of the schedule whose tick this job is, or the empty string."""
    if row.extras is None or not row.extras.scheduled:
        return ""
    name = row.id.removeprefix("cron:").rsplit(":", 3)[0]
    return row.task if name == _short(row.task) else name


def _short(name: str) -> str:
    return name if len(name.encode()) <= MAX_ID_BYTES else digest(name.encode())


@functools.lru_cache(maxsize=64)  # Many schedules tick at the same instant.
def _timestamp(at: float) -> str:
    return f"{as_datetime(at):%Y-%m-%dT%H:%M:%SZ}"


def _make_job(tick: Fire, call: CallRow | None) -> Envelope:
    if call is None:
        return Envelope(job_id(tick), tick.task, "", tick.rule.args, tick.at, by_name=True, hints=tick.rule.hints)
    job = decode_job(call.job)
    job.id, job.enqueued_at = job_id(tick), tick.at
    job.due_at, job.deadline = job.due_at and job.due_at + tick.at, job.deadline and job.deadline + tick.at
    return job


def _finish_if_spent(ledger: Ledger, runs: RunsRow) -> bool:
    """After its last success a schedule stays listed, with no next tick."""
    if runs.rule is None or not runs.is_finished:
        return False
    tx = ledger.tx
    call, task = tx.rows(CALLS).get(runs.task), tx.rows(TASKS).get(runs.task)
    if call is not None or (task is not None and task.info.cron == runs.rule):  # Unless newer code has another rule.
        tx.send(SCHEDULER, SetSchedule(runs.task, next(tx.numbers), runs.rule.finished(), call.task if call else ""))
    return True
