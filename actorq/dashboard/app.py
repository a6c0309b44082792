"""The dashboard's routes."""

from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from starlette.applications import Starlette
from starlette.datastructures import MutableHeaders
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
from actorq.dashboard.audit import AuditLog
from actorq.dashboard.history import History
from actorq.dashboard.pages import PAGES, Page
from actorq.dashboard.rendering import link, render
from actorq.dashboard.visit import WAIT_TIMEOUT, Visit, explain, status_of
from actorq.model.errors import ActorqError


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
        self._client = Client(url, namespace=namespace, timeout=WAIT_TIMEOUT)
        self._history = History(self._client)
        self._audit = AuditLog()
        routes = [
            Route("/healthz", probes.alive),
            Route("/readyz", partial(probes.ready, self._client)),
            Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
            self._guarded("/backlog/{queue}", probes.backlog),
            *(self._guarded(path, partial(self._show, page)) for path, page in PAGES.items()),
            *(self._guarded(f"/do/{name}", partial(self._act, action), "POST") for name, action in ACTIONS.items()),
        ]
        self._app = Starlette(routes=routes)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFE_HEADERS)
            elif message["type"] == "lifespan.shutdown.complete":
                await self.close()
            await send(message)

        self._history.keep()  # Here, since a mounted app is told of no start.
        await self._app(scope, receive, send_safely)

    async def close(self) -> None:
        """Stop sampling for the charts, and disconnect."""
        self._history.stop()
        await self._client.close()

    close_sync = blocking(close)

    def _guarded(self, path: str, answer: Callable[[Visit], Awaitable[Response]], method: str = "GET") -> Route:
        async def endpoint(request: Request) -> Response:
            operator = await self._access.admit(request)
            visit = Visit(request, operator, self._access.read_only, self._client, self._history, self._audit)
            response = await answer(visit)
            response.headers["Cache-Control"] = "no-store"
            return response

        return Route(path, endpoint, methods=[method])

    async def _show(self, page: Page, visit: Visit) -> Response:
        try:
            await visit.require(*page.needs)
            return render(visit, page, await page.view(visit))
        except ActorqError as error:
            return render(visit, page, {"trouble": explain(error)}, status_of(error))

    async def _act(self, action: Action, visit: Visit) -> Response:
        try:
            await visit.require(*action.needs)  # Or an actor that is away would do it later, to everyone's surprise.
            outcome, ok = await action.do(visit), True
        except ActorqError as error:
            outcome, ok = explain(error), False
        entry = self._audit.add(visit.operator, action.describe(visit), outcome, ok=ok)
        kept = visit.parameters(action.keeps)
        return RedirectResponse(link(visit.request, action.page, **kept, notice=entry.id), 303)
