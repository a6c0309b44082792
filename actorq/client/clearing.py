"""Cancels a queue. That must reach plain jobs that the ledger has not heard of, since their producer died."""

import asyncio
from functools import partial

from actorq.client.fetching import fetch
from actorq.client.session import Session
from actorq.model.ids import new_id
from actorq.model.names import check_queue
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.cancels import Drop

# A worker has told the ledger of every job that it has held for this long.
REPORTED_WITHIN = 1.25
MOST_PARCELS = 512
# The dispatcher must answer for all of a round's jobs within the client's timeout.
ROUND_BYTES = 1 << 20


async def cancel_queue(session: Session, queue: str, *, wait: bool = False) -> int:
    """Cancel every job in a queue, and say how many."""
    cancel, first, count = partial(session.cancel, "queue", [check_queue(queue)]), new_id(), 0
    if not session.alone:
        await cancel(wait=False, request=first)
        count = await _empty(session, queue)
        await asyncio.sleep(REPORTED_WITHIN)
        count += await cancel(wait=wait)
    # The first may have caught more jobs since it answered.
    return count + await cancel(wait=wait, request=first)


async def _empty(session: Session, queue: str) -> int:
    """Take out as many parcels as the queue has now, so that producers cannot keep this going."""
    address, count, window = work_queue(queue), 0, 4
    left = (await session.depth(address)).messages
    while left > 0:
        async with fetch(session, address, min(left, window)) as fetched:
            sizes = [len(delivery.body) for delivery in fetched.deliveries]
            questions = [partial(Drop, queue=queue, turns=fetched.turns(each)) for each in fetched.deliveries]
            count += sum(await asyncio.gather(*(session.ask(DISPATCHER, each, int) for each in questions)))
            await fetched.ack()
        window = min(ROUND_BYTES // max([1, *sizes]) + 1, MOST_PARCELS)
        left = min(left - len(sizes), (await session.depth(address)).messages)
    return count
