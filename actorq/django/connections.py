"""Treats an attempt as Django treats a request: stale database connections are closed before and after it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor

from asgiref.sync import ThreadSensitiveContext
from django.db import connections


class Connections:
    """Closes stale connections in each thread that a job uses, since Django keeps its connections by thread."""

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
