"""The first tables of the dispatcher actor."""

import sqlalchemy as sql
from alembic import op

revision = "dispatcher_1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("state", sql.Text, nullable=False),
        sql.Column("queue", sql.Text, nullable=False),
        sql.Column("moved", sql.BigInteger, nullable=False),
        sql.Column("holder", sql.Text),
        sql.Column("changed_at", sql.Double, nullable=False),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    is_set = sql.text("holder IS NOT NULL")
    op.create_index("jobs_by_holder", "jobs", ["holder", "changed_at"], sqlite_where=is_set, postgresql_where=is_set)
    op.create_index("jobs_by_state", "jobs", ["state", "queue", "moved"])
    op.create_table(
        "queues", sql.Column("name", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
    op.create_table(
        "workers", sql.Column("name", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
    op.create_table(
        "catalogues",
        sql.Column("digest", sql.Text, primary_key=True),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "tasks",
        sql.Column("name", sql.Text, primary_key=True),
        sql.Column("scheduled_by", sql.Text),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    is_set = sql.text("scheduled_by IS NOT NULL")
    op.create_index("tasks_by_scheduled_by", "tasks", ["scheduled_by"], sqlite_where=is_set, postgresql_where=is_set)
    op.create_table(
        "tallies", sql.Column("task", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
    op.create_table(
        "runs", sql.Column("task", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
    op.create_table(
        "unique_keys",
        sql.Column("key", sql.Text, primary_key=True),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    op.create_table(
        "aliases",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("at", sql.Double, nullable=False),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    op.create_index("aliases_by_at", "aliases", ["at"])
    op.create_table(
        "outputs", sql.Column("key", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
    op.create_table(
        "sweeps",
        sql.Column("id", sql.Text, primary_key=True),
        sql.Column("posted_at", sql.Double),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    is_set = sql.text("posted_at IS NOT NULL")
    op.create_index("sweeps_by_posted_at", "sweeps", ["posted_at"], sqlite_where=is_set, postgresql_where=is_set)
    op.create_table(
        "cutoffs", sql.Column("key", sql.Text, primary_key=True), sql.Column("data", sql.LargeBinary, nullable=False)
    )
    op.create_table(
        "outstanding",
        sql.Column("key", sql.Text, primary_key=True),
        sql.Column("holder", sql.Text),
        sql.Column("lane", sql.Text, nullable=False),
        sql.Column("number", sql.BigInteger, nullable=False),
        sql.Column("data", sql.LargeBinary, nullable=False),
    )
    is_set = sql.text("holder IS NOT NULL")
    op.create_index("outstanding_by_holder", "outstanding", ["holder"], sqlite_where=is_set, postgresql_where=is_set)
    op.create_index("outstanding_by_lane", "outstanding", ["lane", "number"])
