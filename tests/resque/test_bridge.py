import base64
import contextlib
import re
import signal
import socket
from datetime import datetime

import pytest

from actorq.resque.chunks import job_id
from devkit.redis import RedisNode
from devkit.relay import Relay
from devkit.waiting import wait_until
from tests.resque.conftest import APP, Space
from tests.support.fleet import Fleet


@pytest.fixture(scope="module")
def working(rabbit_url):
    """Actors and a worker that the tests share. Each has its own keys in Redis."""
    with contextlib.closing(Fleet(rabbit_url)) as fleet:
        fleet.queues |= {"mail", "images"}
        fleet.actors()
        fleet.worker(APP, "--queues", "default,mail")
        yield fleet


def run_until_empty(fleet, space, queues):
    done = fleet.cli(*space.command(queues, "--exit-when-empty"))
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_jobs_from_node_resque_run_and_it_reads_back_how_they_ended(working, space):
    jobs = [["Resize", [7, "small"]], ["Stumble", [1]], ["Stumble", [2]], ["Skip", []], ["Missing", [1]]]
    space.peer("enqueue", [["mail", *job] for job in jobs])
    bridge = working.start(*space.command("mail,default"))

    space.await_stats(processed=2, failed=2)
    assert len(working.journal.read("resized", photo=7, size="small", queue="mail")) == 1
    report, process = space.peer("report"), f"actorq@{socket.gethostname()}:{bridge.popen.pid}"
    assert (report["stats"]["processed"], report["stats"]["failed"]) == ("2", "2")
    assert {f"{process}-0": "mail,default", f"{process}-poller": "mail,default"}.items() <= report["workers"].items()
    for counter in ("processed", "failed"):
        assert sum(space.get(f"stat:{counter}:{worker}") for worker in space.workers()) == 2
    unknown, buried = report["failed"]
    assert "No task has the class name 'Missing'" in unknown["error"]
    assert datetime.fromisoformat(buried.pop("failed_at")).tzinfo
    assert buried.pop("worker") in space.workers()
    job = re.fullmatch(r"ValueError: out of <ink> \(job (.*)\)", buried.pop("error"))[1]
    assert working.client.job(job).status().state == "buried"
    payload = {"class": "Stumble", "queue": "mail", "args": [2]}
    assert buried == {"payload": payload, "exception": "Error", "backtrace": None, "queue": "mail"}

    space.peer("retry")
    space.await_stats(processed=2, failed=4)
    assert wait_until(lambda: not space.keys("actorq:*:lot:*"), timeout=30)
    bridge.popen.send_signal(signal.SIGQUIT)
    assert bridge.popen.wait(30) == 0
    assert space.keys() == ["connection_test_key", "failed", "queues", "stat:failed", "stat:processed"]


def test_a_running_job_shows_as_a_workers_current_job_and_is_counted_when_it_ends(working, space):
    space.push("default", ["Hold", "shown"], ["Hold", "shown"], ["Echo", "behind"])
    bridge = working.start(*space.command("default"))

    def current():
        return {worker: job for worker in space.workers() if (job := space.get(f"worker:{worker}"))}

    assert wait_until(lambda: len(current()) == 2, timeout=60)
    space.await_stats(processed=1)
    busy = current()
    for job in busy.values():
        assert datetime.fromisoformat(job.pop("run_at")).tzinfo
        assert job == {"queue": "default", "payload": {"class": "Hold", "args": ["shown"]}}
    working.journal.open("shown")
    space.await_stats(processed=3)
    assert wait_until(lambda: not current(), timeout=30)
    assert all(space.get(f"stat:processed:{worker}") for worker in busy)
    working.kill(bridge)


def test_a_tasks_tags_and_unique_key_and_the_apps_hooks_apply(working, space):
    space.push("default", ["Export", 0], ["Export", 5], ["Export", 5])
    bridge = working.start(*space.command("default", "--exit-when-empty"))
    working.journal.wait_for("exporting", tags=["user:5"], meta={"share": 20})
    working.journal.open("exported")

    assert bridge.popen.wait(60) == 0
    assert len(working.journal.read("exporting")) == 1
    space.await_stats(processed=1, failed=1)
    assert space.failures()[0]["error"].startswith("ZeroDivisionError")


