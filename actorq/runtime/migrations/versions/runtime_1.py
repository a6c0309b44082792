"""The tables that every actor has."""

from actorq.runtime.schema import create_table

revision = "shell_1"
down_revision = None


def upgrade() -> None:
    create_table("outbox", number=int)
    create_table("timers", ("at",), key=str, at=float)
    create_table("leader", name=str)
    create_table("feed", key=str)
