"""Reads a filter from the address, and finds a page of jobs without searching for long."""

import time
from typing import NamedTuple, cast

from actorq.client import looking
from actorq.client.looking import Filters
from actorq.dashboard.visit import Visit
from actorq.model.listings import JobSummary

FILTERS = tuple(Filters.__annotations__)
# A live page asks again and again, so a rare match in a large ledger is looked for in stages.
LONGEST_SEARCH = 1.0


class Found(NamedTuple):
    """With a `cursor`, there is more to search."""

    jobs: list[JobSummary]
    cursor: str | None


def filters_of(visit: Visit) -> Filters:
    return cast(Filters, {name: visit.query[name] for name in FILTERS if visit.query.get(name)})


async def find(visit: Visit, filters: Filters, limit: int, cursor: str | None = None) -> Found:
    session, deadline = visit.client.session(), time.monotonic() + LONGEST_SEARCH
    search = await session.portal.call(looking.search(session, filters, cursor))
    jobs = await session.portal.call(search.look(limit))
    while len(jobs) < limit and not search.finished and time.monotonic() < deadline:
        jobs += await session.portal.call(search.look(limit - len(jobs)))
    return Found(jobs, search.cursor)
