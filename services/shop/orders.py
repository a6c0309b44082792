"""From an order to a parcel."""

import asyncio
from dataclasses import dataclass

from actorq import Concurrency, JobFailed, Permanent, Tasks, current, durable, graph
from services.shop.mail import send_receipt
from services.shop.payments import charge, take_payment
from services.shop.provider import Card

SOLD_OUT = "samovar"

tasks = Tasks()


@dataclass
class Order:
    id: int
    user_id: int
    item: str
    cents: int
    card: Card


@tasks.task(queue="orders", tags=["user:{order.user_id}"])
async def fulfil(order: Order) -> str:
    """A durable function. If it ends badly after the payment, even by a cancel, the payment is refunded."""
    await take_payment(order.cents, order.card)
    try:
        await durable.call(reserve.bind(order.item))
    except JobFailed as failure:
        raise Permanent(f"could not reserve a {order.item}") from failure
    box, _ = await durable.call_all([pack.bind(order.item), send_receipt.bind(order.user_id, order.id)])
    return await hand_to_carrier(order.id, box)


@durable.step
async def hand_to_carrier(order_id: int, box: str) -> str:
    return f"shipped {box} for order {order_id}"


@tasks.task(queue="orders", tags=["user:{order.user_id}"])
async def fulfil_wholesale(order: Order) -> str:
    """Starts a static workflow, whose steps inherit the user's tag. A step that fails cancels those after it."""
    steps = {
        "reserve": reserve.bind(order.item),
        "charge": charge.bind(order.id, order.cents, order.card),
        "pack": pack.bind(order.item),
        "receipt": send_receipt.bind(order.user_id, order.id),
        "ship": ship.bind(order.id),
    }
    after = {"charge": ["reserve"], "pack": ["reserve"], "receipt": ["charge"], "ship": ["charge", "pack"]}
    # With an id, running this job twice starts one workflow.
    workflow = await graph(steps, after=after).enqueue(id=f"order-{current().id}")
    return workflow.batch.id


@tasks.task(queue="orders", gates=[Concurrency("shelf:{item}", limit=1)])
async def reserve(item: str) -> str:
    await asyncio.sleep(0.05)
    if item == SOLD_OUT:
        raise Permanent(f"no {item} is left")
    return f"reserved a {item}"


@tasks.task(queue="orders")
async def pack(item: str) -> str:
    for layer in range(3):
        current().progress(layer, 3)
        await asyncio.sleep(0.4)
    return f"a boxed {item}"


@tasks.task(queue="orders")
async def ship(order_id: int) -> str:
    return await hand_to_carrier(order_id, current().results["pack"])


@tasks.task(queue="back-office", cron="@every 10s")
async def track_parcels() -> str:
    return "asked the carrier where the parcels are"
