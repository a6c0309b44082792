"""Running coroutines side by side, waking them, and stopping them."""

import asyncio
import contextlib
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup

from actorq.model.errors import BrokerUnreachable

T = TypeVar("T")

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
CLEAN_UP_TIME = 1.0


class ThreadSafeEvent:
    """An asyncio event that any thread can set. Setting it again before it is seen costs next to nothing."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._event = asyncio.Event()
        self._pending = False

    def set(self) -> None:
        if not self._pending:
            self._pending = True
            self._loop.call_soon_threadsafe(self._event.set)

    async def wait(self) -> None:
        await self._event.wait()
        self._event.clear()
        self._pending = False


def start_quietly(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """A task whose error is not logged if nobody awaits it."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda task: task.cancelled() or task.exception())
    return task


def resolve(future: asyncio.Future[None]) -> None:
    """Wake whoever awaits this future, unless they have been woken or cancelled."""
    if not future.done():
        future.set_result(None)


def in_own_thread(work: Callable[[], T]) -> asyncio.Future[T]:
    """For work that may last as long as a job: a few such would fill the loop's small pool."""
    executor = ThreadPoolExecutor(1, "actorq-blocking")
    try:
        return asyncio.get_running_loop().run_in_executor(executor, work)
    finally:
        executor.shutdown(wait=False)


@contextlib.asynccontextmanager
async def task_group() -> AsyncIterator[TaskGroup]:
    """An anyio task group that raises its first error as it is, so that callers can catch it without `except*`."""
    try:
        async with anyio.create_task_group() as group:
            yield group
    except BaseExceptionGroup as errors:
        first = errors.exceptions[0]
    else:
        return
    raise first


@contextlib.asynccontextmanager
async def in_background(*work: Callable[[], Coroutine[Any, Any, object]]) -> AsyncIterator[None]:
    """Run `work` beside the block, and cancel it when the block ends. An error in it ends the block."""
    async with task_group() as group:
        for each in work:
            group.start_soon(each)
        yield
        group.cancel_scope.cancel()


async def race(*work: Awaitable[object], until: str = asyncio.FIRST_COMPLETED) -> None:
    """Run until the first ends, then cancel and await the rest. Unlike a task group's, its error is not wrapped."""
    tasks = list(map(asyncio.ensure_future, work))
    try:
        done, _ = await asyncio.wait(tasks, return_when=until)
    finally:
        for task in tasks:
            task.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()


async def wait_up_to(seconds: float | None, work: Awaitable[object]) -> None:
    """For a wait that may well run out, which is no error."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await work


async def see_through(work: Awaitable[object], timeout: float) -> None:
    """If the caller is cancelled, the work has `timeout` seconds more to end."""
    task = asyncio.ensure_future(work)
    try:
        await asyncio.shield(task)
    finally:
        with contextlib.suppress(Exception), anyio.CancelScope(shield=True):
            await asyncio.wait_for(task, timeout)


@contextlib.asynccontextmanager
async def answered_within(seconds: float) -> AsyncIterator[None]:
    """Around calls to the broker, which may otherwise wait for as long as a node is in an alarm or silent."""
    try:
        async with asyncio.timeout(seconds):
            yield
    except TimeoutError:
        raise BrokerUnreachable(f"The broker did not answer within {seconds:g} s.") from None


async def cancel_the_rest() -> None:
    """Cancel every other task, repeating until none is left.

    A loop that closes cancels only once, and waits for ever if a task then waits in its clean-up.
    """
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others, timeout=CLEAN_UP_TIME)


async def until_signalled() -> None:
    stop = asyncio.Event()
    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await stop.wait()
