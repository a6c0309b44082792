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


async def until_signalled(or_until: Callable[[], Awaitable[object]] = anyio.sleep_forever) -> None:
    stop = asyncio.Event()

    async def stop_after() -> None:
        await or_until()
        stop.set()

    for number in STOP_SIGNALS:
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with in_background(stop_after):
        await stop.wait()
