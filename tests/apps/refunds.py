"""Tasks whose callbacks write down how they ended."""

import asyncio
import os

from actorq import App
from tests.support.journal import is_open, note

app = App(enqueue_timeout=30)


@app.task(tags=["order:{order}"])
async def ship(order: int) -> None:
    note("started")
    while not is_open("ship"):
        await asyncio.sleep(0.05)


@app.task
async def crash(order: int) -> None:
    os._exit(1)


@app.task
async def refund(order: int, why: str) -> None:
    note("refunded", order=order, why=why)


@ship.on("cancelled")
@crash.on("buried")
async def ended(event) -> None:
    await refund.enqueue(event.job.args["order"], event.name)
