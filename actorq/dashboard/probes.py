"""Answers for orchestrators and autoscalers."""

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

from actorq.client.client import Client
from actorq.client.looking import no_such_queue
from actorq.dashboard.visit import Visit
from actorq.model.errors import ActorqError
from actorq.wire.addresses import DISPATCHER


async def alive(request: Request) -> Response:
    return PlainTextResponse("alive\n")


async def ready(client: Client, request: Request) -> Response:
    """Needs only the broker: while an actor is away, the dashboard is the place that says so."""
    session = client.session()
    try:
        await session.portal.call(session.link.dialer.depth(DISPATCHER))
    except ActorqError:
        return PlainTextResponse("The broker cannot be reached.\n", 503)
    return PlainTextResponse("ready\n")


async def backlog(visit: Visit) -> dict[str, str | int]:
    """A wrong 0 would scale the workers away, so whatever is unknown is an error."""
    await visit.require(DISPATCHER)
    queue, stats = visit.request.path_params["queue"], await visit.client.stats()
    if queue not in stats:
        raise no_such_queue(queue, list(stats))
    counts = stats[queue]
    return {"queue": queue, "backlog": counts.ready + counts.running, "ready": counts.ready, "running": counts.running}
