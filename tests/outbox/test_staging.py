import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import MetaData, select
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine
from sqlalchemy.orm import Session, scoped_session, sessionmaker

from actorq import Client, ConfigError
from actorq.outbox import Outbox, outbox_table
from actorq.outbox.database import open_engine
from actorq.wire.codec import decode_job
from tests.apps.arithmetic import add
from tests.outbox.conftest import rows_left


def staged(engine, outbox):
    with engine.connect() as connection:
        return list(map(decode_job, connection.scalars(select(outbox.table.c.message).order_by("id"))))


def async_engine(engine):
    driver = {"sqlite": "sqlite+aiosqlite", "postgresql": "postgresql+psycopg"}[engine.name]
    return create_async_engine(engine.url.set(drivername=driver))


def test_only_what_a_session_or_a_connection_commits_is_staged(engine, outbox):
    kept = []
    for transaction in (Session(engine), scoped_session(sessionmaker(engine)), engine.connect()):
        outbox.stage_sync(transaction, add.bind(1, 1))
        outbox.stage_many_sync(transaction, [add.bind(1, 1)])
        transaction.rollback()
        kept.append(outbox.stage_sync(transaction, add.bind(2, 2)).id)
        savepoint = transaction.begin_nested()
        outbox.stage_sync(transaction, add.bind(3, 3))
        savepoint.rollback()
        assert rows_left(engine, outbox) == len(kept) - 1
        transaction.commit()
        transaction.close()
    assert [job.id for job in staged(engine, outbox)] == kept


@pytest.mark.anyio
async def test_only_what_an_async_session_or_connection_commits_is_staged(engine, outbox):
    awaited, kept = async_engine(engine), []
    for transaction in (AsyncSession(awaited), await awaited.connect()):
        await outbox.stage(transaction, add.bind(1, 1))
        assert await outbox.stage_many(transaction, (add.bind(1, number) for number in range(1001))) == 1001
        await transaction.rollback()
        kept.append((await outbox.stage(transaction, add.bind(2, 2))).id)
        await transaction.commit()
        with pytest.raises(ConfigError, match=r"await outbox\.stage\("):
            outbox.stage_sync(transaction, add.bind(1, 1))
        await transaction.close()
    await awaited.dispose()
    assert [job.id for job in staged(engine, outbox)] == kept


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_options_and_calls_by_name_are_staged_and_mistakes_name_their_fix(engine, outbox):
    client = Client()
    with Session(engine) as session:
        Outbox(client).stage_sync(session, client.bind("add", {"a": 2**70, "b": 1}, id="order-7", delay=60))
        with pytest.raises(ConfigError, match="stage_sync"):
            outbox.stage(session, add.bind(1, 1))
        with pytest.raises(ConfigError, match="bind"):
            outbox.stage_sync(session, add)
        with pytest.raises(ConfigError, match="Session or Connection"):
            outbox.stage_sync(engine, add.bind(1, 1))
        session.commit()
    (job,) = staged(engine, outbox)
    assert (job.id, job.args, job.due_at) == ("order-7", b'{"a":%d,"b":1}' % 2**70, job.enqueued_at + 60)


def test_the_table_joins_the_users_metadata_so_that_alembic_finds_it(database):
    metadata, engine = MetaData(), open_engine(database, create=True)
    assert Outbox(Client(), metadata, table="jobs_out").table is outbox_table(metadata, "jobs_out")
    with engine.begin() as connection:
        ((change, table),) = compare_metadata(MigrationContext.configure(connection), metadata)
        assert (change, table.name) == ("add_table", "jobs_out")
        metadata.create_all(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


@pytest.mark.parametrize(
    "url", ["hunter2", "mysql://jo:hunter2@db.invalid/x", "postgresql://jo:a@hunter2@db.invalid/x", "sqlite://"]
)
def test_a_bad_database_url_is_refused_without_being_quoted(url):
    with pytest.raises(ConfigError) as error:
        open_engine(url)
    assert "hunter2" not in str(error.value)


def test_a_url_may_end_in_a_line_break_and_a_bad_option_in_it_is_refused(tmp_path):
    assert open_engine(f"sqlite:///{tmp_path}/shop.db\n", create=True).url.database == f"{tmp_path}/shop.db"
    with pytest.raises(ConfigError, match="cannot be read"):
        open_engine(f"sqlite:///{tmp_path}/shop.db?timeout=5s", create=True)
