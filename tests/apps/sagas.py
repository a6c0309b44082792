"""A saga in each kind of task, whose second step waits for the test."""

import asyncio
import time

from actorq import App, Permanent, current, durable
from tests.support.journal import is_open, note

app = App()


@app.task
def refund(payment: str) -> None:
    note("refund", payment=payment)


@durable.step(undo=refund)
def charge() -> str:
    note("charge")
    return current().id


@durable.step
def pack() -> None:
    note("pack")
    while not is_open("pack"):
        time.sleep(0.02)


@app.task
def label(number: int) -> int:
    return number


def blocking_order() -> list[int]:
    charge()
    pack()
    if not durable.wait_for_sync("in stock", bool):
        raise Permanent("sold out")
    return durable.call_all_sync(map(label.bind, range(3)))


async def async_order() -> list[int]:
    await asyncio.to_thread(charge)
    await asyncio.to_thread(pack)
    if not (await asyncio.gather(durable.wait_for("in stock", bool), durable.sleep(0.01)))[0]:
        raise Permanent("sold out")
    return await durable.call_all(map(label.bind, range(3)))


ORDERS = [app.task(blocking_order), app.task(async_order), app.task(blocking_order, name="apart", process=True)]


@durable.step
def page(number: int, size: int) -> str:
    """A small export's first page lasts until its worker is stopping."""
    note("page", number=number)
    while size < 100 and number == 0 and not current().stopping:
        time.sleep(0.02)
    return "x" * size


@app.task
def export(pages: int, size: int) -> int:
    total = sum(len(page(number, size)) for number in range(pages))
    durable.wait_for_sync("publish")
    return total
