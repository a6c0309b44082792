"""The first tables of the coordinator actor."""

import sqlalchemy as sql
from alembic import op

revision = "coordinator_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "gates", sql.Column("key", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
    op.create_table(
        "lines",
        sql.Column("key", sql.Text, primary_key=True),
        sql.Column("gate", sql.Text, nullable=False),
        sql.Column("place", sql.BigInteger, nullable=False),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    op.create_index("lines_by_gate", "lines", ["gate", "place"])
    op.create_table(
        "waiters",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("line", sql.Text),
        sql.Column("place", sql.BigInteger, nullable=False),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    is_set = sql.text("line IS NOT NULL")
    op.create_index("waiters_by_line", "waiters", ["line", "place"], sqlite_where=is_set, postgresql_where=is_set)
    op.create_table(
        "permits",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("audit_at", sql.Double, nullable=False),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    op.create_index("permits_by_audit_at", "permits", ["audit_at"])
    op.create_table(
        "heard", sql.Column("sender", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
