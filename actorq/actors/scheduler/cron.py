"""Ticks. A tick is sent and the next one stored in one commit, and its job's id comes from its time."""

import functools

from actorq.actors.scheduler.tables import REMOVED_RANK, SCHEDULES, ScheduleRow
from actorq.model.cron import parse_schedule
from actorq.model.listings import ScheduleInfo
from actorq.model.paging import Listing, read_page
from actorq.model.tables import join_key
from actorq.model.times import as_datetime
from actorq.wire.addresses import DISPATCHER
from actorq.wire.cron import MISSED_AFTER, DropSchedule, Fire, ListSchedules, PauseSchedule, SetSchedule, TicksSkipped
from actorq.wire.listings import RankSchedules
from actorq.wire.messages import TimerFired
from actorq.wire.transaction import Transaction

CATCH_UP_PER_TRANSACTION = 500


def set_schedule(tx: Transaction, message: SetSchedule) -> None:
    row = tx.rows(SCHEDULES).get(message.task) or ScheduleRow(message.task, 0, None)
    if message.version > row.version:
        same_ticks = row.rule and message.rule and row.rule.expression == message.rule.expression
        row.version, row.rule, row.runs = message.version, message.rule, message.runs
        _arm(tx, row, row.next_at if same_ticks else 0.0)


def drop(tx: Transaction, message: DropSchedule) -> None:
    row = tx.rows(SCHEDULES).get(message.task)
    if row is not None and row.runs and message.version > row.version:
        tx.rows(SCHEDULES).delete(row.task)
        tx.cancel_timer(_timer_key(row))


def pause(tx: Transaction, question: PauseSchedule) -> None:
    """Ticks that fall in a pause are not made up for."""
    row = tx.rows(SCHEDULES).get(question.task)
    if row is not None and row.rule is not None and row.paused != question.paused:
        row.paused = question.paused
        _arm(tx, row)
    tx.answer(question, row is not None and row.rule is not None)


def tick(tx: Transaction, task: str) -> None:
    row = tx.rows(SCHEDULES).get(task)
    if row is None or row.rule is None or not row.next_at:
        return
    at, rule = row.next_at, row.rule
    behind = tx.now - (MISSED_AFTER if rule.missed == "skip" else 0)  # A tick that is only late is not skipped.
    for _ in range(CATCH_UP_PER_TRANSACTION):
        if at > tx.now or (rule.until and at > rule.until):
            break
        tx.send(DISPATCHER, Fire(task, at, rule, not row.runs))
        row.last_at, at = at, _next_after(rule.expression, at)
        if at <= behind and rule.missed != "all":
            at = _next_after(rule.expression, behind)
    _arm(tx, row, at)


def list_schedules(tx: Transaction, question: ListSchedules) -> None:
    rows, after, found = tx.rows(SCHEDULES), question.after, list[ScheduleInfo]()
    while len(found) < question.limit and (page := rows.find(after=after, limit=question.limit - len(found))):
        after = page[-1].task
        found += [_describe(row, row.rule.expression) for row in page if row.rule is not None]
    tx.answer(question, found)


def rank_schedules(tx: Transaction, question: RankSchedules) -> Listing[ScheduleInfo]:
    def describe(row: ScheduleRow) -> ScheduleInfo | None:
        return _describe(row, row.rule.expression) if row.rule and question.page.matches(row.task) else None

    return read_page(tx.rows(SCHEDULES), question.page, describe, end=REMOVED_RANK)


def note_skips(tx: Transaction, message: TicksSkipped) -> None:
    if (row := tx.rows(SCHEDULES).get(message.task)) is not None and message.at >= row.skipped_since:
        row.skipped_since, row.skipped_for = message.at, message.job
        tx.rows(SCHEDULES).put(row)


def _describe(row: ScheduleRow, expression: str) -> ScheduleInfo:
    next_at, last_at = (as_datetime(at) if at else None for at in (row.next_at, row.last_at))
    return ScheduleInfo(
        name=row.task,
        expression=expression,
        paused=row.paused,
        next_at=next_at,
        last_at=last_at,
        skipped_since=as_datetime(row.skipped_since) if row.skipped_for else None,
        skipped_for=row.skipped_for or None,
        task=row.runs or row.task,
        in_code=not row.runs,
    )


def _arm(tx: Transaction, row: ScheduleRow, at: float = 0.0) -> None:
    row.next_at = 0.0
    if row.rule is not None and not row.paused:
        at = at or _next_after(row.rule.expression, tx.now)
        if not row.rule.until or at <= row.rule.until:
            row.next_at = at
            tx.set_timer(_timer_key(row), at, TimerFired("cron", row.task))
    tx.rows(SCHEDULES).put(row)


def _timer_key(row: ScheduleRow) -> str:
    return join_key("cron", row.task)


_parse = functools.lru_cache(maxsize=20_000)(parse_schedule)


@functools.lru_cache(maxsize=1024)  # Many schedules share an expression, and so a tick.
def _next_after(expression: str, instant: float) -> float:
    return _parse(expression).next_after(instant)
