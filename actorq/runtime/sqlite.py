"""A store in a SQLite file, or in memory."""

import contextlib
import functools
import itertools
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from actorq.model.errors import ConfigError
from actorq.model.tables import Key
from actorq.runtime.database import Purpose, quoted_names, upsert_statement

# Statements take this many rows, or one, so that the driver's cache of prepared statements stays small.
GROUP_SIZES = (256, 16, 1)

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # A message is acked on the strength of a commit.
    "secure_delete = FAST",  # What a purge erases should not linger in the file.
    "cache_size = -8000",
    "wal_autocheckpoint = 4000",
    "journal_size_limit = 67108864",
)


class Sqlite:
    remote = False

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self.label = str(path or "memory")
        self.durable = path is not None

    def engine(self) -> sql.Engine:
        return sql.create_engine("sqlite://", creator=lambda: _connect(self.path), poolclass=sql.NullPool)

    def lock(self, connection: sql.Connection, purpose: Purpose) -> None:
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    def evict(self, connection: sql.Connection) -> None:
        """A file's lock goes only with the process that holds it."""

    def statements(self, connection: sql.Connection, table: sql.Table) -> "GroupStatements":
        return GroupStatements(connection, table)

    def is_mistake(self, error: BaseException) -> bool:
        return getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY

    def back_up(self, folder: Path) -> Path:
        """Copy one moment of the store, even while its actor runs."""
        if self.path is None or not self.path.is_file():
            raise ConfigError(f"There is no store {self.label}. Check ACTORQ_STORE and the namespace.")
        copy = folder / self.path.name
        try:
            folder.mkdir(parents=True, exist_ok=True)
            copy.touch(mode=0o600, exist_ok=False)
            with contextlib.closing(_connect(self.path)) as source:
                source.execute("VACUUM INTO ?", [str(copy.absolute())])
        except (OSError, sqlite3.Error) as error:
            raise ConfigError(f"Cannot back up {self.label} to {copy}: {error}. Name a new folder.") from None
        return copy


class GroupStatements:
    def __init__(self, connection: sql.Connection, table: sql.Table) -> None:
        self._driver: Any = connection.connection.driver_connection
        name, key, *_ = names = quoted_names(connection, table)
        self._select = f"SELECT CASE WHEN length(data) <= ? THEN data END FROM {name} WHERE {key} IN ({{}})"
        self._delete = f"DELETE FROM {name} WHERE {key} IN ({{}})"
        self._upsert = upsert_statement(names, "VALUES {}")

    def select(self, keys: Sequence[Key], largest: int) -> list[bytes | None]:
        return self._execute(self._select, "?", keys, 1, largest)

    def delete(self, keys: Sequence[Key]) -> None:
        self._execute(self._delete, "?", keys, 1)

    def upsert(self, columns: Sequence[Sequence[Any]]) -> None:
        values = list(itertools.chain.from_iterable(zip(*columns, strict=True)))
        self._execute(self._upsert, f"({', '.join('?' * len(columns))})", values, len(columns))

    def _execute(
        self, statement: str, marks: str, values: Sequence[Any], width: int, *first: int
    ) -> list[bytes | None]:
        found: list[bytes | None] = []
        start = 0
        try:
            for size in GROUP_SIZES:
                while len(values) - start >= size * width:
                    group = values[start : (start := start + size * width)]
                    rows = self._driver.execute(_repeated(statement, marks, size), [*first, *group])
                    found += itertools.chain.from_iterable(rows)
        except sqlite3.Error as error:
            raise sql.exc.DBAPIError.instance(None, None, error, sqlite3.Error) from None
        return found


@functools.cache
def _repeated(statement: str, marks: str, count: int) -> str:
    return statement.format(", ".join([marks] * count))


def _connect(path: Path | None) -> sqlite3.Connection:
    if path is not None and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # It holds every job's arguments.
    connection = sqlite3.connect(path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    return connection
