"""Writes jobs into the user's own transaction."""

import inspect
import itertools
from collections.abc import Coroutine, Iterable
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from sqlalchemy import Connection, MetaData

from actorq.client.client import BaseClient
from actorq.client.job import Job
from actorq.client.request import Request
from actorq.client.sync import complete
from actorq.model.errors import ConfigError
from actorq.outbox.entries import Entries
from actorq.outbox.table import DEFAULT_TABLE, outbox_table
from actorq.sdk.hooks import resolved
from actorq.sdk.task import Call
from actorq.wire.codec import encode

if TYPE_CHECKING:  # SQLAlchemy's asyncio needs greenlet, which blocking code does without.
    from sqlalchemy.ext.asyncio import AsyncConnection, AsyncSession, async_scoped_session
    from sqlalchemy.orm import Session, scoped_session

R = TypeVar("R")
Blocking: TypeAlias = "Session | scoped_session[Any] | Connection"
Awaited: TypeAlias = "AsyncSession | async_scoped_session[Any] | AsyncConnection"
Row = dict[str, Any]

ROWS_AT_ONCE = 1000


class Outbox:
    """`client` is an `App` or a `Client`. Staging never talks to the broker, and never commits."""

    def __init__(
        self,
        client: BaseClient,
        metadata: MetaData | None = None,
        *,
        table: str = DEFAULT_TABLE,
        schema: str | None = None,
    ) -> None:
        if not isinstance(client, BaseClient):
            raise ConfigError(f"An Outbox takes an App or a Client first, not {type(client).__name__}.")
        self.client = client
        self.table = outbox_table(metadata, table, schema=schema)
        self._insert = self.table.insert()

    @property
    def entries(self) -> Entries:
        """The rows that wait for this client's namespace."""
        return Entries(self.table, self.client.settings.namespace)

    def stage(self, transaction: Awaited, call: Request[R]) -> Coroutine[Any, Any, Job[R]]:
        """Add a call to the transaction. The ledger knows its job once that has committed and a relay has sent it."""
        _check(transaction, "stage", awaited=True)  # At once: blocking code would never await the error.
        return self._stage(transaction, call)

    def stage_sync(self, transaction: Blocking, call: Request[R]) -> Job[R]:
        _check(transaction, "stage", awaited=False)
        return complete(self._stage(transaction, call))

    def stage_many(self, transaction: Awaited, calls: Iterable[Request[Any]]) -> Coroutine[Any, Any, int]:
        """Add any number of calls, in order and in bounded memory. Returns how many there were."""
        _check(transaction, "stage_many", awaited=True)
        return self._stage_many(transaction, calls)

    def stage_many_sync(self, transaction: Blocking, calls: Iterable[Request[Any]]) -> int:
        _check(transaction, "stage_many", awaited=False)
        return complete(self._stage_many(transaction, calls))

    async def _stage(self, transaction: "Awaited | Blocking", call: Request[R]) -> Job[R]:
        row = self._row(call, self.client.settings.namespace)
        await resolved(transaction.execute(self._insert, row))
        read_result = call.definition.schema.read_result if isinstance(call, Call) else self.client.read_result
        return Job(row["job_id"], self.client.transport, read_result)

    async def _stage_many(self, transaction: "Awaited | Blocking", calls: Iterable[Request[Any]]) -> int:
        count, namespace = 0, self.client.settings.namespace
        rows = (self._row(call, namespace) for call in calls)
        while page := list(itertools.islice(rows, ROWS_AT_ONCE)):
            await resolved(transaction.execute(self._insert, page))
            count += len(page)
        return count

    def _row(self, call: Request[Any], namespace: str) -> Row:
        if not isinstance(call, Request):
            raise ConfigError(f"Expected a call made with bind(...), not {type(call).__name__}.")
        job = self.client.make_job(call)
        return {"namespace": namespace, "job_id": job.id, "message": encode(job), "staged_at": job.enqueued_at}


def _check(transaction: object, method: str, *, awaited: bool) -> None:
    kind = type(transaction).__name__
    execute = getattr(transaction, "execute", None)
    if execute is None or not hasattr(transaction, "begin_nested"):
        raise ConfigError(f"A job is staged in the SQLAlchemy Session or Connection of your transaction, not {kind}.")
    if inspect.iscoroutinefunction(execute) != awaited:
        other = f"outbox.{method}_sync(...)" if awaited else f"await outbox.{method}(...)"
        raise ConfigError(f"With this {kind}, use `{other}`.")
