"""An actor's tables, in SQLite or PostgreSQL."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import sqlalchemy as sql

from actorq.model.errors import ConfigError, driver_message
from actorq.model.tables import R, Rows, Table
from actorq.runtime.database import Database, StoreError
from actorq.runtime.postgres_connections import explain
from actorq.runtime.rows import SqlRows
from actorq.runtime.schema import describe, migrate
from actorq.runtime.sqlite import Sqlite
from actorq.runtime.store_thread import StoreThread
from actorq.wire.tables import RUNTIME_TABLES
from actorq.wire.transaction import Actor

T = TypeVar("T")

CLOSE_TIMEOUT = 0.5

_TOO_LARGE_TO_INDEX = "54000"


class Store:
    """With no `database` it is kept in memory, and works in the caller's thread so that tests are repeatable."""

    def __init__(self, actor: Actor, database: Database | None = None) -> None:
        self.database = database = database or Sqlite()
        tables: list[Table[Any]] = [*RUNTIME_TABLES, *actor.tables]
        metadata = describe(tables)
        try:
            with contextlib.ExitStack() as on_failure:
                self._connection = on_failure.enter_context(database.engine().connect())
                with self._connection.begin():
                    database.lock(self._connection, "migrate")
                    if database.durable:
                        migrate(self._connection, actor.package)
                    else:
                        metadata.create_all(self._connection, checkfirst=False)
                on_failure.pop_all()
        except (OSError, sql.exc.DBAPIError) as error:
            problem = f"Cannot open the store {database.label}: {explain(error)}"
            if database.is_mistake(getattr(error, "orig", error)):
                raise ConfigError(f"{problem} Check ACTORQ_STORE.") from None
            raise StoreError(problem) from None
        self._thread = StoreThread() if database.durable else None
        self._rows = {
            table: SqlRows(self._connection, database, table, metadata.tables[table.name]) for table in tables
        }

    def rows(self, table: Table[R]) -> Rows[R]:
        return self._rows[table]

    @contextlib.contextmanager
    def transaction(self, *, evict: bool = False) -> Iterator[None]:
        """One at a time, in all processes. `evict` does not wait for another's, whose process may be frozen."""
        with self._unlocked():
            if evict:
                self.database.evict(self._connection)
            self.database.lock(self._connection, "step")
            yield
            for rows in self._rows.values():
                rows.flush()

    def request_scrub(self) -> None:
        if isinstance(self.database, Sqlite):
            self.database.request_scrub(self._connection)

    def peek(self, table: Table[R], key: str) -> R | None:
        """Read a row without waiting for the leader, or making it wait."""
        with self._unlocked():
            return self.rows(table).get(key)

    async def run(self, work: Callable[..., T], *args: Any) -> T:
        """Do `work` in the store's thread, which leaves the event loop free to talk to the broker."""
        if self._thread is None:
            return work(*args)
        return await asyncio.wrap_future(self._thread.submit(partial(work, *args)))

    def close(self) -> None:
        """A transaction that the database does not answer is abandoned, which is as safe as a crash."""
        if self._thread is None or self._thread.stop(CLOSE_TIMEOUT):
            self._connection.close()

    @contextlib.contextmanager
    def _unlocked(self) -> Iterator[None]:
        try:
            with self._connection.begin():
                yield
        except sql.exc.DBAPIError as error:
            too_large = getattr(error.orig, "sqlstate", None) == _TOO_LARGE_TO_INDEX
            if too_large or isinstance(error, sql.exc.IntegrityError | sql.exc.DataError):
                # The store is sound, so waiting would not help: the fault is in what the transaction wrote.
                raise ValueError(f"the store cannot hold a row: {driver_message(error)}") from None
            if self.database.remote:
                self._connection.invalidate()  # The next use connects anew, perhaps to a new primary.
            raise StoreError(f"The store {self.database.label} failed: {explain(error)}") from None
        finally:
            for rows in self._rows.values():
                rows.forget()
