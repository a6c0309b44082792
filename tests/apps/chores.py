"""Tasks that behave well and badly, in each of the places where an attempt can run."""

import asyncio
import contextvars
import ctypes
import gc
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from actorq import App, Retry, current
from tests.support.journal import is_open, note

KINDS = ["async", "def", "process"]
ONCE = Retry(attempts=1)
# Just long enough to go through a delay queue. A shorter one is waited out on a timer.
BACKOFF = 2.3

app = App(retry=Retry(attempts=2, backoff=0))
visitor = contextvars.ContextVar("visitor", default="nobody")


def in_each_place(**options):
    """Register a plain function once for each kind of task, and give the tasks by kind."""

    def register(function):
        async def on_loop():
            return function()

        name = function.__name__
        return {
            "async": app.task(name=f"{name}_async", **options)(on_loop),
            "def": app.task(name=f"{name}_def", **options)(function),
            "process": app.task(name=f"{name}_process", process=True, **options)(function),
        }

    return register


@in_each_place()
def introduce():
    job = current()
    note("start")
    if job.attempt == 1:
        raise ValueError("not yet")
    return {"id": job.id, "attempt": job.attempt, "enqueued_at": job.enqueued_at.timestamp(), "meta": job.meta}


@in_each_place()
def visit():
    before = visitor.get()
    visitor.set(current().id)
    return before


@in_each_place()
def leave():
    note("start")
    sys.exit(3)


@app.task
async def leave_from_subtask() -> None:
    async def subtask():
        sys.exit(3)

    await asyncio.create_task(subtask())


@app.task
async def tick(label: str | int = "", seconds: float = 0) -> None:
    note("start", label=label)
    if seconds:
        await asyncio.sleep(seconds)


@app.task(retry=Retry(attempts=6, backoff=BACKOFF))
async def succeed_at_last() -> int:
    note("try")
    if current().attempt < 6:
        raise ValueError("not yet")
    return current().attempt


@app.task
async def wait_async(latch: str = "go") -> None:
    note("start")
    try:
        while not is_open(latch):
            await asyncio.sleep(0.02)
    finally:
        note("end")


def wait(latch: str = "go") -> None:
    note("start")
    try:
        while not is_open(latch):
            time.sleep(0.02)
    finally:
        note("end")


waits = {
    "async": wait_async,
    "def": app.task(name="wait_def")(wait),
    "process": app.task(name="wait_process", process=True)(wait),
}
timed_waits = {
    kind: app.task(name=f"timed_{kind}", timeout=0.3, process=kind == "process")(task.definition.function)
    for kind, task in waits.items()
}


@app.task
async def block_loop(latch: str = "go") -> None:
    note("start")
    while not is_open(latch):
        time.sleep(0.02)


@app.task
def hold_gil(seconds: int) -> None:
    note("start")
    ctypes.PyDLL(None).sleep(seconds)


timed_block_loop = app.task(name="timed_block_loop", timeout=0.5, retry=ONCE)(block_loop.definition.function)
timed_hold_gil = app.task(name="timed_hold_gil", timeout=0.5, retry=ONCE)(hold_gil.definition.function)


@app.task(timeout=1, retry=ONCE)
def oversleep() -> None:
    note("start")
    time.sleep(3600)


@app.task(timeout=0.5, retry=ONCE)
def hang_beside_subprocess(with_gil: bool) -> None:
    note("spawned", pid=subprocess.Popen(["sleep", "3600"]).pid)
    (ctypes.PyDLL(None) if with_gil else time).sleep(3600)


@app.task
def spin(seconds: float) -> None:
    note("start")
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        pass


@app.task
async def kill_own_process() -> None:
    note("killing")
    os.kill(os.getpid(), signal.SIGKILL)


@app.task
async def cancel_own_task() -> None:
    note("start")
    asyncio.current_task().cancel()


@dataclass
class Picky:
    colour: str

    def __post_init__(self):
        raise KeyError(self.colour)


@app.task
async def take_picky(picky: Picky) -> None:
    note("start")


@app.task(retry=ONCE)
async def hoard_and_fail(in_thread: bool) -> None:
    gc.disable()  # Memory must come back without the help of a collection that happens to run.
    hoard = b"x" * 10_000_000
    await (asyncio.to_thread(int, "no number") if in_thread else asyncio.sleep(0))
    raise ValueError(len(hoard))


@app.task
async def peak_megabytes() -> float:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status.get("VmHWM", status["VmRSS"]).split()[0]) / 1000
