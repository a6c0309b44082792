"""Turns a schedule's ticks into jobs. Only the ledger knows whether the last one has ended."""

import msgspec

from actorq.actors.dispatcher import admission
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import RUNS, TASKS, JobRow, RunsRow
from actorq.model.envelope import Envelope
from actorq.model.keys import digest
from actorq.model.status import ENDED
from actorq.model.times import as_datetime
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import encode
from actorq.wire.cron import MISSED_AFTER, Fire, SetSchedule, TicksSkipped

LONG_AGO = 1.0


def job_id(tick: Fire) -> str:
    name = tick.task if len(tick.task.encode()) <= 170 else digest(tick.task.encode())
    return f"cron:{name}:{as_datetime(tick.at):%Y-%m-%dT%H:%M:%SZ}"


def fire(ledger: Ledger, tick: Fire) -> None:
    rule, table = tick.rule, ledger.tx.rows(RUNS)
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
    job = Envelope(job_id(tick), tick.task, "", rule.args, tick.at, by_name=True, hints=rule.hints)
    if ledger.jobs.get(job.id) is None:
        admission.submit(ledger, job, encode(job))
        if (row := ledger.jobs.get(job.id)) is not None:  # Unless it was merged into a unique job.
            runs.live_job = job.id
            row.ensure_extras().scheduled = True
            if row.state in ENDED:
                job_ended(ledger, row)


def job_ended(ledger: Ledger, row: JobRow) -> None:
    runs = ledger.tx.rows(RUNS).get(row.task) if row.ensure_extras().scheduled else None
    if runs is not None and runs.live_job == row.id:
        runs.live_job = ""
        runs.successes += row.state == "done"
        ledger.tx.rows(RUNS).put(runs)
        _finish_if_spent(ledger, runs)


def _finish_if_spent(ledger: Ledger, runs: RunsRow) -> bool:
    """After its last success a schedule stays listed, with no next tick."""
    rule = runs.rule
    if rule is None or not 0 < rule.max_runs <= runs.successes:
        return False
    task = ledger.tx.rows(TASKS).get(runs.task)
    if task is not None and task.info.cron == rule:  # Unless newer code has given it another rule.
        spent = msgspec.structs.replace(rule, until=LONG_AGO)
        ledger.tx.send(SCHEDULER, SetSchedule(runs.task, next(ledger.tx.numbers), spent))
    return True
