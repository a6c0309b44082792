"""One table during a transaction: reads are cached and writes are gathered, within a bound in bytes.

Every query of every actor passes through here. A result that is too large to hold is read as it is iterated, and a
full cache is written out and emptied. So a decision may go through any number of rows, as long as it keeps none.
"""

import itertools
import operator
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, Protocol, overload

import msgspec

from actorq.model.budget import PAGE_BYTES, TRANSACTION_BYTES, Budget
from actorq.model.tables import Key, R, Table

CACHE_BYTES = TRANSACTION_BYTES
# The most that is read ahead of an iteration, or written by one statement.
CHUNK_BYTES = 1 << 20
# A decision that keeps more than this fails, which sets its message aside. Otherwise every restart would die of it.
MOST_KEPT_BYTES = 128 << 20
# How many rows a query with no limit is expected to give.
USUAL_ROWS = 2000
ENCODED_AT_ONCE = 8
ANY_SIZE = 2**31 - 1

_UNLIMITED = Budget()
_encode = msgspec.msgpack.Encoder().encode


class Query(NamedTuple):
    """The arguments of `Rows.find`."""

    order_by: str
    after: float | str | None = None
    until: float | str | None = None
    descending: bool = False
    limit: int | None = None
    equal: tuple[tuple[str, Key], ...] = ()


class Storage(Protocol[R]):
    """A table of encoded rows. A row of more than `largest` bytes is left unread, and given as None."""

    def select(self, keys: Sequence[Key], largest: int) -> Sequence[bytes | None]: ...

    def sizes(self, keys: Sequence[Key]) -> dict[Key, int]: ...

    def search(self, query: Query, largest: int) -> Sequence[tuple[Key, int, bytes | None]]:
        """The key, size and content of each row."""

    def write(self, rows: list[R], encoded: list[bytes]) -> None: ...

    def delete(self, keys: Sequence[Key]) -> None: ...


class Seen(dict[Key, R | None]):
    """The rows that a transaction has met. Looking one up runs no Python unless it must be loaded."""

    def __init__(self, load: Callable[[list[Key]], None]) -> None:
        self._load = load

    def __missing__(self, key: Key) -> R | None:
        self._load([key])
        return self[key]


