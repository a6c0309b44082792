"""The interface through which an actor's logic reads and writes its tables, whatever the store."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from msgspec import Struct

from actorq.model.budget import Budget


class Row(Struct, array_like=True, weakref=True):
    """A stored record. The first field is its key. New fields go last, with a default."""


R = TypeVar("R", bound=Row)
Key = str | int
HIGHEST_CHARACTER = "\U0010ffff"


@dataclass(frozen=True, eq=False)
class Table(Generic[R]):
    """A table's definition. Each row is stored as one value, so only its key and `indexes` can be searched.

    An index may also name a property of the row that gives text, such as the `rank` by which a list is ordered.
    """

    name: str
    row: type[R]
    indexes: tuple[tuple[str, ...], ...] = ()


class Rows(Protocol[R]):
    """One table during one transaction. Reads see the transaction's own writes; a changed row must be `put`.

    Only the rows that a decision keeps stay in memory, so it should iterate over a result and not make a list of it.
    """

    # What is read is counted against this.
    budget: Budget

    def load(self, keys: Iterable[Key]) -> None:
        """Fetch many rows at once, as far as there is room, so that `get` need not fetch them one by one."""

    def get(self, key: Key, /) -> R | None: ...

    def get_many(self, keys: Sequence[Key]) -> Sequence[R]:
        """Those of these rows that exist, in the same order."""

    def put(self, row: R, /) -> None: ...

    def delete(self, key: Key, /) -> None: ...

    def find(
        self,
        *,
        order_by: str | None = None,
        after: float | str | None = None,
        until: float | str | None = None,
        descending: bool = False,
        limit: int | None = None,
        **equal: Key,
    ) -> Sequence[R]:
        """Rows whose fields are `equal`, and whose `order_by` (by default the key) is in (after, until]."""

    def find_from(self, start: str, limit: int) -> Iterable[R]:
        """Rows in order of key, from `start` on."""

    def delete_range(self, after: str, until: str) -> None: ...

    def release(self) -> None:
        """Write what has changed, and free the memory of the rows that nobody refers to."""


def join_key(*parts: Key) -> str:
    """A key of several parts. No name or id has a line break, so keys cannot run into each other."""
    return "\n".join(map(str, parts))


def key_range(*parts: Key) -> tuple[str, str]:
    """The bounds of all keys that start with these parts."""
    start = join_key(*parts)
    return f"{start}\n", f"{start}\v"


def prefix_range(prefix: str) -> tuple[str, str]:
    """Bounds that include all keys that start with this text, and perhaps a few that come just before them."""
    last = ord(prefix[-1])
    below = chr(last - 1) + HIGHEST_CHARACTER if last > 1 and last != 0xE000 else ""  # Skips NUL and surrogates.
    return prefix[:-1] + below, prefix + HIGHEST_CHARACTER
