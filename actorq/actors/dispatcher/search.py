"""Finds jobs, a bounded number of rows and bytes at a time."""

import heapq
import json
import re
from collections.abc import Callable, Iterable, Sequence

from actorq.actors.dispatcher.records import summary
from actorq.actors.dispatcher.tables import JOBS, QUEUES, JobRow
from actorq.model.budget import BytePage
from actorq.model.listings import JobFilter, JobSummary
from actorq.wire.codec import decode_job
from actorq.wire.operations import Hits, Search
from actorq.wire.transaction import Transaction

FEWEST_PER_RUN = 8


def search(tx: Transaction, question: Search, *, busy: bool) -> Hits:
    matches, began = _matcher(question.filter), tx.budget.spent

    def examine(row: JobRow) -> tuple[int, JobSummary | None]:
        return row.moved, summary(row) if matches(row) else None

    cursor = None
    if question.ids is not None:
        examined: Iterable[tuple[int, JobSummary | None]] = map(examine, tx.rows(JOBS).get_many(question.ids))
    else:
        runs, cursor = _read_runs(tx, question)
        merged = heapq.merge(*(map(examine, run) for run in runs), key=lambda each: -each[0])
        examined = tx.page(merged)
    hits, last = list[JobSummary](), None
    for moved, hit in examined:
        if cursor is not None and moved < cursor:
            break
        if hit is not None:
            if len(hits) == question.limit:
                cursor = last
                break
            hits.append(hit)
        last = moved
    if isinstance(examined, BytePage) and examined.is_full:
        cursor = last
    return Hits(hits, cursor, tx.budget.spent - began, busy)


def _read_runs(tx: Transaction, question: Search) -> tuple[list[Sequence[JobRow]], int | None]:
    """The index's runs, one for each queue and state. Together they are complete down to the number that it gives."""
    wanted = question.filter
    places = [
        (queue.name, state)
        for queue in tx.rows(QUEUES).find()
        for state, count in queue.kept.items()
        if count and wanted.queue in (None, queue.name) and wanted.state in (None, state)
    ]
    depth = max(question.effort // max(len(places), 1), FEWEST_PER_RUN)
    until = None if question.cursor is None else question.cursor - 1
    runs = [
        tx.rows(JOBS).find(state=state, queue=queue, order_by="moved", until=until, descending=True, limit=depth)
        for queue, state in places
    ]
    return runs, max((run[-1].moved for run in runs if len(run) == depth), default=None)


def _matcher(wanted: JobFilter) -> Callable[[JobRow], bool]:
    pattern = None if wanted.match is None else _pattern(wanted.match)

    def matches(row: JobRow) -> bool:
        extras = row.extras
        return (
            wanted.state in (None, row.state)
            and wanted.queue in (None, row.queue)
            and wanted.task in (None, row.task)
            and not (extras and extras.deleted)
            and (wanted.tag is None or bool(extras and wanted.tag in (extras.stamps or ())))
            and (wanted.error is None or wanted.error in (row.error or row.reason))
            and (pattern is None or bool(row.job and pattern.search(decode_job(row.job).args)))
        )

    return matches


def _pattern(text: str) -> re.Pattern[bytes]:
    key, equals, value = text.partition("=")
    # A number must end where the value does, or deleting user=7 would delete user 70 too.
    pair = rb'|"%s"\s*:\s*(?:"%s|%s(?![\w.]))' % (_spellings(key), _spellings(value), re.escape(value.encode()))
    return re.compile(_spellings(text) + (pair if equals else b""))


def _spellings(text: str) -> bytes:
    """Arguments are kept as their producer wrote them, and many escape all that is not ASCII."""
    forms = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    return b"(?:%s)" % b"|".join(re.escape(form.encode()) for form in forms)
