"""A store in dictionaries. SQL would be most of a history's cost, and a test shows that both give the same history."""

import contextlib
from operator import attrgetter

import msgspec

from actorq.runtime.row_cache import RowCache
from actorq.runtime.sqlite import Sqlite
from actorq.runtime.store import Store
from actorq.wire.tables import RUNTIME_TABLES


class QuickStore(Store):
    def __init__(self, actor):
        self.database, self._thread = Sqlite(), None
        self._rows = {table: RowCache(table, QuickStorage(table)) for table in (*RUNTIME_TABLES, *actor.tables)}

    @contextlib.contextmanager
    def transaction(self, *, evict=False):
        """It cannot roll back, and need not: a decision that raises fails the history."""
        yield
        for rows in self._rows.values():
            if rows._seen:
                rows.flush()
                rows.forget()

    def peek(self, table, key):
        with self.transaction():
            return self.rows(table).get(key)

    def close(self):
        pass


class QuickStorage:
    """Rows are kept encoded, so a change that was not `put` is lost here too."""

    def __init__(self, table):
        self._decode = msgspec.msgpack.Decoder(table.row).decode
        self._key_of = attrgetter(table.row.__struct_fields__[0])
        self._data, self._searchable = {}, {}

    def select(self, keys, largest):
        return [data if len(data) <= largest else None for data in map(self._data.get, keys) if data]

    def sizes(self, keys):
        return {key: len(self._data[key]) for key in keys if key in self._data}

    def search(self, query, largest):
        order, after, until = attrgetter(query.order_by), query.after, query.until
        rows = [row for row in self._searchable.values() if order(row) is not None]
        for field, value in query.equal:
            rows = [row for row in rows if getattr(row, field) == value]
        rows = [row for row in rows if (after is None or order(row) > after) and (until is None or order(row) <= until)]
        keys = map(self._key_of, sorted(rows, key=order, reverse=query.descending)[: query.limit])
        return [(key, len(self._data[key]), *self.select([key], largest)) for key in keys]

    def write(self, rows, encoded):
        for key, data in zip(map(self._key_of, rows), encoded, strict=True):
            self._data[key], self._searchable[key] = data, self._decode(data)

    def delete(self, keys):
        for key in keys:
            self._data.pop(key, None)
            self._searchable.pop(key, None)
