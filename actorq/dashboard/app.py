"""The dashboard's routes."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from actorq.client.client import Client
from actorq.client.sync import blocking
from actorq.dashboard import probes
from actorq.dashboard.access import SAFE_HEADERS, Access, Identify
from actorq.dashboard.actions import ACTIONS, Action
from actorq.dashboard.audit import Entry, Result
from actorq.dashboard.background import Background
from actorq.dashboard.checks import Checks
from actorq.dashboard.context import Context, Services, explain, place, status_of
from actorq.dashboard.history import History
from actorq.dashboard.pages import PAGES, Page
from actorq.dashboard.rendering import render, way_back
from actorq.model.errors import ActorqError, ActorUnavailable, BrokerError
from actorq.model.keys import digest

QUESTION_TIMEOUT = 5.0
# How long the answer to a form waits for its action to end.
ACTION_WAIT = 2.0


class Dashboard:
    """An ASGI app, to serve or to mount under any prefix.

    `login` is "USER:PASSWORD", or a function from the request to the operator's name or None. Without it, only
    this machine is answered.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        login: str | Identify | None = None,
        read_only: bool = False,
    ) -> None:
        self._access = Access(login, read_only=read_only)
        self._client = Client(url, namespace=namespace, timeout=QUESTION_TIMEOUT)
        self._history = History(self._client)
        self._background = Background()
        self._services = Services(self._client, self._history, Checks(self._client, self._background))
        routes = [
            Route("/healthz", probes.alive),
            Route("/readyz", partial(probes.ready, self._client)),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            self._guarded("/backlog/{queue}", probes.backlog),
            *(self._guarded(path, partial(self._show, page)) for path, page in PAGES.items()),
            *(self._guarded(f"/do/{name}", partial(self._act, name), "POST") for name in ACTIONS),
        ]
        self._app = Starlette(routes=routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(SAFE_HEADERS)
                headers.setdefault("Cache-Control", "no-cache")  # Or an old script could meet a new page.
            elif message["type"] == "lifespan.shutdown.complete":
                await self.close()
            await send(message)

        self._history.ensure_sampling()  # Here, since a mounted app gets no start-up event.
        await self._app(scope, receive, send_safely)

    async def close(self) -> None:
        """Stop sampling for the charts, stop any action that is under way, and disconnect."""
        self._background.cancel()
        self._history.stop()
        await self._client.close()

    close_sync = blocking(close)

    def _guarded(self, path: str, answer: Callable[[Context], Awaitable[Response]], method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            operator = await self._access.admit(request)
            response = await answer(Context(request, operator, self._access.read_only, self._services, path))
            response.headers["Cache-Control"] = "no-store"
            return response

        return Route(path, endpoint, methods=[method])

    async def _show(self, page: Page, context: Context) -> Response:
        notice = self._services.audit.entries.get(context.query.get("notice", ""))
        try:
            await context.require(*page.needs)
            stopping = await context.client.summaries(notice.stopping) if notice and notice.stopping else []
            variables = await page.view(context) | {"still_running": sum(job.state == "running" for job in stopping)}
            return render(context, page, notice, variables)
        except ActorqError as error:
            return render(context, page, notice, {"trouble": explain(error)}, status_of(error))

    async def _act(self, name: str, context: Context) -> Response:
        """Start the action, unless this form has been sent before. If it takes long, the next page follows it."""
        action, audit = ACTIONS[name], self._services.audit
        if int(context.request.headers.get("content-length") or 0) > context.client.max_bytes:
            raise HTTPException(413, f"A form can take up to {context.client.max_bytes:,} bytes.")
        form, description = await context.request.body(), action.describe(context)
        once = context.query.get("once") or context.token
        entry_id = digest(repr((once, context.operator, description)).encode() + form, 8)
        if (entry := audit.entries.get(entry_id)) is None:
            audit.add(entry := Entry(entry_id, context.operator, name, context.parameters(action.subject), description))
            entry.task = self._background.start(_carry_out(action, context, entry))
        await asyncio.wait(filter(None, [entry.task]), timeout=ACTION_WAIT)
        where = way_back(context) or place(action.page, **context.parameters(action.keeps))
        return RedirectResponse(context.link_to(where, notice=entry.id), 303)


async def _carry_out(action: Action, context: Context, entry: Entry) -> None:
    result: Result = "unconfirmed"
    outcome, was_sent = "It was interrupted, and may have taken effect in part.", False
    try:
        await context.require(*action.needs, fresh=True)  # Or an actor that is away would do it later, unexpectedly.
        was_sent = True
        result, outcome = "done", await action.do(context, entry)
    except ActorqError as error:
        if was_sent and isinstance(error, ActorUnavailable | BrokerError):
            outcome = f"Not confirmed, so it may still take effect. {explain(error)}"
        else:
            result, outcome = "refused", explain(error)
    finally:
        context.services.audit.finish(entry, result, outcome)
