"""The tables for order, fairness and priority."""

from actorq.runtime.schema import create_table

revision = "dispatcher_3"
down_revision = "dispatcher_2"


def upgrade() -> None:
    create_table("order_lines", ("rank",), key=str, rank=str)
    create_table("backlogs", key=str)
    create_table("tenants", ("rank",), key=str, rank=str)