class RowCache(Generic[R]):
    """Implements `Rows` over any `Storage`."""

    def __init__(self, table: Table[R], storage: Storage[R]) -> None:
        self.budget = _UNLIMITED
        self._table = table
        self._storage = storage
        self._decode = msgspec.msgpack.Decoder(table.row).decode
        self._key_field = table.row.__struct_fields__[0]
        self._key_of = operator.attrgetter(self._key_field)
        self._seen: Seen[R] = Seen(self._fetch)
        self._changed: dict[Key, R | None] = {}
        self._cached_bytes = 0
        self.get: Callable[[Key], R | None] = self._seen.__getitem__

    def load(self, keys: Iterable[Key]) -> None:
        if sizes := self._load_small(keys, CACHE_BYTES - self._cached_bytes):
            self.budget.check(sum(sizes.values()))
            self._fetch(_fitting(sizes.items(), self._room))

    def get_many(self, keys: Sequence[Key]) -> Sequence[R]:
        room = min(self._room, PAGE_BYTES)
        sizes = self._load_small(keys, room)
        if sum(sizes.values()) > room:
            return StreamedRows(
                [(key, sizes.get(key, 0)) for key in keys if key in sizes or self.get(key)], self.get, self._fetch
            )
        self._fetch(list(sizes))
        return list(filter(None, map(self.get, keys)))

    def put(self, row: R, /) -> None:
        key = self._key_of(row)
        self._seen[key] = self._changed[key] = row

    def delete(self, key: Key, /) -> None:
        self._seen[key] = self._changed[key] = None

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
        self.flush()
        room, seen = max(min(self._room, PAGE_BYTES), 0), self._seen
        query = Query(order_by or self._key_field, after, until, descending, limit, tuple(equal.items()))
        if not (found := self._storage.search(query, room // (limit or USUAL_ROWS))):
            return []
        # A row that the transaction already has must stay one object, or a change to either would be lost.
        new = [entry for entry in found if entry[0] not in seen]
        if sum(size for _, size, _ in new) > room:
            return StreamedRows([(key, size) for key, size, _ in found], self.get, self._fetch)
        self._keep([data for _, _, data in new])
        self._fetch([key for key, _, data in new if data is None])
        return [row for key, _, _ in found if (row := seen[key]) is not None]

    def find_from(self, start: str, limit: int) -> Iterable[R]:
        first = self.get(start)
        return itertools.chain([first] if first else [], self.find(after=start, limit=limit - bool(first)))

    def delete_range(self, after: str, until: str) -> None:
        self.flush()
        while page := self._storage.search(Query(self._key_field, after, until, limit=USUAL_ROWS), 0):
            keys = [key for key, _, _ in page]
            self._storage.delete(keys)
            self._seen.update(dict.fromkeys(self._seen.keys() & keys))

    def release(self) -> None:
        changed, seen = list(self._changed), self._seen
        self.flush()
        in_use = weakref.WeakValueDictionary({key: row for key, row in seen.items() if row is not None})
        seen.clear()
        seen.update(in_use)
        # The decision may go on changing a row that it has put, and expect that to be stored too.
        self._changed = {key: seen[key] for key in changed if key in seen}
        self._cached_bytes = 0
        if sum(len(_encode(row)) for row in seen.values()) > MOST_KEPT_BYTES:
            raise MemoryError(f"it needs over {MOST_KEPT_BYTES:,} bytes of the table {self._table.name} at once")

    def flush(self) -> None:
        if not self._changed:
            return
        changed, self._changed = self._changed, {}
        if deleted := [key for key, row in changed.items() if row is None]:
            self._storage.delete(deleted)
        rows = [row for row in changed.values() if row is not None]
        encoded, size, written = list[bytes](), 0, 0
        for start in range(0, len(rows), ENCODED_AT_ONCE):
            some = list(map(_encode, rows[start : start + ENCODED_AT_ONCE]))
            encoded += some
            size += sum(map(len, some))
            if size > CHUNK_BYTES or written + len(encoded) == len(rows):
                self._storage.write(rows[written : written + len(encoded)], encoded)
                encoded, size, written = [], 0, written + len(encoded)

    def forget(self) -> None:
        """End the transaction."""
        self.budget = _UNLIMITED
        if self._seen:
            self._seen.clear()
            self._changed.clear()
            self._cached_bytes = 0

    @property
    def _room(self) -> int:
        return CACHE_BYTES - self._cached_bytes

    def _load_small(self, keys: Iterable[Key], room: int) -> dict[Key, int]:
        """Read the rows that take no more than an equal share of `room`, and give the sizes of the others."""
        if not (unseen := dict.fromkeys(itertools.filterfalse(self._seen.__contains__, keys))):
            return {}
        missing = list(unseen)
        found = self._storage.select(missing, room // len(missing))
        if None not in found:
            self._keep(found, unseen)
            return {}
        self._keep(found)
        missing = list(itertools.filterfalse(self._seen.__contains__, missing))
        sizes = self._storage.sizes(missing)
        self._keep((), itertools.filterfalse(sizes.__contains__, missing))
        return {key: sizes[key] for key in missing if key in sizes}

    def _fetch(self, keys: list[Key]) -> None:
        """Read these rows whatever their size, after making room if there is none."""
        if keys := list(itertools.filterfalse(self._seen.__contains__, keys)):
            if self._room <= 0:
                self.release()
            self._keep(self._storage.select(keys, ANY_SIZE), keys)

    def _keep(self, found: Iterable[bytes | None], asked_for: Iterable[Key] = ()) -> None:
        """Cache these rows, and that the others that were `asked_for` do not exist."""
        self._seen.update(dict.fromkeys(asked_for))
        if not (encoded := list(filter(None, found))):
            return
        size = sum(map(len, encoded))
        self.budget.spend(size)
        self._cached_bytes += size
        rows = list(map(self._decode, encoded))
        self._seen.update(zip(map(self._key_of, rows), rows, strict=True))


class StreamedRows(Sequence[R]):
    """A result that holds only keys and sizes. Iteration reads the rows, and skips any that were deleted since."""

    def __init__(
        self, sizes: list[tuple[Key, int]], get: Callable[[Key], R | None], fetch: Callable[[list[Key]], None]
    ) -> None:
        self._sizes = sizes
        self._get = get
        self._fetch = fetch

    def __len__(self) -> int:
        return len(self._sizes)

    @overload
    def __getitem__(self, index: int) -> R: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[R]: ...

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return StreamedRows(self._sizes[index], self._get, self._fetch)
        return self._get(self._sizes[index][0])

    def __iter__(self) -> Iterator[R]:
        return filter(None, map(self._get, self._read_ahead()))

    def _read_ahead(self) -> Iterator[Key]:
        """The chunks grow from one row, since the caller may want only the first few."""
        start = 0
        while start < len(self._sizes):
            keys = _fitting(self._sizes[start : 2 * start + 1], CHUNK_BYTES)
            self._fetch(keys)
            yield from keys
            start += len(keys)


def _fitting(sizes: Iterable[tuple[Key, int]], room: int) -> list[Key]:
    """The first keys whose rows fit in `room`, and at least one."""
    keys: list[Key] = []
    for key, size in sizes:
        if (room := room - size) < 0 and keys:
            break
        keys.append(key)
    return keys
