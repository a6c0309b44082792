"""A store in dictionaries. SQL would be most of a history's cost, and a test shows that both give the same history."""

import contextlib
from operator import attrgetter
from types import SimpleNamespace

import msgspec

from actorq.runtime.rows import Seen, SqlRows
from actorq.runtime.sqlite import Sqlite
from actorq.runtime.store import Store
from actorq.wire.tables import RUNTIME_TABLES


class QuickStore(Store):
    def __init__(self, actor):
        self.database, self._thread = Sqlite(), None
        self._rows = {table: QuickRows(table) for table in (*RUNTIME_TABLES, *actor.tables)}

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


class QuickRows(SqlRows):
    """Rows are kept encoded, so a change that was not `put` is lost here too."""

    def __init__(self, table):
        self._decode = msgspec.msgpack.Decoder(table.row).decode
        self._key = table.row.__struct_fields__[0]
        self._key_of = attrgetter(self._key)
        self._data, self._searchable = {}, {}
        self._statements = SimpleNamespace(select=lambda keys: [self._data[key] for key in keys if key in self._data])
        self._seen, self._changed = Seen(self.load), {}
        self.get = self._seen.__getitem__

    def find(self, *, order_by=None, after=None, until=None, descending=False, limit=None, **equal):
        self.flush()
        if not self._data:
            return []
        order = attrgetter(order_by or self._key)
        rows = [row for row in self._searchable.values() if order(row) is not None]
        for field, value in equal.items():
            rows = [row for row in rows if getattr(row, field) == value]
        rows = [row for row in rows if (after is None or order(row) > after) and (until is None or order(row) <= until)]
        return [self.get(self._key_of(row)) for row in sorted(rows, key=order, reverse=descending)[:limit]]

    def delete_range(self, after, until):
        for row in self.find(after=after, until=until):
            self.delete(self._key_of(row))

    def flush(self):
        for key, row in self._changed.items():
            if row is None:
                self._data.pop(key, None)
                self._searchable.pop(key, None)
            else:
                self._data[key] = msgspec.msgpack.encode(row)
                self._searchable[key] = self._decode(self._data[key])
        self._changed = {}
