"""The attempt in which the calling code runs, as far as a client needs to know it."""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Protocol

from actorq.model.envelope import Envelope
from actorq.wire.messages import Turn


class Parent(Protocol):
    """An attempt whose code enqueues other jobs, or waits for them."""

    @property
    def job(self) -> Envelope: ...

    @property
    def turn(self) -> Turn: ...

    def waiting(self) -> contextlib.AbstractContextManager[object]:
        """Entered for as long as the attempt's code waits for other jobs."""

    def raise_if_cancelled(self) -> None: ...

    def raise_pending(self) -> None:
        """Raise an interruption that was held back while this thread was inside the client."""


running: ContextVar[Parent] = ContextVar("actorq_attempt")
# The same attempt, but only inside `waiting()`. Other calls, such as an enqueue in clean-up code, are not interrupted.
waiting_attempt: ContextVar[Parent | None] = ContextVar("actorq_waiting_attempt", default=None)


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    """Wrap a wait for other jobs. Inside a job, the worker is told of it, and can interrupt it."""
    attempt = running.get(None)
    token = waiting_attempt.set(attempt)
    try:
        with contextlib.nullcontext() if attempt is None else attempt.waiting():
            yield
    finally:
        waiting_attempt.reset(token)
