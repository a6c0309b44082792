"""The first tables of the dispatcher actor."""

from actorq.runtime.schema import create_table

revision = "dispatcher_1"
down_revision = None


def upgrade() -> None:
    job = {"id": str, "state": str, "queue": str, "moved": int, "holder": str | None, "changed_at": float}
    create_table("jobs", ("state", "queue", "moved"), ("holder", "changed_at"), **job)
    create_table("queues", name=str)
    create_table("workers", name=str)
    create_table("catalogues", digest=str)
    create_table("tasks", ("scheduled_by",), name=str, scheduled_by=str | None)
    create_table("tallies", task=str)
    create_table("runs", task=str)
    create_table("unique_keys", key=str)
    create_table("aliases", ("at",), id=str, at=float)
    create_table("outputs", key=str)
    create_table("sweeps", ("posted_at",), id=str, posted_at=float | None)
    create_table("cutoffs", key=str)
    create_table("outstanding", ("holder",), ("lane", "number"), key=str, holder=str | None, lane=str, number=int)
