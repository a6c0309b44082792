"""The interfaces of a store and its database. Imports no SQL library."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar

from actorq.model.errors import ActorqError, ConfigError
from actorq.model.tables import Key, R, Rows, Table

if TYPE_CHECKING:
    import sqlalchemy as sql

T = TypeVar("T")
# These words go into the keys of locks, which all versions must share.
Purpose = Literal["migrate", "step"]

# How long a database may leave a call unanswered before its process logs that, and is no longer ready.
SILENCE_TIMEOUT = 5.0


class StoreError(ActorqError):
    """The database is full, locked, damaged or away. If it went away in a commit, that may have taken effect."""


class DatabaseInfo(Protocol):
    """What an actor's loop knows about where its rows are kept. Only `label` may be shown."""

    label: str
    durable: bool
    remote: bool


class ActorStore(Protocol):
    """What an actor's loop needs from a store. `Store` is the one in SQL."""

    @property
    def database(self) -> DatabaseInfo: ...

    def rows(self, table: Table[R]) -> Rows[R]: ...

    def transaction(self, *, evict: bool = False) -> AbstractContextManager[None]: ...

    def request_scrub(self) -> None:
        """Record in the open transaction that it erases data, so that not even a crash leaves old copies of that."""

    def peek(self, table: Table[R], key: str) -> R | None: ...

    async def run(self, work: Callable[..., T], *args: Any) -> T: ...


class Statements(Protocol):
    """Bulk statements on one table. They go straight to the driver: SQLAlchemy's work per row would halve the speed."""

    def prepare(self, query: sql.Select[Any, Any, Any]) -> Callable[[dict[str, Any]], Sequence[Any]]:
        """A function that runs the query with the given parameters."""

    def select(self, keys: Sequence[Key], largest: int) -> list[bytes | None]:
        """The rows that exist, with None for each that takes more than `largest` bytes."""

    def delete(self, keys: Sequence[Key]) -> None: ...

    def upsert(self, columns: Sequence[Sequence[Any]]) -> None: ...


class Database(DatabaseInfo, Protocol):
    """One actor's part of a SQL database."""

    def engine(self) -> sql.Engine: ...

    def lock(self, connection: sql.Connection, purpose: Purpose) -> None:
        """Begin a transaction by waiting for any other with this purpose, in any process."""

    def evict(self, connection: sql.Connection) -> None:
        """End the transaction that another process is in, if that can be done."""

    def statements(self, connection: sql.Connection, table: sql.Table) -> Statements: ...

    def is_mistake(self, error: BaseException) -> bool:
        """Whether this failure to open it lies in the settings, so that waiting would not help."""


def require_sqlite(needed: tuple[int, int], what: str) -> None:
    import sqlite3

    if sqlite3.sqlite_version_info < needed:
        raise ConfigError(
            f"{what} needs SQLite {needed[0]}.{needed[1]} or later, but this Python has {sqlite3.sqlite_version}. "
            "Use a newer Python or system image, or PostgreSQL."
        )


def quoted_names(connection: sql.Connection, table: sql.Table) -> list[str]:
    """The table's name, then its columns', of which the first is the key."""
    quote = connection.dialect.identifier_preparer
    return [quote.format_table(table), *map(quote.format_column, table.columns)]


def upsert_statement(names: Sequence[str], source: str) -> str:
    table, key, *others = names
    changes = ", ".join(f"{column} = excluded.{column}" for column in others)
    return f"INSERT INTO {table} ({', '.join(names[1:])}) {source} ON CONFLICT ({key}) DO UPDATE SET {changes}"
