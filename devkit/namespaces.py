"""Removes what a namespace left on a broker that lives on."""

from collections.abc import Iterable

import aio_pika

from actorq.actors.scheduler.ladder import TOP_RUNG
from actorq.broker.urls import parse_urls
from actorq.link.topology import Topology
from actorq.wire.addresses import (
    ACTORS,
    DEAD_LETTERS,
    FEED_STATE,
    IDLE_WORKERS,
    Address,
    feed_topic,
    raw_queue,
    rung,
    worker_queues,
)


def fixed_queues() -> list[Address]:
    """The queues that any namespace may come to have, each before the one that it dead-letters to."""
    rungs = [rung(2**power) for power in range(TOP_RUNG.bit_length())]
    checkpoints = [*(Address("checkpoint", actor.name) for actor in ACTORS), FEED_STATE]
    return [*rungs, *ACTORS, *checkpoints, DEAD_LETTERS]


async def remove_namespace(url: str, namespace: str, queues: Iterable[str]) -> None:
    """AMQP cannot list queues, so the work queues must be named."""
    queues = list(queues)
    topology, endpoint = Topology(namespace), parse_urls(url)[0]
    async with await aio_pika.connect(endpoint.url, ssl_context=endpoint.tls, timeout=5) as connection:
        channel = await connection.channel()
        for address in (
            *(each for queue in queues for each in worker_queues(queue)),
            *map(raw_queue, queues),
            *fixed_queues(),
        ):
            await channel.queue_delete(topology.name(address))
        for exchange in (topology.json_exchange, *map(topology.name, (IDLE_WORKERS, *map(feed_topic, ACTORS)))):
            await channel.exchange_delete(exchange)
