"""The thread that talks to the broker, and calls into it from any other thread or event loop.

Broker I/O has a loop of its own so that no caller can starve its heartbeats.
"""

import asyncio
import atexit
import codecs
import contextlib
import importlib.util
import os
import threading
import time
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, Generic, TypeVar

import anyio

from actorq.client import green
from actorq.client.running import waiting_attempt
from actorq.client.sync import must_block
from actorq.link.tasks import resolve

T = TypeVar("T")

# How often a job that is blocked in a wait for other jobs looks whether it has been interrupted.
INTERRUPT_INTERVAL = 0.1
EXIT_POLL_INTERVAL = 0.0005
EXIT_TIMEOUT = 1.0


def new_event_loop() -> asyncio.AbstractEventLoop:
    """uvloop comes with the worker's extra; the bare client does without."""
    module = "uvloop" if importlib.util.find_spec("uvloop") else "asyncio"
    loop: asyncio.AbstractEventLoop = importlib.import_module(module).new_event_loop()
    return loop


class Portal:
    """An event loop on a daemon thread of its own, for as long as the process lives."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._exiting = threading.Event()
        if green.threads_are_green():
            self.loop = green.new_green_loop()
            run: Callable[[], None] = partial(green.run_in_this_greenlet, self.loop)
        else:
            self.loop, run = new_event_loop(), self._run
            atexit.register(self._prepare_for_exit)
        threading.Thread(target=run, name="actorq-io", daemon=True).start()
        asyncio.run_coroutine_threadsafe(_finish_imports(), self.loop).result()

    async def call(self, work: Coroutine[Any, Any, T]) -> T:
        return await call_in(self.loop, work)

    def _run(self) -> None:
        self.loop.run_forever()
        self._exiting.set()
        # uvloop crashes the process if it wakes after Python has been finalized, and `sleep` does not. The loop must
        # still work, since other exit handlers may enqueue.
        while True:
            self.loop.call_soon(self.loop.stop)
            self.loop.run_forever()
            time.sleep(EXIT_POLL_INTERVAL)

    def _prepare_for_exit(self) -> None:
        if os.getpid() == self._pid:  # A forked child inherits the handler, but not the thread.
            self.loop.call_soon_threadsafe(self.loop.stop)
            self._exiting.wait(EXIT_TIMEOUT)


async def _finish_imports() -> None:
    """Load what libraries import on first use. A child that is forked during an import waits for it for ever."""
    await anyio.sleep(0)
    codecs.lookup("idna")


async def call_in(loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> T:
    """Run `work` on this loop, from any thread."""
    if asyncio._get_running_loop() is loop and not must_block.get():
        return await work
    return await IoCall(loop, work).wait()


class IoCall(Generic[T]):
    """Work that runs on a loop for a caller elsewhere, who may be async or blocking.

    A concurrent future chained to an asyncio one does the same, and adds a twentieth to a lone enqueue.
    """

    __slots__ = ("_arrived", "_error", "_loop", "_result", "_signal", "_task")

    def __init__(self, loop: asyncio.AbstractEventLoop, work: Coroutine[Any, Any, T]) -> None:
        self._loop = loop
        self._error: BaseException | None = None
        self._arrived: asyncio.Future[None] | None = None
        if must_block.get() or (callers_loop := asyncio._get_running_loop()) is None:
            self._signal = threading.Lock()
            self._signal.acquire()
        else:
            self._arrived = callers_loop.create_future()
        loop.call_soon_threadsafe(self._start, work)

    async def wait(self) -> T:
        """The work is cancelled if the caller is."""
        try:
            if self._arrived is not None:
                await self._arrived
            elif (attempt := waiting_attempt.get()) is None:
                self._signal.acquire()
            else:
                attempt.raise_if_cancelled()
                while not self._signal.acquire(timeout=INTERRUPT_INTERVAL):
                    attempt.raise_if_cancelled()
        except BaseException:
            self.cancel()
            raise
        if self._error is not None:
            raise self._error
        return self._result

    async def wait_up_to(self, timeout: float) -> T:
        """As `wait`, but raises TimeoutError by the caller's own clock, so even if the loop is stuck."""
        if self._arrived is not None:
            async with asyncio.timeout(timeout):
                return await self.wait()
        if not self._signal.acquire(timeout=timeout):
            self.cancel()
            raise TimeoutError
        self._signal.release()
        return await self.wait()

    def cancel(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed.
            self._loop.call_soon_threadsafe(self._cancel)

    def _start(self, work: Coroutine[Any, Any, T]) -> None:
        self._task = self._loop.create_task(self._run(work))

    def _cancel(self) -> None:
        self._loop.call_soon(self._task.cancel)  # After its first step, or the work would never be awaited.

    async def _run(self, work: Coroutine[Any, Any, T]) -> None:
        must_block.set(False)  # The task has a copy of the caller's context.
        try:
            self._result = await work
        except (Exception, asyncio.CancelledError) as error:
            self._error = error
        if self._arrived is None:
            self._signal.release()
        else:
            with contextlib.suppress(RuntimeError):  # The caller's loop is closed.
                self._arrived.get_loop().call_soon_threadsafe(resolve, self._arrived)


# By process id: threads do not survive a fork. The parent's entry stays, since collecting it would
# close sockets that the parent still uses.
_portals: dict[int, Portal] = {}
_locks: dict[int, threading.RLock] = {}


def process_portal() -> Portal:
    with process_lock():
        if os.getpid() not in _portals:
            _portals[os.getpid()] = Portal()
        return _portals[os.getpid()]


def process_lock() -> threading.RLock:
    """Guards what is made once per process. It is made on first use, so after any fork and any monkey-patching."""
    return _locks.setdefault(os.getpid(), threading.RLock())


def _wait_for_set_up() -> None:
    """Delay a fork while another thread makes a client's transport, since that imports modules."""
    with _locks.get(os.getpid()) or contextlib.nullcontext():
        pass


os.register_at_fork(before=_wait_for_set_up)
