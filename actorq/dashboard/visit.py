"""One request of an operator, and what it can draw on."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, cast

from starlette.datastructures import QueryParams
from starlette.requests import Request

from actorq.broker.urls import without_passwords
from actorq.client import queries
from actorq.client.client import Client
from actorq.client.queries import Filters
from actorq.dashboard.audit import AuditLog
from actorq.dashboard.history import History
from actorq.model.errors import ActorqError, ActorUnavailable, ConfigError
from actorq.model.listings import ActorHealth, JobSummary
from actorq.wire.addresses import Address

WAIT_TIMEOUT = 5.0
PING_TIMEOUT = 2.0
FILTERS = ("state", "queue", "task", "tag", "match", "error")
# A live page asks again and again, so a rare match in a large ledger is looked for in stages.
LONGEST_SEARCH = 1.0


class Found(NamedTuple):
    """With a `cursor`, there is more to search."""

    jobs: list[JobSummary]
    cursor: str | None


@dataclass
class Visit:
    request: Request
    operator: str
    read_only: bool
    client: Client
    history: History
    audit: AuditLog
    health: list[ActorHealth] = field(default_factory=list)

    @property
    def query(self) -> QueryParams:
        return self.request.query_params

    def given(self, name: str) -> str:
        if not self.query.get(name):
            raise ConfigError(f"This address lacks its {name}.")
        return self.query[name]

    def number(self, name: str) -> int:
        text = self.query.get(name) or "0"
        if not (text.isascii() and text.isdigit() and len(text) < 19):
            raise ConfigError(f"In this address, {name} must be a whole number.")
        return int(text)

    def filters(self) -> Filters:
        return cast(Filters, self.parameters(FILTERS))

    def parameters(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self.query[name] for name in names if self.query.get(name)}

    async def find(self, filters: Filters, limit: int, cursor: str | None = None) -> Found:
        search = queries.JobSearch(
            self.client.transport(), await queries.check_filters(self.client.transport(), filters), cursor
        )
        return Found(await search.next_page(limit, LONGEST_SEARCH), search.cursor)

    async def require(self, *actors: Address) -> None:
        """Fails at once for an actor that is away, and leaves no question in its mailbox."""
        self.health = await self.client.health(timeout=PING_TIMEOUT)
        needed = {actor.name for actor in actors}
        for actor in self.health:
            if actor.name in needed and actor.state == "away":
                raise not_running(actor.name)


def not_running(actor: str) -> ActorUnavailable:
    fix = f"Start it with `actorq actor {actor}` or `actorq run`."
    return ActorUnavailable(f"This needs the {actor} actor, which is not running. {fix}")


def explain(error: ActorqError) -> str:
    return without_passwords(" ".join([str(error), *getattr(error, "__notes__", ())]))


def status_of(error: ActorqError) -> int:
    return 404 if isinstance(error, LookupError) else 400 if isinstance(error, ConfigError) else 503
