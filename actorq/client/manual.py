"""Takes one job from a queue by hand."""

import asyncio
import math
from functools import partial

import msgspec

from actorq.client.fetching import SHORTEST_WAIT, fetch
from actorq.client.session import Session
from actorq.model.errors import WrongState
from actorq.model.ids import new_id
from actorq.model.listings import RAW_TASK, Taken
from actorq.model.names import check_queue
from actorq.model.times import Duration, as_datetime, seconds
from actorq.wire.addresses import DISPATCHER, Address, raw_queue, work_queue
from actorq.wire.codec import decode_job
from actorq.wire.messages import Ping
from actorq.wire.operations import Take, Took

LOOK_INTERVAL = 0.05


async def take(session: Session, queue: str, *, wait: Duration | None = None, timeout: Duration = 1800) -> Taken | None:
    """The next job, or None if there is none within `wait`. It goes back unless it is dealt with within `timeout`."""
    patience = math.inf if wait is None else max(seconds("wait", wait), SHORTEST_WAIT)
    queue, timeout = check_queue(queue), seconds("timeout", timeout, positive=True)
    await session.ask(DISPATCHER, Ping, None)
    clock = asyncio.get_running_loop().time
    give_up_at = clock() + (0 if session.alone else patience)
    pause = LOOK_INTERVAL / 8
    while True:
        for address in (raw_queue(queue), work_queue(queue)):
            while (await session.depth(address)).messages:
                if taken := await _take_from(session, address, queue, timeout):
                    return taken
        if clock() >= give_up_at:
            return None
        await asyncio.sleep(pause := min(2 * pause, LOOK_INTERVAL))


async def _take_from(session: Session, address: Address, queue: str, timeout: float) -> Taken | None:
    """Hold a parcel, and have the dispatcher lease one of its jobs."""
    async with fetch(session, address, 1) as fetched:
        if not fetched.deliveries:
            return None
        turns = fetched.turns(fetched.deliveries[0])
        question = partial(Take, request=new_id(), queue=queue, turns=turns, timeout=timeout)
        took = await session.ask(DISPATCHER, question, Took)
        if not took.more:
            await fetched.ack()
    if took.paused:
        raise WrongState(f"Queue {queue!r} is paused. Resume it first.")
    if not took.job:
        return None
    job = decode_job(took.job)
    task = None if job.task == RAW_TASK else job.task
    return Taken(
        id=job.id, body=msgspec.json.decode(job.args), task=task, queue=queue, returns_at=as_datetime(took.returns_at)
    )
