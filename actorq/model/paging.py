"""Lists that are read a page at a time, in both directions, with a bounded amount of work for each read."""

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from msgspec import Struct

from actorq.model.budget import BytePage
from actorq.model.tables import R, Rows

T = TypeVar("T")

# The most rows that one read looks at for a filter.
EFFORT = 1000


class PageRequest(Struct, frozen=True, array_like=True):
    """Asks for up to `limit` items with `text` in their names, after the position `cursor`, or `backward` from it."""

    limit: int
    text: str = ""
    cursor: str | None = None
    backward: bool = False

    def matches(self, *names: str) -> bool:
        return any(self.text.casefold() in name.casefold() for name in names)


class Listing(Struct, Generic[T], array_like=True):
    """One page of a list: its items by position, starting with the one nearest to the request's cursor.

    The next read starts at `cursor`, which is None at the end of the list. A filtered page can be empty before then.
    """

    items: dict[str, T]
    cursor: str | None = None
    examined: int = 0


def countdown(number: float) -> str:
    """Text that sorts a higher number before a lower one."""
    return f"{10**16 - int(number):017}"


def read_page(
    rows: Rows[R],
    request: PageRequest,
    describe: Callable[[R], T | None],
    *,
    order_by: str = "rank",
    effort: int = EFFORT,
    start: str | None = None,
    end: str | None = None,
) -> Listing[T]:
    """A page of a table whose `order_by` is indexed text that is unique, within (start, end].

    `describe` makes an item of a row, or gives None to leave the row out.
    """
    size = max(effort if request.text else 0, request.limit + 2)
    after, until = (start, request.cursor or end) if request.backward else (request.cursor or start, end)
    found = rows.find(order_by=order_by, after=after, until=until, descending=request.backward, limit=size)
    page = BytePage(found, rows.budget)
    listing = fill(((getattr(row, order_by), describe(row)) for row in page), request)
    if listing.examined == len(found) < size and not page.is_full:
        listing.cursor = None
    return listing


def page_of(items: dict[str, T], request: PageRequest) -> Listing[T]:
    """A page of a list that is already in memory. `items` is keyed by position."""
    cursor, backward = request.cursor, request.backward
    ahead = sorted(
        (at for at in items if cursor is None or (at < cursor if backward else at > cursor)), reverse=backward
    )
    listing = fill(((at, items[at]) for at in ahead), request)
    if listing.examined == len(ahead):
        listing.cursor = None
    return listing


def fill(candidates: Iterable[tuple[str, T | None]], request: PageRequest) -> Listing[T]:
    """Take items until one does not fit. The cursor is the last position that was dealt with."""
    listing = Listing[T]({})
    for position, item in candidates:
        if item is not None and position != request.cursor:
            if len(listing.items) == request.limit:
                break
            listing.items[position] = item
        listing.cursor, listing.examined = position, listing.examined + 1
    return listing
