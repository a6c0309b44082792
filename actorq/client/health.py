"""Asks each actor whether it is there."""

import asyncio
from typing import Literal

from actorq.client.session import Session
from actorq.link.tasks import answered_within
from actorq.model.errors import ActorUnavailable
from actorq.model.health import ActorHealth
from actorq.model.times import Duration, seconds
from actorq.wire.addresses import ACTORS, Address
from actorq.wire.messages import Ping


async def health(session: Session, *, timeout: Duration = 3) -> list[ActorHealth]:
    """Each actor's state and lag. It raises only if the broker cannot be reached."""
    limit = seconds("timeout", timeout, positive=True)
    async with answered_within(limit + session.timeout):
        await session.link.open_inbox()  # First, or the time that it takes to connect would pass for lag.
        return await asyncio.gather(*(_ping(session, actor, limit) for actor in ACTORS))


async def _ping(session: Session, actor: Address, timeout: float) -> ActorHealth:
    link, clock = session.link, asyncio.get_running_loop().time
    depth = await link.dialer.depth(actor)
    lag = None
    if depth.consumers:  # Pings would pile up in the mailbox of one that is away.
        await link.dialer.reach(actor)
        began = clock()
        try:
            await link.ask(actor, Ping, None, timeout, absence=0)
            lag = round(clock() - began, 4)
        except ActorUnavailable:
            depth = await link.dialer.depth(actor)
    state: Literal["up", "silent", "away"] = "up" if lag is not None else "silent" if depth.consumers else "away"
    return ActorHealth(name=actor.name, state=state, lag_seconds=lag, backlog=depth.messages)
