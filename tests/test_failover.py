"""Leaders, databases and broker nodes that die, freeze or fall silent, judged by what the tasks wrote down."""

import contextlib
import itertools
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import trustme

from actorq import EnqueueError
from actorq.broker.rabbit import RabbitBroker
from actorq.link.link import Link
from actorq.wire.addresses import ACTORS, DEAD_LETTERS, DISPATCHER, work_queue
from devkit.postgres import PostgresNode
from devkit.rabbitmq import RabbitCluster, RabbitNode, TlsFiles
from devkit.relay import Relay
from devkit.waiting import run_blocking, wait_until
from tests.apps import limited, steady
from tests.support.fleet import Fleet

NAMES = [actor.name for actor in ACTORS]
LIMITED, STEADY = "tests.apps.limited:app", "tests.apps.steady:app"


def standby(fleet):
    process = fleet.start("actor", "all")
    await_all(fleet, process, "is standing by")
    return process


def await_all(fleet, process, state):
    for name in NAMES:
        fleet.await_log(process, f"The {name} actor {state}")


def start_batch(fleet, size):
    fleet.use(limited.app)
    fleet.worker(LIMITED)
    calls = [limited.limited.options(delay=key / 20).bind(key) for key in range(size)]
    return limited.app.batch_sync(calls, on_complete=limited.conclude.bind())


def assert_nothing_doubled(fleet, batch, size):
    assert batch.wait_sync(90).done == size
    assert batch.callback.result_sync(60) == size
    fleet.await_counts(done=size + 1, ready=0, running=0, delayed=0)
    assert len(fleet.journal.read("concluded")) == 1
    assert fleet.client.count_tag("all") == 0

    started, ended = fleet.journal.read("started"), fleet.journal.read("ended")
    assert {run["key"] for run in ended} == set(range(size))
    changes = sorted([(run["at"], 1) for run in started] + [(run["at"], -1) for run in ended])
    assert max(itertools.accumulate(change for _, change in changes)) <= limited.AT_ONCE


def test_a_standby_takes_over_from_each_killed_leader_and_nothing_doubles(fleet, postgres_url):
    fleet.environment["ACTORQ_STORE"] = postgres_url
    leaders = {name: fleet.start("actor", name) for name in NAMES}
    for name, leader in leaders.items():
        fleet.await_log(leader, f"The {name} actor is running")
    spare = standby(fleet)
    batch = start_batch(fleet, 60)

    for number, (name, leader) in enumerate(leaders.items(), 1):
        fleet.journal.wait_for("ended", 8 * number)
        assert f"The {name} actor is running" not in spare.log.read_text()
        fleet.kill(leader)
        fleet.await_log(spare, f"The {name} actor is running")

    assert_nothing_doubled(fleet, batch, 60)


def test_a_frozen_leader_is_replaced_and_wakes_as_a_standby(fleet, postgres_url):
    fleet.environment["ACTORQ_STORE"] = postgres_url
    leader = fleet.actors(env={"ACTORQ_URL": f"{fleet.url}?heartbeat=2"})
    spare = standby(fleet)
    batch = start_batch(fleet, 60)
    fleet.journal.wait_for("ended", 10)

    leader.popen.send_signal(signal.SIGSTOP)
    await_all(fleet, spare, "is running")
    fleet.journal.wait_for("ended", 30)
    leader.popen.send_signal(signal.SIGCONT)

    await_all(fleet, leader, "is standing by")
    assert_nothing_doubled(fleet, batch, 60)


def test_actors_wait_for_a_database_that_is_away_at_the_start_or_crashes(fleet):
    fleet.use(steady.app)
    with PostgresNode() as node:
        node.stop()
        actors = fleet.start("actor", "all", env={"ACTORQ_STORE": node.url.replace("@", ":s3cret@")})
        await_all(fleet, actors, "waits")
        node.start()
        fleet.worker(STEADY)
        await_all(fleet, actors, "is running")
        steady.app.enqueue_many_sync(steady.work.options(delay=key / 100).bind(key) for key in range(200))
        fleet.journal.wait_for("ended", 20)

        node.kill()
        fleet.await_log(actors, "failed: ")
        node.start()

        fleet.await_counts(done=200, delayed=0, ready=0)
    assert {run["key"] for run in fleet.journal.read("ended")} == set(range(200))
    assert actors.running
    assert "s3cret" not in actors.log.read_text()


@pytest.fixture
def tls(tmp_path):
    authority, files = trustme.CA(), TlsFiles(*(tmp_path / name for name in ("ca.pem", "cert.pem", "key.pem")))
    server = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(files.ca)
    server.cert_chain_pems[0].write_to_path(files.cert)
    server.private_key_pem.write_to_path(files.key)
    return files


