"""An actor's store in dictionaries, with the same indexes as in SQL."""

import bisect
import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from actorq.model.tables import Key, R, Rows, Table
from actorq.runtime.row_cache import Query, RowCache
from actorq.wire.tables import RUNTIME_TABLES
from actorq.wire.transaction import Actor

T = TypeVar("T")

# A row's searchable fields by name, and its bytes.
Stored = tuple[dict[str, Any], bytes]


@dataclass
class MemoryDatabase:
    label: str = "memory"
    durable: bool = False
    remote: bool = False


class MemoryStore:
    def __init__(self, actor: Actor) -> None:
        self.database = MemoryDatabase()
        tables: list[Table[Any]] = [*RUNTIME_TABLES, *actor.tables]
        self._storages = {table: MemoryTable(table) for table in tables}
        self._rows = {table: RowCache(table, storage) for table, storage in self._storages.items()}

    def rows(self, table: Table[R]) -> Rows[R]:
        return self._rows[table]

    @contextlib.contextmanager
    def transaction(self, *, evict: bool = False) -> Iterator[None]:
        try:
            yield
            for rows in self._rows.values():
                rows.flush()
        except BaseException:
            for storage in self._storages.values():
                storage.roll_back()
            raise
        finally:
            for table, rows in self._rows.items():
                rows.forget()
                self._storages[table].before.clear()

    def request_scrub(self) -> None:
        pass

    def peek(self, table: Table[R], key: str) -> R | None:
        with self.transaction():
            return self.rows(table).get(key)

    async def run(self, work: Callable[..., T], *args: Any) -> T:
        return work(*args)

    def close(self) -> None:
        pass


class MemoryTable(Generic[R]):
    """Each index is a sorted list of the indexed fields and the key. As in SQL, it omits rows whose first is None."""

    def __init__(self, table: Table[R]) -> None:
        key = table.row.__struct_fields__[0]
        # What the open transaction has overwritten.
        self.before: dict[Key, Stored | None] = {}
        self._key = key
        self._rows: dict[Key, Stored] = {}
        self._indexes: dict[tuple[str, ...], list[tuple[Any, ...]]] = {
            (*each, key): [] for each in ((), *table.indexes)
        }
        self._fields = {field for index in self._indexes for field in index}

    def select(self, keys: Sequence[Key], largest: int) -> Sequence[bytes | None]:
        return [self._rows[key][1] for key in keys if key in self._rows]

    def sizes(self, keys: Sequence[Key]) -> dict[Key, int]:
        return {key: len(self._rows[key][1]) for key in keys if key in self._rows}

    def search(self, query: Query, largest: int) -> Sequence[tuple[Key, int, bytes | None]]:
        if not self._rows:
            return []
        equal, order = dict(query.equal), query.order_by
        index = next((each for each in self._indexes if _serves(each, equal, order)), None)
        if index is None:
            found = (fields for fields, _ in self._rows.values() if equal.items() <= fields.items())
            entries = sorted((each[order], each[self._key]) for each in found if each[order] is not None)
            prefix: tuple[Any, ...] = ()
        else:
            entries, prefix = self._indexes[index], tuple(equal[field] for field in index[: len(equal)])
        start = _position(entries, prefix, query.after, at_end=False)
        end = _position(entries, prefix, query.until, at_end=True)
        positions = (range(end - 1, start - 1, -1) if query.descending else range(start, end))[: query.limit]
        return [(key := entries[at][-1], len(data := self._rows[key][1]), data) for at in positions]

    def write(self, rows: list[R], encoded: list[bytes]) -> None:
        for row, data in zip(rows, encoded, strict=True):
            fields = {field: getattr(row, field) for field in self._fields}
            self._replace(fields[self._key], (fields, data))

    def delete(self, keys: Sequence[Key]) -> None:
        for key in keys:
            self._replace(key, None)

    def roll_back(self) -> None:
        for key, stored in list(self.before.items()):
            self._replace(key, stored)

    def _replace(self, key: Key, new: Stored | None) -> None:
        old = self._rows.pop(key, None)
        self.before.setdefault(key, old)
        if new is not None:
            self._rows[key] = new
        if old is not None and new is not None and old[0] == new[0]:
            return
        for index, entries in self._indexes.items():
            if old is not None and old[0][index[0]] is not None:
                del entries[bisect.bisect_left(entries, tuple(map(old[0].__getitem__, index)))]
            if new is not None and new[0][index[0]] is not None:
                bisect.insort(entries, tuple(map(new[0].__getitem__, index)))


def _serves(index: tuple[str, ...], equal: dict[str, Key], order: str) -> bool:
    return equal.keys() == set(index[: len(equal)]) and index[len(equal) : len(equal) + 1] == (order,)


def _position(entries: list[Any], prefix: tuple[Any, ...], bound: float | str | None, *, at_end: bool) -> int:
    """Just after the entries that have this prefix and then at most `bound`. With none, at one end of the prefix."""
    wanted = prefix if bound is None else (*prefix, bound)
    find = bisect.bisect_left if bound is None and not at_end else bisect.bisect_right
    return find(entries, wanted, key=lambda entry: entry[: len(wanted)])
