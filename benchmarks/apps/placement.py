"""The tasks of `python -m benchmarks.placement`."""

import asyncio
import time
from pathlib import Path

from actorq import App

STARTS = Path("starts")

app = App(enqueue_timeout=600)


async def nothing(key: int) -> None:
    pass


async def sleep(key: str, seconds: float) -> float:
    """Gives the time at which it started."""
    began = time.time()
    with STARTS.open("a") as starts:
        starts.write(f"{began} {key}\n")
    await asyncio.sleep(seconds)
    return began


plain = app.task(name="plain")(nothing)
fair = app.task(name="fair", fair_by="{key}")(nothing)
ordered = app.task(name="ordered", order_by="{key}")(nothing)
ordered_and_fair = app.task(name="ordered and fair", order_by="{key}", fair_by="{key}")(nothing)
plain_sleep = app.task(name="plain sleep")(sleep)
fair_sleep = app.task(name="fair sleep", fair_by="{key}")(sleep)
