"""The tables of durable functions."""

from actorq.runtime.schema import create_table

revision = "dispatcher_4"
down_revision = "dispatcher_3"


def upgrade() -> None:
    create_table("step_logs", key=str)
    create_table("steps", key=str)
    create_table("signals", ("unread_in", "number"), key=str, unread_in=str | None, number=int)
