"""Counts buried and retrying jobs by their cause, and finds the jobs of each.

A cause's row holds no text of an error. That is kept only with each job, so it goes when the job is purged.
"""

from actorq.actors.dispatcher.tables import CAUSES, FAILURES, JOBS, CauseRow, FailureRow, JobRow
from actorq.actors.dispatcher.timers import CountCauses
from actorq.model.causes import one_line, pattern_of
from actorq.model.keys import digest
from actorq.model.listings import FailureGroup
from actorq.model.paging import Listing, read_page
from actorq.model.status import ENDED
from actorq.model.tables import join_key, key_range
from actorq.model.times import as_datetime
from actorq.wire.listings import RankFailures
from actorq.wire.transaction import Transaction

PAGE = 2000
# Each cause that a filter looks at costs a query.
EFFORT = 100


def track(tx: Transaction, row: JobRow) -> None:
    """Bring the job's cause up to date with its state and its error."""
    buried, error = row.state == "buried", row.error or row.reason
    failed = buried or (row.failures and row.error and row.state not in ENDED)
    cause = digest(join_key(buried, row.task, pattern_of(error)).encode(), 6) if failed else ""
    if cause != row.cause:
        if row.cause:
            _count(tx, CauseRow(row.cause, row.task, buried), -1)
            tx.rows(FAILURES).delete(row.id)
        if cause:
            _count(tx, CauseRow(cause, row.task, buried), 1)
        row.cause = cause
        tx.rows(JOBS).put(row)
    if cause:
        tx.rows(FAILURES).put(FailureRow(row.id, cause, row.moved, row.changed_at, one_line(error)))


def count_earlier(tx: Transaction, after: str) -> None:
    """Give causes to a page of the jobs that version 0.1 left, and come back for the next."""
    rows, last = tx.rows(JOBS).find(after=after, limit=PAGE), after
    for row in (page := tx.page(rows)):
        track(tx, row)
        last = row.id
    if page.is_full or len(rows) == PAGE:
        CountCauses(last).set(tx, tx.now)


def rank(tx: Transaction, question: RankFailures) -> Listing[FailureGroup]:
    def describe(cause: CauseRow) -> FailureGroup | None:
        [latest] = tx.rows(FAILURES).find(cause=cause.id, order_by="moved", descending=True, limit=1)
        error = pattern_of(latest.error)
        if not question.page.matches(cause.id, cause.task, error, latest.error):
            return None
        return FailureGroup(
            cause=cause.id,
            task=cause.task,
            buried=cause.buried,
            count=cause.count,
            error=error,
            latest_id=latest.id,
            latest_error=latest.error,
            latest_at=as_datetime(latest.at),
        )

    start, end = key_range(question.buried)
    return read_page(tx.rows(CAUSES), question.page, describe, effort=EFFORT, start=start, end=end)


def _count(tx: Transaction, new: CauseRow, change: int) -> None:
    causes = tx.rows(CAUSES)
    cause = causes.get(new.id) or new
    cause.count += change
    if cause.count > 0:
        causes.put(cause)
    else:
        causes.delete(cause.id)
