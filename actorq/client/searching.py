"""Pages through the jobs that match a filter."""

import asyncio
import math
import time
from functools import partial

from actorq.client.session import Session
from actorq.model.listings import JobFilter, JobSummary
from actorq.wire.addresses import DISPATCHER, TAGS
from actorq.wire.cancels import ListTagged
from actorq.wire.operations import Hits, Search

# The rows that one question reads. It starts low, since a row may hold megabytes.
FIRST_EFFORT = 64
MOST_EFFORT = 2048
BYTES_PER_QUESTION = 2 << 20
# While jobs are moving, a search leaves the dispatcher this many times as long as it takes from it.
REST_FACTOR = 4


class JobSearch:
    """Latest change first, so that it ends however fast jobs change. With a tag, in order of id."""

    def __init__(self, session: Session, wanted: JobFilter, cursor: str | None = None) -> None:
        self.cursor = cursor
        self.finished = False
        self._session = session
        self._wanted = wanted
        self._effort = FIRST_EFFORT
        self._rest = 0.0

    async def next_page(self, limit: int, patience: float = math.inf) -> list[JobSummary]:
        """It asks no further question after `patience` seconds."""
        found: list[JobSummary] = []
        deadline = time.monotonic() + patience
        while len(found) < limit and not self.finished and time.monotonic() < deadline:
            found += await self.look(limit - len(found))
        return found

    async def look(self, limit: int) -> list[JobSummary]:
        """One question. It may find nothing, though the search is not finished."""
        session, wanted, clock = self._session, self._wanted, asyncio.get_running_loop().time
        await asyncio.sleep(self._rest)
        began = clock()
        if wanted.tag is None:
            search = partial(
                Search, filter=wanted, limit=limit, effort=self._effort, cursor=int(self.cursor or 0) or None
            )
            hits = await session.ask(DISPATCHER, search, Hits)
            self.cursor = None if hits.cursor is None else str(hits.cursor)
        else:
            size = min(limit, self._effort)
            listing = partial(ListTagged, tag=wanted.tag, after=self.cursor or "", limit=size, ended_too=True)
            ids = await session.ask(TAGS, listing, list[str])
            hits = await session.ask(DISPATCHER, partial(Search, filter=wanted, limit=size, effort=size, ids=ids), Hits)
            self.cursor = ids[-1] if len(ids) == size else None
        self.finished = self.cursor is None
        roomy = hits.bytes_read < BYTES_PER_QUESTION
        self._effort = min(self._effort * 2, MOST_EFFORT) if roomy else max(self._effort // 2, 1)
        self._rest = min((clock() - began) * REST_FACTOR, 0.25) if hits.busy else 0.0
        return hits.jobs
