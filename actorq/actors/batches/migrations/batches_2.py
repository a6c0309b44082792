"""The index that lists unfinished groups first, and the table of members that are no longer buried."""

from actorq.actors.batches.tables import GroupRow
from actorq.runtime.schema import create_table, rebuild_table

revision = "batches_2"
down_revision = "batches_1"


def upgrade() -> None:
    rebuild_table(GroupRow, "groups", ("created_at",), ("rank",), id=str, created_at=float, rank=str)
    create_table("unburied", key=str)
