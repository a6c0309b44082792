"""The Pydantic value that everyday jobs take and return. Any process can build it again from a job's key."""

import random
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

from pydantic import BaseModel


class Item(BaseModel):
    name: str
    price: Decimal


class Order(BaseModel):
    id: UUID
    placed_at: datetime
    items: list[Item]
    note: str
    coupon: str | None = None


def order_for(key: int, size: int) -> Order:
    """It takes about `size` bytes, and every other one has a field that is not set."""
    return Order(
        id=UUID(int=abs(key)),
        placed_at=datetime.fromtimestamp(key % 10**9, UTC),
        items=[Item(name="Smørbrød", price=Decimal(key).scaleb(-2))],
        note=random.Random(key).randbytes(size // 2).hex(),
        **({"coupon": None} if key % 2 else {}),
    )


def is_intact(value: object, key: int, size: int) -> bool:
    expected = order_for(key, size)
    return isinstance(value, Order) and value == expected and value.model_fields_set == expected.model_fields_set
