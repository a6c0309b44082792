"""A rolling upgrade from the last release, under load: the actors, then the workers, then the producers."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from actorq.wire.addresses import ACTORS, DISPATCHER
from devkit.waiting import wait_until
from tests.upgrade import released

# How many more jobs of the load must run at each stage.
STAGE_JOBS = 200
STATES_BEFORE = {
    "done": "done",
    "running": "running",
    "at a gate": "waiting",
    "in a paused queue": "ready",
    "ready": "ready",
    "delayed": "delayed",
    "unique": "delayed",
    "cancelled before": "cancelled",
    "cancelled after": "delayed",
    "buried": "buried",
    "retried": "delayed",
    "put": "ready",
}
NEVER_RUN = {"cancelled before", "cancelled after", "put"}
ALSO_RUN = {"released", "staged", "piped", "after piped", "first link", "second link", "third link"}
BATCH = {"early member", "late member", "batch complete"}
CHECK_VALUES = """
import fill, shop
from decimal import Decimal

def result(job_id):
    return shop.Order.model_validate(shop.app.job(job_id).result_sync(60))

assert result("done") == result("staged") == fill.ORDER
assert result("ready").total == Decimal("39.80")
"""


class Deployment:
    """The project's processes, each of the old version or the new."""

    def __init__(self, fleet):
        self.fleet = fleet
        shutil.copytree(Path(__file__).with_name("project"), fleet.folder, dirs_exist_ok=True)
        fleet.queues.update(["paused", "unserved", "by-hand"])
        self._pythons = {"old": released.python(), "new": sys.executable}
        self._environments = {"old": fleet.environment | {"PYTHONPATH": ""}, "new": fleet.environment}
        self.processes = []

    def start(self, version, name, *arguments):
        command = [self._pythons[version], *arguments]
        self.processes.append(self.fleet.workspace.spawn(f"{version}-{name}", command, env=self._environments[version]))
        return self.processes[-1]

    def run(self, version, *arguments):
        command, env = [self._pythons[version], *arguments], self._environments[version]
        return subprocess.run(command, cwd=self.fleet.folder, env=env, check=True, timeout=120, stdout=subprocess.PIPE)

    def actor(self, version, name):
        return self.start(version, name, "-m", "actorq", "actor", name)

    def worker(self, version, queues):
        process = self.start(version, "worker", "-m", "actorq", "worker", "shop:app", "--queues", queues)
        self.fleet.await_log(process, "The worker is running")
        return process

    def lines(self, name):
        path = self.fleet.folder / name
        return path.read_text().split("\n")[:-1] if path.exists() else []

    def mark(self, name):
        (self.fleet.folder / name).touch()

    def await_runs(self, prefix, more):
        def count():
            return sum(label.startswith(prefix) for label in self.lines("runs"))

        wanted = count() + more
        assert wait_until(lambda: count() >= wanted, timeout=90), f"{count()} of {wanted} runs of {prefix!r}"


@pytest.fixture(params=["sqlite", "postgresql"])
def deployment(request, fleet):
    if request.param == "postgresql":
        fleet.environment["ACTORQ_STORE"] = request.getfixturevalue("postgres_url")
    yield (deployment := Deployment(fleet))
    for process in deployment.processes:  # pytest shows this if the test failed.
        print(f"--- {process.name}\n{process.log.read_text()[-3000:]}")


def test_no_job_is_lost_or_doubled(deployment, fleet):
    client, stop = fleet.client, fleet.workspace.stop
    assert deployment.run("old", "-m", "actorq", "--version").stdout.split()[-1] == b"0.1.0"
    actors = {actor.name: deployment.actor("old", actor.name) for actor in sorted(ACTORS, key=DISPATCHER.__eq__)}
    for name, process in actors.items():
        fleet.await_log(process, f"The {name} actor is running")
    old_worker = deployment.worker("old", "default=1,paused=1")
    deployment.run("old", "fill.py", json.dumps(STATES_BEFORE))
    old_producer = deployment.start("old", "producer", "load.py", "old")
    deployment.await_runs("load", STAGE_JOBS)

    for name, process in actors.items():  # The dispatcher comes last.
        stop(process)
        fleet.await_log(deployment.actor("new", name), f"The {name} actor is running")
        deployment.await_runs("load", STAGE_JOBS)
    assert {job_id: client.job(job_id).status().state for job_id in STATES_BEFORE} == STATES_BEFORE

    deployment.worker("new", "default=1,paused=1,unserved=1")
    deployment.await_runs("load", STAGE_JOBS)
    assert "at a gate" not in deployment.lines("runs")
    old_worker.popen.terminate()
    deployment.mark("workers upgraded")
    assert old_worker.popen.wait(60) == 0
    deployment.await_runs("load", STAGE_JOBS)

    new_producer = deployment.start("new", "producer", "load.py", "new")
    deployment.await_runs("load new", STAGE_JOBS)
    for name, producer in (("old", old_producer), ("new", new_producer)):
        deployment.mark(f"stop {name}")
        assert producer.popen.wait(60) == 0

    deployment.mark("upgraded")
    deployment.run("new", "-c", "import shop; assert shop.unique.enqueue_sync('unique').duplicate")
    deployment.run("new", "-m", "actorq", "outbox", "relay", "--database", "sqlite:///shop.db", "--exit-when-empty")
    client.cancel_tag("shop:1002", wait=True)
    client.resume("paused")
    client.kick("buried")
    for job_id in ("delayed", "unique", "retried"):
        client.delay(job_id, by=0)
    taken = client.take("by-hand", wait=30)
    client.ack(taken.id)
    deployment.await_runs("tick", 2)

    expected = {*deployment.lines("sent"), *STATES_BEFORE, *ALSO_RUN, *BATCH} - NEVER_RUN
    wait_until(lambda: expected <= set(deployment.lines("runs")), timeout=90)
    fleet.await_counts(ready=0, running=0, waiting=0, delayed=0, buried=0, cancelled=2)
    runs = Counter(deployment.lines("runs"))
    assert [label for label, count in runs.items() if count > 1] == []
    assert {label for label in runs if not label.startswith("tick")} == expected
    assert (taken.body, client.job("retried").result(60)) == ({"order": 7}, 2)
    deployment.run("new", "-c", CHECK_VALUES)
    assert [process.name for process in deployment.processes if "Traceback" in process.log.read_text()] == [
        "old-worker"
    ]
