"""One run of a SQL script: blocking, and stoppable from another thread."""

import contextlib
import threading
import time
from typing import Any

import sqlalchemy
from sqlalchemy.exc import DBAPIError

from actorq.model import values
from actorq.model.outcomes import Permanent
from actorq.runtime.postgres_connections import is_direct
from actorq.scripts.database import explain
from actorq.scripts.errors import ScriptFailed
from actorq.scripts.pieces import Statement, split_pieces
from actorq.scripts.script import Parameters, Script, log

_CANCEL_INTERVAL = 0.1
_TRANSACTION_WORDS = {"BEGIN", "START", "COMMIT", "END", "ROLLBACK"}


class SqlRun:
    def __init__(self, script: Script, parameters: Parameters, database: sqlalchemy.Engine, dsn: str) -> None:
        self._script = script
        self._parameters = {name: _bindable(value) for name, value in parameters.items()}
        self._database = database
        self._dsn = dsn
        self._stopped = False
        self._driver: Any = None
        self._lock = threading.Lock()  # So that no stop reaches a connection that is back in its pool.

    def run(self) -> dict[str, int]:
        pieces = split_pieces(self._script.body, self._database.dialect.name)
        needed = {name for piece in pieces for statement in piece for name in statement.parameters}
        if missing := sorted(needed - self._parameters.keys()):
            raise Permanent(f"{self._script.name} needs the parameter {missing[0]!r}.")
        action = "connect"
        try:
            with self._database.connect() as connection, contextlib.ExitStack() as transaction:
                transaction.callback(self._release, connection)
                self._set_up(connection)
                if self._script.header.transaction:
                    self._send(connection, "BEGIN")
                rows = 0
                for number, piece in enumerate(pieces, 1):
                    action = f"run piece {number}"
                    rows += self._run_piece(connection, number, piece)
                action = "commit"
                if self._script.header.transaction:
                    self._send(connection, "COMMIT")
                elif self._in_transaction():
                    raise Permanent(f"{self._script.name} left a transaction open, which is undone. Add a COMMIT.")
        except DBAPIError as error:
            raise ScriptFailed(f"{self._script.name} could not {action}: {explain(error, self._dsn)}.") from None
        except OverflowError:
            raise Permanent(f"A parameter of {self._script.name} is too large an integer. Pass it as text.") from None
        return {"pieces": len(pieces), "rows": rows}

    def stop(self) -> None:
        """Cancel the statement that is running, start no other, and return once the run has ended."""
        self._stopped = True
        while self._driver is not None:  # A cancel that arrives just before its statement is lost, so it is repeated.
            self._cancel_statement()
            time.sleep(_CANCEL_INTERVAL)

    def _cancel_statement(self) -> None:
        with self._lock, contextlib.suppress(Exception):  # Drivers share no base class for errors.
            for name in ("cancel_safe", "cancel", "interrupt"):
                if cancel := getattr(self._driver, name, None):
                    cancel()
                    break

    def _set_up(self, connection: sqlalchemy.Connection) -> None:
        # Transactions are begun by hand: left to itself, SQLite's driver keeps DDL out of them.
        connection.execution_options(isolation_level="AUTOCOMMIT")
        self._driver = connection.connection.dbapi_connection
        if self._dsn and connection.dialect.driver in ("psycopg", "psycopg2"):
            # Otherwise a statement runs on after its worker is killed. Servers before version 14 lack this.
            # Behind a pooler, the setting would stay in a session that others use.
            check = "SELECT set_config('client_connection_check_interval', '1000', false)"
            with contextlib.suppress(DBAPIError):
                self._send(connection, f"{check} WHERE {is_direct(self._driver)}")

    def _release(self, connection: sqlalchemy.Connection) -> None:
        with self._lock:
            driver, self._driver = self._driver, None
            try:
                driver.rollback()
            except Exception:  # As in the middle of a COPY. Resetting it would fail too, and hide the cause.
                connection.invalidate()

    def _run_piece(self, connection: sqlalchemy.Connection, number: int, piece: list[Statement]) -> int:
        # PostgreSQL makes one transaction of statements that are sent together, as go-job sends a piece.
        together = connection.dialect.name == "postgresql" and len(piece) > 1 and not self._in_transaction()
        together = together and _TRANSACTION_WORDS.isdisjoint(statement.words[0] for statement in piece)
        if together:
            self._send(connection, "BEGIN")
        rows = 0
        for statement in piece:
            bound = tuple(self._parameters[name] for name in statement.parameters)
            rows += (count := self._send(connection, statement.render(connection.dialect.paramstyle), bound))
            if self._script.header.debug:
                log.info("%s, piece %d: %s, %d rows", self._script.name, number, statement.words[0], count)
        if together:
            self._send(connection, "COMMIT")
        return rows

    def _in_transaction(self) -> bool:
        """Whether a transaction is open, as the drivers of PostgreSQL and of SQLite report it."""
        status = getattr(getattr(self._driver, "info", None), "transaction_status", 0)
        return bool(status or getattr(self._driver, "in_transaction", False))

    def _send(self, connection: sqlalchemy.Connection, sql: str, bound: tuple[Any, ...] = ()) -> int:
        if self._stopped:
            raise ScriptFailed(f"{self._script.name} was stopped.")
        result = connection.exec_driver_sql(sql, bound or None, {"no_parameters": not bound})
        # PostgreSQL gives a count, and has values that Python cannot read, such as the date 'infinity'.
        must_read = result.returns_rows and connection.dialect.name != "postgresql"
        return sum(1 for _ in result) if must_read else max(result.rowcount, 0)


def _bindable(value: Any) -> Any:
    return values.encode(value).decode() if isinstance(value, dict | list) else value