def enqueue_until(stop):
    """Give the keys of the jobs that were confirmed."""
    confirmed = set()
    for key in itertools.takewhile(lambda _: not stop.wait(0.005), itertools.count()):
        with contextlib.suppress(EnqueueError):
            steady.work.options(delay=key % 3 or None).enqueue_sync(key)
            confirmed.add(key)
    return confirmed


def test_no_confirmed_job_is_lost_with_the_node_that_leads_the_queues(tls, tmp_path):
    """The actors and the worker use TLS with a private CA, and take their URLs and their login from files."""
    with RabbitCluster(tls=tls) as cluster, contextlib.closing(Fleet(cluster.url)) as fleet:
        urls = [f"{node.tls_url.replace('guest:guest@', '')}?cafile={tls.ca}" for node in cluster.nodes]
        untrusting = fleet.cli("stat", env={"ACTORQ_URL": cluster.nodes[0].tls_url})
        assert (untrusting.returncode, "?cafile=" in untrusting.stderr) == (1, True)
        del fleet.environment["ACTORQ_URL"]
        for name, text in {"URL": "\r\n".join(urls), "USER": "guest", "PASSWORD": "guest"}.items():
            (tmp_path / name).write_text(f"{text}\r\n")
            fleet.environment[f"ACTORQ_{name}_FILE"] = str(tmp_path / name)
        fleet.use(steady.app)
        processes = [fleet.actors(), fleet.worker(STEADY)]

        stop = threading.Event()
        with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
            stack.callback(stop.set)
            producing = pool.submit(enqueue_until, stop)
            fleet.journal.wait_for("ended", 50)
            replicas = cluster.replicas()
            leader, members = replicas[fleet.topology.name(DISPATCHER)]
            assert members == 3
            leader.kill()
            newest = max(run["key"] for run in fleet.journal.read("started"))
            assert wait_until(lambda: any(run["key"] > newest + 200 for run in fleet.journal.read("ended")), timeout=90)

        confirmed = producing.result()
        wait_until(lambda: confirmed <= {run["key"] for run in fleet.journal.read("ended")}, timeout=60)
        ran = {run["key"] for run in fleet.journal.read("ended")}
        assert confirmed - ran == set()
        fleet.await_counts(done=len(ran), ready=0, delayed=0, running=0)
        assert all(process.running for process in processes)


def consumers(fleet):
    async def count():
        link = Link(RabbitBroker(fleet.url), fleet.namespace)
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_callback(link.close)
            return [
                (await link.reconnector.depth(each)).consumers
                for each in (*ACTORS, DEAD_LETTERS, work_queue("default"))
            ]

    return run_blocking(count())


def test_every_consumer_comes_back_after_a_garbage_collection_and_a_restart_of_the_broker(tmp_path):
    collector = (
        "import gc, signal; signal.signal(signal.SIGUSR1, lambda *_: print('collected', gc.collect(), flush=True))"
    )
    (tmp_path / "sitecustomize.py").write_text(collector)
    with RabbitNode() as node, contextlib.closing(Fleet(node.url)) as fleet:
        fleet.use(steady.app)
        actors = fleet.actors(env={"PYTHONPATH": f"{tmp_path}:{fleet.environment['PYTHONPATH']}"})
        fleet.worker(STEADY)
        assert steady.work.enqueue_sync(1).result_sync(60) == 1
        before = consumers(fleet)
        assert all(before)

        actors.popen.send_signal(signal.SIGUSR1)
        fleet.await_log(actors, "collected")
        node.stop()
        node.start()

        assert wait_until(lambda: consumers(fleet) == before, timeout=60)
        assert steady.work.options(delay=0.1).enqueue_sync(2).result_sync(60) == 2


def test_a_worker_and_the_actors_resume_after_their_traffic_was_swallowed(fleet):
    fleet.use(steady.app)
    with contextlib.closing(Relay(fleet.url)) as relay:
        through_relay = {"ACTORQ_URL": f"{relay.url}?heartbeat=1"}
        fleet.actors(env=through_relay)
        fleet.worker(STEADY, env=through_relay)
        assert steady.work.enqueue_sync(1).result_sync(60) == 1

        relay.swallows = True
        job = steady.work.enqueue_sync(2)
        assert wait_until(lambda: not any(consumers(fleet)), timeout=60)  # The broker has given up on them.
        assert fleet.journal.read("started", key=2) == []
        relay.swallows = False

        assert job.result_sync(60) == 2
