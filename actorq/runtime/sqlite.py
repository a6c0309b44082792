"""A store in a SQLite file, or in memory."""

import contextlib
import functools
import itertools
import logging
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sql

from actorq.model.errors import ConfigError
from actorq.model.tables import Key
from actorq.runtime.database import Purpose, quoted_names, upsert_statement
from actorq.runtime.sqlite_pages import PageFile

# Statements take this many rows, or one, so that the driver's cache of prepared statements stays small.
GROUP_SIZES = (256, 16, 1)

# A file shrinks once this share of it is free, and at least this many pages.
FREE_SHARE = 0.1
FEWEST_FREE_PAGES = 64
PAGES_PER_COMPACTION = 4096
PAGES_PER_SCRUB = 2048
_INCREMENTAL = 2

log = logging.getLogger("actorq")

_PRAGMAS = (
    "journal_mode = WAL",
    "synchronous = FULL",  # A message is acked on the strength of a commit.
    "secure_delete = ON",  # What a purge erases should not linger in the file.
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
        return sql.create_engine("sqlite://", creator=self._open, poolclass=sql.NullPool)

    def lock(self, connection: sql.Connection, purpose: Purpose) -> None:
        _run(connection.connection.driver_connection, "BEGIN IMMEDIATE")

    def evict(self, connection: sql.Connection) -> None:
        """A file's lock goes only with the process that holds it."""

    def statements(self, connection: sql.Connection, table: sql.Table) -> "GroupStatements":
        return GroupStatements(connection, table)

    def is_mistake(self, error: BaseException) -> bool:
        return getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY

    def empty_log(self) -> bool:
        """The write-ahead log has old versions of pages. Returns False if a reader still needs it."""
        with contextlib.suppress(sqlite3.Error), contextlib.closing(_connect(self.path, timeout=0.1)) as connection:
            return not _pragma(connection, "wal_checkpoint(TRUNCATE)")
        return False

    def request_scrub(self, connection: sql.Connection) -> None:
        """Set a flag in the file's header, as part of the open transaction."""
        _run(connection.connection.driver_connection, "PRAGMA user_version = 1")

    def begin_scrub(self) -> "SqliteScrub | None":
        with contextlib.suppress(sqlite3.Error), contextlib.closing(_connect(self.path, timeout=0.1)) as connection:
            if not _pragma(connection, "user_version"):
                return None
        return SqliteScrub(self.path) if self.path else None  # A flag that cannot be read may be set.

    def clear_scrub_request(self) -> None:
        with contextlib.suppress(sqlite3.Error), contextlib.closing(_connect(self.path, timeout=0.1)) as connection:
            connection.execute("PRAGMA user_version = 0")

    def shrink(self) -> bool:
        """Cut free pages off the file."""
        try:
            with contextlib.closing(_connect(self.path, timeout=0.1)) as connection:
                free, pages = _pragma(connection, "freelist_count"), _pragma(connection, "page_count")
                if free < max(FEWEST_FREE_PAGES, pages * FREE_SHARE):
                    return True
                connection.executescript(f"PRAGMA incremental_vacuum({PAGES_PER_COMPACTION})")
                free = _pragma(connection, "freelist_count")
        except sqlite3.Error:
            return False  # A store that is locked or full fails its next transaction too, which reports that.
        return self.empty_log() and not free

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

    def _open(self) -> sqlite3.Connection:
        """A file that version 0.1 made cannot shrink until it has been written anew, which is done once."""
        connection = _connect(self.path)
        if self.durable and _pragma(connection, "auto_vacuum") != _INCREMENTAL:
            try:
                connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")
            except sqlite3.OperationalError as error:
                log.warning("Cannot rewrite %s (%s), so it does not shrink until the next start.", self.label, error)
        return connection


class SqliteScrub:
    """Zeroes the unused space in every page, a part of the file at a time, with transactions in between."""

    def __init__(self, path: Path) -> None:
        self.done = False
        self._path = path
        self._next_page = 1
        # SQLite may give a page that it writes another number, which can be one that the scrub has passed.
        self._written: set[int] = set()

    def after_commit(self) -> None:
        try:
            if self._next_page > 1 and not self.done:
                self._written |= PageFile(self._path).logged_pages()
        except OSError:
            self._next_page = 1  # Any page may have been written.

    def advance(self) -> bool:
        try:
            with contextlib.closing(_connect(self._path, timeout=0.1)) as connection:
                # A reset of the log also makes other connections drop the pages in their caches.
                if _pragma(connection, "wal_checkpoint(TRUNCATE)"):
                    return False
                connection.execute("BEGIN IMMEDIATE")
                if (file := PageFile(self._path)).logged_pages():
                    return False  # Another process has written since.
                # A file without `auto_vacuum` is written anew at the next start.
                end = _pragma(connection, "page_count") + 1 if _pragma(connection, "auto_vacuum") else 1
                part = range(self._next_page, min(self._next_page + PAGES_PER_SCRUB, end))
                file.zero_unused([*sorted(number for number in self._written if number < min(part.start, end)), *part])
        except (OSError, sqlite3.Error):
            return False
        self._next_page, self._written, self.done = part.stop, set(), part.stop == end
        return True


class GroupStatements:
    def __init__(self, connection: sql.Connection, table: sql.Table) -> None:
        self._connection = connection
        self._driver: Any = connection.connection.driver_connection
        name, key, *_ = names = quoted_names(connection, table)
        self._select = f"SELECT CASE WHEN length(data) <= ? THEN data END FROM {name} WHERE {key} IN ({{}})"
        self._delete = f"DELETE FROM {name} WHERE {key} IN ({{}})"
        # By default SQLite copies each page that a statement changes, to undo that statement alone. We roll back whole.
        self._upsert = upsert_statement(names, "VALUES {}").replace("INSERT", "INSERT OR FAIL", 1)

    def prepare(self, query: "sql.Select[Any, Any, Any]") -> Callable[[dict[str, Any]], Sequence[Any]]:
        compiled = query.compile(self._connection)
        text, names, defaults = str(compiled), compiled.positiontup or (), compiled.params
        return lambda given: _run(self._driver, text, [given.get(name, defaults[name]) for name in names])

    def select(self, keys: Sequence[Key], largest: int) -> list[bytes | None]:
        return self._execute(self._select, "?", keys, 1, largest)

    def delete(self, keys: Sequence[Key]) -> None:
        self._execute(self._delete, "?", keys, 1)

    def upsert(self, columns: Sequence[Sequence[Any]]) -> None:
        width = len(columns)
        values: list[Any] = [None] * (width * len(columns[0]))
        for place, column in enumerate(columns):
            values[place::width] = column
        # The driver binds a bytearray at once, but first looks for an adapter for bytes.
        values[width - 1 :: width] = map(bytearray, columns[-1])
        self._execute(self._upsert, f"({', '.join('?' * width)})", values, width)

    def _execute(
        self, statement: str, marks: str, values: Sequence[Any], width: int, *first: int
    ) -> list[bytes | None]:
        found: list[bytes | None] = []
        start = 0
        for size in GROUP_SIZES:
            while len(values) - start >= size * width:
                group = values[start : (start := start + size * width)]
                rows = _run(self._driver, _repeated(statement, marks, size), [*first, *group] if first else group)
                found += itertools.chain.from_iterable(rows)
        return found


def _run(driver: Any, statement: str, values: Sequence[Any] = ()) -> list[Any]:
    """Straight to the driver: SQLAlchemy takes several times as long over a small statement as SQLite does."""
    try:
        return list(driver.execute(statement, values))
    except sqlite3.Error as error:
        raise sql.exc.DBAPIError.instance(None, None, error, sqlite3.Error) from None


@functools.cache
def _repeated(statement: str, marks: str, count: int) -> str:
    return statement.format(", ".join([marks] * count))


def _pragma(connection: sqlite3.Connection, name: str) -> int:
    return int(connection.execute(f"PRAGMA {name}").fetchall()[0][0])


def _connect(path: Path | None, timeout: float = 30) -> sqlite3.Connection:
    if path is not None and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # It holds every job's arguments.
    connection = sqlite3.connect(path or ":memory:", timeout=timeout, isolation_level=None, check_same_thread=False)
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    return connection
