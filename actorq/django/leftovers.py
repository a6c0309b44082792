"""A worker's threads that publish the staged jobs which the process that committed them could not."""

import contextlib
import logging
import random
import threading
from collections.abc import Iterator

from django.db import connections

from actorq.client.client import BaseClient
from actorq.client.sync import run_blocking
from actorq.django.table import Table, is_installed, publish
from actorq.model.errors import driver_message

POLL_INTERVAL = 2.0
# A database without the table is asked ever more rarely whether it has been migrated.
LONGEST_INTERVAL = 60.0

log = logging.getLogger("actorq.outbox")


@contextlib.contextmanager
def sending_leftovers(client: BaseClient) -> Iterator[None]:
    """Each database has a thread, so that one which hangs delays no other, and never the worker's exit."""
    stop = threading.Event()
    for database in connections if is_installed() else ():
        table = Table(database, client.settings.namespace)
        if table.is_allowed() and connections.settings[database]["ENGINE"] != "django.db.backends.dummy":
            threading.Thread(target=_Poller(client, table).run, args=[stop], name="actorq-outbox", daemon=True).start()
    try:
        yield
    finally:
        stop.set()


class _Poller:
    def __init__(self, client: BaseClient, table: Table) -> None:
        self._client = client
        self._table = table
        self._has_table = False
        self._is_failing = False
        self._interval = POLL_INTERVAL

    def run(self, stop: threading.Event) -> None:
        connection = connections[self._table.database]
        is_pooled = connection.settings_dict["OPTIONS"].get("pool")
        while not stop.is_set():
            self._poll(stop)
            # Otherwise it stays open whatever CONN_MAX_AGE says, since connecting costs far more than the query.
            if is_pooled or self._is_failing or not self._has_table:
                with contextlib.suppress(Exception):
                    connection.close()
            stop.wait(self._interval * random.uniform(0.75, 1.25))

    def _poll(self, stop: threading.Event) -> None:
        table = self._table
        try:
            self._has_table = self._has_table or table.exists()
            self._interval = POLL_INTERVAL if self._has_table else min(2 * self._interval, LONGEST_INTERVAL)
            while self._has_table and not stop.is_set() and (rows := table.claim()):
                table.settle(run_blocking(publish(self._client.transport(), rows)))
        except Exception as error:
            if not self._is_failing:
                cause = driver_message(error)
                log.warning(
                    "Cannot send the staged jobs of database %r, and will keep trying. %s.", table.database, cause
                )
            self._is_failing = True
        else:
            self._is_failing = False
