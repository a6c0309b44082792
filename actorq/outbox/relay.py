"""Publishes what has been committed to the outbox."""

import asyncio
import contextlib
import logging
import os
import socket
import threading
import time
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import TypeVar

import anyio
from sqlalchemy import Connection, inspect

from actorq.client.staged import SET_ASIDE_DELAY, Page, may_be_ordered
from actorq.link.tasks import in_background, task_group
from actorq.model.errors import ActorqError, ConfigError, EnqueueError, LoginRefused
from actorq.model.times import Duration, as_datetime, seconds
from actorq.outbox.database import DATABASE_ERRORS, AnyEngine, DatabaseAway, is_away, transact
from actorq.outbox.entries import DEFAULT_LEASE, Entry
from actorq.outbox.staging import Outbox
from actorq.runtime.database import SILENCE_TIMEOUT, require_sqlite
from actorq.runtime.postgres_connections import explain
from actorq.telemetry.metrics import RELAYED
from actorq.telemetry.readings import Reading

T = TypeVar("T")

log = logging.getLogger("actorq.outbox")

CLAIM_LIMIT = 4096
RETRY_DELAY = 0.5
# How long a stop waits for the rows that are on their way. If that is not enough, their lease runs out.
STOP_TIMEOUT = 5.0


class Relay:
    """Any number may run at once. `interval` is the pause while the outbox is empty."""

    def __init__(
        self, outbox: Outbox, engine: AnyEngine, *, interval: Duration = 0.1, lease: Duration = DEFAULT_LEASE
    ) -> None:
        if not hasattr(engine, "dispose"):
            raise ConfigError(f"A Relay takes a SQLAlchemy Engine or AsyncEngine, not {type(engine).__name__}.")
        self._outbox = outbox
        self._engine = engine
        self._interval = seconds("interval", interval, positive=True)
        self._lease = seconds("lease", lease, positive=True)
        self._failing = False
        self._awaits_database = False
        self._silent = False
        self._relayed = 0

    def trouble(self) -> str:
        """Why it cannot relay just now, or nothing."""
        if self._awaits_database or self._silent:
            return "The relay cannot reach the database."
        if not self._outbox.client.transport().connected:
            return "The relay cannot reach the broker."
        return "The relay cannot publish the outbox. Its log says why." if self._failing else ""

    async def measure(self) -> list[Reading]:
        return [Reading(RELAYED, {}, self._relayed)]

    async def drain(self) -> int:
        """Publish all that is available now, and return how many jobs that was. Raises if it cannot."""
        await self._check()
        return await self._drain(asyncio.Event())

    def drain_sync(self) -> int:
        return asyncio.run(self.drain())

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Publish in the background for as long as the block lasts."""
        await self._check()
        stop = asyncio.Event()
        scope = anyio.CancelScope(shield=True)  # Rows that are on their way outlast a cancel of the block.
        async with task_group() as group:
            group.start_soon(self._repeat, stop, scope)
            try:
                yield
            finally:
                stop.set()
                scope.deadline = anyio.current_time() + (0 if self._silent else STOP_TIMEOUT)

    async def run(self) -> None:
        """Publish until cancelled, through outages of the database and the broker."""
        while True:
            try:
                async with self.running():
                    self._awaits_database = False
                    await asyncio.Event().wait()
            except DatabaseAway as error:
                if not self._awaits_database:
                    log.warning("%s Trying again.", error)
                self._awaits_database = True
                await asyncio.sleep(RETRY_DELAY)

    def run_sync(self, stop: threading.Event) -> None:
        """`run` for a thread, until `stop` is set."""

        async def run_until_stopped() -> None:
            async with in_background(self.run):
                while not stop.is_set():
                    await asyncio.sleep(0.1)

        asyncio.run(run_until_stopped())

    async def _transact(self, work: Callable[[Connection], T]) -> T:
        """Run `work` in a transaction. The relay is not ready while the database is silent."""
        silence = asyncio.get_running_loop().call_later(SILENCE_TIMEOUT, self._report_silence)
        try:
            result = await transact(self._engine, work)
        finally:
            silence.cancel()
        if self._silent:
            log.info("The outbox's database answers again.")
        self._silent = False
        return result

    def _report_silence(self) -> None:
        if not self._silent:
            log.warning("The outbox's database has not answered for %g s. The relay waits.", SILENCE_TIMEOUT)
        self._silent = True

    async def _check(self) -> None:
        if self._engine.dialect.name == "sqlite":
            require_sqlite((3, 35), "The outbox relay")  # For RETURNING.
        try:
            await self._transact(self._check_table)
        except DATABASE_ERRORS as error:
            kind = DatabaseAway if is_away(self._engine, error) else ConfigError
            raise kind(f"Cannot use the outbox's database: {explain(error)}") from None
        try:
            await self._connect()
        except (ConfigError, LoginRefused):
            raise
        except ActorqError:
            pass  # The broker may only be late.

    def _check_table(self, connection: Connection) -> None:
        table, namespace = self._outbox.table, self._outbox.client.settings.namespace
        if not inspect(connection).has_table(table.name, table.schema):
            fix = "Add it to your migrations, or run `actorq outbox create`."
            raise ConfigError(f"The database has no table {table.fullname!r}. {fix}")
        if others := sorted(self._outbox.entries.backlogs(connection).keys() - {namespace}):
            log.warning("This relay serves namespace %r, and leaves the outbox's jobs for %s.", namespace, others)

    async def _repeat(self, stop: asyncio.Event, scope: anyio.CancelScope) -> None:
        log.info("The outbox relay is running, on table %s.", self._outbox.table.fullname)
        with scope:
            while not stop.is_set():
                await self._try_to_drain(stop)
                with anyio.move_on_after(RETRY_DELAY if self._failing else self._interval):
                    await stop.wait()

    async def _try_to_drain(self, stop: asyncio.Event) -> None:
        try:
            await self._drain(stop)
        except Exception as error:  # It would end the service that the relay runs in.
            if not self._failing:
                log.warning("Cannot relay the outbox, and will keep trying. %s", explain(error))
            self._failing = True
        else:
            if self._failing:
                log.info("Can relay the outbox again.")
            self._failing = False

    async def _connect(self) -> None:
        await self._outbox.client.transport().connect()

    async def _drain(self, stop: asyncio.Event) -> int:
        total = 0
        await self._connect()  # Without a broker, rows are left for a relay that has one.
        transport, claimed = self._outbox.client.transport(), await self._claim()
        while claimed:
            held, page = claimed, Page(claimed)
            if page.has_ordered_jobs:
                await self._publish_older(held)
            sending = transport.start(page.publish(transport))
            claimed = [] if stop.is_set() else await self._claim()  # While the broker works on the last.
            try:
                async with in_background(partial(self._keep_leased, held + claimed)):
                    confirmed = await sending.wait()
            except EnqueueError as error:
                await self._fail(held + claimed, 0, str(error))  # Available at once, so that none overtakes them.
                raise
            await self._transact(partial(self._outbox.entries.complete, entries=confirmed))
            for reason, entries in page.set_aside.items():
                log.warning("Keeping %d outbox rows, from row %d. %s", len(entries), entries[0].id, reason)
                await self._fail(entries, SET_ASIDE_DELAY, reason)
            total += len(confirmed)
            self._relayed += len(confirmed)
        return total

    async def _publish_older(self, held: list[Entry]) -> None:
        """Send the older rows of ordered jobs, which another relay holds and may not have sent yet.

        They stay that relay's to send and delete. The dispatcher admits only the first copy of a job.
        """
        older, after = partial(self._outbox.entries.older, claimed=held, limit=CLAIM_LIMIT), 0
        try:
            async with in_background(partial(self._keep_leased, held)):
                while rows := await self._transact(partial(older, after=after)):
                    await Page(list(filter(may_be_ordered, rows))).publish(self._outbox.client.transport())
                    after = rows[-1].id
        except EnqueueError as error:
            await self._fail(held, 0, str(error))
            raise

    async def _claim(self) -> list[Entry]:
        worker = f"{socket.gethostname()}:{os.getpid()}"
        claim = partial(self._outbox.entries.claim, worker=worker, limit=CLAIM_LIMIT, lease=self._lease)
        return await self._transact(claim)

    async def _keep_leased(self, held: list[Entry]) -> None:
        while True:
            await asyncio.sleep(self._lease / 2)
            await self._transact(partial(self._outbox.entries.extend, entries=held, lease=self._lease))

    async def _fail(self, held: list[Entry], pause: float, reason: str) -> None:
        # With no pause it is a time in 1970, which has passed even for a relay whose clock is behind.
        retry_at = as_datetime(time.time() + pause if pause else 1)
        await self._transact(partial(self._outbox.entries.fail, entries=held, retry_at=retry_at, reason=reason))
