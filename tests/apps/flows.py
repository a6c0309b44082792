"""Batches, graphs and hooks, for tests on real processes."""

import asyncio

from actorq import App, Retry, current
from tests.support.journal import is_open, note

app = App(retry=Retry(attempts=1))


@app.task
async def member(number: int, latch: str = "") -> int:
    while latch and not is_open(latch):
        await asyncio.sleep(0.01)
    note("member", number=number)
    return 1 // (number != 13) * number


@app.task
def report() -> None:
    note("report", done=current().batch.done, failed=current().batch.failed)


@app.task(process=True)
def double(number: int) -> int:
    return 2 * number


@app.task
async def linger() -> None:
    current().progress(1, 2)
    note("lingering")
    await asyncio.Event().wait()


@app.middleware
async def around(job, call_next):
    if job.task == "double":
        note("around")
    return await call_next()


@double.on("done")
@linger.on("cancelled")
def tell(event):
    note(event.name, arguments=event.job.args, result=event.result)
