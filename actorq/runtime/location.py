"""Which database the value of ACTORQ_STORE names."""

import os
import re
from pathlib import Path

from actorq.model.errors import ConfigError, MissingExtra
from actorq.runtime.database import Database, require_sqlite

_UNEXPANDED = re.compile(r"\$[{(]?[A-Za-z_]\w*[})]?|%[A-Za-z_]\w+%|\{\{.*?\}\}")
# A URL, a libpq connection string, an address or a name of SQLite's, perhaps still in its quotes.
_NOT_A_FOLDER = re.compile(r""":/|\b(password|host|dbname)=|^(:memory:|file:|sqlite3?:|["']|[\w.@:-]+:\d+(/|$))""")


def locate(location: str, namespace: str, actor: str) -> Database:
    """`location` is the value of ACTORQ_STORE."""
    if location.startswith(("postgresql://", "postgres://")):
        with MissingExtra.guard("postgres"):
            from actorq.runtime.postgres import Postgres

        return Postgres(location, namespace, actor)
    from actorq.runtime.sqlite import Sqlite

    require_sqlite((3, 32), "A store")  # Before that, a statement could have only 999 parameters.
    return Sqlite(_folder(location) / f"{namespace}.{actor}.sqlite3")


def _folder(location: str) -> Path:
    """Refuse what was not meant as a folder, since one of that name would be made. It may hold a password."""
    if not os.path.isdir(location):  # noqa: PTH112 (Path raises for a long name, and would quote it.)
        if _NOT_A_FOLDER.search(location):
            raise ConfigError(
                "ACTORQ_STORE must be a folder for SQLite files, or a URL that starts with postgresql://, without "
                "quotes. It cannot be in memory, since it must outlive the actors."
            )
        if variable := _UNEXPANDED.search(location):
            raise ConfigError(f"ACTORQ_STORE holds {variable[0]}, which nothing has expanded. Write the path in full.")
    try:
        return Path(location).expanduser().absolute()
    except RuntimeError:
        raise ConfigError("ACTORQ_STORE starts with ~, but names no user's home. Write the path in full.") from None
