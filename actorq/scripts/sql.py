"""The SQL engine."""

import asyncio
import os
from typing import TYPE_CHECKING

import anyio

from actorq.link.tasks import in_own_thread
from actorq.model.errors import MissingExtra
from actorq.scripts.errors import ScriptFailed
from actorq.scripts.script import Engine, Parameters, Script

if TYPE_CHECKING:
    import sqlalchemy

    from actorq.scripts.sql_run import SqlRun

_STOP_TIMEOUT = 1.0


class SqlEngine(Engine):
    """Runs SQL on `client`, or else the header's database, or else `dsn`, which defaults to ACTORQ_SCRIPTS_DSN."""

    name = "sql"
    extensions = (".sql",)

    def __init__(self, dsn: str = "", *, driver: str = "", client: "sqlalchemy.Engine | None" = None) -> None:
        self._dsn = dsn or os.environ.get("ACTORQ_SCRIPTS_DSN", "")
        self._driver = driver
        self._client = client

    async def run(self, script: Script, parameters: Parameters) -> dict[str, int]:
        run = await in_own_thread(lambda: self._prepare(script, parameters))  # The imports would hold up the loop.
        try:
            return await in_own_thread(run.run)
        except asyncio.CancelledError:
            with anyio.move_on_after(_STOP_TIMEOUT, shield=True):
                await asyncio.shield(in_own_thread(run.stop))  # It goes on trying after the timeout.
            raise

    def _prepare(self, script: Script, parameters: Parameters) -> "SqlRun":
        with MissingExtra.guard("scripts"):
            from actorq.scripts.database import open_database
            from actorq.scripts.sql_run import SqlRun

        if self._client is not None:
            return SqlRun(script, parameters, self._client, "")
        metadata = script.header.metadata
        if not (dsn := metadata.get("dsn") or self._dsn):
            raise ScriptFailed(f"{script.name} has no database. Give its metadata a dsn, or set ACTORQ_SCRIPTS_DSN.")
        driver = metadata.get("driver", self._driver) if metadata.get("dsn") else self._driver
        return SqlRun(script, parameters, open_database(dsn, driver), dsn)
