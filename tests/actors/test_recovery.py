"""What the actors put right or clear away by themselves, as real processes."""

import shutil
from collections import Counter

import pytest

from devkit.waiting import wait_until
from tests.apps.recovering import app, mail, reindex
from tests.support.queues import await_work_queue, on_work_queue

APP = "tests.apps.recovering:app"


@pytest.fixture
def store(fleet):
    fleet.use(app)
    fleet.environment["ACTORQ_STORE"] = str(folder := fleet.folder / "store")
    return folder


def test_a_schedule_and_a_unique_key_recover_from_a_restored_store_and_a_deleted_queue(fleet, store):
    actors, worker = fleet.actors(), fleet.worker(APP)
    fleet.journal.wait_for("beat")
    fleet.workspace.stop(worker)
    job = reindex.enqueue_sync("home")
    fleet.await_counts(ready=2)
    await_work_queue(fleet, lambda messages, _: messages >= 1)
    assert fleet.cli("store", "backup", "all", "--to", fleet.folder / "backup").returncode == 0

    fleet.workspace.stop(actors)
    on_work_queue(fleet, lambda channel, name: channel.queue_delete(name))
    shutil.rmtree(store)
    shutil.copytree(fleet.folder / "backup", store)
    assert fleet.cli("store", "adopt", "all").returncode == 0
    beats = len(fleet.journal.read("beat"))
    fleet.actors()
    fleet.worker(APP)

    job.result_sync(90)
    assert not reindex.enqueue_sync("home").duplicate
    runs = fleet.journal.wait_for("beat", beats + 3) + fleet.journal.wait_for("reindexed", 2)
    assert set(Counter(run["id"] for run in runs).values()) == {1}


def test_purged_data_leaves_the_files_of_every_actor(fleet, store):
    def files_with(text):
        return [path.name for path in store.iterdir() if text in path.read_bytes()]

    fleet.actors()
    fleet.worker(APP)
    mail.enqueue_sync(8, "bob@example.com", "kept " * 2200).result_sync(60)
    mail.enqueue_sync(7, "ann@example.com", "private " * 1400).result_sync(60)
    fleet.await_state(mail.enqueue_sync(7, "ann@example.com", "private"), "waiting")
    assert files_with(b"private") and len(files_with(b"ann@")) >= 2

    fleet.client.purge_tag("user:7")

    assert not files_with(b"private")
    assert wait_until(lambda: not files_with(b"ann@"), timeout=30, interval=0.2), files_with(b"ann@")
    assert ([gate.name for gate in fleet.client.gates()], bool(files_with(b"kept"))) == (["mail:bob@example.com"], True)