def test_malformed_payloads_are_kept_with_their_reasons_and_big_integers_stay_exact(working, space):
    numbers = [2**53 + 1, 2**63, 2**70]
    malformed = [b'{"class":', b"\xff\x00", b"[" * 100_000, ["Count", "one"], ["Measure", [2**53 + 1]]]
    space.push("default", *malformed, *(["Echo", number] for number in numbers))

    log = run_until_empty(working, space, "default")

    assert all(len(working.journal.read("echoed", value=repr(number))) == 1 for number in numbers)
    failures = space.failures()
    assert [each["payload"]["args"] for each in failures] == [
        ['{"class":'],
        [{"base64": base64.b64encode(b"\xff\x00").decode()}],
        ["[" * 100_000],
        ["one"],
        [[2**53 + 1]],
    ]
    reasons = ["not a Resque job"] * 3 + ["'number' of Count is wrong", "would round"]
    assert all(reason in each["error"] for reason, each in zip(reasons, failures, strict=True))
    assert "Put 5 from queue default on Resque's failed list" in log
    space.await_stats(processed=3, failed=5)


def test_killing_bridges_before_and_after_the_broker_has_a_chunk_loses_none_and_doubles_none(working, space):
    # With a string where it notes a confirm, a bridge sends its chunk again and again, and gets no further.
    moved = f"{space.prefix}actorq:{working.namespace}:moved:default"
    space.redis.set(moved, "in the way")
    space.push("default", *(["Count", number] for number in range(5000)))
    stuck = working.start(*space.command("default"))
    first = working.journal.wait_for("counted")[0]
    working.kill(stuck)
    space.redis.delete(moved)
    (chunk,) = space.keys("actorq:*:lot:*")
    assert first["id"] == job_id(chunk.rpartition(":")[2], first["number"])

    bridges = [working.start(*space.command("default")) for _ in range(2)]
    assert wait_until(
        lambda: len(space.keys("actorq:*:lot:*")) > 1 or not space.keys("queue:*"), timeout=60, interval=0
    )
    for bridge in bridges:
        working.kill(bridge)
    run_until_empty(working, space, "default")

    assert sorted(line["number"] for line in working.journal.read("counted")) == list(range(5000))
    assert (space.get("stat:processed"), space.failures()) == (5000, [])


def test_the_bridge_outlasts_a_redis_crash_and_a_cut_from_the_broker(working):
    with RedisNode(config={"save": ""}) as node, contextlib.closing(Relay(working.url)) as relay:
        space = Space(node)
        bridge = working.start(*space.command("default", "--url", relay.url))
        space.push("default", ["Echo", "before"])
        space.await_stats(processed=1)
        node.kill()
        working.await_log(bridge, "Cannot move jobs, and will keep trying. Redis at")
        relay.cut()
        node.start()
        space.redis.connection_pool.disconnect()
        space.push("default", ["Echo", "after"])
        working.journal.wait_for("echoed", value="'after'")
        space.await_stats(processed=1)
        working.kill(bridge)


def test_a_bridge_waits_for_a_redis_that_is_late_and_stops_at_a_refused_login(fleet):
    with RedisNode(config={"save": ""}) as node:
        command = Space(node).command("default")
        node.kill()
        bridge = fleet.start(*command)
        fleet.await_log(bridge, "Trying again")
        node.start()
        fleet.await_log(bridge, "The Resque bridge is running")
        stranger = f"redis://nobody:hunter2@{node.url.removeprefix('redis://').rpartition('@')[2]}"
        done = fleet.cli(*(stranger if word == node.url else word for word in command))
    assert done.returncode == 1 and "Cannot use Redis" in done.stderr and "hunter2" not in done.stderr


def test_without_a_broker_jobs_stay_in_their_queue(fleet, space):
    space.push("default", ["Count", 1])
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        bridge = fleet.start(*space.command("default", "--url", f"amqp://127.0.0.1:{nobody.getsockname()[1]}/"))
        fleet.await_log(bridge, "Cannot move jobs")
        bridge.popen.terminate()
        assert bridge.popen.wait(30) == 0
    assert space.keys() == ["queue:default"]


@pytest.mark.parametrize(("queues", "interval"), [("a=x", "1"), ("a", "0")])
def test_wrong_usage_is_one_line(fleet, space, queues, interval):
    done = fleet.cli(*space.command(queues, "--interval", interval))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
