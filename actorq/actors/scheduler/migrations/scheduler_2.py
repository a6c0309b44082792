"""The index that lists skipped and paused schedules first."""

from actorq.actors.scheduler.tables import ScheduleRow
from actorq.runtime.schema import rebuild_table

revision = "scheduler_2"
down_revision = "scheduler_1"


def upgrade() -> None:
    rebuild_table(ScheduleRow, "schedules", ("rank",), task=str, rank=str)
