"""What the dispatcher stores of durable functions."""

from typing import Literal

from msgspec import field

from actorq.model.steps import Awaited, SavedSignal, SavedStep
from actorq.model.tables import Row, Table, join_key


class StepLogRow(Row):
    """What a job's steps and signals add up to. It is apart from the job's row, which may be large, and may outlast it.

    Its key is a number of its own, so a later job with the same id finds none of this.
    """

    key: str
    job: str
    seed: bytes = b""
    last_number: int = 0
    # For each group of children, how many have not ended.
    children: dict[int, int] = field(default_factory=dict)
    awaited: Awaited | None = None
    # By name.
    unread: dict[str, int] = field(default_factory=dict)
    unread_bytes: int = 0
    has_signals: bool = False
    # The step that was called with other arguments than were saved.
    changed: str = ""
    # The newest step that has an undo task. Each leads to the one before it.
    newest_undo: int = 0
    # The job has ended badly, and its children or its undo jobs have not all ended.
    is_undoing: bool = False
    # The children up to this step have been cancelled.
    cancelled_until: int = 0
    next_undo: int = 0
    undo_job: str = ""
    # A kick forgets the steps from this one on.
    undone_from: int = 0
    # The job's tags, by which a purge finds its undo jobs.
    stamps: dict[str, int] | None = None
    # What has become of the job, to be done to all of this once nothing is being undone.
    disposal: Literal["", "prune", "purge"] = ""

    @property
    def has_what_it_awaits(self) -> bool:
        awaited = self.awaited or Awaited()
        return any(name in self.unread for name in awaited.signals) or not self.children.keys() >= set(awaited.groups)


class StepRow(Row):
    key: str
    step: SavedStep
    previous_undo: int = 0
    undo_state: Literal["undoing", "undone", "undo failed"] | None = None


class SignalRow(Row):
    """It stays after it is read, so that its id is known and a kick can make it unread."""

    key: str
    number: int
    signal: SavedSignal
    # The key of its log, while it is unread.
    unread_in: str | None


def step_key(log: str, number: int) -> str:
    return join_key(log, f"{number:09}")


STEP_LOGS = Table("step_logs", StepLogRow)
STEPS = Table("steps", StepRow)
SIGNALS = Table("signals", SignalRow, indexes=(("unread_in", "number"),))
