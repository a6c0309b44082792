"""Tasks that Resque classes map to."""

import asyncio
from decimal import Decimal

from actorq import App, Discard, Retry, Unique, current
from tests.support.journal import is_open, note

app = App(retry=Retry(attempts=1))


@app.task(name="Images::Resize", aliases=["Resize"], queue="images")
async def resize(photo: int, size: str = "medium") -> None:
    note("resized", photo=photo, size=size, queue=current().queue)


@app.task(name="Count")
async def count(number: int) -> None:
    note("counted", number=number)


@app.task(name="Echo")
async def echo(value) -> None:
    note("echoed", value=repr(value))


@app.task(name="Measure")
async def measure(lengths: list[float], price: Decimal = Decimal(0)) -> None:
    note("measured", lengths=lengths, price=str(price))


@app.task(name="Stumble", retry=Retry(attempts=2, backoff=0))
async def stumble(failures: int) -> None:
    if current().attempt <= failures:
        raise ValueError("out of <ink>")


@app.task(name="Skip")
async def skip() -> None:
    raise Discard


@app.task(name="Hold")
async def hold(latch: str) -> None:
    while not is_open(latch):
        await asyncio.sleep(0.02)


@app.task(name="Export", tags=["user:{user}"], unique=Unique("{user}"))
async def export(user: int) -> None:
    note("exporting", tags=current().tags, meta=current().meta)
    await hold("exported")


@app.on_enqueue
def vet(job):
    if job.task == "Export":
        return {"share": 100 // job.args["user"]}
    return None
