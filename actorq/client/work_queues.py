"""What a client does to a work queue in the broker itself, in place of a worker: take one job, or cancel them all."""

import contextlib
import math
import time
from functools import partial

import msgspec

from actorq.client.admin import cancel_jobs
from actorq.client.queries import list_queues, no_such_queue
from actorq.client.running import waiting
from actorq.client.transport import Transport
from actorq.model.envelope import Envelope
from actorq.model.errors import ResultTimeout, WrongState
from actorq.model.ids import new_id
from actorq.model.listings import RAW_TASK, Taken
from actorq.model.names import check_queue
from actorq.model.times import Duration, as_datetime, seconds
from actorq.wire.addresses import DISPATCHER, Address, raw_queue, work_queue, worker_queues
from actorq.wire.cancels import Drop
from actorq.wire.codec import decode_job, job_of, unpack
from actorq.wire.messages import Ping, Turn, Unreadable
from actorq.wire.operations import Take, Took

# Time for a job that the dispatcher has just sent out to reach its queue.
SHORTEST_WAIT = 0.2
POLL_INTERVAL = 0.05
# A worker has told the ledger of every job that it has held for this long.
REPORTED_WITHIN = 1.25
MOST_PARCELS = 512
# The dispatcher must answer for all of a round's jobs within the client's timeout.
ROUND_BYTES = 1 << 20


async def take(
    transport: Transport, queue: str, *, wait: Duration | None = None, timeout: Duration = 1800
) -> Taken | None:
    """The next job, or None if there is none within `wait`. It goes back unless it is dealt with within `timeout`."""
    limit = math.inf if wait is None else max(seconds("wait", wait), SHORTEST_WAIT)
    queue, timeout = check_queue(queue), seconds("timeout", timeout, positive=True)
    await transport.ask(DISPATCHER, Ping, None)
    deadline, pause = time.monotonic() + limit, POLL_INTERVAL / 8
    with contextlib.suppress(ResultTimeout), waiting():  # The transport may know that no job can come.
        while True:
            for address in (raw_queue(queue), *worker_queues(queue)):
                while (await transport.depth(address)).messages:
                    if taken := await _take_from(transport, address, timeout):
                        return taken
            if time.monotonic() >= deadline:
                break
            await transport.wait_for_work(pause := min(2 * pause, POLL_INTERVAL), f"Queue {queue!r} is empty.")
    return None


async def _take_from(transport: Transport, address: Address, timeout: float) -> Taken | None:
    """Hold a parcel, and have the dispatcher lease one of its jobs."""
    queue = address.name
    took: Took | None = None

    async def lease_one(parcels: list[bytes]) -> bool:
        nonlocal took
        turns, unreadable = _read(parcels[0], queue)
        question = partial(Take, request=new_id(), queue=queue, turns=turns, timeout=timeout)
        took = await transport.ask(DISPATCHER, question, Took)
        if not took.more:
            await transport.send(DISPATCHER, *unreadable)
        return not took.more

    await transport.fetch(address, 1, lease_one)
    if took is not None and took.paused:
        raise WrongState(f"Queue {queue!r} is paused. Resume it first.")
    if took is None or not took.job:
        return None
    job = decode_job(took.job)
    task = None if job.task == RAW_TASK else job.task
    return Taken(
        id=job.id, body=msgspec.json.decode(job.args), task=task, queue=queue, returns_at=as_datetime(took.returns_at)
    )


async def cancel_queue(transport: Transport, queue: str, *, wait: bool = False) -> int:
    """Cancel every job in a queue, and say how many."""
    if not await transport.exists(transport.topology.name(work_queue(check_queue(queue)))):
        known = [each.name for each in await list_queues(transport)]
        if queue not in known:
            raise no_such_queue(queue, known)
    cancel, first = partial(cancel_jobs, transport, "queue", [queue]), new_id()
    await cancel(wait=False, request=first)
    # The ledger has not heard of plain jobs whose producer died. They are in the broker, or a worker will report them.
    count = sum([await _empty(transport, address) for address in worker_queues(queue)])
    await transport.sleep(REPORTED_WITHIN)
    count += await cancel(wait=wait)
    # The first may have caught more jobs since it answered.
    return count + await cancel(wait=wait, request=first)


async def _empty(transport: Transport, address: Address) -> int:
    """Take out as many parcels as the queue has now, so that producers cannot keep this going."""
    queue, count, window = address.name, 0, 4
    left = (await transport.depth(address)).messages

    async def drop(parcels: list[bytes]) -> bool:
        nonlocal count, window, left
        contents = [_read(parcel, queue) for parcel in parcels]
        questions = [partial(Drop, queue=queue, turns=turns) for turns, _ in contents]
        for answer in [transport.start(transport.ask(DISPATCHER, question, int)) for question in questions]:
            count += await answer.wait()
        await transport.send(DISPATCHER, *(each for _, unreadable in contents for each in unreadable))
        window = min(ROUND_BYTES // max(1, *map(len, parcels)) + 1, MOST_PARCELS)
        left -= len(parcels)
        return True

    while left > 0:
        await transport.fetch(address, min(left, window), drop)
        left = min(left, (await transport.depth(address)).messages)
    return count


def _read(parcel: bytes, queue: str) -> tuple[list[Turn], list[Unreadable]]:
    """A parcel's turns, and what cannot be read. That must be buried, or it would stay at the head of the queue."""
    turns, unreadable = [], []
    for message in unpack(parcel, f"queue {queue}"):
        if isinstance(job := job_of(message, queue, _decode_whole), Unreadable):
            unreadable.append(job)
        elif isinstance(message, Turn):
            turns.append(message)
    return turns, unreadable


def _decode_whole(encoded: bytes) -> Envelope:
    msgspec.json.decode((job := decode_job(encoded)).args)
    return job
