"""One app for each kind of lifespan."""

import multiprocessing
import os
import signal
from pathlib import Path

from actorq import App, Retry, current

blocking, awaiting, failing = App(), App(), App()
wayward = App(retry=Retry(attempts=2, backoff=3600))


@blocking.lifespan
def open_blocking():
    yield f"pool of {os.getpid()}"
    print(f"closed the pool of {os.getpid()}", flush=True)


@awaiting.lifespan
async def open_awaiting():
    for state in open_blocking():
        yield state


@failing.lifespan
async def fail_to_open():
    raise RuntimeError("the database is away")
    yield


def state() -> tuple[str, int]:
    return current().state, os.getpid()


for app in (blocking, awaiting, failing):
    app.task(state)
    app.task(name="state_in_child", process=True)(state)


@wayward.lifespan
def open_unless_away():
    if Path("away").exists():
        raise RuntimeError("the database is away")
    yield


@wayward.task
def move(folder: str) -> None:
    os.chdir(folder)


def _linger(started):
    started.set()
    signal.pause()


@wayward.task(process=True)
def fork(crash: bool = False) -> int:
    forking = multiprocessing.get_context("fork")
    started = forking.Event()
    (forked := forking.Process(target=_linger, args=(started,))).start()
    started.wait()
    if crash:
        os._exit(1)
    forked.terminate()
    forked.join()
    return forked.exitcode
