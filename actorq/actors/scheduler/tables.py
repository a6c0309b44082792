"""What the scheduler stores. Delays are not here: they wait in the broker's queues."""

from actorq.model.schedules import CronRule
from actorq.model.tables import Row, Table

# Starts the rank of a schedule that was removed, which sorts after every other.
REMOVED_RANK = "3"


class ScheduleRow(Row):
    """A row stays when its rule is removed, so that an older message cannot bring the rule back."""

    task: str
    version: int
    rule: CronRule | None
    paused: bool = False
    next_at: float = 0.0
    last_at: float = 0.0
    # As in the latest `TicksSkipped`.
    skipped_since: float = 0.0
    skipped_for: str = ""

    @property
    def rank(self) -> str:
        urgency = "1" if self.paused else "0" if self.skipped_for else "2"
        return (REMOVED_RANK if self.rule is None else urgency) + self.task


SCHEDULES = Table("schedules", ScheduleRow, indexes=(("rank",),))

TABLES = (SCHEDULES,)
