"""Finds jobs that the ledger has and the broker does not, as after a purge of a queue."""

import asyncio
from collections.abc import AsyncIterator
from datetime import datetime

from actorq.client.searching import MOST_EFFORT, JobSearch
from actorq.client.session import Session
from actorq.link.tasks import answered_within
from actorq.model.listings import RAW_TASK, JobFilter, JobSummary, QueueInfo
from actorq.wire.addresses import Address, raw_queue, work_queue

# A worker reports within about a second what it holds, so a job that was only on its way has moved by then.
SECOND_LOOK_AFTER = 3.0
# Room for a scheduler that is catching up, and for clocks that differ.
LONG_OVERDUE = 30.0


async def find(session: Session, queues: list[QueueInfo], *, overdue_too: bool) -> list[str]:
    """Their ids, oldest first. A job counts only if it is missing at two looks, and has not changed in between."""
    first = await _look(session, queues, overdue_too)
    if not first:
        return []
    await asyncio.sleep(0 if session.alone else SECOND_LOOK_AFTER)
    return [job_id for _, job_id in sorted(first & await _look(session, queues, overdue_too))]


async def is_empty(session: Session, address: Address) -> bool:
    return not (await session.depth(address)).messages


async def exists(session: Session, broker_queue: str) -> bool:
    async with answered_within(session.timeout):
        return await (await session.link.reconnector.connect()).exists(broker_queue)


async def _look(session: Session, queues: list[QueueInfo], overdue_too: bool) -> set[tuple[datetime, str]]:
    missing = set()
    for queue in queues:
        if queue.stats.ready:
            missing |= {(job.changed_at, job.id) async for job in _ready_and_not_queued(session, queue.name)}
    if overdue_too:  # A job that was taken by hand is running, and due to go back.
        async for job in _each(session, JobFilter(state="running")):
            if job.due_at is not None and job.due_at.timestamp() < session.link.now() - LONG_OVERDUE:
                missing.add((job.changed_at, job.id))
    return missing


async def _ready_and_not_queued(session: Session, queue: str) -> AsyncIterator[JobSummary]:
    no_work, no_raw = await is_empty(session, work_queue(queue)), await is_empty(session, raw_queue(queue))
    # Most queues have no raw jobs, and a backlog of a million is not worth reading to learn that.
    if no_work or (no_raw and await exists(session, session.link.reconnector.topology.name(raw_queue(queue)))):
        async for job in _each(session, JobFilter(state="ready", queue=queue)):
            if not job.leased and (no_raw if job.task == RAW_TASK else no_work):
                yield job


async def _each(session: Session, wanted: JobFilter) -> AsyncIterator[JobSummary]:
    search = JobSearch(session, wanted)
    while not search.finished:
        for job in await search.look(MOST_EFFORT):
            yield job
