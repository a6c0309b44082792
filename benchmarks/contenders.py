"""Who races, and with which settings."""

import base64
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial

from benchmarks.installs import NODE_MODULES, PEERS, node_versions, peer_node, peer_python, python_versions
from benchmarks.servers import Servers
from benchmarks.workloads import SLOTS

CORES = os.cpu_count() or 1
ACTORS = ("dispatcher", "scheduler", "coordinator", "tags", "batches")
# The share of plain jobs' speed that each must reach, end to end.
VARIANT_TARGETS = {"def": 0.4, "tagged": 0.5, "batched": 0.5, "unique": 0.3, "gated": 0.3, "secret": 0.4}
SECRET_KEY = base64.b64encode(os.urandom(32)).decode()
VARIANT_AIMS = {"tagged": 0.7, "unique": 0.5, "gated": 0.5}


@dataclass(frozen=True, kw_only=True)
class Contender:
    name: str
    settings: str  # In words, for the report.
    server: Callable[[Servers], AbstractContextManager[str]] = Servers.rabbitmq
    program: Callable[[], str]  # Installs the contender if need be, and returns its interpreter.
    versions: Callable[[], dict[str, str]]
    producer: list[str]  # Arguments for the interpreter. The mode and the count follow.
    worker: list[str]
    with_slots: list[str] = field(default_factory=list)  # More arguments, to run SLOTS jobs at once.
    with_processes: list[str] = field(default_factory=list)  # More arguments, to run jobs in child processes.
    env: Mapping[str, str] = field(default_factory=dict)
    actors: tuple[str, ...] = ()  # Only actorq has them, and with them a ledger.
    variant: bool = False  # actorq with one feature in use, which races only against plain actorq.
    backlog: int = 100_000  # Jobs in the bulk case: enough for a few seconds of work.


def actorq(name: str, variant: str) -> Contender:
    """`variant` is a key of VARIANTS in apps/actorq_app.py."""
    return Contender(
        name=name,
        settings=f"{variant} jobs at its defaults; {', '.join(ACTORS)} each in its own process",
        program=lambda: sys.executable,
        versions=partial(python_versions, sys.executable, "actorq"),
        producer=["-m", "benchmarks.apps.actorq_app"],
        worker=["-m", "actorq", "worker", "benchmarks.apps.actorq_app:app"],
        env={"BENCH_VARIANT": variant} | ({"ACTORQ_SECRET_KEYS": SECRET_KEY} if variant == "secret" else {}),
        actors=ACTORS,
        variant=variant != "plain",
    )


def bullmq(*, concurrency: int, batch: int, lanes: int) -> Contender:
    script = str(PEERS / "bullmq.cjs")
    return Contender(
        name="BullMQ",
        settings=(
            f"concurrency {concurrency}; addBulk of {batch}, {lanes} at once. Redis syncs its AOF once a "
            "second, as BullMQ's guide advises. That is less durable than RabbitMQ's confirm, which waits "
            "for the disk: a power cut can lose the last second of accepted jobs"
        ),
        server=Servers.redis,
        program=peer_node,
        versions=partial(node_versions, "bullmq", "ioredis"),
        producer=[script],
        worker=[script, "work"],
        env={
            "NODE_PATH": str(NODE_MODULES),
            "BENCH_CONCURRENCY": str(concurrency),
            "BENCH_BATCH": str(batch),
            "BENCH_LANES": str(lanes),
        },
    )


def dramatiq(*, threads: int, prefetch: int, lanes: int) -> Contender:
    app = "benchmarks.peers.dramatiq_app"
    return Contender(
        name="Dramatiq",
        settings=f"worker threads {threads}, prefetch {prefetch}; bulk by group() from {lanes} threads",
        server=Servers.rabbitmq_quorum_by_default,
        program=peer_python,
        versions=lambda: python_versions(peer_python(), "dramatiq"),
        producer=["-m", app],
        worker=["-m", "dramatiq", app, "--processes=1", f"--threads={threads}"],
        with_slots=[f"--threads={SLOTS}"],
        env={"dramatiq_queue_prefetch": str(prefetch), "BENCH_LANES": str(lanes)},
        backlog=8_000,
    )


