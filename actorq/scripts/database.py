"""Opens a database from a DSN as go-job or SQLAlchemy writes it. No error quotes the DSN."""

import functools
import re
from urllib.parse import urlsplit

import sqlalchemy
from sqlalchemy.exc import ArgumentError, NoSuchModuleError

from actorq.model.errors import ConfigError, MissingExtra
from actorq.model.masking import mask
from actorq.scripts.masking import named_secrets

_POSTGRES = ("postgres", "postgresql", "pgx", "pq", "psycopg")
_SQLITE = ("sqlite", "sqlite3")
_MALFORMED = (
    "The DSN is malformed. Write it as postgres://USER:PASSWORD@HOST/DATABASE, with any of '/?#@ ' in the "
    "password %-encoded, or as another SQLAlchemy URL. For a file's path, add `driver: sqlite`."
)


@functools.cache
def open_database(dsn: str, driver: str = "") -> sqlalchemy.Engine:
    """An engine with no pool, so that nothing that one script sets reaches the next."""
    dsn = dsn.strip()  # A secret that was made from a file ends in a line break.
    scheme = found[1] if (found := re.match(r"([\w+]+)://", dsn)) else ""
    kind = (scheme or driver).lower()
    try:
        if scheme and kind not in _SQLITE:
            _check_credentials(dsn)
        if kind in _POSTGRES:
            return _open_postgres(dsn)
        if kind in _SQLITE and not scheme:
            url = sqlalchemy.URL.create("sqlite", database=dsn, query={"uri": "true"})
            return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        if not sqlalchemy.make_url(dsn).get_dialect().is_async:
            return sqlalchemy.create_engine(dsn, poolclass=sqlalchemy.NullPool)
    except ModuleNotFoundError as error:
        fix = "actorq[scripts]" if error.name == "psycopg" else "it"
        raise MissingExtra(f"This database needs the driver {error.name}, which is not here. Install {fix}.") from None
    except NoSuchModuleError:
        raise ConfigError(f"SQLAlchemy knows no database {kind!r}. Install its dialect, or correct the DSN.") from None
    except (ArgumentError, ValueError):
        raise ConfigError(_MALFORMED) from None
    raise ConfigError(f"Scripts need a blocking driver. Start the DSN with {kind.partition('+')[0]}://.")


def explain(error: Exception, dsn: str) -> str:
    """The driver's message, with secrets masked. SQLAlchemy's would add the statement and its parameters."""
    message = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
    return mask(message, named_secrets({"dsn": dsn})).rstrip(".")


def _check_credentials(url: str) -> None:
    """Refuse a URL in which part of the password would be taken for the host, and show in the driver's error."""
    parts = urlsplit(url)
    if parts.netloc.count("@") > 1 or "@" in parts.path + parts.fragment + parts.query.partition("=")[0]:
        raise ValueError


def _open_postgres(dsn: str) -> sqlalchemy.Engine:
    import psycopg

    try:
        # No statement is prepared, since behind a pooler it would stay in a session that others use.
        options = {"connect_timeout": 10, "prepare_threshold": None, **psycopg.conninfo.conninfo_to_dict(dsn)}
    except psycopg.ProgrammingError:
        raise ValueError from None
    return sqlalchemy.create_engine("postgresql+psycopg://", connect_args=options, poolclass=sqlalchemy.NullPool)
