"""Stores that are lost, swapped, backed up and restored, under real actors."""

import asyncio
import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import psycopg
import pytest

from actorq import JobNotFound
from actorq.broker.rabbit import RabbitBroker
from actorq.compose import run_actor
from actorq.link.link import Link
from actorq.runtime.checkpoint import Checkpoint, Checkpoints, flaw
from actorq.runtime.location import locate
from actorq.runtime.status import ActorStatus
from actorq.wire.tables import Leader
from devkit.waiting import run_blocking, wait_until
from tests.apps.steady import app, work
from tests.support.echo import ECHO


@pytest.mark.parametrize(
    ("store_id", "commits", "problem"),
    [("a", 7, None), ("a", 9, None), ("a", 6, "is older: it ends at commit 6 of 7"), ("b", 9, "is a different one")],
)
def test_only_the_same_store_at_or_past_the_checkpoint_is_accepted(store_id, commits, problem):
    leader = Leader("tags", 1, 0, store_id=store_id, commits=commits)
    assert flaw(leader, Checkpoint("a", 7)) == problem
    assert flaw(leader, None) is None


async def read_checkpoint(fleet, actor="dispatcher"):
    link = Link(RabbitBroker(fleet.url), fleet.namespace)
    try:
        return await Checkpoints(link.reconnector, actor).read()
    finally:
        await link.close()


def checkpoint(fleet, actor="dispatcher"):
    return run_blocking(read_checkpoint(fleet, actor))


def follow_advice(fleet, refusal):
    [(program, *arguments)] = map(shlex.split, set(re.findall("`(.+?)`", refusal.stderr)))
    adoption = fleet.cli(*arguments, "--json")
    assert (refusal.returncode, program, adoption.returncode) == (1, "actorq", 0), adoption.stderr
    assert any(json.loads(line)["adopted"] for line in adoption.stdout.splitlines())


@pytest.mark.anyio
async def test_replicas_that_read_at_once_all_get_the_latest_checkpoint(fleet):
    link = Link(RabbitBroker(fleet.url), fleet.namespace)
    for commits in range(3):
        await Checkpoints(link.reconnector, "dispatcher").write(Checkpoint("a", commits))
    await link.close()
    assert await asyncio.gather(*(read_checkpoint(fleet) for _ in range(6))) == [Checkpoint("a", 2)] * 6


def test_a_restored_backup_is_refused_until_it_is_adopted(fleet, location, postgres_node, tmp_path):
    fleet.use(app)
    fleet.environment["ACTORQ_STORE"] = location
    on_postgres, backup = "://" in location, tmp_path / "backup"
    dispatcher = fleet.actors("dispatcher")
    kept = fleet.await_state(work.enqueue_sync(1), "ready")
    if on_postgres:
        dump = ["--format=custom", "--schema=actorq_*", f"--file={backup}", location]
        subprocess.run([postgres_node.program("pg_dump"), *dump], check=True)
    else:
        copied = json.loads(fleet.cli("store", "backup", "dispatcher", "--to", backup, "--json").stdout)
        assert (copied["actor"], backup in Path(copied["backup"]).parents) == ("dispatcher", True)
    # Each is a commit, and together they are more than the dispatcher had made by the time of the backup.
    for key in range(2, 42):
        forgotten = fleet.await_state(work.enqueue_sync(key), "ready")
    assert wait_until(lambda: checkpoint(fleet).commits >= 40, timeout=30)
    assert "Stop it first" in fleet.cli("store", "adopt", "dispatcher").stderr
    fleet.kill(dispatcher)

    if on_postgres:
        restore = ["--clean", "--if-exists", "--single-transaction", f"--dbname={location}", backup]
        subprocess.run([postgres_node.program("pg_restore"), *restore], check=True)
    else:
        shutil.rmtree(location)
        shutil.copytree(backup, location)
    refusal = fleet.cli("actor", "dispatcher")
    assert "is older" in refusal.stderr
    follow_advice(fleet, refusal)

    fleet.actors("dispatcher")
    assert fleet.client.job(kept.id).status().state == "ready"
    with pytest.raises(JobNotFound):
        fleet.client.job(forgotten.id).status()


def test_one_command_lets_a_laptop_go_on_after_its_folder_was_deleted(fleet):
    del fleet.environment["ACTORQ_STORE"]
    first = fleet.actors(env={"ACTORQ_STORE": ".actorq"})
    assert wait_until(lambda: checkpoint(fleet, "batches") and checkpoint(fleet), timeout=30)
    fleet.kill(first)
    (fleet.folder / ".actorq").rename(fleet.folder / "old")

    refusal = fleet.cli("run")
    assert (refusal.stderr.count("\n"), "is empty" in refusal.stderr, "NAMESPACE=" in refusal.stderr) == (1, True, True)
    follow_advice(fleet, refusal)

    adopted = fleet.actors(env={"ACTORQ_STORE": ".actorq"})
    assert fleet.client.stats() == {}
    fleet.workspace.stop(adopted)
    assert "is a different one" in fleet.cli("actor", "dispatcher", "--store", "old").stderr


@pytest.mark.anyio
async def test_the_status_tells_a_leader_from_a_standby_and_both_notice_a_lost_store(
    fleet, postgres_url, postgres_node
):
    async def until(condition):
        assert await asyncio.to_thread(wait_until, condition, timeout=30)

    def allow_connections(allowed):
        name = postgres_url.rpartition("/")[2]
        with psycopg.connect(postgres_node.url, autocommit=True) as admin:
            admin.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name])

    database, both = locate(postgres_url, fleet.namespace, ECHO.name), [ActorStatus("one"), ActorStatus("two")]
    async with asyncio.TaskGroup() as group:
        serving = [
            group.create_task(run_actor(ECHO, RabbitBroker(fleet.url), fleet.namespace, database, status))
            for status in both
        ]
        await until(lambda: sorted((each.ready, each.leads) for each in both) == [(True, False), (True, True)])
        allow_connections(False)
        await until(lambda: not any(each.ready for each in both))
        allow_connections(True)
        await until(lambda: all(each.ready for each in both))
        for task in serving:
            task.cancel()
