"""Finds jobs, a bounded number of rows and bytes at a time."""

import heapq
from collections.abc import Callable, Iterable, Sequence

from actorq.actors.dispatcher.records import summary
from actorq.actors.dispatcher.tables import FAILURES, JOBS, QUEUES, JobRow
from actorq.model.listings import JobFilter, JobSummary
from actorq.model.matching import matcher
from actorq.model.status import ENDED, State
from actorq.model.tables import R, Rows
from actorq.wire.codec import decode_job
from actorq.wire.operations import Hits, Search
from actorq.wire.transaction import Transaction

FEWEST_PER_RUN = 8

# Jobs in the order of their `moved`, and the number up to which they are complete, unless they are so to the end.
Runs = tuple[list[Sequence[JobRow]], int | None]


def search(tx: Transaction, question: Search, *, busy: bool) -> Hits:
    matches, began = _matcher(question.filter), tx.budget.spent
    direction = 1 if question.oldest_first else -1

    def examine(row: JobRow) -> tuple[int, JobSummary | None]:
        return row.moved, summary(row) if matches(row) else None

    hits, last, page = Hits([], None, 0, busy, next_number=next(tx.numbers)), None, None
    if question.ids is not None:
        examined: Iterable[tuple[int, JobSummary | None]] = map(examine, tx.rows(JOBS).get_many(question.ids))
    else:
        runs, hits.cursor = (_read_states if question.filter.cause is None else _read_cause)(tx, question)
        merged = heapq.merge(*(map(examine, run) for run in runs), key=lambda each: direction * each[0])
        examined = page = tx.page(merged)
    for moved, hit in examined:
        if hits.cursor is not None and direction * moved > direction * hits.cursor:
            break
        if hit is not None:
            if len(hits.jobs) == question.limit:
                hits.cursor = last
                break
            hits.jobs.append(hit)
            hits.positions.append(moved)
        last, hits.examined = moved, hits.examined + 1
    if page is not None and page.is_full:
        hits.cursor = last
    hits.bytes_read = tx.budget.spent - began
    return hits


def _read_states(tx: Transaction, question: Search) -> Runs:
    """One run for each queue and state."""
    wanted = question.filter
    places = [
        (queue.name, state)
        for queue in tx.rows(QUEUES).find()
        for state, count in queue.kept.items()
        if count and wanted.queue in (None, queue.name) and _allows(wanted, state)
    ]
    depth = max(question.effort // max(len(places), 1), FEWEST_PER_RUN)
    runs = [_read_run(tx.rows(JOBS), question, depth, state=state, queue=queue) for queue, state in places]
    nearest = min if question.oldest_first else max
    return runs, nearest((run[-1].moved for run in runs if len(run) == depth), default=None)


def _read_cause(tx: Transaction, question: Search) -> Runs:
    depth = max(question.effort, 1)
    failures = _read_run(tx.rows(FAILURES), question, depth, cause=question.filter.cause or "")
    jobs = tx.rows(JOBS).get_many([each.id for each in failures])
    return [jobs], failures[-1].moved if len(failures) == depth else None


def _read_run(rows: Rows[R], question: Search, depth: int, **equal: str) -> Sequence[R]:
    cursor, oldest_first = question.cursor, question.oldest_first
    after, until = (cursor, None) if oldest_first or cursor is None else (None, cursor - 1)
    return rows.find(order_by="moved", after=after, until=until, descending=not oldest_first, limit=depth, **equal)


def _allows(wanted: JobFilter, state: State) -> bool:
    return (
        wanted.state in (None, state)
        and wanted.ended in (None, state in ENDED)
        and (wanted.worker is None or state == "running")
        and (wanted.gate is None or state == "waiting")
    )


def _matcher(wanted: JobFilter) -> Callable[[JobRow], bool]:
    in_arguments = matcher(wanted.match) if wanted.match else None

    def matches(row: JobRow) -> bool:
        extras = row.extras
        return (
            _allows(wanted, row.state)
            and wanted.queue in (None, row.queue)
            and wanted.task in (None, row.task)
            and wanted.cause in (None, row.cause or None)
            and wanted.worker in (None, row.holder)
            and (wanted.moved_before is None or row.moved < wanted.moved_before)
            and not (extras and extras.deleted)
            and (wanted.tag is None or bool(extras and wanted.tag in (extras.stamps or ())))
            and (wanted.batch is None or bool(extras and extras.membership and extras.membership.group == wanted.batch))
            and (wanted.key is None or _has_key(row, wanted.key))
            and (wanted.error is None or wanted.error in (row.error or row.reason))
            and (in_arguments is None or bool(row.job and in_arguments(decode_job(row.job).args)))
        )

    return matches


def _has_key(row: JobRow, key: str) -> bool:
    position = row.position
    return position is not None and key in (position.placement.order_key, position.placement.fair_key)
