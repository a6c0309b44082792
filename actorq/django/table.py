"""The staged jobs of one namespace in one of the project's databases."""

import logging
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from django.apps import apps
from django.db import connections, router, transaction
from django.db.models import Q
from django.db.models.functions import Length

from actorq.client.staged import PAGE_BYTES, SET_ASIDE_DELAY, Page
from actorq.client.transport import Transport
from actorq.model.envelope import Envelope
from actorq.model.keys import digest
from actorq.wire.addresses import BATCHES
from actorq.wire.codec import decode_message, encode
from actorq.wire.groups import Seal

# With two parameters for each row, a statement stays within what every SQLite allows.
PAGE_ROWS = 400
# How long workers leave a new row to the process that staged it, and older rows to the worker that is sending them.
FIRST_LEASE = 2.0
LEASE = 5.0

log = logging.getLogger("actorq.outbox")


class Row(NamedTuple):
    id: int
    job_id: str
    message: bytes
    seal: bytes | None


class Staged(NamedTuple):
    """A row that has just been written."""

    id: int
    order_key: str | None


class Published(NamedTuple):
    confirmed: list[Row]
    set_aside: dict[str, list[Row]]


def is_installed() -> bool:
    return bool(apps.is_installed("actorq.django"))


async def publish(transport: Transport, rows: list[Row]) -> Published:
    """Send the rows' jobs, and then seal the workflows that they complete."""
    page = Page(rows)
    confirmed = await page.publish(transport)
    if seals := [decode_message(row.seal) for row in confirmed if row.seal]:
        await transport.send(BATCHES, *seals)
    return Published(confirmed, page.set_aside)


class Table:
    """Reads and writes the staged jobs.

    A process that publishes a row sends all older rows of its order key first, so two at once cannot change the order.
    """

    def __init__(self, database: str, namespace: str) -> None:
        self.database = database
        self.namespace = namespace
        self._model = apps.get_model("actorq", "StagedJob")

    def is_allowed(self) -> bool:
        """Whether the project's routers let `migrate` create the table in this database."""
        return bool(router.allow_migrate_model(self.database, self._model))

    def exists(self) -> bool:
        return self._model._meta.db_table in connections[self.database].introspection.table_names()

    def insert(self, jobs: Sequence[Envelope], seal: Seal | None) -> list[Staged]:
        """Write the jobs in the current transaction, or else in one of their own."""
        now, staged = time.time(), []
        with transaction.atomic(self.database, savepoint=False):
            for job in jobs:
                row = self._model.objects.using(self.database).create(
                    namespace=self.namespace,
                    job_id=job.id,
                    message=encode(job),
                    seal=encode(seal) if seal and job is jobs[-1] else None,
                    order_key=_order_key(job),
                    staged_at=now,
                    leased_until=now + FIRST_LEASE,
                )
                staged.append(Staged(row.id, row.order_key))
        return staged

    def read(self, staged: Sequence[Staged]) -> list[Row]:
        """The first page of these rows, if they were committed, and of the older rows of their order keys."""
        chosen = Q(id__in=[row.id for row in staged])
        if keys := {row.order_key for row in staged if row.order_key}:
            chosen |= Q(order_key__in=keys, id__lt=staged[-1].id)
        rows = self._available().filter(chosen)
        return self._first_page(rows) if keys or len(staged) > 1 else self._load(rows)

    def claim(self) -> list[Row]:
        """Lease the oldest rows, unless another process is publishing them. If there are none, it writes nothing."""
        now, rows = time.time(), self._available()
        oldest = rows.values("id", "leased_until").first()
        # A lease that ends much later was written by a clock that is ahead.
        if oldest is None or now < oldest["leased_until"] <= now + LEASE + 1:
            return []
        return self._first_page(rows) if rows.filter(**oldest).update(leased_until=now + LEASE) else []

    def settle(self, published: Published) -> None:
        """Delete the rows that were confirmed, and note why others cannot be sent."""
        self._same_as(published.confirmed).delete()
        for reason, rows in published.set_aside.items():
            log.warning("Keeping %d staged jobs, from job %s. %s", len(rows), rows[0].job_id, reason)
            self._same_as(rows).update(reason=reason, retry_at=time.time() + SET_ASIDE_DELAY)

    def _available(self) -> Any:
        rows = self._model.objects.using(self.database)
        return rows.filter(namespace=self.namespace, retry_at__lte=time.time()).order_by("id")

    def _same_as(self, rows: list[Row]) -> Any:
        """A query for these rows. It compares the job's id too, since a restored database reuses row ids."""
        ids, job_ids = [row.id for row in rows], [row.job_id for row in rows]
        return self._model.objects.using(self.database).filter(id__in=ids, job_id__in=job_ids)

    def _first_page(self, rows: Any) -> list[Row]:
        ids, room = [], PAGE_BYTES
        for row_id, size in rows.values_list("id", Length("message"))[:PAGE_ROWS]:
            if room > 0:
                ids.append(row_id)
            room -= size
        return self._load(self._available().filter(id__in=ids))

    def _load(self, rows: Any) -> list[Row]:
        found = rows.values_list(*Row._fields)
        return [Row(row_id, job_id, bytes(message), seal and bytes(seal)) for row_id, job_id, message, seal in found]


def _order_key(job: Envelope) -> str | None:
    key = job.placement.order_key if job.placement else ""
    return digest(key.encode()) if key else None
