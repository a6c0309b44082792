"""An app written for the last release. Every run of a task appends its label to `runs`."""

import time
from datetime import datetime
from decimal import Decimal
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import MetaData

from actorq import App, Concurrency, Permanent, RateLimit, Release, Retry, Unique, current
from actorq.outbox import Outbox

app = App()
metadata = MetaData()
outbox = Outbox(app, metadata)


class Order(BaseModel):
    number: int
    total: Decimal
    placed_at: datetime
    note: str = ""


def ran(label):
    with Path("runs").open("a") as runs:
        runs.write(f"{label}\n")


def is_upgraded():
    return Path("upgraded").exists()


@app.task
def plain(label: str) -> str:
    ran(label)
    return label


@app.task(queue="paused")
def paused(label: str) -> None:
    ran(label)


@app.task(queue="unserved")
def reprice(label: str, order: Order) -> Order:
    ran(label)
    return order.model_copy(update={"total": order.total * 2})


@app.task
def keep(label: str, order: Order) -> Order:
    ran(label)
    return order


@app.task(tags=["shop:{shop}"])
async def tagged(label: str, shop: int) -> None:
    ran(label)


@app.task(unique=Unique("{label}"))
def unique(label: str) -> None:
    ran(label)


@app.task(gates=[RateLimit("wide", rate=1000, burst=1000), Concurrency("few", limit=4)])
def gated(label: str) -> None:
    ran(label)


@app.task(process=True)
def in_child(label: str) -> None:
    ran(label)


@app.task(gates=[Concurrency("one", limit=1)], timeout=600)
def hold_gate(label: str) -> None:
    """Runs until the old worker is told to stop, and the jobs behind it wait for its permit."""
    ran(label)
    while not Path("workers upgraded").exists():
        time.sleep(0.05)


@app.task
def buried(label: str) -> None:
    if not is_upgraded():
        raise Permanent("out of stock")
    ran(label)


@app.task(retry=Retry(attempts=3, backoff=3600))
def retried(label: str) -> int:
    if not is_upgraded():
        raise ConnectionError("the supplier is down")
    ran(label)
    return current().attempt


@app.task
def released(label: str) -> None:
    if not is_upgraded():
        raise Release(1)
    ran(label)


@app.task
def shout(text: str) -> str:
    ran(f"after {text}")
    return text.upper()


@app.task(queue="unserved")
def echo_late(label: str) -> str:
    ran(label)
    return label


@app.task(cron="@every 1s")
def tick() -> None:
    ran(f"tick {current().id}")
