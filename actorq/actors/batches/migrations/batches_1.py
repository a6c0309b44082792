"""The first tables of the batches actor."""

from actorq.runtime.schema import create_table

revision = "batches_1"
down_revision = None


def upgrade() -> None:
    create_table("groups", ("created_at",), id=str, created_at=float)
    create_table("marks", key=str)
    create_table("setbacks", key=str)
    create_table("edges", key=str)
    create_table("waiters", id=str)
