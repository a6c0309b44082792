"""What the scheduler stores. Delays are not here: they wait in the broker's queues."""

from actorq.model.schedules import CronRule
from actorq.model.tables import Row, Table

# Starts the rank of a schedule that was removed, which sorts after every other.
REMOVED_RANK = "3"


class ScheduleRow(Row):
    """`task` is the schedule's name: that of its task, or its id if it was made at run time.

    A task's row stays when its rule is removed, so that an older message cannot bring the rule back. The others may be
    many, so they are deleted. If one does come back, the dispatcher drops it again at its first tick.
    """

    task: str
    version: int
    rule: CronRule | None
    paused: bool = False
    next_at: float = 0.0
    last_at: float = 0.0
    # As in the latest `TicksSkipped`.
    skipped_since: float = 0.0
    skipped_for: str = ""
    # For a schedule made at run time, the task that it runs.
    runs: str = ""

    @property
    def rank(self) -> str:
        urgency = "1" if self.paused else "0" if self.skipped_for else "2"
        return (REMOVED_RANK if self.rule is None else urgency) + self.task


SCHEDULES = Table("schedules", ScheduleRow, indexes=(("rank",),))

TABLES = (SCHEDULES,)
