"""An app for Django projects."""

import asyncio
import contextlib
import contextvars
import os
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

import actorq
from actorq.model.errors import ConfigError, MissingExtra

with MissingExtra.guard("django"):
    import django
    from asgiref.sync import ThreadSensitiveContext
    from django.apps import apps
    from django.conf import ENVIRONMENT_VARIABLE, settings
    from django.db import connections, transaction
    from django.utils.module_loading import autodiscover_modules

__all__ = ["App"]


class App(actorq.App):
    """Its workers set Django up, find each installed app's `tasks` module, and treat an attempt as a request."""

    def prepare(self) -> None:
        if not apps.ready:
            if not (settings.configured or os.environ.get(ENVIRONMENT_VARIABLE)):
                raise ConfigError(f"Django has no settings. Set {ENVIRONMENT_VARIABLE}, as manage.py does.")
            django.setup()
        autodiscover_modules("tasks")
        self.scope = self.scope or _Connections()

    def on_commit(self, action: Callable[[], object], using: str | None) -> None:
        context = contextvars.copy_context()  # The trace and the hooks' variables may have changed by then.
        transaction.on_commit(lambda: context.run(action), using)


class _Connections:
    """Django keeps connections by thread, so they must be looked after in each thread that a job reaches."""

    def __init__(self) -> None:
        # An async attempt borrows a thread for all its ORM calls, so that it never closes another's connection.
        # The last one returned is the next one lent, so there are only as many as attempts that overlap.
        self._spare: list[Executor] = []

    @contextlib.contextmanager
    def in_thread(self) -> Iterator[None]:
        _close_stale()
        try:
            yield
        finally:
            _close_stale()

    @contextlib.asynccontextmanager
    async def on_loop(self, only_thread: Executor | None) -> AsyncIterator[None]:
        thread = only_thread or (self._spare.pop() if self._spare else ThreadPoolExecutor(1, "actorq-django"))
        thread.submit(_close_stale)
        try:
            async with ThreadSensitiveContext(executor=thread):
                yield
        finally:
            # This also waits out a query that a timeout or a cancel left running.
            await asyncio.shield(asyncio.wrap_future(thread.submit(_close_stale)))
            if thread is not only_thread:
                self._spare.append(thread)


def _close_stale() -> None:
    for connection in connections.all(initialized_only=True):
        if not connection.in_atomic_block:  # It is a test's, whose transaction must outlive the job.
            connection.close_if_unusable_or_obsolete()
