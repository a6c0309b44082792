import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import sqlalchemy as sql

from actorq import ConfigError
from actorq.compose import all_actors
from actorq.model.settings import Retention
from actorq.model.tables import join_key, key_range
from actorq.runtime.committer import Committer, Deposed
from actorq.runtime.database import StoreError
from actorq.runtime.location import locate
from actorq.runtime.schema import describe
from actorq.runtime.sqlite import Sqlite
from actorq.runtime.store import Store
from actorq.wire.messages import Ticket, TimerFired
from actorq.wire.tables import LEADER, RUNTIME_TABLES, TIMERS, Timer
from tests.support.driver import START
from tests.support.echo import ECHO

ACTORS = all_actors(Retention())


@pytest.fixture
def open_store(location):
    with contextlib.ExitStack() as stack:

        def open_one(actor=ECHO, namespace="test"):
            return stack.enter_context(contextlib.closing(Store(actor, locate(location, namespace, actor.name))))

        yield open_one


on_postgres = pytest.mark.parametrize("location", ["postgresql"], indirect=True)


def layout(path):
    """Each table's columns and indexes, as SQLite has them."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        entries = database.execute("SELECT type, name, sql FROM sqlite_master WHERE tbl_name != 'alembic_version'")
        return {
            name: database.execute(f"PRAGMA table_info({name})").fetchall() if kind == "table" else statement
            for kind, name, statement in entries.fetchall()
        }


@pytest.mark.parametrize("name", ACTORS)
def test_migrations_give_exactly_the_declared_tables(name, tmp_path):
    engine = sql.create_engine(f"sqlite:///{tmp_path / 'declared'}", poolclass=sql.NullPool)
    describe([*RUNTIME_TABLES, *ACTORS[name].tables]).create_all(engine)

    for _ in range(2):
        Store(ACTORS[name], Sqlite(tmp_path / "migrated")).close()
        assert layout(tmp_path / "migrated") == layout(tmp_path / "declared")


def test_a_store_from_a_newer_version_is_refused_and_left_alone(open_store):
    store = open_store()
    with store.transaction():
        store._connection.exec_driver_sql("UPDATE alembic_version SET version_num = 'future'")

    with pytest.raises(ConfigError, match=r"newer actorq.*Upgrade"):
        open_store()
    assert store._connection.exec_driver_sql("SELECT * FROM alembic_version").all() == [("future",)]


def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path):
    path = tmp_path / "store"
    path.write_text("my notes\n" * 200)
    with pytest.raises(ConfigError, match=r"Cannot open the store.*ACTORQ_STORE"):
        Store(ACTORS["scheduler"], Sqlite(path))
    assert path.read_text() == "my notes\n" * 200


def test_only_its_owner_can_read_a_store(tmp_path):
    with contextlib.closing(Store(ACTORS["scheduler"], Sqlite(tmp_path / "store"))):
        assert {file.stat().st_mode & 0o777 for file in tmp_path.iterdir()} == {0o600}


@pytest.mark.parametrize("count", [1, 17, 600])
def test_any_number_of_rows_is_written_read_and_deleted(count, open_store):
    store = open_store()
    timers, rows = store.rows(TIMERS), [Timer(f"t{number}", number, b"x") for number in range(count)]
    with store.transaction():
        for row in rows:
            timers.put(row)
    with store.transaction():
        timers.load(row.key for row in rows)
        assert [timers.get(row.key) for row in rows] == rows
        for row in rows[1:]:
            timers.delete(row.key)
        assert timers.find(order_by="at") == rows[:1]


def put_timers(store, keys):
    with store.transaction():
        for key in keys:
            store.rows(TIMERS).put(Timer(key, 1.5, b""))


def timer_keys(store, **where):
    with store.transaction():
        return [row.key for row in store.rows(TIMERS).find(**where)]


def test_keys_are_in_the_order_of_their_bytes(open_store):
    store = open_store()
    members = [join_key("a", name) for name in ("B", "a", "é")]
    keys = [*members, "a", "A", "a b", "a-b", "ab", "B", "_", "é", "😀", '{"NULL",\\%s}', join_key("A", "x")]
    put_timers(store, keys)

    assert timer_keys(store) == sorted(keys, key=str.encode)
    after, until = key_range("a")
    assert timer_keys(store, after=after, until=until) == members
    with store.transaction():
        store.rows(TIMERS).delete_range(after, until)
    assert set(timer_keys(store)) == set(keys) - set(members)


def test_each_namespace_and_actor_has_its_own_tables(open_store):
    long = "n" * 63
    stores = [open_store(namespace=name) for name in ("a-b", "a_b", f"{long}1", f"{long}2")]
    stores.append(open_store(ACTORS["tags"], f"{long}1"))
    for number, store in enumerate(stores):
        put_timers(store, [str(number)])
    assert [timer_keys(store) for store in stores] == [[str(number)] for number in range(5)]


def test_replicas_that_start_at_once_all_find_the_tables(open_store):
    with ThreadPoolExecutor(8) as pool:
        stores = list(pool.map(open_store, [ACTORS["dispatcher"]] * 8))
    put_timers(stores[0], ["a"])
    assert [timer_keys(store) for store in stores] == [["a"]] * 8


def test_a_commit_that_took_effect_but_seemed_to_fail_loses_no_mail_and_no_timer(open_store, monkeypatch):
    store = open_store()
    committer, dialect = Committer(ECHO, store, START), store._connection.dialect

    def commit_unheard(connection):
        connection.commit()
        raise dialect.loaded_dbapi.OperationalError("the server closed the connection")

    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setattr(dialect, "do_commit", commit_unheard)
        committer.process([TimerFired("first"), Ticket("later", 1, START + 5)], [], START)
    committer.process([TimerFired("second")], [], START)

    assert [row.number for row in committer.take_outgoing(10, {})] == [1, 2]
    assert (committer.next_timer, committer.checkpoint.commits) == (START + 5, 2)


@on_postgres
def test_a_new_leader_does_not_wait_for_one_that_froze_in_a_transaction(open_store):
    frozen = open_store()
    old = Committer(ECHO, frozen, START)
    with pytest.raises(StoreError), frozen.transaction():
        frozen.rows(LEADER).put(frozen.rows(LEADER).get(ECHO.name))
        frozen.rows(LEADER).flush()
        frozen.rows(TIMERS).put(Timer("stale", 1, b""))
        new = Committer(ECHO, open_store(), START)

    with pytest.raises(Deposed):
        old.process([TimerFired("old")], [], START)
    new.process([TimerFired("new")], [], START)
    assert (len(new.take_outgoing(10, {})), timer_keys(frozen)) == (1, [])


@on_postgres
def test_a_row_that_postgresql_cannot_hold_is_the_transactions_fault_and_no_outage(open_store):
    store = open_store()
    for key in ("a\0b", "".join(map(str, range(5000)))):
        with pytest.raises(ValueError, match="cannot hold"):
            put_timers(store, [key])
    assert timer_keys(store) == []


@on_postgres
def test_postgresql_compresses_a_large_row_with_lz4(open_store, location):
    store = open_store()
    with store.transaction():
        store.rows(TIMERS).put(Timer("large", 1, b"again and " * 10_000))
    with psycopg.connect(location) as database:
        query = f"SELECT pg_column_compression(data) FROM actorq_test_{ECHO.name}.{TIMERS.name}"
        assert database.execute(query).fetchall() == [("lz4",)]


@on_postgres
def test_a_schema_made_by_an_administrator_needs_no_right_to_create_one(location):
    user = location.rpartition("/")[2]
    database = locate(location.replace("postgres@", f"{user}@"), "test", ECHO.name)
    with psycopg.connect(location, autocommit=True) as admin:
        admin.execute(f"CREATE ROLE {user} LOGIN")
        with pytest.raises(ConfigError, match="permission denied"):
            Store(ECHO, database)
        admin.execute(f"CREATE SCHEMA actorq_test_scheduler AUTHORIZATION {user}")
    with contextlib.closing(Store(ECHO, database)) as store:
        assert timer_keys(store) == []


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:s3cret@{server}/nowhere",
        "postgresql://me:s3cret@{server}/postgres?sslmod=require",
        "postgresql://me:s3cret@{server}/postgres?sslmode=sure",
        "postgresql://me:a@s3cret@{server}/postgres",
        "postgresql://me:s3cret/a@{server}/postgres",
        "postgresql://me:s3cret%zz@{server}/postgres",
        "postgresql://me:s3cret",
        "postgresql:/me:s3cret@{server}/postgres",
        "mysql://me:s3cret@{server}/postgres",
        "host=127.0.0.1 password=s3cret",
    ],
)
def test_a_wrong_url_is_refused_without_its_password(url, postgres_node):
    with pytest.raises(ConfigError, match="ACTORQ_STORE") as refusal:
        Store(ECHO, locate(url.format(server=f"127.0.0.1:{postgres_node.port}"), "test", ECHO.name))
    assert "s3cret" not in str(refusal.value)


@on_postgres
def test_a_database_that_is_read_only_is_named_with_the_setting_to_change(location):
    with pytest.raises(StoreError, match="default_transaction_read_only"):
        Store(ECHO, locate(f"{location}?options=-cdefault_transaction_read_only%3Don", "test", ECHO.name))


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        (":memory:", "cannot be in memory"),
        ("file::memory:?cache=shared", "cannot be in memory"),
        ("sqlite:actorq.db", "must be a folder"),
        ('"/var/lib/actorq"', "without quotes"),
        ("db.internal:5432/jobs", "starts with postgresql://"),
        ("host=db dbname=jobs", "starts with postgresql://"),
        ("$DIR", r"holds \$DIR, which nothing has expanded"),
        ("${DATA}/actorq", r"holds \$\{DATA\}"),
        ("/mnt/$(POD_NAME)", r"holds \$\(POD_NAME\)"),
        ("%APPDATA%/actorq", "holds %APPDATA%"),
        ("{{ store }}", "nothing has expanded"),
        ("~no-such-user/actorq", "names no user's home"),
    ],
)
def test_what_was_not_meant_as_a_folder_is_refused_with_the_cause(location, cause):
    with pytest.raises(ConfigError, match=f"ACTORQ_STORE.*{cause}"):
        locate(location, "test", "tags")


def test_a_folder_with_an_odd_name_is_used_if_it_exists_or_is_plainly_a_path(tmp_path):
    (tmp_path / "$DIR").mkdir()
    for name in ("$DIR", "c$", "50% full", "12:30"):
        assert locate(str(tmp_path / name), "test", "tags").path.parent == tmp_path / name


def test_a_sqlite_that_is_too_old_is_refused_at_the_start(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 31, 1))
    with pytest.raises(ConfigError, match=r"needs SQLite 3\.32 or later"):
        locate(str(tmp_path), "test", "tags")
