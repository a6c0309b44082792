"""The tables for schedules that are made at run time."""

from actorq.runtime.schema import create_table

revision = "dispatcher_5"
down_revision = "dispatcher_4"


def upgrade() -> None:
    create_table("scheduled_calls", id=str)
    create_table("schedule_tags", key=str)
