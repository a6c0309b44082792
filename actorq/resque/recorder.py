"""Learns from the ledger how moved jobs end, and writes that in Resque's records."""

import asyncio
import time
from collections.abc import Iterable, Mapping

from actorq.model.listings import JobSummary
from actorq.model.status import ENDED
from actorq.resque import formats
from actorq.resque.chunks import Chunks, Ending, job_id
from actorq.resque.worker_registry import WorkerRegistry
from actorq.sdk.app import App

CHUNKS_AT_ONCE = 32
SHORTEST_DELAY = 0.25
# For a chunk in which nothing has ended. A backlog has many, and checking them slows the mover.
QUIET_DELAY = 1.0
LONGEST_DELAY = 10.0
# One bridge records a queue, so that a running job shows once. Another takes over after this much silence.
RECORDER_LEASE = 3.0


class Recorder:
    def __init__(self, app: App, chunks: Mapping[str, Chunks], registry: WorkerRegistry) -> None:
        self._app = app
        self._chunks = chunks
        self._registry = registry
        # Records of current jobs, by queue, chunk and job id.
        self._running: dict[str, dict[str, dict[str, bytes]]] = {queue: {} for queue in chunks}

    async def step(self) -> bool:
        """Record the jobs of the chunks that are due. Returns whether there may be more."""
        more = False
        try:
            for queue, chunks in self._chunks.items():
                if not await chunks.hold_recorder_lease(self._registry.poller, RECORDER_LEASE):
                    self._running[queue].clear()
                    continue
                due = await chunks.due(CHUNKS_AT_ONCE)
                more |= len(due) == CHUNKS_AT_ONCE
                await self._record_all(chunks, {*due, *self._running[queue]})
        finally:
            shown = [jobs for by_chunk in self._running.values() for jobs in by_chunk.values()]
            await self._registry.publish({job: record for jobs in shown for job, record in jobs.items()})
        return more

    async def _record_all(self, chunks: Chunks, names: Iterable[str]) -> None:
        # asyncio's group cancels a task once. anyio's would also cancel redis-py as it releases a connection.
        try:
            async with asyncio.TaskGroup() as group:
                for name in names:
                    group.create_task(self._record(chunks, name))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _record(self, chunks: Chunks, chunk: str) -> None:
        found = await self._fetch_summaries(chunk, await chunks.positions(chunk))
        known = {position: status for position, status in found.items() if status}
        need_payload = [position for position, status in known.items() if status.state in ("running", "buried")]
        payloads = (await chunks.read(chunk, need_payload)).payloads
        # The ledger has seen every job of a moved chunk, so one that it lacks was merged, deleted or pruned.
        endings = [Ending(position) for position in found.keys() - known.keys()]
        running = {}
        for position, status in known.items():
            worker = self._registry.worker_of(status.id)
            if status.state == "done":
                endings.append(Ending(position, "processed", worker))
            elif status.state == "buried" and position in payloads:
                error = f"{status.error or status.reason} (job {status.id})"
                record = formats.failure(chunks.queue, payloads[position], error, worker, status.changed_at)
                endings.append(Ending(position, "failed", worker, record))
            elif status.state == "running" and position in payloads:
                running[status.id] = formats.current_job(chunks.queue, payloads[position], status.changed_at)
            elif status.state in ENDED:
                endings.append(Ending(position))
        await chunks.settle(chunk, endings, SHORTEST_DELAY if endings else _next_check(known.values()))
        self._running[chunks.queue][chunk] = running
        if not running:
            del self._running[chunks.queue][chunk]

    async def _fetch_summaries(self, chunk: str, positions: list[int]) -> dict[int, JobSummary | None]:
        """Fetch jobs up to the first that has not started. They start in order, so a waiting chunk costs one query."""
        found: dict[int, JobSummary | None] = {}
        while page := positions[len(found) : 8 * len(found) + 1]:
            ids = {position: job_id(chunk, position) for position in page}
            known = {job.id: job for job in await self._app.summaries(list(ids.values()))}
            found |= {position: known.get(job) for position, job in ids.items()}
            if (last := found[page[-1]]) and last.state == "ready" and not last.attempt:
                break
        return found


def _next_check(unfinished: Iterable[JobSummary]) -> float:
    """Seconds until the next check. The longer nothing has happened to a chunk, the less often it is checked."""
    changed_at = max((job.changed_at.timestamp() for job in unfinished), default=0.0)
    return min(max((time.time() - changed_at) / 10, QUIET_DELAY), LONGEST_DELAY)
