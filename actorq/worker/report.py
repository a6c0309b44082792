"""Tells the dispatcher what this process holds and how its turns ended, then lets their deliveries go."""

import asyncio
import time
from collections import deque
from typing import NoReturn

from msgspec import Struct

from actorq.link.link import Link, confirmed
from actorq.link.pacer import Pacer
from actorq.link.tasks import ThreadSafeEvent
from actorq.wire.addresses import DISPATCHER
from actorq.wire.codec import encode
from actorq.wire.messages import Verdict
from actorq.worker.local_job import LocalJob
from actorq.worker.settle import Deliveries
from actorq.worker.verdict import Judge

# Each report costs the broker and the dispatcher a sync. In a stream of jobs they go out no more often than this.
STREAM_INTERVAL = 0.02
# Others may be waiting for what a guarded turn holds, so it takes this many of those to make a stream.
STREAM_ENTRIES = 8


class ReportItem(Struct, gc=False):
    """Its message is encoded at once, by the thread that made it: handing objects to another core is slow."""

    local: LocalJob
    encoded: bytes
    is_last: bool


class Reporter:
    """One report is in flight at a time, and all that ends meanwhile shares the next."""

    def __init__(self, link: Link, judge: Judge) -> None:
        # Every turn in this process, by job id, until its verdict is on its way.
        self.local: dict[str, LocalJob] = {}
        self.deliveries = Deliveries()
        # The broker has all that was said up to this moment.
        self.confirmed_until = 0.0
        self._link = link
        self._judge = judge
        self._pacer = Pacer(link)
        self._entries: deque[ReportItem] = deque()
        self._nudge = ThreadSafeEvent()
        self._quiet = asyncio.Event()
        self._quiet.set()

    @property
    def is_quiet(self) -> bool:
        return self._quiet.is_set() and not self._entries

    def finish(self, local: LocalJob, verdict: Verdict | None) -> None:
        """From any thread. None is for a turn that the ledger already accounts for."""
        local.stage = "over"
        if verdict is None:
            self.forget(local)  # At once, or a copy that arrives meanwhile would count on this one to run.
        self._entries.append(ReportItem(local, b"" if verdict is None else encode(verdict), True))
        self._nudge.set()

    def hand_back(self, local: LocalJob) -> None:
        self.finish(local, self._judge.other(local, "returned", self._link.now()))

    def lease(self, local: LocalJob) -> None:
        started_at = 0.0 if local.stage in ("waiting", "taken") else local.started_at
        local.told = "running" if started_at else "held"
        local.reported_at, local.reported_progress = time.monotonic(), local.progress_made
        lease = self._judge.lease(local, started_at, with_job=local.parcel is not None)
        self._entries.append(ReportItem(local, encode(lease), False))
        self._nudge.set()

    async def flush(self) -> None:
        while not self.is_quiet:
            self._quiet.clear()
            await self._quiet.wait()

    async def run(self) -> NoReturn:
        try:
            while True:
                await self._nudge.wait()
                self._quiet.clear()
                began, entries = time.monotonic(), [self._entries.popleft() for _ in range(len(self._entries))]
                await self._report(entries)
                self.confirmed_until = began
                self._quiet.set()
                if self._is_stream(entries):
                    await asyncio.sleep(began + STREAM_INTERVAL - time.monotonic())
        finally:
            self._pacer.close()

    def forget(self, local: LocalJob) -> None:
        if self.local.get(local.job.id) is local:
            del self.local[local.job.id]

    def _is_stream(self, reported: list[ReportItem]) -> bool:
        """Whether jobs end without waiting for each other's reports, as they do not in a chain."""
        count = len(reported) + len(self._entries)
        return count >= STREAM_ENTRIES or (count > 1 and not any(each.local.guarded for each in reported))

    async def _report(self, entries: list[ReportItem]) -> None:
        encoded = [each.encoded for each in entries if each.encoded]
        publications = self._link.publish(DISPATCHER, encoded)
        for each in entries:
            if each.is_last:
                self.forget(each.local)
        # The confirm comes before the ack: a crash in between repeats a job instead of losing it.
        await confirmed(publications)
        await self._pacer.pace(len(encoded))
        await self.deliveries.reported([each.local for each in entries])
