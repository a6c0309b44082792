"""The thread that talks to the broker, and the way across to it from any other thread or event loop.

Broker I/O has a loop of its own so that no caller can starve its heartbeats. The client's methods are
written once, as coroutines that await nothing but the portal; `blocking` runs one without a loop.
"""

import asyncio
import concurrent.futures
import contextlib
import functools
import importlib.util
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Generic, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class _Mode(threading.local):
    blocking = False


_mode = _Mode()


def new_event_loop() -> asyncio.AbstractEventLoop:
    """uvloop comes with the worker's extra; the bare client does without."""
    module = "uvloop" if importlib.util.find_spec("uvloop") else "asyncio"
    loop: asyncio.AbstractEventLoop = importlib.import_module(module).new_event_loop()
    return loop


class Portal:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self.loop = loop
        self.thread = threading.Thread(target=loop.run_forever, name="actorq-io", daemon=True)
        self.thread.start()

    def start(self, work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self.loop)

    async def call(self, work: Coroutine[Any, Any, T], timeout: float | None = None) -> T:
        return await IoCall(self, work).wait(timeout)


class IoCall(Generic[T]):
    """Work that runs in the portal for a caller elsewhere.

    A concurrent future chained to an asyncio one does the same, and adds a twentieth to a lone enqueue.
    """

    __slots__ = ("_arrived", "_error", "_loop", "_result", "_signal", "_task")

    def __init__(self, portal: Portal, work: Coroutine[Any, Any, T]) -> None:
        self._loop = portal.loop
        self._error: BaseException | None = None
        self._arrived: asyncio.Future[None] | None = None
        self._signal = threading.Lock()
        if _mode.blocking:
            self._signal.acquire()
        else:
            self._arrived = asyncio.get_running_loop().create_future()
        self._loop.call_soon_threadsafe(self._start, work)

    async def wait(self, timeout: float | None = None) -> T:
        """The work is cancelled if the caller is, or at the timeout."""
        try:
            if self._arrived is not None:
                await (self._arrived if timeout is None else asyncio.wait_for(self._arrived, timeout))
            elif not self._signal.acquire(timeout=-1 if timeout is None else timeout):
                raise TimeoutError
        except BaseException:
            with contextlib.suppress(RuntimeError):  # The portal's loop is closed.
                self._loop.call_soon_threadsafe(self._cancel)
            raise
        if self._error is not None:
            raise self._error
        return self._result

    def _start(self, work: Coroutine[Any, Any, T]) -> None:
        self._task = self._loop.create_task(self._carry_out(work))

    def _cancel(self) -> None:
        self._loop.call_soon(self._task.cancel)  # After its first step, or the work would never be awaited.

    async def _carry_out(self, work: Coroutine[Any, Any, T]) -> None:
        try:
            self._result = await work
        except (Exception, asyncio.CancelledError) as error:
            self._error = error
        if self._arrived is None:
            self._signal.release()
        else:
            with contextlib.suppress(RuntimeError):  # The caller's loop is closed.
                self._arrived.get_loop().call_soon_threadsafe(_resolve, self._arrived)


def _resolve(arrived: asyncio.Future[None]) -> None:
    if not arrived.done():
        arrived.set_result(None)


def complete(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    work.close()
    raise RuntimeError("A blocking call was given something to await. Use its async twin, in an event loop.")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    before, _mode.blocking = _mode.blocking, True
    try:
        return complete(work)
    finally:
        _mode.blocking = before


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The blocking twin of one of the client's coroutine functions. It runs in the caller's thread."""

    @functools.wraps(method)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(*args, **kwargs))

    return twin


def needs_loop(method: Callable[P, Coroutine[Any, Any, T]], name: str) -> Callable[P, Coroutine[Any, Any, T]]:
    """Without an event loop nothing would await the coroutine, and its jobs would vanish in silence."""

    @functools.wraps(method)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        if asyncio._get_running_loop() is None:
            raise RuntimeError(f"{name}() must be awaited, and no event loop is running. Call {name}_sync() instead.")
        return method(*args, **kwargs)

    return checked


# By process id: threads do not survive a fork. The parent's entry stays, since collecting it would
# close sockets that the parent still uses.
_portals: dict[int, Portal] = {}
_lock = threading.RLock()


def process_portal() -> Portal:
    with process_lock():
        if os.getpid() not in _portals:
            _portals[os.getpid()] = Portal(new_event_loop())
        return _portals[os.getpid()]


def process_lock() -> threading.RLock:
    """Guards what is made once per process. Unlike most locks, it is free in the child of a fork."""
    return _lock


def _renew_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_lock)
