"""The user's database, through an engine that is blocking or async."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar
from urllib.parse import urlsplit

import anyio.to_thread
from sqlalchemy import URL, Connection, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from actorq.model.errors import ActorqError, ConfigError, driver_message
from actorq.runtime.postgres_connections import CONNECT_OPTIONS, PRIMARY_ONLY, is_refusal

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

T = TypeVar("T")
AnyEngine: TypeAlias = "Engine | AsyncEngine"

# asyncpg lets the errors of its socket through.
DATABASE_ERRORS = (SQLAlchemyError, OSError)

_BACKENDS = ("postgres", "postgresql", "sqlite")
_HOST_LIST = re.compile(
    r"^(?P<start>postgres[\w+]*://(?:[^@/]*@)?)(?P<hosts>[^@/?,]*,[^@/?]*)(?P<database>/[^@?]*)?(?:\?|$)"
)
# The application's URL may have options of its own driver, which libpq names otherwise or does not have.
_LIBPQ_NAMES = {"ssl": "sslmode", "timeout": "connect_timeout"}
_SSL_MODES = {"true": "require", "false": "disable"}
_DRIVER_TUNING = {
    "async_fallback",
    "command_timeout",
    "max_cached_statement_lifetime",
    "prepare_threshold",
    "prepared_statement_cache_size",
    "statement_cache_size",
}
_SHAPE = "Write it as postgresql://USER:PASSWORD@HOST/NAME, with any '@' in the password as %40, or sqlite:///FILE."


class DatabaseAway(ActorqError):
    """The database cannot be used just now, but waiting may help."""


def open_engine(text: str, *, create: bool = False) -> Engine:
    """Open the application's database with the driver that comes with actorq, whichever one its URL names."""
    # No error quotes the URL: when it is malformed, any part of it might be the password.
    try:
        url = make_url(_HOST_LIST.sub(_move_hosts_to_query, text.strip()))
        backend = url.get_backend_name()
        if backend not in _BACKENDS or "@" in (url.host or "") or (url.host and "@" in (url.database or "")):
            raise ConfigError(f"The database URL names no PostgreSQL or SQLite database. {_SHAPE}")
        return _open_sqlite(url, create) if backend == "sqlite" else _open_postgres(url)
    except ConfigError:
        raise
    except (ArgumentError, ValueError):
        raise ConfigError(f"The database URL cannot be read. {_SHAPE}") from None


def _move_hosts_to_query(found: re.Match[str]) -> str:
    """Rewrite libpq's `db1:5432,db2:5432` in the only form in which SQLAlchemy takes several hosts."""
    addresses = [urlsplit(f"//{address}") for address in found["hosts"].split(",")]
    hosts = ",".join(address.hostname or "" for address in addresses)
    ports = ",".join(str(address.port or 5432) for address in addresses)
    return f"{found['start']}{found['database'] or '/'}?host={hosts}&port={ports}&"


def _open_sqlite(url: URL, create: bool) -> Engine:
    if not create and "uri" not in url.query and not Path(url.database or "").is_file():
        raise ConfigError(f"There is no SQLite file {url.database or ''!r}. An absolute path takes four slashes.")
    return create_engine(url.set(drivername="sqlite"), hide_parameters=True)


def _open_postgres(url: URL) -> Engine:
    given = {_LIBPQ_NAMES.get(name, name): value for name, value in url.query.items() if name not in _DRIVER_TUNING}
    if isinstance(mode := given.get("sslmode"), str):
        given["sslmode"] = _SSL_MODES.get(mode.lower(), mode.replace("_", "-"))
    hosts = given.get("host", "")
    defaults = CONNECT_OPTIONS | (PRIMARY_ONLY if isinstance(hosts, tuple) or "," in hosts else {})
    url = url.set(drivername="postgresql+psycopg", query={**defaults, **given})
    # No statement is prepared, since behind a pooler it would stay in a session that others use.
    return create_engine(url, hide_parameters=True, connect_args={"prepare_threshold": None})


async def transact(engine: AnyEngine, work: Callable[[Connection], T]) -> T:
    """Run `work` in a transaction of its own, without blocking the event loop."""
    if isinstance(engine, Engine):
        return await anyio.to_thread.run_sync(_transact_blocking, engine, work, abandon_on_cancel=True)
    async with engine.begin() as connection:
        return await connection.run_sync(work)


def _transact_blocking(engine: Engine, work: Callable[[Connection], T]) -> T:
    with engine.begin() as connection:
        return work(connection)


def is_away(engine: AnyEngine, error: Exception) -> bool:
    """Whether this error is an outage, and not a mistake in the settings."""
    if engine.dialect.name == "sqlite":
        return "locked" in driver_message(error)
    return isinstance(error, OperationalError | OSError) and not is_refusal(getattr(error, "orig", error))
