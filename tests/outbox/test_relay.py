import asyncio
import json
import socket
import sqlite3
import threading
from datetime import UTC, datetime

import anyio.to_thread
import msgspec
import pytest
from sqlalchemy import select, text

from actorq import App, BrokerUnreachable, Client, ConfigError, EnqueueRefused
from actorq.link.tasks import in_background
from actorq.outbox import Outbox, Relay
from actorq.outbox.database import DatabaseAway, open_engine
from actorq.testing import Harness
from devkit.waiting import wait_until
from tests.apps.arithmetic import add, app
from tests.outbox.conftest import rows_left
from tests.outbox.test_staging import async_engine, staged

# A relay can then publish, but cannot note that it has.
FORBID_DELETES = {
    "sqlite": "CREATE TRIGGER keep BEFORE DELETE ON actorq_outbox BEGIN SELECT RAISE(ABORT, 'kept'); END",
    "postgresql": """
        CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'kept'; END$$;
        CREATE TRIGGER keep BEFORE DELETE ON actorq_outbox EXECUTE FUNCTION keep()""",
}
ALLOW_DELETES = {"sqlite": "DROP TRIGGER keep", "postgresql": "DROP TRIGGER keep ON actorq_outbox"}


def stage(engine, outbox, call):
    with engine.begin() as connection:
        return outbox.stage_sync(connection, call)


def test_a_commit_gives_one_job_through_a_killed_relay_and_with_several(working, database, engine, outbox):
    done = working.client.stats()["default"].done
    with engine.begin() as connection:
        connection.execute(text(FORBID_DELETES[engine.name]))
        outbox.stage_many_sync(connection, (add.bind(number, 0) for number in range(2500)))
    ids = [job.id for job in staged(engine, outbox)]
    command = ["outbox", "relay", "--database", database, "--lease", "1"]
    killed = working.start(*command)
    working.await_log(killed, "Cannot relay the outbox, and will keep trying. kept.")
    working.kill(killed)
    assert working.client.job(ids[0]).result(timeout=60) == 0
    assert rows_left(engine, outbox) == 2500

    with engine.begin() as connection:
        connection.execute(text(ALLOW_DELETES[engine.name]))
    relays = [working.start(*command) for _ in range(2)]
    with engine.connect() as connection:
        ghost = outbox.stage_sync(connection, add.bind(-1, -1))
        connection.rollback()
    for relay in relays:
        working.await_log(relay, "The outbox relay is running")
    ids += [stage(engine, outbox, add.bind(number, 1)).id for number in range(50)]
    assert wait_until(lambda: not rows_left(engine, outbox), timeout=60)
    working.await_counts(done=done + len(ids), ready=0, running=0)

    ours = {*ids, ghost.id}
    assert sorted(line["id"] for line in working.journal.read("added") if line["id"] in ours) == sorted(ids)
    for relay in relays:
        relay.popen.terminate()
        assert relay.popen.wait(30) == 0


@pytest.mark.parametrize("by_name", [False, True], ids=["typed", "by name"])
def test_a_relay_does_not_send_a_job_ahead_of_those_of_its_key_that_another_relay_holds(engine, by_name, monkeypatch):
    monkeypatch.setattr("actorq.outbox.relay.CLAIM_LIMIT", 3)
    ran, outbox = [], Outbox(ordered := App())
    note = ordered.task(lambda key, number: ran.append(f"{key}{number}"), name="note", order_by="{key}")
    with Harness(ordered) as harness:
        for key, number in [("a", 1), ("b", 1), ("a", 2), ("a", 3), ("a", 4), ("a", 5), ("a", 6)]:
            call = ordered.bind("note", {"key": key, "number": number}) if by_name else note.bind(key, number)
            stage(engine, outbox, call)
        with engine.begin() as connection:
            first, *_ = slow = outbox.entries.claim(connection, "slow", limit=5)
            outbox.entries.fail(connection, [first], retry_at=datetime.now(UTC), reason="refused")

        assert Relay(outbox, engine).drain_sync() == 3
        harness.drain_sync()
        assert [each for each in ran if each != "b1"] == ["a1", "a2", "a3", "a4", "a5", "a6"]

        with engine.begin() as connection:
            assert outbox.entries.fail(connection, slow, retry_at=datetime.now(UTC), reason="refused") == 4
        Relay(outbox, engine).drain_sync()
        harness.drain_sync()
        assert len(ran) == 7


def test_a_relay_that_sends_another_relays_job_by_name_sends_the_older_ones_of_that_line_too(engine):
    ran, outbox = [], Outbox(ordered := App())
    note = ordered.task(lambda key, number: ran.append(f"{key}{number}"), name="note", order_by="{key}")
    with Harness(ordered) as harness:
        for call in note.bind("a", 1), ordered.bind("note", {"key": "a", "number": 2}), note.bind("b", 1):
            stage(engine, outbox, call)
        with engine.begin() as connection:
            outbox.entries.claim(connection, "slow", limit=2)
        Relay(outbox, engine).drain_sync()
        harness.drain_sync()
    assert [each for each in ran if each != "b1"] == ["a1", "a2"]


@pytest.mark.anyio
async def test_a_relay_runs_inside_an_async_service(working, engine, outbox):
    awaited = async_engine(engine)
    async with Relay(outbox, awaited).running():
        async with awaited.begin() as connection:
            job = await outbox.stage(connection, add.bind(2, 3))
        assert await wait_for_result(job, engine, outbox) == 5
    await awaited.dispose()


