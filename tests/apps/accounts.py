"""Tagged and unique tasks that run until they are stopped."""

import asyncio
import contextlib
import time

from actorq import App, Interrupted, Retry, Unique, current
from tests.support.journal import is_open, note

TAGS = ["user:{user}"]

app = App(retry=Retry(attempts=2, backoff=0))


@app.task(tags=TAGS)
async def on_loop(user: str) -> None:
    note("start")
    try:
        await asyncio.sleep(600)
    finally:
        note("stop")


def until_cancelled(user: str) -> None:
    note("start")
    try:
        while True:
            current().raise_if_cancelled()
            time.sleep(0.01)
    finally:
        note("stop")


untagged = app.task(name="untagged")(on_loop.definition.function)
in_thread = app.task(name="in_thread", tags=TAGS)(until_cancelled)
in_child = app.task(name="in_child", tags=TAGS, process=True)(until_cancelled)


@app.task
async def plain(seconds: float = 0) -> None:
    note("start")
    await asyncio.sleep(seconds)


@app.task(tags=TAGS)
async def parent(user: str) -> None:
    """Has its children only once it is cancelled."""
    note("start")
    try:
        await asyncio.sleep(600)
    finally:
        heir, stranger = await plain.enqueue(), await plain.options(inherit_tags=False).enqueue()
        note("children", heir=heir.id, stranger=stranger.id)


@app.task(tags=TAGS, unique=Unique("{user}"))
async def export(user: str) -> None:
    note("start")
    while not is_open(user):
        await asyncio.sleep(0.01)


@app.task(unique=Unique("{user}", on_duplicate="replace"), timeout=0.3)
def stubborn(user: str, more_writes: int) -> None:
    note("write")
    for _ in range(more_writes):
        note("write")
        with contextlib.suppress(Interrupted):
            time.sleep(0.02)


@app.task(unique=Unique(), timeout=0.05)
async def overrun() -> None:
    await asyncio.sleep(600)
