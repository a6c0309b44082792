"""One page of any list: its rows, and the links to the pages before and after it."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from actorq.dashboard.context import Context
from actorq.model.paging import Listing, PageRequest, page_of
from actorq.wire.addresses import Address
from actorq.wire.listings import ListPage

T = TypeVar("T")
Read = Callable[[PageRequest], Awaitable[Listing[T]]]

PAGE_SIZE = 50


class ListView(NamedTuple, Generic[T]):
    """One page of a list, with the addresses of its neighbours. Until it is `finished`, it may gain rows."""

    rows: list[T]
    previous: str | None
    next: str | None
    finished: bool = True


@dataclass
class PageSearch(Generic[T]):
    """Reads a list until it has a page of rows, or the list ends."""

    read: Read[T]
    request: PageRequest
    cursor: str | None
    items: dict[str, T] = field(default_factory=dict)
    finished: bool = False
    examined: int = 0

    async def advance(self) -> None:
        limit, text, backward = self.request.limit, self.request.text, self.request.backward
        listing = await self.read(PageRequest(limit, text, self.cursor, backward))
        found = list((self.items | listing.items).items())
        self.items, self.examined = dict(found[:limit]), self.examined + listing.examined
        self.cursor = found[limit - 1][0] if len(found) > limit else listing.cursor
        self.finished = self.cursor is None or len(found) >= limit


async def read_list(context: Context, read: Read[T], *, name: str = "", size: int = PAGE_SIZE) -> ListView[T]:
    """The page that the address asks for. A `name` keeps the parameters of two lists on one page apart."""
    after, before = f"{name}cursor", f"{name}before"
    backward = bool(context.query.get(before))
    start = context.query.get(before if backward else after) or None
    request = PageRequest(size, context.query.get("q", "").strip(), start, backward)
    search = await context.run_search(name, lambda: PageSearch(read, request, start))
    positions, rows = list(search.items), list(search.items.values())
    onward = positions[-1] if search.finished and search.cursor is not None else None
    homeward = positions[0] if positions and start else start
    first, last = (onward, homeward) if backward else (homeward, onward)
    return ListView(
        rows[::-1] if backward else rows,
        first and context.link_to(context.here(**{after: None, before: first})),
        last and context.link_to(context.here(**{after: last, before: None})),
        search.finished,
    )


def from_actor(context: Context, actor: Address, question: type[ListPage], item: Any, **fields: Any) -> Read[Any]:
    """A list that an actor keeps in order."""
    return lambda page: context.transport.ask(actor, partial(question, page=page, **fields), Listing[item])


def from_memory(items: Iterable[T], rank: Callable[[T], str], names: Callable[[T], Iterable[str]]) -> Read[T]:
    """A list that is in memory. It is ordered by `rank`, which is unique, and filtered by `names`."""

    async def read(page: PageRequest) -> Listing[T]:
        return page_of({rank(item): item for item in items if page.matches(*names(item))}, page)

    return read
