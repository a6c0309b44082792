"""Actors, the outbox and SQL scripts behind PgBouncer."""

import contextlib

import psycopg
import pytest

from actorq import ConfigError
from actorq.outbox import Outbox
from actorq.outbox.database import open_engine
from actorq.runtime.committer import Committer, Deposed
from actorq.runtime.database import StoreError
from actorq.runtime.location import locate
from actorq.runtime.store import Store
from actorq.wire.messages import TimerFired
from actorq.wire.tables import TIMERS, Timer
from devkit.pgbouncer import PgBouncer
from tests.apps.arithmetic import add, app
from tests.support.driver import START
from tests.support.echo import ECHO

SESSION_STATE = """
SELECT name FROM pg_settings WHERE source = 'session' AND name != 'application_name'
UNION ALL SELECT statement FROM pg_prepared_statements
UNION ALL SELECT 'a lock' FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


def open_store(url):
    return contextlib.closing(Store(ECHO, locate(url, "test", ECHO.name)))


def test_actors_a_relay_and_a_script_share_one_session_with_the_application_and_leave_nothing_in_it(
    fleet, postgres_url
):
    with PgBouncer(postgres_url, {"default_pool_size": "1"}) as pooler:
        outbox, engine = Outbox(fleet.use(app)), open_engine(pooler.url)
        outbox.table.create(engine)
        fleet.actors(env={"ACTORQ_STORE": pooler.url})
        fleet.worker("tests.apps.arithmetic:app")
        fleet.start("outbox", "relay", "--database", pooler.url)
        (fleet.folder / "count.sql").write_text("SELECT 1;" * 10)
        assert fleet.cli("scripts", "run", "count.sql", env={"ACTORQ_SCRIPTS_DSN": pooler.url}).returncode == 0
        for number in range(8):  # psycopg prepares a statement that it has sent five times.
            with engine.begin() as connection:
                job = outbox.stage_sync(connection, add.bind(number, 1))
            fleet.await_counts(done=number + 1)
        engine.dispose()

        assert job.result_sync(timeout=60) == 8
        with psycopg.connect(pooler.url) as application:
            assert application.execute(SESSION_STATE).fetchall() == []
            tables = application.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
            assert tables.fetchall() == [("actorq_outbox",)]


def test_a_new_leader_behind_a_pooler_ends_the_old_ones_transaction(postgres_url):
    with PgBouncer(postgres_url) as pooler, open_store(pooler.url) as frozen, open_store(pooler.url) as store:
        old = Committer(ECHO, frozen, START)
        with pytest.raises(StoreError), frozen.transaction():
            frozen.rows(TIMERS).put(Timer("stale", 1, b""))
            new = Committer(ECHO, store, START)
        with pytest.raises(Deposed):
            old.process([TimerFired("old")], [], START)
        new.process([TimerFired("new")], [], START)
        with open_store(postgres_url) as direct:
            assert direct.peek(TIMERS, "stale") is None
            assert len(Committer(ECHO, direct, START).take_outgoing(10, {})) == 1


def test_a_store_outlasts_a_restart_of_its_pooler(postgres_url):
    with PgBouncer(postgres_url) as pooler, open_store(pooler.url) as store:
        with store.transaction():
            store.rows(TIMERS).put(timer := Timer("kept", 1, b""))
        pooler.kill()
        for _ in range(2):  # On the connection that was cut, and then on none.
            with pytest.raises(StoreError):
                store.peek(TIMERS, "kept")
        pooler.start()
        assert store.peek(TIMERS, "kept") == timer


@pytest.mark.parametrize(
    ("config", "suffix", "error", "setting"),
    [
        ({"pool_mode": "statement"}, "", ConfigError, "pool_mode"),
        ({}, "_typo", ConfigError, r"\[databases\]"),
        ({}, "?options=-cjit%3Doff", ConfigError, "ignore_startup_parameters"),
        ({}, "?sslmode=require", ConfigError, "sslmode"),
        ({"max_client_conn": "0"}, "", StoreError, "Raise the pooler's max_client_conn"),
    ],
)
def test_a_pooler_that_cannot_serve_is_named_with_the_setting_to_change(postgres_url, config, suffix, error, setting):
    with PgBouncer(postgres_url, config) as pooler, pytest.raises(error, match=f"at 127.0.0.1.*{setting}"):
        open_store(pooler.url + suffix)
