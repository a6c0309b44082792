"""One request of an operator, and what its handler may use."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, urlencode

from starlette.datastructures import QueryParams
from starlette.requests import Request

from actorq.broker.urls import without_passwords
from actorq.client.client import Client
from actorq.client.transport import Transport
from actorq.dashboard.audit import AuditLog
from actorq.dashboard.checks import Checks
from actorq.dashboard.history import History
from actorq.dashboard.searches import S, Search, Searches
from actorq.model.errors import ActorqError, ActorUnavailable, ConfigError
from actorq.model.listings import ActorHealth
from actorq.wire.addresses import Address

# Parameters that belong to one showing of a page, and that its links do not pass on.
TRANSIENT = ("notice", "search")


@dataclass
class Services:
    """What all requests share."""

    client: Client
    history: History
    checks: Checks
    audit: AuditLog = field(default_factory=AuditLog)
    searches: Searches = field(default_factory=Searches)


@dataclass
class Context:
    request: Request
    operator: str
    read_only: bool
    services: Services
    # The route's path, without any prefix.
    path: str
    health: list[ActorHealth] = field(default_factory=list)
    # Sent back by this page's forms, so that one which is sent twice acts once. It names the page's searches too.
    token: str = field(default_factory=lambda: secrets.token_hex(8))
    # The searches of this page that take more than one request.
    long_searches: list[Search] = field(default_factory=list)

    @property
    def client(self) -> Client:
        return self.services.client

    @property
    def transport(self) -> Transport:
        return self.client.transport()

    @property
    def query(self) -> QueryParams:
        return self.request.query_params

    def required(self, name: str) -> str:
        if not self.query.get(name):
            raise ConfigError(f"This address lacks its {name}.")
        return self.query[name]

    def number(self, name: str) -> int:
        text = self.query.get(name) or "0"
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise ConfigError(f"In this address, {name} must be a whole number.")
        return int(text)

    def parameters(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self.query[name] for name in names if self.query.get(name)}

    def link(self, path: str, /, **query: object) -> str:
        """The address of a page. Names go in the query, where a slash or two dots mean nothing."""
        return quote(self.request.scope.get("root_path", "").rstrip("/")) + place(path, **query)

    def here(self, **changes: object) -> str:
        """This page as a `place`, with some parameters changed. None removes one."""
        kept = {name: value for name, value in self.query.items() if value and name not in TRANSIENT}
        return place(self.path, **(kept | changes))

    def link_to(self, where: str, /, **more: object) -> str:
        """The address of a `place`."""
        path, _, query = where.partition("?")
        return self.link(path, **(dict(parse_qsl(query)) | more))

    @property
    def search_token(self) -> str:
        return self.query.get("search") or self.token

    async def run_search(self, name: str, begin: Callable[[], S]) -> S:
        """Take this page's search further, and begin it if this is its first request."""
        search, is_long = await self.services.searches.advance((self.search_token, self.here(), name), begin)
        if is_long:
            self.long_searches.append(search)
        return search

    async def require(self, *actors: Address, fresh: bool = False) -> None:
        """Fails at once for an actor that is away, and leaves no question in its mailbox."""
        self.health = await self.services.checks.health(fresh=fresh)
        needed = {actor.name for actor in actors}
        for actor in self.health:
            if actor.name in needed and actor.state == "away":
                raise not_running(actor.name)


def place(path: str, /, **query: object) -> str:
    """A page's path and query, without the prefix under which the dashboard is mounted."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given)}" if given else path


def not_running(actor: str) -> ActorUnavailable:
    fix = f"Start it with `actorq actor {actor}` or `actorq run`."
    return ActorUnavailable(f"This needs the {actor} actor, which is not running. {fix}")


def explain(error: ActorqError) -> str:
    return without_passwords(" ".join([str(error), *getattr(error, "__notes__", ())]))


def status_of(error: ActorqError) -> int:
    return 404 if isinstance(error, LookupError) else 400 if isinstance(error, ConfigError) else 503
