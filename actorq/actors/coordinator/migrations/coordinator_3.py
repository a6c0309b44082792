"""The index that lists the longest lines first."""

from actorq.actors.coordinator.tables import GateRow
from actorq.runtime.schema import rebuild_table

revision = "coordinator_3"
down_revision = "coordinator_2"


def upgrade() -> None:
    rebuild_table(GateRow, "gates", ("rank",), key=str, rank=str)
