"""`python -m benchmarks.bridges`: the Resque bridge and the outbox relay against a plain bulk enqueue.

Each trial has a new namespace with a dispatcher and no worker. `sent` runs until the broker has confirmed the
last job, and `listed` until the ledger shows them all as ready. Filling Redis or the table is not timed.
"""

import argparse
import asyncio
import os
import secrets
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import redis

from actorq import App
from actorq.model.settings import Settings
from actorq.outbox import Outbox, Relay
from actorq.outbox.database import open_engine
from actorq.resque.bridge import Bridge
from actorq.resque.settings import RedisSettings
from actorq.worker.settings import QueuePlan
from benchmarks.servers import Servers
from devkit.postgres import postgres
from devkit.waiting import wait_until
from devkit.workspace import Workspace

TARGET = 0.5
BASELINE = "Plain bulk enqueue"

app = App(enqueue_timeout=120)


@app.task
async def noop(number: int) -> None:
    pass


@contextmanager
def bulk(jobs: int) -> Iterator[Callable[[], object]]:
    yield lambda: app.enqueue_many_sync(noop.bind(number) for number in range(jobs))


@contextmanager
def resque(servers: Servers, jobs: int) -> Iterator[Callable[[], object]]:
    with servers.redis() as url, redis.Redis.from_url(url) as client:
        client.rpush("resque:queue:default", *(b'{"class":"noop","args":[%d]}' % number for number in range(jobs)))
        unsent = ["resque:queue:default", f"resque:actorq:{app.settings.namespace}:moving:default"]

        def moved() -> bool:
            return wait_until(lambda: not client.exists(*unsent), timeout=600, interval=0.02)

        bridge = Bridge(app, RedisSettings(url), QueuePlan.parse("default"), 0.1)
        yield lambda: asyncio.run(bridge.run(asyncio.to_thread(moved)))


@contextmanager
def outbox(url: str, jobs: int) -> Iterator[Callable[[], object]]:
    engine, staged = open_engine(url, create=True), Outbox(app, table=app.settings.namespace)
    with engine.begin() as connection:
        staged.table.create(connection)
        staged.stage_many_sync(connection, (noop.bind(number) for number in range(jobs)))
    yield Relay(staged, engine).drain_sync
    staged.table.drop(engine)
    engine.dispose()


@contextmanager
def namespace(broker: str) -> Iterator[None]:
    app.settings = Settings(broker, f"b{secrets.token_hex(6)}")
    environment = os.environ | {"ACTORQ_URL": broker, "ACTORQ_NAMESPACE": app.settings.namespace}
    with Workspace("bridges") as workspace, app:
        command = [sys.executable, "-m", "actorq", "actor", "dispatcher", "--store", workspace.folder]
        dispatcher = workspace.spawn("dispatcher", command, env=environment)
        dispatcher.wait_until(lambda: "is running" in dispatcher.log.read_text(), "start")
        noop.enqueue_sync(0)  # Connects, and declares the queue.
        yield


def rates(send: Callable[[], object], jobs: int) -> tuple[float, float]:
    began = time.perf_counter()
    send()
    sent = time.perf_counter()
    if not wait_until(lambda: app.stats_sync()["default"].ready == jobs + 1, timeout=120):
        raise SystemExit(f"The ledger does not have the {jobs:,} jobs: {app.stats_sync()}")
    return jobs / (sent - began), jobs / (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bridges", description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000, help="jobs in each trial (default: 100,000)")
    parser.add_argument("--rounds", type=int, default=3, help="report the median of this many (default: 3)")
    options = parser.parse_args()
    jobs = options.jobs
    with ExitStack() as stack:
        servers = Servers(stack)
        broker, database = stack.enter_context(servers.rabbitmq()), stack.enter_context(postgres())
        folder = stack.enter_context(Workspace("bridges")).folder
        ways = {
            BASELINE: lambda: bulk(jobs),
            "Resque bridge": lambda: resque(servers, jobs),
            "Outbox relay, PostgreSQL": lambda: outbox(database, jobs),
            "Outbox relay, SQLite": lambda: outbox(f"sqlite:///{folder}/outbox.db", jobs),
        }
        samples: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
        for _ in range(options.rounds):
            for name, prepare in ways.items():
                with namespace(broker), prepare() as send:
                    samples[name].append(rates(send, jobs))
                print(f"{name}: {samples[name][-1][0]:,.0f} jobs/s", file=sys.stderr)
    medians = {name: list(map(statistics.median, zip(*each, strict=True))) for name, each in samples.items()}
    print(f"| {jobs:,} jobs | sent/s | of plain | listed/s | of plain | target |\n|---|--:|--:|--:|--:|---|")
    for name, (sent, listed) in medians.items():
        shares = sent / medians[BASELINE][0], listed / medians[BASELINE][1]
        verdict = "" if name == BASELINE else "met" if min(shares) >= TARGET else "missed"
        print(f"| {name} | {sent:,.0f} | {shares[0]:.2f} | {listed:,.0f} | {shares[1]:.2f} | {verdict} |")


if __name__ == "__main__":
    main()
