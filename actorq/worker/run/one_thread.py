"""An event loop and an executor that take turns in one thread."""

import asyncio
import concurrent.futures
import contextlib
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")


class OneThread(concurrent.futures.Executor):
    """For a child process, where only the main thread gets signals, and for a test, whose thread has its transaction.

    Blocking work runs while the loop is stopped, since Django, for one, refuses it under a running loop.
    """

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._work: deque[Callable[[], None]] = deque()

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> concurrent.futures.Future[T]:
        future: concurrent.futures.Future[T] = concurrent.futures.Future()

        def work() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        self._work.append(work)
        self._loop.call_soon_threadsafe(self._loop.stop)
        return future

    def run(self, main: Coroutine[Any, Any, T]) -> T:
        """Run `main` and all that is submitted meanwhile, then close the loop."""
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            task = runner.get_loop().create_task(main)
            task.add_done_callback(lambda _: self._loop.stop())
            try:
                self._serve(task)
            finally:
                task.cancel()  # After Ctrl-C it must still clean up, perhaps in this thread.
                self._serve(task)
                self._loop.call_soon(self._loop.stop)
                self._loop.run_forever()  # Uses up any stop that is left, which would break the runner's close.
            return task.result()

    def _serve(self, task: asyncio.Task[Any]) -> None:
        while not task.done():
            with contextlib.suppress(SystemExit):  # A job's. It is kept in the task that it ended.
                self._loop.run_forever()
            while self._work:
                self._work.popleft()()
