import os

from asgiref.sync import sync_to_async
from django.db import connection
from mysite.jobs import app

from shop.models import Order


def backend():
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return os.getpid(), cursor.fetchone()[0]


@app.task
def ship(order_id: int) -> None:
    Order.objects.filter(id=order_id).update(state="shipped")


@app.task
async def bill(order_id: int) -> None:
    await Order.objects.filter(id=order_id).aupdate(state="billed")


@bill.on("done")
def file_receipt(event):
    Order.objects.create(state="receipt")


@app.task
def place() -> tuple[int, int]:
    Order.objects.create()
    return backend()


@app.task
async def place_async() -> tuple[int, int]:
    await Order.objects.acreate()
    return await sync_to_async(backend)()


@app.task
def note(text: str) -> str:
    Order.objects.create(state=text)
    return text


if os.environ.get("SHOP_BUSY_IMPORT"):
    ship.enqueue_sync(Order.objects.count())
