"""One table in SQL: reads are cached and writes are gathered for the length of a transaction."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any, Generic

import msgspec
import sqlalchemy as sql

from actorq.model.tables import Key, R, Table
from actorq.runtime.database import Database


class Seen(dict[Key, R | None]):
    """The rows that a transaction has met. Looking one up runs no Python unless it must be loaded."""

    def __init__(self, load: Callable[[list[Key]], None]) -> None:
        self._load = load

    def __missing__(self, key: Key) -> R | None:
        self._load([key])
        return self[key]


class SqlRows(Generic[R]):
    def __init__(self, connection: sql.Connection, database: Database, table: Table[R], described: sql.Table) -> None:
        self._connection = connection
        self._statements = database.statements(connection, described)
        self._described = described
        self._decode = msgspec.msgpack.Decoder(table.row).decode
        self._encode = msgspec.msgpack.Encoder().encode
        self._fields = [column.name for column in described.columns][:-1]
        self._key_of = operator.attrgetter(self._fields[0])
        self._seen: Seen[R] = Seen(self.load)
        self._changed: dict[Key, R | None] = {}
        self._query = functools.cache(self._build_query)
        self.get: Callable[[Key], R | None] = self._seen.__getitem__

    def load(self, keys: Iterable[Key]) -> None:
        seen = self._seen
        missing: dict[Key, R | None] = dict.fromkeys(itertools.filterfalse(seen.__contains__, keys))
        if missing:
            for row in map(self._decode, self._statements.select(list(missing))):
                missing[self._key_of(row)] = row
            seen.update(missing)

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
    ) -> list[R]:
        self.flush()
        bounds = {"after": after, "until": until, "limit": limit}
        given = equal | {name: value for name, value in bounds.items() if value is not None}
        query = self._query(order_by or self._fields[0], descending, *given)
        rows = map(self._decode, self._connection.scalars(query, given).all())
        # A row that the step already has must stay one object, or a change to either would be lost.
        return [self._seen.setdefault(self._key_of(row), row) or row for row in rows]

    def find_from(self, start: str, limit: int) -> list[R]:
        first = self.get(start)
        return ([first] if first else []) + self.find(after=start, limit=limit - bool(first))

    def delete_range(self, after: str, until: str) -> None:
        self.flush()
        key = self._described.c[self._fields[0]]
        deleted = self._connection.scalars(self._described.delete().where(key > after, key <= until).returning(key))
        self._seen.update(dict.fromkeys(deleted))

    def flush(self) -> None:
        if not self._changed:
            return
        changed, self._changed = self._changed, {}
        if deleted := [key for key, row in changed.items() if row is None]:
            self._statements.delete(deleted)
        if rows := [row for row in changed.values() if row is not None]:
            getters: list[Callable[[R], object]] = [*map(operator.attrgetter, self._fields), self._encode]
            self._statements.upsert([list(map(getter, rows)) for getter in getters])

    def forget(self) -> None:
        self._seen.clear()
        self._changed.clear()

    def _build_query(self, order_by: str, descending: bool, *given: str) -> sql.Select[bytes]:
        """Once for each shape, since building a query takes longer than running it."""
        columns = self._described.c
        order = columns[order_by]
        query = sql.select(columns.data).order_by(order.desc() if descending else order)
        if order.nullable:  # Such rows are not in the index, and databases disagree on where they sort.
            query = query.where(order.is_not(None))
        for name in given:
            value: sql.BindParameter[Any] = sql.bindparam(name)
            if name == "limit":
                query = query.limit(value)
            else:
                tests = {"after": order > value, "until": order <= value}
                query = query.where(tests[name] if name in tests else columns[name] == value)
        return query
