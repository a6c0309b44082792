"""The dispatcher and the tags actor on the in-memory broker and the real clock."""

import asyncio
import contextlib
import time

from actorq.actors.dispatcher import dispatcher
from actorq.actors.tags import tags
from actorq.broker.memory import MemoryBroker
from actorq.client.broker_transport import BrokerTransport
from actorq.compose import run_actor
from actorq.link.link import Link
from actorq.model.settings import Retention


@contextlib.asynccontextmanager
async def transport_to_actors():
    broker = MemoryBroker(time.time)
    actors = [asyncio.create_task(run_actor(each, broker, "t", None)) for each in (dispatcher(Retention()), tags())]
    transport = BrokerTransport(asyncio.get_running_loop(), Link(broker, "t"), 30)
    yield transport
    await transport.close()
    for actor in actors:
        actor.cancel()
    await asyncio.wait(actors)
