"""Tasks that never check for a cancel. Each writes down when it started, and when its clean-up began."""

import asyncio
import contextlib
import time
from collections.abc import Iterator
from pathlib import Path

from actorq import App, Retry, current

app = App(retry=Retry(attempts=1))


@contextlib.contextmanager
def timed(path: str) -> Iterator[None]:
    Path(f"{path}.started").write_text(str(current().started_at))
    try:
        yield
    finally:
        Path(f"{path}.stopped").write_text(f"{time.time()}\n")


def spin(path: str) -> None:
    with timed(path):
        while True:
            pass


async def spin_on_loop(path: str) -> None:
    spin(path)


async def sleep(path: str) -> None:
    with timed(path):
        await asyncio.Event().wait()


TASKS = {
    "`async def`": app.task(sleep),
    "`async def` that blocks the loop": app.task(spin_on_loop),
    "`def`": app.task(spin),
    "`process=True`": app.task(name="spin_in_child", process=True)(spin),
}


@app.task(tags=["warm-up"])
def warm_up() -> None:
    pass
