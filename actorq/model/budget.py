"""Limits on the bytes that one transaction of an actor moves, so that a backlog cannot exhaust its memory."""

import math
from collections.abc import Iterable, Iterator
from typing import Generic, TypeVar

T = TypeVar("T")

# Work that is done a page at a time stops after this much, and continues in another transaction.
PAGE_BYTES = 4 << 20
# A transaction that would exceed this starts again with fewer messages.
TRANSACTION_BYTES = 16 << 20


class OverBudget(Exception):
    """The transaction is too large, and can be split."""


class Budget:
    """Counts the bytes of the rows that a transaction reads, and of the messages that it sends."""

    def __init__(self, limit: float = math.inf) -> None:
        self.limit = limit
        self.spent = 0

    def check(self, size: int) -> None:
        if self.spent + size > self.limit:
            raise OverBudget

    def spend(self, size: int) -> None:
        self.check(size)
        self.spent += size


class BytePage(Generic[T]):
    """Yields items until the work on them has cost `PAGE_BYTES`, and always at least one."""

    def __init__(self, items: Iterable[T], budget: Budget) -> None:
        self._items = items
        self._budget = budget
        # Whether it stopped at the size limit, in which case more items may remain.
        self.is_full = False

    def __iter__(self) -> Iterator[T]:
        budget, end = self._budget, self._budget.spent + PAGE_BYTES
        for item in self._items:
            yield item
            if budget.spent > end:
                self.is_full = True
                return
