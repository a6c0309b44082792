"""The tasks of the load. Each writes down its own runs."""

import asyncio
import contextlib
import functools
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from actorq import App, Concurrency, RateLimit, Retry, Unique, current
from chaos.records import ATTEMPTS, Journal, Run

BACKOFF = 0.5
LIMIT = 2
RATE, BURST = 20, 5
HANG_TIMEOUT = 1.0
STEP = 0.1
# Shorter than most outages, so that enqueues do fail.
CLIENT_TIMEOUT = 3.0

app = App(retry=Retry(attempts=ATTEMPTS, backoff=BACKOFF), enqueue_timeout=CLIENT_TIMEOUT)


class Planned(Exception):
    """The failure that a job was told to have."""


@functools.cache
def journal() -> Journal:
    return Journal(Path(os.environ["CHAOS_JOURNAL"]))


@contextlib.contextmanager
def recorded(key: int, seconds: float, failures: int) -> Iterator[Run]:
    job, pool = current(), os.environ["CHAOS_MEMBER"]
    run = Run(key, job.id, job.attempt, job._of.turn.number, pool, os.getpid(), time.monotonic())
    run.permit, run.apart = job.permit, job._of.turn.start_mode == "isolate"
    if seconds:
        journal().write(run)
    run.outcome = "interrupted"
    try:
        yield run
        run.outcome = "failed" if job.attempt <= failures else "done"
    finally:
        run.ended = time.monotonic()
        journal().write(run)
    if run.outcome == "failed":
        raise Planned


def pauses(run: Run, seconds: float, longest: float) -> Iterator[float]:
    while (left := run.began + seconds - time.monotonic()) > 0:
        if run.apart:  # A child process is stopped with SIGKILL, so any line may be its last.
            run.ended = time.monotonic()
            journal().write(run)
        yield min(left, STEP if run.apart else longest)


async def work(key: int, seconds: float = 0, failures: int = 0, lane: int = 0) -> None:
    with recorded(key, seconds, failures) as run:
        for pause in pauses(run, seconds, seconds):
            await asyncio.sleep(pause)


def threaded(key: int, seconds: float = 0, failures: int = 0, lane: int = 0) -> None:
    with recorded(key, seconds, failures) as run:
        for pause in pauses(run, seconds, STEP):
            current().raise_if_cancelled()
            time.sleep(pause)


async def callback(key: int, seconds: float = 0, failures: int = 0, lane: int = 0) -> None:
    with recorded(key, seconds, failures) as run:
        run.counts = (current().batch.done, current().batch.failed)


async def poison(key: int, seconds: float = 0, failures: int = 0, lane: int = 0) -> None:
    with recorded(key, seconds=1, failures=0):
        os.kill(os.getpid(), signal.SIGKILL)


TASKS = {
    "work": app.task(work),
    "ordered": app.task(work, name="ordered", queue="ordered"),
    "limited": app.task(work, name="limited", gates=[Concurrency("lane:{lane}", limit=LIMIT)]),
    "rated": app.task(work, name="rated", gates=[RateLimit("rated", rate=RATE, burst=BURST)]),
    "unique": app.task(work, name="unique", unique=Unique("{lane}")),
    "hang": app.task(work, name="hang", timeout=HANG_TIMEOUT),
    "threaded": app.task(threaded),
    "callback": app.task(callback),
    "poison": app.task(poison),
}
