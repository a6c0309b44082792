"""The table by which tenants take turns at a gate."""

from actorq.runtime.schema import create_table

revision = "coordinator_4"
down_revision = "coordinator_3"


def upgrade() -> None:
    create_table("gate_tenants", key=str)
