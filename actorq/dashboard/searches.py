"""Searches that take longer than a page may. Each request works on one for a moment, and the page then asks again."""

import time
from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar, cast

SECONDS_PER_REQUEST = 0.08
# A search that needs no more rows than this is finished in one request, however slow the actors are.
SHORT_SEARCH = 200
KEPT = 100


class Search(Protocol):
    finished: bool
    examined: int

    async def advance(self) -> None:
        """Do one bounded read."""


S = TypeVar("S", bound=Search)


class Searches:
    """The latest long searches. One that has been forgotten begins again."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, Search] = {}

    async def advance(self, key: Hashable, begin: Callable[[], S]) -> tuple[S, bool]:
        """Gives the search, and whether it takes more than one request."""
        deadline = time.monotonic() + SECONDS_PER_REQUEST
        earlier = cast(S | None, self._kept.pop(key, None))
        search = earlier or begin()
        while not search.finished:
            await search.advance()
            if search.examined >= SHORT_SEARCH and time.monotonic() >= deadline:
                break
        is_long = earlier is not None or not search.finished
        if is_long:
            self._kept[key] = search
            if len(self._kept) > KEPT:
                del self._kept[next(iter(self._kept))]
        return search, is_long
