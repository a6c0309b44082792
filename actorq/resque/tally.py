"""Learns from the ledger how moved jobs end, and writes that in Resque's records."""

import asyncio
import time
from collections.abc import Iterable, Mapping

from actorq.link.tasks import race
from actorq.model.listings import JobSummary
from actorq.model.status import ENDED
from actorq.resque import formats
from actorq.resque.lots import Ending, Lots, job_id
from actorq.resque.roster import Roster
from actorq.sdk.app import App

LOTS_AT_ONCE = 32
SHORTEST_PAUSE = 0.25
# For a lot in which nothing has ended. A backlog has many, and looking at them slows the mover.
QUIET_PAUSE = 1.0
LONGEST_PAUSE = 10.0
# One bridge counts a queue, so that a running job shows once. Another takes over after this much silence.
COUNTER_LEASE = 3.0


class Tally:
    def __init__(self, app: App, lots: Mapping[str, Lots], roster: Roster) -> None:
        self._app = app
        self._lots = lots
        self._roster = roster
        # Records of current jobs, by queue, lot and job id.
        self._running: dict[str, dict[str, dict[str, bytes]]] = {queue: {} for queue in lots}

    async def step(self) -> bool:
        """Look at the lots that are due. Returns whether there may be more."""
        more = False
        try:
            for queue, lots in self._lots.items():
                if not await lots.hold_count(self._roster.poller, COUNTER_LEASE):
                    self._running[queue].clear()
                    continue
                due = await lots.due(LOTS_AT_ONCE)
                more |= len(due) == LOTS_AT_ONCE
                if looks := [self._look_at(lots, lot) for lot in {*due, *self._running[queue]}]:
                    await race(*looks, until=asyncio.FIRST_EXCEPTION)
        finally:
            shown = [jobs for by_lot in self._running.values() for jobs in by_lot.values()]
            await self._roster.publish({job: record for jobs in shown for job, record in jobs.items()})
        return more

    async def _look_at(self, lots: Lots, lot: str) -> None:
        found = await self._survey(lot, await lots.places(lot))
        known = {place: status for place, status in found.items() if status}
        quoted = [place for place, status in known.items() if status.state in ("running", "buried")]
        payloads = (await lots.read(lot, quoted)).payloads
        # The ledger has seen every job of a moved lot, so one that it lacks was merged, deleted or pruned.
        endings = [Ending(place) for place in found.keys() - known.keys()]
        running = {}
        for place, status in known.items():
            worker = self._roster.worker_of(status.id)
            if status.state == "done":
                endings.append(Ending(place, "processed", worker))
            elif status.state == "buried" and place in payloads:
                error = f"{status.error or status.reason} (job {status.id})"
                record = formats.failure(lots.queue, payloads[place], error, worker, status.changed_at)
                endings.append(Ending(place, "failed", worker, record))
            elif status.state == "running" and place in payloads:
                running[status.id] = formats.current_job(lots.queue, payloads[place], status.changed_at)
            elif status.state in ENDED:
                endings.append(Ending(place))
        await lots.settle(lot, endings, SHORTEST_PAUSE if endings else _pause(known.values()))
        self._running[lots.queue][lot] = running
        if not running:
            del self._running[lots.queue][lot]

    async def _survey(self, lot: str, places: list[int]) -> dict[int, JobSummary | None]:
        """Jobs start in order, so this stops at one that has not: a backlog costs one question a lot."""
        found: dict[int, JobSummary | None] = {}
        while page := places[len(found) : 8 * len(found) + 1]:
            ids = {place: job_id(lot, place) for place in page}
            known = {job.id: job for job in await self._app.summaries(list(ids.values()))}
            found |= {place: known.get(job) for place, job in ids.items()}
            if (last := found[page[-1]]) and last.state == "ready" and not last.attempt:
                break
        return found


def _pause(unfinished: Iterable[JobSummary]) -> float:
    """The longer nothing has happened to a lot, the less often it is asked about."""
    changed_at = max((job.changed_at.timestamp() for job in unfinished), default=0.0)
    return min(max((time.time() - changed_at) / 10, QUIET_PAUSE), LONGEST_PAUSE)
