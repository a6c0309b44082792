"""Batches and graphs. Both are groups: jobs that are numbered from 0, and whose endings are tracked together."""

from datetime import datetime

from msgspec import Struct

from actorq.model.status import State

CALLBACK = -1


class Membership(Struct, frozen=True, array_like=True):
    """A job's place in its group, and what it waits for."""

    group: str
    index: int
    # For a step of a graph: those that must be done first, and further ones whose results it can read.
    name: str = ""
    needs: tuple[int, ...] = ()
    sees: tuple[int, ...] = ()
    followed: bool = False
    # The parameter that takes the result of the step before.
    into: str = ""
    # For a callback, which is not counted as a member: how many members must have ended.
    after: int = 0

    @property
    def waits(self) -> bool:
        return bool(self.needs) or self.index == CALLBACK


class MemberError(Struct, frozen=True):
    """A member that was buried. `error` starts with the exception's type."""

    id: str
    task: str
    error: str


class BatchStatus(Struct, frozen=True, kw_only=True):
    """`failed` counts buried members. `errors` has the first of them, in the order in which they ended.

    `total` is final once the batch is `sealed`, which it is when its enqueue has returned. Each member counts by
    its first ending. `unburied` has those of the `failed` that were kicked or deleted since, by their state now, where
    "ready" stands for any that has not ended.
    """

    id: str
    total: int
    done: int
    failed: int
    cancelled: int
    discarded: int
    sealed: bool
    errors: list[MemberError]
    created_at: datetime
    unburied: dict[State, int] = {}

    @property
    def ended(self) -> int:
        return self.done + self.failed + self.cancelled + self.discarded

    @property
    def counts_now(self) -> dict[State, int]:
        """Members by their state now, of those that have ever ended."""
        counts: dict[State, int] = {"done": self.done, "cancelled": self.cancelled, "discarded": self.discarded}
        counts |= {"buried": max(self.failed - sum(self.unburied.values()), 0), "ready": 0}
        return {state: count + self.unburied.get(state, 0) for state, count in counts.items()}

    @property
    def complete(self) -> bool:
        return self.sealed and self.ended >= self.total


class StepResult(Struct, frozen=True, array_like=True):
    name: str
    task: str
    result: bytes
    hints: bytes = b""


class Inputs(Struct, frozen=True, array_like=True):
    """What a job that waited for others is told of them."""

    results: tuple[StepResult, ...] = ()
    batch: BatchStatus | None = None


def member_id(group: str, member: int | str) -> str:
    return f"{group}:{member}"
