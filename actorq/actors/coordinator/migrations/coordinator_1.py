"""The first tables of the coordinator actor."""

from actorq.runtime.schema import create_table

revision = "coordinator_1"
down_revision = None


def upgrade() -> None:
    create_table("gates", key=str)
    create_table("lines", ("gate", "place"), key=str, gate=str, place=int)
    create_table("waiters", ("line", "place"), id=str, line=str | None, place=int)
    create_table("permits", ("audit_at",), id=str, audit_at=float)
    create_table("heard", sender=str)
