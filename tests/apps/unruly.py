"""Tasks that must be stopped from outside, or that could harm the jobs beside them."""

import asyncio
import contextlib
import itertools
import logging
import os
import queue
import signal
import subprocess
import sys
import time
import weakref

from actorq import App, Breaker, Retry, Unique, current
from tests.support.journal import is_open, note

app = App(retry=Retry(attempts=1))
sessions = weakref.WeakKeyDictionary()
shared_queue = queue.Queue()
quiet_log = logging.getLogger("unruly")
quiet_log.propagate = False
quiet_log.addHandler(logging.FileHandler(os.devnull, delay=True))


def wait_for(latch):
    while not is_open(latch):
        time.sleep(0.01)


@contextlib.contextmanager
def noted():
    note("start")
    try:
        yield
    except BaseException as error:
        note("interrupted", by=type(error).__name__)
        raise


@app.task
def echo(value=None):
    """It uses all that an interrupted job could have left locked."""
    quiet_log.warning("echo")
    shared_queue.put(None)
    note("echo", value=value)
    return value


@app.task
def hold(latch="never"):
    with noted():
        wait_for(latch)


@app.task
async def hold_async(latch="never"):
    with noted():
        while not is_open(latch):
            await asyncio.sleep(0.01)


@app.task
async def hold_loop(latch="never"):
    with noted():
        wait_for(latch)


holders = {
    "def": hold,
    "async": hold_async,
    "blocking async": hold_loop,
    "process": app.task(name="hold_child", process=True)(hold.definition.function),
    "async process": app.task(name="hold_async_child", process=True)(hold_async.definition.function),
}
hold_unique = app.task(name="hold_unique", unique=Unique())(hold.definition.function)


def slowly(calls):
    for call in calls:
        time.sleep(0.05)
        yield call


PASTIMES = {
    "logging": lambda: quiet_log.warning("again"),
    "enqueueing": lambda: echo.options(delay=3600).enqueue_sync(),
    "enqueueing in bulk": lambda: app.enqueue_many_sync(slowly(itertools.repeat(echo.options(delay=3600).bind()))),
    "waiting for a result": lambda: echo.options(delay=3600).enqueue_sync().result_sync(),
    "using a shared queue": lambda: shared_queue.put(None) or shared_queue.get(),
    "reporting progress": lambda: current().progress(1, 2),
}


@app.task
def keep_busy(pastime):
    with noted():
        while True:
            PASTIMES[pastime]()


@app.task(cleanup=30)
def import_slowly(folder):
    sys.path.append(folder)
    with noted():
        import slow_module  # noqa: F401

        wait_for("never")


@app.task(cleanup=30)
def shield(latch):
    with noted():
        with current().shielded():
            note("shielded")
            wait_for(latch)
            note("finished")
        note("went on")


@app.task(cleanup=30)
async def shield_async(latch):
    with noted():
        with current().shielded():
            note("shielded")
            while not is_open(latch):
                await asyncio.sleep(0.01)
            note("finished")
        note("went on")


shielders = {
    "def": shield,
    "async": shield_async,
    "process": app.task(name="shield_child", cleanup=30, process=True)(shield.definition.function),
}
shield_briefly = app.task(name="shield_briefly", cleanup=0.2)(shield.definition.function)


@app.task
async def cancel_later():
    asyncio.get_running_loop().call_later(0.05, asyncio.current_task().cancel)


@app.task
async def use_session():
    return sessions.setdefault(asyncio.current_task(), current().id)


@app.task
async def nap(seconds):
    await asyncio.sleep(seconds)


@app.task
async def parent(number):
    return await (await echo.enqueue(number)).result()


@app.task
def blocking_parent(number):
    return echo.enqueue_sync(number).result_sync()


@app.task
def late_parent(latch):
    hold(latch)
    return blocking_parent(7)


class Secretive(Exception):
    def __getattr__(self, name):
        raise KeyError(name)


@app.task
def raise_secretive():
    raise Secretive("no")


@app.task(gates=[Breaker("host:{urls[0]}")])
def fetch(urls: list[str]):
    note("start")


@app.task
def shout(text):
    print(text)
    wait_for("never")


@app.task
def close_stdout():
    sys.stdout.close()


@app.task
def spawn():
    note("spawned", pid=subprocess.Popen(["sleep", "3600"]).pid)
    wait_for("never")


spawn_in_child = app.task(name="spawn_in_child", process=True)(spawn.definition.function)


@app.task
def until_stopping():
    note("start")
    while not current().stopping:
        time.sleep(0.01)


child_until_stopping = app.task(name="child_until_stopping", process=True)(until_stopping.definition.function)


@app.task
def grow(megabytes=0):
    sessions[grow] = sessions.get(grow, b"") + b"x" * (megabytes * 1_000_000)
    return os.getpid()


grow_child = app.task(name="grow_child", process=True)(grow.definition.function)


async def is_never_skipped():
    return False


@app.task(unique=Unique(), cleanup=0.1, skip_if=is_never_skipped)
def block_on_pipe(path):
    """The async `skip_if` makes it start on the loop, as async middleware would."""
    note("start")
    os.close(os.open(path, os.O_RDONLY))


@app.task
def order(number: int, latch: str = ""):
    if latch:
        hold(latch)


@order.on("cancelled", "buried")
def refund(event):
    note(event.name, args=event.job.args, refund=echo.enqueue_sync(event.job.args["number"]).id)


@app.task
def crash():
    os.kill(os.getpid(), signal.SIGKILL)


@crash.on("buried")
def mourn(event):
    note("buried", reason=event.reason)


@app.task
def finish(latch=""):
    note("start")
    if latch:
        wait_for(latch)


hang_after, await_after, crash_after = (
    app.task(name=name, cleanup=0.2)(finish.definition.function)
    for name in ("hang_after", "await_after", "crash_after")
)
hang_after.on("done")(lambda event: hold())
crash_after.on("done")(lambda event: crash())


@await_after.on("done")
async def acknowledge(event):
    note("called back")


@app.task
def reverse(text: str, latch: str = "") -> str:
    with noted():
        if latch:
            wait_for(latch)
    return text[::-1]


reverse_in_child = app.task(name="reverse_in_child", process=True)(reverse.definition.function)
