"""The user's database, through an engine that is blocking or async."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import anyio.to_thread
from sqlalchemy import Connection, Engine, create_engine, make_url
from sqlalchemy.exc import ArgumentError, OperationalError, SQLAlchemyError

from actorq.model.errors import ActorqError, ConfigError, driver_words
from actorq.runtime.database import is_refusal

if TYPE_CHECKING:
    from sqlalchemy.ext.asyncio import AsyncEngine

T = TypeVar("T")
AnyEngine: TypeAlias = "Engine | AsyncEngine"

# asyncpg lets the errors of its socket through.
DATABASE_ERRORS = (SQLAlchemyError, OSError)

_DRIVERS = {"postgres": "postgresql+psycopg", "postgresql": "postgresql+psycopg", "sqlite": "sqlite"}
_SHAPE = "Write it as postgresql://USER:PASSWORD@HOST/NAME, with any '@' in the password as %40, or sqlite:///FILE."


class DatabaseAway(ActorqError):
    """The database cannot be used just now, but waiting may help."""


def open_engine(text: str, *, create: bool = False) -> Engine:
    """Whichever driver the application's URL names, use the one that comes with actorq."""
    # No error quotes the URL: when it is malformed, any part of it might be the password.
    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise ConfigError(f"The database URL cannot be read. {_SHAPE}") from None
    driver = _DRIVERS.get(url.get_backend_name())
    if driver is None or "@" in (url.host or "") or (url.host and "@" in (url.database or "")):
        raise ConfigError(f"The database URL names no PostgreSQL or SQLite database. {_SHAPE}")
    if driver == "sqlite" and not create and "uri" not in url.query and not Path(url.database or "").is_file():
        raise ConfigError(f"There is no SQLite file {url.database or ''!r}. An absolute path takes four slashes.")
    if driver != "sqlite" and "connect_timeout" not in url.query:  # Or a silent host would hold up a stop for minutes.
        url = url.update_query_dict({"connect_timeout": "5"})
    try:
        return create_engine(url.set(drivername=driver), hide_parameters=True)
    except (ArgumentError, ValueError):
        raise ConfigError(f"The database URL cannot be read. {_SHAPE}") from None


async def transact(engine: AnyEngine, work: Callable[[Connection], T]) -> T:
    """Run `work` in a transaction of its own, without blocking the event loop."""
    if isinstance(engine, Engine):
        return await anyio.to_thread.run_sync(_transact_blocking, engine, work)
    async with engine.begin() as connection:
        return await connection.run_sync(work)


def _transact_blocking(engine: Engine, work: Callable[[Connection], T]) -> T:
    with engine.begin() as connection:
        return work(connection)


def is_away(engine: AnyEngine, error: Exception) -> bool:
    """As against a mistake in the settings."""
    if engine.dialect.name == "sqlite":
        return "locked" in driver_words(error)
    return isinstance(error, OperationalError | OSError) and not is_refusal(getattr(error, "orig", error))