def celery(*, pool: str, concurrency: int, prefetch: int, lanes: int) -> Contender:
    app = "benchmarks.peers.celery_app"
    return Contender(
        name="Celery",
        settings=f"{pool} pool of {concurrency}, prefetch {prefetch}, no results; bulk from {lanes} threads",
        program=peer_python,
        versions=lambda: python_versions(peer_python(), "celery"),
        producer=["-m", app],
        worker=[
            *("-m", "celery", f"--app={app}", "worker", f"--pool={pool}", f"--concurrency={concurrency}"),
            f"--prefetch-multiplier={prefetch // concurrency}",
            *("--without-gossip", "--without-mingle", "--without-heartbeat", "--loglevel=WARNING"),
        ],
        with_slots=["--pool=threads", f"--concurrency={SLOTS}", f"--prefetch-multiplier={prefetch // SLOTS}"],
        with_processes=["--pool=prefork", f"--concurrency={CORES}", f"--prefetch-multiplier={prefetch // CORES}"],
        env={"BENCH_LANES": str(lanes)},
        backlog=8_000,
    )


def taskiq(*, concurrency: int, prefetch: int, lanes: int) -> Contender:
    app = "benchmarks.peers.taskiq_app"
    return Contender(
        name="Taskiq",
        settings=f"concurrency {concurrency}, prefetch {prefetch}, uvloop, orjson; bulk by gather of {lanes}",
        program=peer_python,
        versions=lambda: python_versions(peer_python(), "taskiq", "taskiq-aio-pika"),
        producer=["-m", app],
        worker=[
            *("-m", "taskiq", "worker", f"{app}:broker", "--workers=1", "--no-parse", "--log-level=WARNING"),
            *(f"--max-async-tasks={concurrency}", f"--max-prefetch={prefetch}"),
        ],
        with_slots=[f"--max-async-tasks={SLOTS}"],
        env={"BENCH_PREFETCH": str(prefetch), "BENCH_LANES": str(lanes)},
        backlog=8_000,
    )


BARE = Contender(
    name="aiormq",
    settings="no job system, only confirmed publishes and acks: the limit for one job at a time",
    program=lambda: sys.executable,
    versions=partial(python_versions, sys.executable, "aiormq"),
    producer=["-m", "benchmarks.apps.bare_amqp"],
    worker=["-m", "benchmarks.apps.bare_amqp", "nothing_and_consume", "0"],
)

# Each peer has the best of the settings that were tried on 2 cores.
CONTENDERS = (
    actorq("actorq", "plain"),
    *(actorq(variant, variant) for variant in VARIANT_TARGETS),
    # Concurrency from 50 to 500 drains about alike, and 10 is slower. Several small batches in flight keep
    # Node and Redis both busy, which one large one does not. removeOnComplete gained nothing, and
    # auto-pipelining lost.
    bullmq(concurrency=50, batch=250, lanes=4),
    # With no-op jobs, more threads (2, 8) only contend for the GIL. The default prefetch of 2 a thread
    # halves the drain, and 2,000 adds nothing. 8 producer threads beat 1, 16 and 32.
    dramatiq(threads=1, prefetch=1000, lanes=8),
    # The solo pool beat threads and prefork. Celery's guide advises a large prefetch for short tasks,
    # and 128 to 2,000 are about alike. 8 producer threads beat 4, 16 and 32.
    celery(pool="solo", concurrency=1, prefetch=1000, lanes=8),
    # Tried: concurrency 10 to 1,000, prefetch 100 to 2,000, and 50 to 1,000 publishes in flight.
    taskiq(concurrency=200, prefetch=200, lanes=1000),
    BARE,
)
