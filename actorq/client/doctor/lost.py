"""Finds jobs that the ledger has and the broker does not, as after a purge of a queue."""

from collections.abc import AsyncIterator
from datetime import datetime

from actorq.client.queries import MOST_EFFORT, JobSearch
from actorq.client.transport import Transport
from actorq.model.listings import RAW_TASK, JobFilter, JobSummary, QueueInfo
from actorq.wire.addresses import Address, raw_queue, worker_queues

# A worker reports within about a second what it holds, so a job that was only on its way has moved by then.
SECOND_LOOK_AFTER = 3.0
# Room for a scheduler that is catching up, and for clocks that differ.
LONG_OVERDUE = 30.0


async def find(transport: Transport, queues: list[QueueInfo], *, overdue_too: bool) -> list[str]:
    """The ids of the lost jobs, oldest first. A job counts if it is missing at two looks, and unchanged between."""
    first = await _look(transport, queues, overdue_too)
    if not first:
        return []
    await transport.sleep(SECOND_LOOK_AFTER)
    return [job_id for _, job_id in sorted(first & await _look(transport, queues, overdue_too))]


async def is_empty(transport: Transport, address: Address) -> bool:
    return not (await transport.depth(address)).messages


async def has_no_work(transport: Transport, queue: str) -> bool:
    """Whether the broker has nothing for the workers of this queue."""
    return all([await is_empty(transport, address) for address in worker_queues(queue)])


async def _look(transport: Transport, queues: list[QueueInfo], overdue_too: bool) -> set[tuple[datetime, str]]:
    missing = set()
    for queue in queues:
        # While jobs are held back, most ready ones are rightly not in the broker, and the dispatcher checks the rest.
        if queue.stats.ready and not queue.held_back:
            missing |= {(job.changed_at, job.id) async for job in _ready_and_not_queued(transport, queue.name)}
    if overdue_too:  # A job that was taken by hand is running, and due to go back.
        async for job in _each(transport, JobFilter(state="running")):
            if job.due_at is not None and job.due_at.timestamp() < transport.now() - LONG_OVERDUE:
                missing.add((job.changed_at, job.id))
    return missing


async def _ready_and_not_queued(transport: Transport, queue: str) -> AsyncIterator[JobSummary]:
    no_work, no_raw = await has_no_work(transport, queue), await is_empty(transport, raw_queue(queue))
    # Most queues have no raw jobs, and a backlog of a million is not worth reading to learn that.
    if no_work or (no_raw and await transport.exists(transport.topology.name(raw_queue(queue)))):
        async for job in _each(transport, JobFilter(state="ready", queue=queue)):
            if not job.leased and (no_raw if job.task == RAW_TASK else no_work):
                yield job


async def _each(transport: Transport, wanted: JobFilter) -> AsyncIterator[JobSummary]:
    search = JobSearch(transport, wanted)
    while not search.finished:
        for job in await search.next_page(MOST_EFFORT):
            yield job
