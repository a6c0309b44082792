"""One table in SQL."""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Generic

import sqlalchemy as sql

from actorq.model.tables import Key, R, Table
from actorq.runtime.database import Database
from actorq.runtime.row_cache import Query, RowCache

# SQLite allows a statement 32,766 parameters.
KEYS_PER_STATEMENT = 10_000


class SqlRows(RowCache[R]):
    def __init__(self, connection: sql.Connection, database: Database, table: Table[R], described: sql.Table) -> None:
        super().__init__(table, SqlStorage(connection, database, described))
        self._connection = connection
        self._described = described

    def all_sizes(self) -> list[tuple[Any, int]]:
        return [(key, size) for key, size, _ in self._storage.search(Query(self._key_field), 0)]

    def read_part(self, key: Key, start: int, size: int) -> bytes:
        """Some bytes of an encoded row."""
        connection, table = self._connection, self._described
        if connection.dialect.name != "sqlite":
            part = sql.func.substr(table.c.data, start + 1, size)
            return bytes(connection.execute(sql.select(part).where(table.c[0] == key)).scalar_one())
        # SQLite's substr would load the whole row.
        rowid = connection.scalar(sql.select(sql.literal_column("rowid")).where(table.c[0] == key))
        driver: Any = connection.connection.driver_connection
        with driver.blobopen(table.name, "data", rowid, readonly=True) as blob:
            return bytes(blob[start : start + size])


class SqlStorage(Generic[R]):
    """Both databases know the length of a row without reading it."""

    def __init__(self, connection: sql.Connection, database: Database, described: sql.Table) -> None:
        self._connection = connection
        self._statements = database.statements(connection, described)
        self._columns = described.c
        self._key, self._size = described.c[0], sql.func.length(described.c.data)
        self._getters = [operator.attrgetter(column.name) for column in described.columns][:-1]
        self._statement = functools.cache(self._build_statement)
        self.select = self._statements.select
        self.delete = self._statements.delete

    def sizes(self, keys: Sequence[Key]) -> dict[Key, int]:
        sizes: dict[Key, int] = {}
        for start in range(0, len(keys), KEYS_PER_STATEMENT):
            some = self._key.in_(keys[start : start + KEYS_PER_STATEMENT])
            sizes.update(self._connection.execute(sql.select(self._key, self._size).where(some)).all())
        return sizes

    def search(self, query: Query, largest: int) -> Sequence[tuple[Key, int, bytes | None]]:
        bounds = {"after": query.after, "until": query.until, "limit": query.limit}
        given = dict(query.equal) | {name: value for name, value in bounds.items() if value is not None}
        statement = self._statement(query.order_by, query.descending, *given)
        return statement(given | {"largest": largest})

    def write(self, rows: list[R], encoded: list[bytes]) -> None:
        self._statements.upsert([*(list(map(getter, rows)) for getter in self._getters), encoded])

    def _build_statement(
        self, order_by: str, descending: bool, *given: str
    ) -> Callable[[dict[str, Any]], Sequence[Any]]:
        """Once for each shape, since building a query takes longer than running it."""
        columns = self._columns
        order = columns[order_by]
        data = sql.case((self._size <= sql.bindparam("largest", type_=sql.Integer), columns.data))
        statement = sql.select(self._key, self._size, data).order_by(order.desc() if descending else order)
        if order.nullable:  # Such rows are not in the index, and databases disagree on where they sort.
            statement = statement.where(order.is_not(None))
        for name in given:
            value: sql.BindParameter[Any] = sql.bindparam(name)
            if name == "limit":
                statement = statement.limit(value)
            else:
                tests = {"after": order > value, "until": order <= value}
                statement = statement.where(tests[name] if name in tests else columns[name] == value)
        return self._statements.prepare(statement)
