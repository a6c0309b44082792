"""An application: its tasks, its hooks, and a client."""

import contextlib
import importlib
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, TypeVar

from actorq.client.client import BaseClient, Client
from actorq.model.endings import TRACKED
from actorq.model.errors import ConfigError
from actorq.model.names import DEFAULT_QUEUE
from actorq.model.retry import Retry
from actorq.model.times import Duration
from actorq.model.values import DEFAULT_MAX_BYTES, Codecs
from actorq.sdk.hooks import Callbacks, EventName, Hook, Layer, Scope, as_context_manager, as_layer, enter
from actorq.sdk.task import check_retry, check_timeout
from actorq.sdk.tasks import Tasks
from actorq.telemetry import trackers
from actorq.wire.messages import TaskInfo

T = TypeVar("T")


class App(Tasks, Client):
    """An application's tasks and hooks, and the client that enqueues its jobs.

    `retry` and `timeout` apply to tasks that set none. `enqueue_timeout` bounds each call to the broker.
    """

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        include: Iterable[Tasks] = (),
        retry: Retry | None = None,
        timeout: Duration | None = None,
        enqueue_timeout: Duration = 10,
        max_bytes: int = DEFAULT_MAX_BYTES,
    ) -> None:
        Client.__init__(self, url, namespace=namespace, timeout=enqueue_timeout, max_bytes=max_bytes)
        Tasks.__init__(self, include=include)
        self.retry = check_retry(retry) or Retry()
        self.timeout = check_timeout(timeout)
        self.callbacks = Callbacks()
        self.scope: Scope | None = None
        self.layers: list[Layer] = []
        self._lifespan: Callable[[], Any] | None = None

    @property
    def queues(self) -> list[str]:
        definitions = self.definitions.values()
        fallbacks = {gate.fallback_queue for each in definitions for gate in each.gates if gate.fallback_queue}
        return sorted({each.options.queue for each in definitions} | fallbacks or {DEFAULT_QUEUE})

    def catalogue(self) -> list[TaskInfo]:
        events = [*self.callbacks.by_event, *([TRACKED] if trackers.installed else [])]
        return [definition.info(name, events) for name, definition in sorted(self.definitions.items())]

    def codec(self, cls: type[T], *, encode: Callable[[T], Any], decode: Callable[[Any], T]) -> None:
        super().codec(cls, encode=encode, decode=decode)
        self.codecs_changed()

    def known_codecs(self) -> Codecs:
        return self.codecs

    def client(self) -> BaseClient:
        return self

    def _has_task(self, name: str) -> bool:
        return name in self.definitions

    def _open_transport(self) -> None:
        if self.settings.url.startswith("memory:"):
            # Imported by name: it needs the actors, which are built on this and are no part of a client.
            self._trial = importlib.import_module("actorq.testing.trial").start_trial(self)
        else:
            super()._open_transport()

    def prepare(self) -> None:
        """Called once the app's module is imported, before its tasks are served. A framework sets itself up here."""

    def in_worker(self) -> contextlib.AbstractContextManager[None]:
        """A framework's background work, around each worker process but not its children or a harness."""
        return contextlib.nullcontext()

    def lifespan(self, hook: Hook) -> Hook:
        """Wrap each worker process in a generator, sync or async. What it yields is `current().state`."""
        if self._lifespan is not None:
            raise ConfigError("An app has one lifespan. Set everything up in it, and yield it together.")
        self._lifespan = as_context_manager("lifespan", hook)
        return hook

    def middleware(self, hook: Hook) -> Hook:
        """Wrap each attempt, in `async def (job, call_next)` or in a generator of the job. The first is outermost."""
        self.layers.append(as_layer(hook))
        return hook

    def on(self, *events: EventName) -> Callable[[Hook], Hook]:
        """Call `hook(event)` in the worker when one of these happens to an attempt of any task."""
        return self.callbacks.on(events)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[Any]:
        """Enter the lifespan, and give its state."""
        async with contextlib.AsyncExitStack() as stack:
            yield await enter(stack, self._lifespan()) if self._lifespan else None
