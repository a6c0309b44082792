"""A store in a PostgreSQL schema of its own."""

import contextlib
import hashlib
import math
import re
from collections.abc import Callable, Sequence
from typing import Any, cast

import psycopg
import sqlalchemy as sql
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy.dialects.postgresql.base import PGTypeCompiler

from actorq.model.errors import ConfigError
from actorq.model.tables import Key
from actorq.runtime.database import Purpose, quoted_names, upsert_statement
from actorq.runtime.postgres_connections import CONNECT_OPTIONS, PRIMARY_ONLY, is_direct, is_refusal

MAX_NAME_LENGTH = 63

_SETTINGS = """
-- Frees the lock of a connection that was cut without the server hearing of it.
SET {scope} idle_in_transaction_session_timeout = '60s';
-- Every statement has its index. Tables grow faster than their statistics, so a plan must not depend on those.
SET {scope} enable_seqscan = off; SET {scope} enable_bitmapscan = off; SET {scope} jit = off;
SET {scope} search_path = "{schema}";
-- A message is acked once it is committed, so a commit must be on disk.
SELECT set_config('synchronous_commit', 'on', '{scope}' = 'LOCAL') WHERE current_setting('synchronous_commit') = 'off';
"""
# The default, pglz, takes most of the time that it costs to write a large job. A server may be built without lz4.
_HAS_LZ4 = "SELECT FROM pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
_USE_LZ4 = "SET {scope} default_toast_compression = lz4;"
_ELEMENTS = {str: "text", int: "bigint", float: "float8", bytes: "bytea"}
_EVICT = """
SELECT pg_terminate_backend(pid) FROM pg_locks
WHERE locktype = 'advisory' AND granted AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = %s
AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
AND pid IN (SELECT pid FROM pg_stat_activity WHERE usename = current_user)
"""
_SHAPE = "Write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with any of '/?#@% ' in the password %-encoded."


class Postgres:
    durable = remote = True

    def __init__(self, url: str, namespace: str, actor: str) -> None:
        self._options: dict[str, Any] = {**CONNECT_OPTIONS, **PRIMARY_ONLY, **_parse(url), "client_encoding": "utf8"}
        self.schema = f"actorq_{namespace}_{actor}"
        if len(self.schema) > MAX_NAME_LENGTH:  # PostgreSQL would cut off the part that tells it from others.
            self.schema = f"actorq_{namespace[:24]}_{_digest(namespace):x}_{actor}"
        host, port, database = (self._options.get(name, "") for name in ("host", "port", "dbname"))
        self.label = f"{self.schema} in PostgreSQL at {host or 'localhost'}:{port or 5432}/{database}"

    def engine(self) -> sql.Engine:
        engine = sql.create_engine(
            "postgresql+psycopg://", creator=self._connect, poolclass=sql.NullPool, use_native_hstore=False
        )
        engine.dialect.type_compiler_instance = _BytewiseText(engine.dialect)
        sql.event.listen(engine, "begin", _set_up_transaction)
        return engine

    def lock(self, connection: sql.Connection, purpose: Purpose) -> None:
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({self._lock_key(purpose)})")
        # Asked first, because IF NOT EXISTS needs the right to create schemas even where there is nothing to create.
        if purpose == "migrate" and not sql.inspect(connection).has_schema(self.schema):
            connection.execute(sql.schema.CreateSchema(self.schema))

    def evict(self, connection: sql.Connection) -> None:
        connection.exec_driver_sql(_EVICT, (self._lock_key("step"),))

    def statements(self, connection: sql.Connection, table: sql.Table) -> "ArrayStatements":
        return ArrayStatements(connection, table)

    def is_mistake(self, error: BaseException) -> bool:
        return not isinstance(error, psycopg.OperationalError) or is_refusal(error)

    def _lock_key(self, purpose: Purpose) -> int:
        return _digest(f"{purpose} {self.schema}")

    def _connect(self) -> "_Connection":
        connection = _Connection.connect(**self._options)
        with contextlib.ExitStack() as on_failure:
            on_failure.callback(connection.close)
            if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
                raise ConfigError(f"The store {self.label} needs a database with ENCODING 'UTF8', not {encoding}.")
            # A transaction must see all that was committed while it waited for its lock.
            connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
            settings = _SETTINGS + (_USE_LZ4 if connection.execute(_HAS_LZ4).rowcount else "")
            if connection.execute(f"SELECT {is_direct(connection)}").fetchone() == (True,):
                connection.execute(settings.format(scope="SESSION", schema=self.schema))
            else:  # A pooler may lend the session to others between transactions, so nothing may stay in it.
                connection.prepare_threshold = None
                connection.transaction_settings = settings.format(scope="LOCAL", schema=self.schema)
            connection.commit()
            on_failure.pop_all()
        return connection


class _Connection(psycopg.Connection[Any]):
    transaction_settings = ""


def _set_up_transaction(connection: sql.Connection) -> None:
    if settings := cast(_Connection, connection.connection.driver_connection).transaction_settings:
        connection.exec_driver_sql(settings)


class ArrayStatements:
    """Each column travels as one binary array, so any number of rows takes one prepared statement."""

    def __init__(self, connection: sql.Connection, table: sql.Table) -> None:
        self._connection = connection
        name, key, *_ = names = quoted_names(connection, table)
        arrays = [f"%b::{_ELEMENTS[column.type.python_type]}[]" for column in table.columns]
        self._floats = [isinstance(column.type, sql.Double) for column in table.columns]
        self._select = (
            f"SELECT CASE WHEN length(data) <= %s::int THEN data END FROM {name} WHERE {key} = ANY({arrays[0]})"
        )
        self._delete = f"DELETE FROM {name} WHERE {key} = ANY({arrays[0]})"
        self._upsert = upsert_statement(names, f"SELECT * FROM unnest({', '.join(arrays)})")

    def prepare(self, query: "sql.Select[Any, Any, Any]") -> Callable[[dict[str, Any]], Sequence[Any]]:
        return lambda given: self._connection.execute(query, given).all()

    def select(self, keys: Sequence[Key], largest: int) -> list[bytes | None]:
        return list(self._connection.exec_driver_sql(self._select, (largest, keys)).scalars().all())

    def delete(self, keys: Sequence[Key]) -> None:
        self._connection.exec_driver_sql(self._delete, (keys,))

    def upsert(self, columns: Sequence[Sequence[Any]]) -> None:
        # An array has one type, and Python lets an int stand for a float. NaN has no order: as in SQLite, it is NULL.
        arrays = (
            [None if value is None or math.isnan(value) else float(value) for value in column] if is_float else column
            for column, is_float in zip(columns, self._floats, strict=True)
        )
        self._connection.exec_driver_sql(self._upsert, tuple(arrays))


class _BytewiseText(PGTypeCompiler):
    """Key ranges rely on the order of bytes, so no text column, in any migration, takes the database's collation."""

    def visit_TEXT(self, type_: sql.Text, **options: Any) -> str:
        return 'TEXT COLLATE "C"'


def _parse(url: str) -> dict[str, Any]:
    # No error quotes the URL: when it is malformed, any part of it might be the password.
    problem = ConfigError(f"The PostgreSQL URL in ACTORQ_STORE is malformed or has an unknown option. {_SHAPE}")
    try:
        options = conninfo_to_dict(url)
    except (psycopg.Error, UnicodeError):
        raise problem from None
    if re.search("[/@].*@", url.partition("://")[2]) or not re.fullmatch("[0-9,]*", str(options.get("port", ""))):
        raise problem
    return options


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=7).digest())
