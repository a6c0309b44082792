"""Answers for orchestrators and autoscalers."""

import asyncio

from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response

from actorq.client.client import Client
from actorq.client.queries import no_such_queue
from actorq.dashboard.context import Context, explain, not_running, status_of
from actorq.model.errors import ActorqError
from actorq.wire.addresses import DISPATCHER

# KEDA gives up on a request after 3 s, and would then show its own timeout instead of our reason.
PROBE_TIMEOUT = 2.5


async def alive(request: Request) -> Response:
    return PlainTextResponse("alive\n")


async def ready(client: Client, request: Request) -> Response:
    """Whether the broker answers. Actors are not needed: while one is away, the dashboard is what says so."""
    try:
        async with asyncio.timeout(PROBE_TIMEOUT):
            await client.transport().depth(DISPATCHER)
    except (ActorqError, TimeoutError):
        return PlainTextResponse("The broker cannot be reached.\n", 503)
    return PlainTextResponse("ready\n")


async def backlog(context: Context) -> Response:
    """A queue's ready and running jobs. A wrong 0 would scale the workers away, so whatever is unknown is an error."""
    queue = context.request.path_params["queue"]
    try:
        async with asyncio.timeout(PROBE_TIMEOUT):
            mailbox = await context.client.transport().depth(DISPATCHER)
            if not mailbox.consumers:  # Requests would pile up in its mailbox.
                raise not_running(DISPATCHER.name)
            stats = await context.client.stats()
        if queue not in stats:
            raise no_such_queue(queue, list(stats))
    except TimeoutError:
        return JSONResponse({"error": f"RabbitMQ or the dispatcher did not answer within {PROBE_TIMEOUT:g} s."}, 503)
    except ActorqError as error:
        return JSONResponse({"error": explain(error)}, status_of(error))
    ready, running = stats[queue].ready, stats[queue].running
    return JSONResponse({"queue": queue, "backlog": ready + running, "ready": ready, "running": running})
