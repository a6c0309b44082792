"""Work for the merchants who sell here: webhooks that arrive in order, and imports that share the workers."""

import asyncio

from actorq import Retry, Tasks, current

tasks = Tasks()


@tasks.task(queue="mail", order_by="merchant:{merchant}", retry=Retry(attempts=10, backoff=0.5))
async def deliver_webhook(merchant: str, event: str) -> str:
    """A merchant never hears that an order was shipped before they hear that it was paid."""
    await asyncio.sleep(0.02)
    if event == "paid" and current().attempt == 1:
        raise ConnectionError("the merchant's server is busy")
    return f"told {merchant} that the order was {event}"


@tasks.task(queue="back-office", fair_by="{merchant}", tags=["merchant:{merchant}"])
async def import_product(merchant: str, row: int) -> str:
    """Merchants take turns, so a small catalogue never waits for a large one."""
    await asyncio.sleep(0.05)
    return f"imported product {row} for {merchant}"
