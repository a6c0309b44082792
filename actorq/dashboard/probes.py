"""Answers for orchestrators and autoscalers."""

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from actorq.client.client import Client
from actorq.client.queries import no_such_queue
from actorq.dashboard.visit import Visit, explain, status_of
from actorq.model.errors import ActorqError
from actorq.wire.addresses import DISPATCHER


async def alive(request: Request) -> Response:
    return PlainTextResponse("alive\n")


async def ready(client: Client, request: Request) -> Response:
    """Needs only the broker: while an actor is away, the dashboard is the place that says so."""
    transport = client.transport()
    try:
        await transport.depth(DISPATCHER)
    except ActorqError:
        return PlainTextResponse("The broker cannot be reached.\n", 503)
    return PlainTextResponse("ready\n")


async def backlog(visit: Visit) -> Response:
    """A wrong 0 would scale the workers away, so whatever is unknown is an error."""
    try:
        await visit.require(DISPATCHER)
        queue, stats = visit.request.path_params["queue"], await visit.client.stats()
        if queue not in stats:
            raise no_such_queue(queue, list(stats))
    except ActorqError as error:
        return JSONResponse({"error": explain(error)}, status_of(error))
    ready, running = stats[queue].ready, stats[queue].running
    return JSONResponse({"queue": queue, "backlog": ready + running, "ready": ready, "running": running})
