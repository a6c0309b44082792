"""The index that lists the largest tags first."""

from actorq.actors.tags.tables import TagRow
from actorq.runtime.schema import rebuild_table

revision = "tags_2"
down_revision = "tags_1"


def upgrade() -> None:
    rebuild_table(TagRow, "tags", ("rank",), tag=str, rank=str)
