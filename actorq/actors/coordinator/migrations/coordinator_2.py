"""The table by which a purge finds the gates that were named after a job's arguments."""

from actorq.runtime.schema import create_table

revision = "coordinator_2"
down_revision = "coordinator_1"


def upgrade() -> None:
    create_table("last_uses", ("job",), gate=str, job=str)
