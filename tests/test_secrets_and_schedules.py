"""Secrets and run-time schedules on real processes, of which only the worker and the producer have the key."""

import contextlib
import json

import pytest
from sqlalchemy import MetaData, create_engine

from actorq import JobFailed, Secret
from actorq.outbox import Outbox
from tests.apps.confidential import app, leak, refresh, stranded
from tests.support.fleet import Fleet

TOKEN = Secret("hunter2")


@pytest.fixture(scope="module")
def working(rabbit_url):
    with contextlib.closing(Fleet(rabbit_url)) as fleet, pytest.MonkeyPatch.context() as patch:
        keys = {"ACTORQ_SECRET_KEYS": fleet.cli("keygen").stdout.strip()}
        patch.setenv(*next(iter(keys.items())))
        fleet.use(app)
        fleet.actors()
        fleet.pool = fleet.worker("tests.apps.confidential:app", "--queues=default", env=keys)
        yield fleet


def test_a_child_process_reads_and_returns_secrets_and_masks_them(working):
    assert refresh.enqueue_sync(TOKEN).result_sync(60) == Secret("HUNTER2")
    with pytest.raises(JobFailed, match=r"\*\*\* was refused"):
        leak.enqueue_sync(TOKEN).result_sync(60)
    assert "Using ***" in working.pool.log.read_text()
    stored = [file for file in working.folder.rglob("*") if file.is_file()]
    assert [file for file in stored if b"hunter2" in file.read_bytes().lower()] == []


def test_the_outbox_stores_a_secret_encrypted_and_its_relay_needs_no_key(working):
    database, metadata = working.folder / "shop.db", MetaData()
    outbox, engine = Outbox(app, metadata), create_engine(f"sqlite:///{database}")
    metadata.create_all(engine)
    with engine.begin() as connection:
        job = outbox.stage_sync(connection, refresh.bind(TOKEN))
    engine.dispose()
    assert b"hunter2" not in database.read_bytes()
    assert working.cli("outbox", "relay", "--database", engine.url, "--exit-when-empty").returncode == 0
    assert job.result_sync(60) == Secret("HUNTER2")


def test_a_queue_of_jobs_with_secrets_can_be_taken_from_and_cancelled(working):
    first, second = stranded.enqueue_sync(TOKEN), stranded.enqueue_sync(TOKEN)
    working.await_counts("unserved", ready=2)
    taken = working.client.take("unserved", wait=30)
    assert (taken.id, taken.body) == (first.id, {"token": "**********"})
    working.client.cancel_queue("unserved")
    working.await_state(second, "cancelled")


def test_schedules_are_added_listed_and_removed_on_the_command_line(working):
    app.schedule_sync("a:1", refresh.bind(TOKEN), cron="@every 1h")
    added = working.cli("cron", "add", "a:2", "refersh", "@daily", "--max-runs=1")
    assert (added.stdout, "No worker has announced" in added.stderr) == ("Added the schedule 'a:2'.\n", True)
    listed = json.loads(working.cli("cron", "list", "--after=a:1", "--limit=1", "--json").stdout)
    assert [(each["name"], each["task"], each["in_code"]) for each in listed] == [("a:2", "refersh", False)]
    refused = working.cli("cron", "add", "a:3", "refresh", "0 25 * * *")
    assert (refused.returncode, "Use 0 to 23" in refused.stderr) == (2, True)
    assert [working.cli("cron", "remove", "a:2").returncode for _ in range(2)] == [0, 1]
    assert [each.name for each in app.schedules_sync()] == ["a:1"]
