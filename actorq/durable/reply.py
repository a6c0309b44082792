"""Waits that serve blocking and async callers alike, so that the logic which uses them is written once."""

import asyncio
import contextlib
import threading
import time
from typing import Generic, TypeVar

from actorq.link.tasks import resolve
from actorq.sdk.attempt_state import AttemptState

T = TypeVar("T")

# How often a blocked thread looks whether it has been interrupted.
INTERRUPT_INTERVAL = 0.05


class Reply(Generic[T]):
    """A value that arrives once, from any thread. Unlike a future, it has no lock that an interruption could keep."""

    __slots__ = ("_arrived", "_attempt", "_lock", "_value")

    def __init__(self, attempt: AttemptState, *, blocking: bool) -> None:
        self._attempt = attempt
        self._value: list[T] = []
        self._arrived = None if blocking else asyncio.get_running_loop().create_future()
        if blocking:
            self._lock = threading.Lock()
            self._lock.acquire()

    def set(self, value: T) -> None:
        self._value.append(value)
        if self._arrived is None:
            self._lock.release()
        else:
            with contextlib.suppress(RuntimeError):  # The loop is closed.
                self._arrived.get_loop().call_soon_threadsafe(resolve, self._arrived)

    async def wait(self) -> T:
        while not self._value:
            if self._arrived is not None:
                await self._arrived
            elif not self._lock.acquire(timeout=INTERRUPT_INTERVAL):
                self._attempt.raise_pending()
        return self._value[0]


async def pause(attempt: AttemptState, seconds: float, *, blocking: bool) -> None:
    """It may return early."""
    if blocking:
        time.sleep(min(seconds, INTERRUPT_INTERVAL))
        attempt.raise_pending()
    else:
        await asyncio.sleep(seconds)
