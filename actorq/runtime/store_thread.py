"""The thread in which a store does its work."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")


class StoreThread:
    """Runs calls in order. Unlike an executor's thread it is a daemon, so a frozen database cannot block an exit."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="actorq-store", daemon=True)
        self._thread.start()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        future: Future[T] = Future()
        self._calls.put((future, work))
        return future

    def stop(self, timeout: float) -> bool:
        """End the thread after the calls that it has. False if they are still running at the timeout."""
        self._calls.put(None)
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        while call := self._calls.get():
            _resolve(*call)
            del call  # Or its messages and result would stay in memory while the actor is idle.


def _resolve(future: Future[T], work: Callable[[], T]) -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)
