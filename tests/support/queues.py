"""A fleet's queues as another AMQP client sees them."""

import aio_pika

from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.codec import decode_job, unpack
from devkit.waiting import run_blocking, wait_until


def on_channel(fleet, act):
    async def connected():
        async with await aio_pika.connect(fleet.url) as connection:
            return await act(await connection.channel())

    return run_blocking(connected())


def on_work_queue(fleet, act, queue="default"):
    """Give the result of `await act(channel, name)`."""
    return on_channel(fleet, lambda channel: act(channel, fleet.topology.name(work_queue(queue))))


def await_work_queue(fleet, condition, queue="default"):
    """Wait until `condition(messages, consumers)` holds."""

    async def holds(channel, name):
        try:
            counts = (await channel.get_queue(name)).declaration_result
        except aio_pika.exceptions.ChannelNotFoundEntity:  # The ledger shows a job as ready before it is sent.
            return False
        return condition(counts.message_count, counts.consumer_count)

    assert wait_until(lambda: on_work_queue(fleet, holds, queue), timeout=60, interval=0.1)


def take_parcels(fleet, address):
    """Empty a queue that nothing else reads, and give the messages of each parcel."""

    async def take(channel):
        queue = await channel.declare_queue(fleet.topology.name(address), passive=True)
        parcels = []
        async with queue.iterator(no_ack=True) as deliveries:
            await channel.default_exchange.publish(aio_pika.Message(b"end"), queue.name)
            async for delivery in deliveries:
                if delivery.body == b"end":
                    break
                parcels.append(unpack(delivery.body, "test"))
        return parcels

    return on_channel(fleet, take)


def stored_jobs(fleet, address=DISPATCHER):
    return [decode_job(each.job) for parcel in take_parcels(fleet, address) for each in parcel if hasattr(each, "job")]


def stored_ids(fleet, address=DISPATCHER):
    return [job.id for job in stored_jobs(fleet, address)]
