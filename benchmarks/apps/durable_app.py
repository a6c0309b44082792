"""Durable functions that do nothing. As a program, it runs one case and prints its figures as a line of JSON."""

import json
import statistics
import sys
import time
from typing import Any

from actorq import App, Job, durable
from benchmarks.peers.durable.timing import ALONE, STEPS

WAKES = 50
DAY = 86400

app = App(enqueue_timeout=120)


@durable.step
async def async_step(number: int) -> None:
    pass


@durable.step
def blocking_step(number: int) -> None:
    pass


@app.task
async def async_function(steps: int) -> None:
    for number in range(steps):
        await async_step(number)


@app.task
def blocking_function(steps: int) -> None:
    for number in range(steps):
        blocking_step(number)


@app.task
async def clock(number: int) -> float:
    return time.monotonic()


@app.task
async def parent(children: int) -> float:
    """Gives the time from its last child's end."""
    ends = await durable.call_all(map(clock.bind, range(children)))
    return time.monotonic() - max(ends)


@app.task
async def listener() -> float:
    sent_at = await durable.wait_for("go", float)
    return time.monotonic() - sent_at


@app.task
async def sleeper() -> None:
    await durable.sleep(DAY)


def await_count(state: str, count: int, interval: float) -> None:
    while getattr(app.stats_sync()["default"], state) < count:
        time.sleep(interval)


def seconds_for(call: Any) -> float:
    began = time.monotonic()
    call.enqueue_sync().result_sync()
    return time.monotonic() - began


def race(mode: str, count: int) -> dict[str, float]:
    call = {"async": async_function, "def": blocking_function}[mode].bind(STEPS)
    alone = [seconds_for(call) for _ in range(ALONE)]
    done, began = app.stats_sync()["default"].done, time.monotonic()
    await_count("done", done + app.enqueue_many_sync([call] * count), 0.02)
    return {"rate": count * STEPS / (time.monotonic() - began), "alone": 1000 * statistics.median(alone)}


def signal_latency(job: Job[float]) -> float:
    while job.status_sync().state != "waiting":
        time.sleep(0.01)
    job.signal_sync("go", time.monotonic())
    return job.result_sync()


def wakes() -> dict[str, float]:
    signals = [signal_latency(listener.enqueue_sync()) for _ in range(WAKES)]
    children = [parent.enqueue_sync(1).result_sync() for _ in range(WAKES)]
    return {"signal": 1000 * statistics.median(signals), "child": 1000 * statistics.median(children)}


def lengths(size: int) -> dict[str, float]:
    """In microseconds for each step or child."""
    tasks = {"step": async_function, "child": parent}
    return {name: 1e6 * seconds_for(task.bind(size)) / size for name, task in tasks.items()}


def sleepers(total: int) -> dict[str, float]:
    """Add jobs until this many are asleep."""
    app.enqueue_many_sync(sleeper.bind() for _ in range(total - app.stats_sync()["default"].delayed))
    await_count("delayed", total, 0.5)
    return {}


if __name__ == "__main__":
    seconds_for(clock.bind(0))  # All is connected now.
    case, *arguments = json.loads(sys.argv[1])
    print(json.dumps({"race": race, "wakes": wakes, "lengths": lengths, "sleepers": sleepers}[case](*arguments)))
