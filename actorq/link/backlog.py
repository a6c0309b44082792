"""Makes up for the notices of a producer that died, so that a queue with jobs is never counted as empty."""

from functools import partial

from actorq.link.link import Link
from actorq.link.tasks import answered_within
from actorq.model.status import QueueStats
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.cancels import HasOutstanding


async def add_unnoticed(link: Link, stats: dict[str, QueueStats], timeout: float) -> None:
    """Each parcel holds at least one job, unless that was cancelled."""
    for queue, counts in stats.items():
        if not counts.ready:
            async with answered_within(timeout):
                parcels = (await link.dialer.depth(work_queue(queue))).messages
            if parcels and not await link.ask(DISPATCHER, partial(HasOutstanding, queue=queue), bool, timeout, timeout):
                counts.ready = parcels
