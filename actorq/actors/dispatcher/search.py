"""Finds jobs, a bounded number of rows at a time."""

import json
import re
from collections.abc import Callable

from actorq.actors.dispatcher.records import summary
from actorq.actors.dispatcher.tables import JOBS, QUEUES, JobRow
from actorq.model.listings import JobFilter
from actorq.wire.codec import decode_job
from actorq.wire.operations import Hits, Search
from actorq.wire.transaction import Transaction

FEWEST_PER_LANE = 8


def search(tx: Transaction, question: Search, *, busy: bool) -> Hits:
    jobs = tx.rows(JOBS)
    if question.ids is not None:
        jobs.load(question.ids)
        rows, floor = list(filter(None, map(jobs.get, question.ids))), None
    else:
        rows, floor = _read_lanes(tx, question)
    hits = list(filter(_matcher(question.filter), rows))
    cursor = hits[question.limit - 1].moved if len(hits) > question.limit else floor
    read = sum(len(row.job) + len(row.result) for row in rows)
    return Hits([summary(row) for row in hits[: question.limit]], cursor, read, busy)


def _read_lanes(tx: Transaction, question: Search) -> tuple[list[JobRow], int | None]:
    """Merge the index's runs, one for each queue and state. The result is complete down to the floor it gives."""
    wanted = question.filter
    lanes = [
        (queue.name, state)
        for queue in tx.rows(QUEUES).find()
        for state, count in queue.kept.items()
        if count and wanted.queue in (None, queue.name) and wanted.state in (None, state)
    ]
    depth = max(question.effort // max(len(lanes), 1), FEWEST_PER_LANE)
    until = None if question.cursor is None else question.cursor - 1
    runs = [
        tx.rows(JOBS).find(state=state, queue=queue, order_by="moved", until=until, descending=True, limit=depth)
        for queue, state in lanes
    ]
    floor = max((run[-1].moved for run in runs if len(run) == depth), default=None)
    rows = [row for run in runs for row in run if floor is None or row.moved >= floor]
    return sorted(rows, key=lambda row: -row.moved), floor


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
