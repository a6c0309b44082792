"""The tables of failures and their causes. A timer fills them with the jobs that are in the ledger already."""

import msgspec
import sqlalchemy as sql
from alembic import op

from actorq.runtime.schema import create_table

revision = "dispatcher_2"
down_revision = "dispatcher_1"


def upgrade() -> None:
    create_table("causes", ("rank",), id=str, rank=str)
    create_table("failures", ("cause", "moved"), id=str, cause=str, moved=int)
    if op.get_bind().execute(sql.text("SELECT 1 FROM jobs LIMIT 1")).first():
        encode = msgspec.msgpack.encode
        timer = {"key": "causes ", "at": 1.0, "data": encode(["causes ", 1.0, encode([51, "causes", ""])])}
        op.get_bind().execute(sql.table("timers", *map(sql.column, timer)).insert(), timer)
