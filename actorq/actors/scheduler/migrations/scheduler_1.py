"""The first tables of the scheduler actor."""

from actorq.runtime.schema import create_table

revision = "scheduler_1"
down_revision = None


def upgrade() -> None:
    create_table("schedules", task=str)
