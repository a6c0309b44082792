"""Refuses a wait that could never end: that of an ordered job for a later job with its own order key."""

from functools import partial

from actorq.client.queries import MOST_EFFORT
from actorq.client.running import running
from actorq.client.transport import Transport
from actorq.model.errors import WrongState
from actorq.model.listings import JobFilter
from actorq.wire.addresses import DISPATCHER
from actorq.wire.messages import Inquire
from actorq.wire.operations import Hits, Search
from actorq.wire.record import Record


async def check_job(transport: Transport, job_id: str) -> None:
    if key := _own_order_key():
        found: Record | None = await transport.ask(DISPATCHER, partial(Inquire, id=job_id), Record | None)
        if found is not None and found.status.behind == running.get().job.id:
            raise _deadlock(job_id, key)


async def check_group(transport: Transport, group_id: str) -> None:
    """Looks among the jobs that began to wait last."""
    if key := _own_order_key():
        wanted = JobFilter(state="waiting", batch=group_id, key=key)
        hits = await transport.ask(DISPATCHER, partial(Search, filter=wanted, limit=1, effort=MOST_EFFORT), Hits)
        for job in hits.jobs:
            if job.order_key == key:
                raise _deadlock(job.id, key)


def _own_order_key() -> str:
    attempt = running.get(None)
    return attempt.turn.placement.order_key if attempt is not None and attempt.turn.placement else ""


def _deadlock(job_id: str, key: str) -> WrongState:
    return WrongState(
        f"This job would wait for ever: job {job_id} has its order key, {key!r}, and starts only when it has ended. "
        "Do not wait for that job, or give it another key with options(order_by=...)."
    )
