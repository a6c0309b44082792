"""The shop's own database. Only the outbox in it is actorq's."""

import os

from sqlalchemy import Column, DateTime, Integer, MetaData, Table, Text, create_engine

URL = os.environ.get("SHOP_DATABASE", "sqlite:///shop.db")

engine = create_engine(URL)
metadata = MetaData()

sales = Table(
    "sales",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("user_id", Integer, nullable=False, index=True),
    Column("cents", Integer, nullable=False),
)

best_customers = Table(
    "best_customers",
    metadata,
    Column("user_id", Integer, primary_key=True, autoincrement=False),
    Column("cents", Integer, nullable=False),
)

reports = Table("reports", metadata, Column("name", Text, primary_key=True), Column("made_at", DateTime))
