"""The first tables of the tags actor."""

from actorq.runtime.schema import create_table

revision = "tags_1"
down_revision = None


def upgrade() -> None:
    create_table("members", ("live", "key"), key=str, live=str | None)
    create_table("tags", tag=str)
    create_table("cancels", tag=str)
    create_table("lifted", key=str)
