"""Batches and graphs. Both are groups: jobs that are numbered from 0, and whose endings are tracked together."""

from datetime import datetime

from msgspec import Struct

from actorq.model.status import State
from actorq.model.tables import join_key

CALLBACK = -1


class Membership(Struct, frozen=True, array_like=True):
    """A job's place in its group, and what it waits for."""

    group: str
    index: int
    # For a step of a graph: its name, the steps that it waits for, and earlier ones whose results it can read.
    name: str = ""
    needs: tuple[int, ...] = ()
    sees: tuple[int, ...] = ()
    followed: bool = False
    # The parameter that takes the result of the step before.
    into: str = ""
    # For a callback, which is not counted as a member: how many members must have ended.
    after: int = 0
    # For a step that needs others: how long after their end it is due.
    delay: float = 0.0
    # For a callback: it runs only if some member has not ended as done.
    on_failure: bool = False

    @property
    def waits(self) -> bool:
        return bool(self.needs) or self.index == CALLBACK


class MemberError(Struct, frozen=True):
    """A member that was buried. `error` starts with the exception's type."""

    id: str
    task: str
    error: str


class BatchStatus(Struct, frozen=True, kw_only=True):
    """The progress of a batch. Each member is counted by how it first ended, and `failed` counts the buried ones.

    `total` is final once the batch is `sealed`, which happens when its enqueue returns. `errors` lists the first
    members to be buried. `unburied` counts failed members that were later kicked or deleted, by their current state;
    there, "ready" stands for any state that is not an end.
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
        """The members that have ended at least once, counted by their current state."""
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
    """What a workflow step or a batch callback receives: earlier steps' results, or the batch's status."""

    results: tuple[StepResult, ...] = ()
    batch: BatchStatus | None = None


def member_id(group: str, member: int | str) -> str:
    return f"{group}:{member}"


def skipped_key(group: str, index: int) -> str:
    """Where the ledger keeps a step that was cancelled because one before it failed, in case that one is kicked."""
    return join_key(group, "skipped", f"{index:09}")
