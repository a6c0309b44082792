"""Leases on the outbox's rows. Each method works in the caller's transaction."""

import secrets
import time
from collections.abc import Callable, Iterable
from datetime import datetime
from operator import attrgetter

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, Delete, Table, Update, case, false, func, select, true

from actorq.client.staged import PAGE_BYTES
from actorq.model.errors import ConfigError
from actorq.model.times import Duration, instant, seconds

DEFAULT_LEASE = 30.0


class Entry(Struct, frozen=True, gc=False):
    """`message` is the encoded job. `attempts` counts the claims, this one too."""

    id: int
    message: bytes
    attempts: int
    token: str


class Backlog(Struct):
    """The rows of one namespace. `failed` are those with a reason, and `reason` is one of theirs."""

    waiting: int
    failed: int
    oldest_seconds: float
    reason: str | None


class Entries:
    """`complete`, `fail` and `extend` return how many entries they changed: none that was claimed again since."""

    def __init__(self, table: Table, namespace: str, now: Callable[[], float] = time.time) -> None:
        self._table = table
        self._namespace = namespace
        self._now = now

    def claim(
        self, connection: Connection, worker: str, *, limit: int = 100, lease: Duration = DEFAULT_LEASE
    ) -> list[Entry]:
        """Lease the oldest rows that are available, up to `limit` and about 4 MiB."""
        if limit < 1:
            raise ConfigError(f"limit must be 1 or more, not {limit}.")
        row, now, token = self._table.c, self._now(), secrets.token_hex(8)
        until = now + seconds("lease", lease, positive=True)
        # PostgreSQL's statistics of a table like this are always stale. Shown the conditions, it expects few rows
        # and sorts the whole backlog for each claim; shown a CASE, it expects half, and walks the key.
        free = case(((row.namespace == self._namespace) & (row.available_at <= now), true()), else_=false())
        available = select(row.id).where(free).order_by(row.id)
        # An idle relay only reads: a write would take SQLite's one lock from the application.
        if connection.scalar(available.limit(1)) is None:
            return []
        sized = available.add_columns(func.length(row.message).label("size"))
        # Nested, because Python's sqlite3 opens no transaction for a statement that starts with WITH.
        oldest = sized.limit(limit).with_for_update(skip_locked=True).cte("oldest", nesting=True)
        before = func.sum(oldest.c.size).over(order_by=oldest.c.id) - oldest.c.size
        totals = select(oldest.c.id, before.label("before")).subquery()
        claimed = connection.execute(
            self._table.update()
            .where(row.id.in_(select(totals.c.id).where(totals.c.before < PAGE_BYTES)))
            .values(available_at=until, attempts=row.attempts + 1, worker=worker, token=token)
            .returning(row.id, row.message, row.attempts)
        )
        entries = [
            Entry(key, message, tries, token) for page in claimed.partitions(256) for key, message, tries in page
        ]
        return sorted(entries, key=attrgetter("id"))

    def older(self, connection: Connection, claimed: list[Entry], after: int, limit: int) -> list[Entry]:
        """A page of the rows from `after` up to the last one that `claimed` has passed over, as when it is leased."""
        row = self._table.c
        is_set_aside = row.token.is_(None) & (row.available_at > self._now())
        rows = select(row.id).where(row.namespace == self._namespace, row.id > after, ~is_set_aside)
        passed_over = rows.where(row.id < claimed[-1].id, row.token.is_distinct_from(claimed[-1].token))
        if (last := connection.scalar(passed_over.order_by(row.id.desc()).limit(1))) is None:
            return []
        sized = rows.add_columns(func.length(row.message)).where(row.id <= last).order_by(row.id).limit(limit)
        room = PAGE_BYTES
        for key, size in connection.execute(sized).all():
            last, room = key, room - size
            if room <= 0:
                break
        page = rows.add_columns(row.message, row.attempts).where(row.id <= last).order_by(row.id).limit(limit)
        return [Entry(key, message, tries, "") for key, message, tries in connection.execute(page)]

    def complete(self, connection: Connection, entries: Iterable[Entry]) -> int:
        return self._change(connection, entries, self._table.delete())

    def fail(self, connection: Connection, entries: Iterable[Entry], *, retry_at: datetime, reason: str) -> int:
        change = self._table.update().values(available_at=instant("retry_at", retry_at), reason=reason, token=None)
        return self._change(connection, entries, change)

    def extend(self, connection: Connection, entries: Iterable[Entry], *, lease: Duration = DEFAULT_LEASE) -> int:
        until = self._now() + seconds("lease", lease, positive=True)
        return self._change(connection, entries, self._table.update().values(available_at=until))

    def backlogs(self, connection: Connection) -> dict[str, Backlog]:
        """What is in the table, for every namespace."""
        row = self._table.c
        totals = select(
            row.namespace, func.count(), func.count(row.reason), func.min(row.staged_at), func.max(row.reason)
        )
        return {
            namespace: Backlog(waiting, failed, round(max(self._now() - oldest, 0.0), 3), reason)
            for namespace, waiting, failed, oldest, reason in connection.execute(totals.group_by(row.namespace))
        }

    def _change(self, connection: Connection, entries: Iterable[Entry], change: Update | Delete) -> int:
        row = self._table.c
        by_token: dict[str, list[int]] = {}
        for entry in entries:
            by_token.setdefault(entry.token, []).append(entry.id)
        held = (change.where(row.token == token, self._among(sorted(ids))) for token, ids in by_token.items())
        return sum(connection.execute(statement).rowcount for statement in held)

    def _among(self, ids: list[int]) -> ColumnElement[bool]:
        """Thousands of parameters cost more than the change itself, and most claims have no gap."""
        column = self._table.c.id
        span = column.between(ids[0], ids[-1])
        return span if len(set(ids)) == ids[-1] - ids[0] + 1 else span & column.in_(ids)
