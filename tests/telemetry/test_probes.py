import socket

import pytest

from actorq.model.errors import ConfigError
from actorq.outbox import Outbox
from actorq.outbox.database import open_engine
from actorq.telemetry.observe import Listen
from devkit.redis import RedisNode
from devkit.relay import Relay
from tests.apps.arithmetic import add, app
from tests.apps.flows import app as flows
from tests.apps.flows import member
from tests.telemetry.probing import Probe

APP = "tests.apps.arithmetic:app"


def test_a_pool_and_its_dispatcher_report_their_work_and_an_outage(fleet):
    relay, pool, leader = Relay(fleet.url), Probe(), Probe()
    through = {"ACTORQ_URL": relay.url}
    fleet.start("actor", "dispatcher", env=through | {"ACTORQ_HTTP": leader.address})
    fleet.use(app)
    jobs = [add.enqueue_sync(number, 1) for number in range(5)]
    leader.await_values("actorq_queue_backlog", [5], actorq_queue="default")
    assert leader.values("actorq_actor_leader", actorq_actor="dispatcher") == [1]
    assert leader.values("actorq_actor_lag_seconds")[0] > 0
    assert leader.values("actorq_queue_oldest_ready_seconds")[0] > 0

    fleet.start("worker", APP, "--processes", 2, "--lease", "3s", "--http", pool.address, env=through)
    pool.await_values("messaging_process_duration_seconds_count", [len(jobs)], actorq_outcome="done")
    pool.await_values("actorq_worker_slots", [64])
    leader.await_values("actorq_queue_jobs", [5], actorq_state="done")
    pool.await_readiness(200)

    relay.swallows = True
    pool.await_readiness(503, "cut off")
    relay.cut()
    leader.await_readiness(503, "cannot reach the broker")
    assert leader.values("actorq_queue_backlog") == []
    assert pool.get("/healthz") == leader.get("/healthz") == (200, "ok\n")

    relay.swallows = False
    relay.cut()
    pool.await_readiness(200)
    leader.await_values("actorq_queue_backlog", [0])
    relay.close()


def test_a_standby_and_a_full_or_paused_worker_are_ready(fleet):
    pool, standby = Probe(), Probe()
    fleet.start("worker", "tests.apps.flows:app", "--concurrency", 1, "--http", pool.address)
    fleet.actors("dispatcher", "tags")
    fleet.start("actor", "dispatcher", "--http", standby.address)
    fleet.use(flows)
    held, *_ = [member.enqueue_sync(1, "go") for _ in range(3)]
    pool.await_values("actorq_worker_running", [1])
    fleet.await_state(held, "running")
    assert pool.get("/readyz") == (200, "ok\n")

    fleet.client.pause("default")
    fleet.journal.open("go")
    pool.await_values("actorq_worker_running", [0])
    assert pool.get("/readyz") == (200, "ok\n")

    standby.await_readiness(200)
    assert (standby.values("actorq_actor_leader"), standby.values("actorq_queue_backlog")) == ([0], [])


def test_a_relay_and_a_bridge_live_on_but_are_not_ready_without_what_they_need(fleet):
    way, relay, bridge = Relay(fleet.url), Probe(), Probe()
    database = f"sqlite:///{fleet.folder}/shop.db"
    engine = open_engine(database, create=True)
    Outbox(app).table.create(engine)
    engine.dispose()
    fleet.start("outbox", "relay", "--database", database, "--http", relay.address, "--url", way.url)
    with RedisNode(config={"save": ""}) as redis:
        fleet.start("resque", APP, "--redis", redis.url, "--queues", "default", "--http", bridge.address)
        relay.await_readiness(200)
        bridge.await_readiness(200)
    way.close()
    relay.await_readiness(503, "cannot reach the broker")
    bridge.await_readiness(503, "cannot move jobs")
    assert relay.get("/healthz") == bridge.get("/healthz") == (200, "ok\n")
    assert relay.values("actorq_ready") == bridge.values("actorq_ready") == [0]


@pytest.mark.parametrize(
    ("text", "expected"), [(":80", ("127.0.0.1", 80)), ("0.0.0.0:1", ("0.0.0.0", 1)), ("[::1]:9", ("::1", 9))]
)
def test_an_address_without_a_host_is_loopback(text, expected):
    assert Listen.parse(text) == expected


@pytest.mark.parametrize("text", ["80", "host", "host:", ":65536", ":-1", ":http"])
def test_a_bad_address_is_refused(text):
    with pytest.raises(ConfigError, match="HOST:PORT"):
        Listen.parse(text)


def test_a_port_that_is_taken_gives_one_line(fleet):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = fleet.cli("worker", APP, "--http", f":{taken.getsockname()[1]}")
    assert result.returncode == 1
    assert "Give --http another address" in result.stderr
    assert result.stderr.count("\n") == 1