async def wait_for_result(job, engine, outbox):
    assert await anyio.to_thread.run_sync(lambda: wait_until(lambda: not rows_left(engine, outbox), timeout=60))
    return await job.result(timeout=60)


@pytest.mark.parametrize("database", ["postgresql"], indirect=True)
def test_a_relay_in_a_thread_outlasts_the_loss_of_its_database_connections(working, engine, outbox):
    stop = threading.Event()
    own = open_engine(str(engine.url.update_query_dict({"application_name": "relay"})))
    thread = threading.Thread(target=Relay(outbox, own).run_sync, args=[stop])
    thread.start()
    try:
        for number in range(2):
            job = stage(engine, outbox, add.bind(number, 1))
            assert wait_until(lambda: not rows_left(engine, outbox), timeout=60)
            assert job.result_sync(timeout=60) == number + 1
            with engine.connect() as connection:
                cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'relay'"
                assert connection.scalars(text(cut)).all()
    finally:
        stop.set()
        thread.join()
        own.dispose()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_row_that_cannot_be_read_is_kept_with_its_reason_and_stops_nothing(working, database, engine, outbox):
    *_, good = [stage(engine, outbox, add.bind(1, number)) for number in range(3)]
    row = outbox.table.c
    with engine.begin() as connection:
        fields = msgspec.msgpack.decode(connection.scalar(select(row.message).where(row.id == 2)))
        for number, message in enumerate([b"junk", msgspec.msgpack.encode([*fields, "from a newer version"])], 1):
            connection.execute(outbox.table.update().where(row.id == number).values(message=message))

    assert working.cli("outbox", "relay", "--database", database, "--exit-when-empty").stdout == "Published 1.\n"

    assert good.result_sync(timeout=60) == 3
    status = working.cli("outbox", "status", "--json", env={"ACTORQ_OUTBOX_DATABASE": database})
    backlog = json.loads(status.stdout)[working.namespace]
    assert (backlog["waiting"], backlog["failed"]) == (2, 2)
    assert "can read" in backlog["reason"]


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_rows_wait_for_a_broker_that_is_away_or_refuses_them(working, engine, outbox, monkeypatch):
    job = stage(engine, outbox, add.bind(4, 4))
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        cut_off = Client(f"amqp://127.0.0.1:{nobody.getsockname()[1]}/", namespace=working.namespace)
        with cut_off, pytest.raises(BrokerUnreachable):
            Relay(Outbox(cut_off), engine).drain_sync()

    async def refuse_once_the_lease_has_been_extended(shipment):
        def leased_until():
            with engine.connect() as connection:
                return connection.scalar(select(outbox.table.c.available_at))

        first = leased_until()
        assert await anyio.to_thread.run_sync(lambda: wait_until(lambda: leased_until() > first, timeout=30))
        raise EnqueueRefused("The queue is full.")

    with monkeypatch.context() as patch, pytest.raises(EnqueueRefused):
        patch.setattr(app.transport(), "send_jobs", refuse_once_the_lease_has_been_extended)
        Relay(outbox, engine, lease=0.2).drain_sync()
    with engine.connect() as connection:
        assert outbox.entries.backlogs(connection)[working.namespace].reason == "The queue is full."

    assert Relay(outbox, engine).drain_sync() == 1
    assert job.result_sync(timeout=60) == 8


def test_a_missing_table_names_the_command_that_makes_it(fleet, postgres_url):
    place = ["--database", postgres_url.replace("postgres@", "postgres:hunter2@"), "--table", "jobs_out"]
    refused = fleet.cli("outbox", "relay", *place)
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "actorq outbox create" in refused.stderr and "hunter2" not in refused.stderr
    assert fleet.cli("outbox", "create", *place).returncode == 0
    assert fleet.cli("outbox", "status", *place).stdout == "The outbox is empty.\n"


def test_a_relay_waits_for_a_database_that_is_away_and_is_not_ready(outbox, caplog):
    async def watch(relay):
        async with in_background(relay.run):
            while "Trying again" not in caplog.text:
                await asyncio.sleep(0.01)
        assert relay.trouble() == "The relay cannot reach the database."

    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        relay = Relay(outbox, open_engine(f"postgresql://me:hunter2@127.0.0.1:{nobody.getsockname()[1]}/shop"))
        asyncio.run(watch(relay))
        with pytest.raises(DatabaseAway):
            relay.drain_sync()
    assert "hunter2" not in caplog.text


def test_a_relay_does_not_wait_for_a_table_that_is_missing(outbox, tmp_path):
    engine = open_engine(f"sqlite:///{tmp_path}/shop.db", create=True)
    with pytest.raises(ConfigError, match="has no table"):
        Relay(outbox, engine).run_sync(threading.Event())
    engine.dispose()


@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
def test_a_relay_refuses_a_sqlite_that_is_too_old(engine, outbox, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(ConfigError, match=r"needs SQLite 3\.35 or later"):
        Relay(outbox, engine).drain_sync()


@pytest.mark.anyio
@pytest.mark.parametrize("database", ["sqlite"], indirect=True)
async def test_an_error_in_the_block_of_a_running_relay_comes_out_as_it_is(working, engine, outbox):
    with pytest.raises(KeyError):
        async with Relay(outbox, engine).running():
            raise KeyError
