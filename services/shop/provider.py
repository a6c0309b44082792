"""A fake payment provider. As in a real one's sandbox, the card decides what happens."""

import asyncio
from typing import Literal

Card = Literal["valid", "flaky", "expired"]


class Declined(Exception):
    """The bank said no."""


async def pay(card: Card, cents: int, *, reference: str, attempt: int) -> str:
    """The same `reference` again is the same payment."""
    await asyncio.sleep(0.05)
    if card == "expired":
        raise Declined("the card has expired")
    if card == "flaky" and attempt == 1:
        raise ConnectionError("the bank did not answer")
    return f"paid ${cents / 100:.2f} as {reference}"


async def refund(cents: int, *, reference: str) -> str:
    await asyncio.sleep(0.05)
    return f"refunded ${cents / 100:.2f} of {reference}"
