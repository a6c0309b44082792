"""A table's SQL form: its key, its indexed fields, and the whole row as MessagePack in `data`."""

import threading
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import Any

import msgspec
import sqlalchemy as sql

from actorq.model.errors import ConfigError
from actorq.model.tables import Row, Table

MIGRATIONS = Path(__file__).with_name("migrations")
REBUILT_AT_ONCE = 200

_ALEMBIC = threading.Lock()  # It keeps the running migration in a global.


def describe(tables: Iterable[Table[Any]]) -> sql.MetaData:
    metadata = sql.MetaData()
    for table in tables:
        fields = {field.name: field.type for field in msgspec.structs.fields(table.row)}
        key = next(iter(fields))
        names = dict.fromkeys([key, *(name for index in table.indexes for name in index)])
        _sql_table(metadata, table.name, {name: fields.get(name, str) for name in names}, table.indexes)
    return metadata


def create_table(name: str, /, *indexes: tuple[str, ...], **columns: Any) -> None:
    """For a migration, which spells out the columns since the row's class will change. The key comes first."""
    from alembic import op

    _sql_table(sql.MetaData(), name, columns, indexes).create(op.get_bind())


def rebuild_table(row: type[Row], name: str, /, *indexes: tuple[str, ...], **columns: Any) -> None:
    """As `create_table`, for one that exists. Each row is read as `row`, which gives the values of the new columns."""
    from alembic import op

    connection = op.get_bind()
    op.execute(f'CREATE TABLE rebuilding AS SELECT data FROM "{name}"')
    op.drop_table(name)
    table = _sql_table(sql.MetaData(), name, columns, indexes)
    table.create(connection)
    stored = sql.text("SELECT data FROM rebuilding").execution_options(yield_per=REBUILT_AT_ONCE)
    for some in connection.scalars(stored).partitions(REBUILT_AT_ONCE):
        rows = ((msgspec.msgpack.decode(data, type=row), data) for data in some)
        values = [{column: getattr(each, column) for column in columns} | {"data": data} for each, data in rows]
        connection.execute(table.insert(), values)
    op.drop_table("rebuilding")


def _sql_table(
    metadata: sql.MetaData, name: str, kinds: dict[str, Any], indexes: Iterable[tuple[str, ...]]
) -> sql.Table:
    columns = [_column(field, kind, not position) for position, (field, kind) in enumerate(kinds.items())]
    table = sql.Table(name, metadata, *columns, sql.Column("data", sql.LargeBinary, nullable=False))
    for index in indexes:
        # Rows that leave an optional field unset stay out of its index, and cost it nothing.
        first = table.c[index[0]]
        where = first.is_not(None) if first.nullable else None
        fields = (table.c[field] for field in index)
        sql.Index(f"{name}_by_{index[0]}", *fields, sqlite_where=where, postgresql_where=where)
    return table


def _column(name: str, kind: Any, is_key: bool) -> sql.Column[Any]:
    optional = kind in (str | None, int | None, float | None)
    column_type = (
        sql.BigInteger if kind in (int, int | None) else sql.Double if kind in (float, float | None) else sql.Text
    )
    return sql.Column(name, column_type, primary_key=is_key, nullable=optional, autoincrement=False)


def migrate(connection: sql.Connection, actor_package: str) -> None:
    """Bring the runtime's tables and the actor's up to date. Each has its own line of Alembic revisions."""
    from alembic import command, config, util

    folders = [MIGRATIONS / "versions", *([resources.files(actor_package) / "migrations"] if actor_package else [])]
    settings = config.Config(attributes={"connection": connection})
    settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    for name in ("path_separator", "version_path_separator"):  # Alembic 1.16 renamed it.
        settings.set_main_option(name, "newline")
    settings.set_main_option("version_locations", "\n".join(map(str, folders)).replace("%", "%%"))
    try:
        with _ALEMBIC:
            command.upgrade(settings, "heads")
    except util.CommandError as error:
        raise ConfigError(
            f"The store was written by a newer actorq or another actor ({error}). Upgrade actorq."
        ) from None
