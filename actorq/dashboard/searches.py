"""Searches that take longer than a page may. Each request works on one for a moment, and the page then asks again."""

import time
from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar, cast

SECONDS_PER_REQUEST = 0.08
# A search that needs no more rows than this is finished in one request, however slow the actors are.
SHORT_SEARCH = 200
KEPT = 100
# Seconds that a search is kept after its last request. It is short, since what it has found may be purged.
LIFETIME = 30.0


class Search(Protocol):
    finished: bool
    examined: int

    async def advance(self) -> None:
        """Do one bounded read."""


S = TypeVar("S", bound=Search)


class Searches:
    """The latest long searches. One that has been forgotten begins again."""

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[float, Search]] = {}

    async def advance(self, key: Hashable, begin: Callable[[], S]) -> tuple[S, bool]:
        """Gives the search, and whether it takes more than one request."""
        now = time.monotonic()
        self._kept = {each: kept for each, kept in list(self._kept.items())[-KEPT:] if now - kept[0] < LIFETIME}
        earlier = self._kept.pop(key, None)
        search = cast(S, earlier[1]) if earlier else begin()
        while not search.finished:
            await search.advance()
            if search.examined >= SHORT_SEARCH and time.monotonic() - now >= SECONDS_PER_REQUEST:
                break
        is_long = earlier is not None or not search.finished
        if is_long:
            self._kept[key] = time.monotonic(), search
        return search, is_long
