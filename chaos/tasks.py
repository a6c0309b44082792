"""The tasks of the load. Each writes down its own runs, and none checks for a cancel."""

import asyncio
import contextlib
import functools
import os
import signal
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from actorq import App, Breaker, Concurrency, JobEvent, OrderBy, RateLimit, Retry, Unique, current, durable
from chaos.records import ATTEMPTS, CalledBack, Journal, Run, Step
from chaos.values import Order, is_intact

BACKOFF = 0.5
LIMIT = 2
RATE, BURST = 20, 5
BREAKER_FAILURES, COOLDOWN = 3, 4.0
HANG_TIMEOUT = 1.0
STEP_SECONDS = 0.1
# A `def` task is interrupted between two calls, so it sleeps in pieces of this length.
LONGEST_CALL = 0.1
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
    turn = job._of.turn
    run = Run(key, job.id, job.attempt, turn.number, pool, os.getpid(), time.monotonic())
    run.permit, run.suspect = job.permit, turn.start_mode == "isolate"

    def end(outcome: str) -> None:
        run.ended, run.outcome = time.monotonic(), outcome
        journal().write(run)

    # Not a `finally`: the one interruption that an attempt gets could arrive inside it.
    try:
        if seconds:
            journal().write(run)
        yield run
        end("failed" if job.attempt <= failures else "done")
    except BaseException:
        end("interrupted")
        raise
    if run.outcome == "failed":
        raise Planned


async def work(key: int, seconds: float = 0, failures: int = 0, account: int = 0) -> None:
    with recorded(key, seconds, failures):
        if seconds:
            await asyncio.sleep(seconds)


def blocking(key: int, seconds: float = 0, failures: int = 0, account: int = 0) -> None:
    with recorded(key, seconds, failures) as run:
        while (left := run.began + seconds - time.monotonic()) > 0:
            time.sleep(min(left, LONGEST_CALL))
            run.alive_at = time.monotonic()
            journal().write(run)


def everyday(key: int, failures: int, size: int, order: Order) -> Order:
    with recorded(key, 0, failures) as run:
        run.intact = is_intact(order, key, size)
    return order


def stuck(key: int, seconds: float = 0, failures: int = 0, account: int = 0) -> None:
    """It blocks in one call, which nothing can break off."""
    with recorded(key, seconds, failures):
        time.sleep(seconds)


class Receipt(NamedTuple):
    key: int
    number: int
    token: int

    def note(self, event: str) -> "Receipt":
        journal().write(Step(self.key, self.number, event, self.token, os.environ["CHAOS_MEMBER"], time.monotonic()))
        return self


@app.task
def undo(receipt: Receipt) -> None:
    receipt.note("undone")


@durable.step(undo=undo)
def step(key: int, number: int) -> Receipt:
    receipt = Receipt(key, number, time.monotonic_ns()).note("ran")
    time.sleep(STEP_SECONDS)
    return receipt


def in_steps(key: int, seconds: float = 0, failures: int = 0, account: int = 0) -> None:
    """With an `account`, it waits for a signal too. Only what follows its last step counts as a run."""
    step(key, 1).note("saved")
    durable.sleep_sync(seconds)
    if account:
        step(key, 2).note("saved")
        durable.wait_for_sync("go", int)
        step(key, 3).note("saved")
    blocking(key, 0, failures)


async def callback(key: int, seconds: float = 0, failures: int = 0, account: int = 0) -> None:
    with recorded(key, seconds, failures) as run:
        run.counts = (current().batch.done, current().batch.failed)


async def poison(key: int, seconds: float = 0, failures: int = 0, account: int = 0) -> None:
    with recorded(key, seconds=1, failures=0):
        os.kill(os.getpid(), signal.SIGKILL)


@app.on("buried", "cancelled", "discarded")
def ended_badly(event: JobEvent) -> None:
    journal().write(CalledBack(event.job.args["key"], event.name))


limit = Concurrency("account:{account}", limit=LIMIT)
breaker = Breaker("service:{account}", failures=BREAKER_FAILURES, cooldown=COOLDOWN)
TASKS = {
    "work": app.task(work),
    "blocking": app.task(blocking),
    "child": app.task(blocking, name="child", process=True),
    "everyday": app.task(everyday),
    "everyday_child": app.task(everyday, name="everyday_child", process=True),
    "bulky": app.task(everyday, name="bulky", keep_result=False),
    "solo": app.task(work, name="solo", queue="solo"),
    "limited": app.task(blocking, name="limited", gates=[limit]),
    "rated": app.task(work, name="rated", gates=[RateLimit("rated", rate=RATE, burst=BURST)]),
    "guarded": app.task(blocking, name="guarded", gates=[breaker]),
    "unique": app.task(blocking, name="unique", unique=Unique("{account}")),
    "ordered": app.task(blocking, name="ordered", order_by=OrderBy("line:{account}", on_failure="continue")),
    "fair": app.task(blocking, name="fair", queue="fair", fair_by="{account}"),
    "fair_gated": app.task(blocking, name="fair_gated", fair_by="{account}", gates=[Concurrency("fair", limit=LIMIT)]),
    "durable": app.task(in_steps),
    "hang": app.task(work, name="hang", timeout=HANG_TIMEOUT),
    "hang_blocking": app.task(blocking, name="hang_blocking", timeout=HANG_TIMEOUT),
    "hang_child": app.task(blocking, name="hang_child", timeout=HANG_TIMEOUT, process=True),
    "stuck": app.task(stuck, timeout=HANG_TIMEOUT, cleanup=0.5, retry=Retry(attempts=1)),
    "callback": app.task(callback),
    "poison": app.task(poison),
}
