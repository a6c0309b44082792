"""`enqueue_on_commit`: stages jobs in the caller's transaction, and publishes them right after its commit."""

import logging
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from django.db import DEFAULT_DB_ALIAS, connections

from actorq.client.client import BaseClient
from actorq.client.transport import Transport
from actorq.django.table import PAGE_ROWS, Published, Row, Staged, Table, is_installed, publish
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError, driver_message
from actorq.wire.groups import Seal

# The longest that a commit waits for the broker's confirm. After one such timeout, later commits do not wait.
CONFIRM_TIMEOUT = 0.1
# With this many sends unconfirmed by a broker that is slow or away, further jobs are left to the workers.
MOST_UNCONFIRMED = 16

log = logging.getLogger("actorq.outbox")


class Commits:
    """Stages and publishes one process's jobs. If a publish fails, the rows stay, and a worker sends them."""

    def __init__(self, client: BaseClient) -> None:
        self._client = client
        self._is_slow = False
        self._is_failing = False
        self._unconfirmed: set[threading.Event] = set()
        # Published rows, by database. The broker's thread has no connection there, so a commit's thread deletes them.
        self._published: defaultdict[str, deque[Published]] = defaultdict(lambda: deque(maxlen=MOST_UNCONFIRMED))

    def stage(self, jobs: Sequence[Envelope], seal: Seal | None, database: str | None) -> None:
        if not is_installed():
            raise ConfigError(
                'enqueue_on_commit() needs its table. Add "actorq.django" to INSTALLED_APPS, '
                "and run `manage.py migrate`."
            )
        connection = connections[database or DEFAULT_DB_ALIAS]
        table = Table(connection.alias, self._client.settings.namespace)
        if not table.is_allowed():
            raise ConfigError(
                f"Your routers keep actorq's table out of database {table.database!r}. "
                f"Let `allow_migrate` accept the app 'actorq' there, and run `manage.py migrate --database "
                f"{table.database}`."
            )
        staged = table.insert(jobs, seal)
        previous = connection.run_on_commit[-1][1] if connection.run_on_commit else None
        connection.on_commit(_AfterCommit(staged, previous, lambda rows: self._publish(table, rows)))

    def _publish(self, table: Table, staged: list[Staged]) -> None:
        try:
            while staged and not (self._is_slow and len(self._unconfirmed) >= MOST_UNCONFIRMED):
                rows = table.read(staged[:PAGE_ROWS])
                # If older rows of an order key fill the page, working through them is for the workers too.
                if rows and (not self._send_and_settle(table, rows) or rows[-1].id < staged[0].id):
                    return
                staged = [each for each in staged if each.id > rows[-1].id] if rows else staged[PAGE_ROWS:]
        except Exception as error:  # The transaction has committed, and its caller must not think otherwise.
            self._note_failure(error)

    def _send_and_settle(self, table: Table, rows: list[Row]) -> bool:
        """Returns whether the broker has confirmed the rows in time."""
        transport, ended, published = self._client.transport(), threading.Event(), self._published[table.database]
        self._unconfirmed.add(ended)
        transport.start(self._send(transport, rows, published, ended))
        if not ended.wait(0 if self._is_slow else CONFIRM_TIMEOUT):
            self._is_slow = True
        is_confirmed = ended.is_set() and not self._is_slow
        while published:
            try:
                each = published.popleft()
            except IndexError:  # Another thread took it.
                break
            table.settle(each)
        return is_confirmed

    async def _send(
        self, transport: Transport, rows: list[Row], published: deque[Published], ended: threading.Event
    ) -> None:
        try:
            published.append(await publish(transport, rows))
            self._is_slow = self._is_failing = False
        except Exception as error:
            self._is_slow = True
            self._note_failure(error)
        finally:
            self._unconfirmed.discard(ended)
            ended.set()

    def _note_failure(self, error: Exception) -> None:
        if not self._is_failing:
            log.warning("Committed jobs stay in their table until a worker sends them. %s.", driver_message(error))
        self._is_failing = True


class _AfterCommit:
    """An `on_commit` action that publishes its own rows, and those of the `_AfterCommit`s right after it.

    So a loop of enqueues costs one send, and no job is sent before an earlier `on_commit` action of the project.
    """

    def __init__(self, staged: list[Staged], previous: object, publish: Callable[[list[Staged]], None]) -> None:
        self._shared: list[Staged] = previous._shared if isinstance(previous, _AfterCommit) else []
        self._start = len(self._shared)
        self._shared += staged
        self._publish = publish

    def __call__(self) -> None:
        staged, self._shared[self._start :] = self._shared[self._start :], []
        self._publish(staged)
