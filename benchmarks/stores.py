"""The bulk drain on PostgreSQL against SQLite, and how soon a standby takes over: `python -m benchmarks.stores`."""

import argparse
import dataclasses
import math
import os
import secrets
import statistics
import sys
import time
from contextlib import ExitStack

from actorq import SyncClient
from benchmarks.cases import bulk
from benchmarks.contenders import actorq
from benchmarks.installs import ROOT
from benchmarks.servers import Servers
from benchmarks.trial import Entry
from devkit.postgres import postgres
from devkit.workspace import Process, Workspace

DRAIN_TARGET = 0.7
TAKEOVER_TARGET = 5.0


def drain(servers: Servers, scale: float, store: str | None) -> tuple[float, float]:
    """Jobs a second as the worker ran them, and as the ledger recorded them."""
    plain = actorq("actorq", "plain")
    contender = dataclasses.replace(plain, env={**plain.env, "ACTORQ_STORE": store}) if store else plain
    figures = bulk(Entry(contender, servers, scale))
    jobs, rate = figures["bulk.jobs"], figures["bulk.drain"]
    return rate, jobs / (jobs / rate + figures["bulk.ledger"])


def takeover(servers: Servers, store: str) -> float:
    """Seconds from a SIGKILL of the dispatcher to its standby's first answer."""
    namespace = f"bench{secrets.token_hex(4)}"
    with servers.rabbitmq() as url, Workspace("bench") as workspace, SyncClient(url, namespace=namespace) as client:
        command = [sys.executable, "-m", "actorq", "actor", "dispatcher", "--url", url, "--namespace", namespace]
        environment = {"PATH": os.defpath, "PYTHONPATH": str(ROOT), "ACTORQ_STORE": store}

        def start(state: str) -> Process:
            process = workspace.spawn(state, command, env=environment)
            process.wait_until(lambda: f"is {state}" in process.log.read_text(), f"be {state}")
            return process

        leader, _ = start("running"), start("standing by")
        client.stats()
        began = time.perf_counter()
        workspace.kill(leader)
        client.stats()
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.stores", description=__doc__)
    parser.add_argument("--rounds", type=int, default=3, metavar="N", help="report the median of N (default: 3)")
    parser.add_argument("--scale", type=float, default=1, metavar="X", help="drain X times 100,000 jobs")
    options = parser.parse_args()
    if options.rounds < 1 or not 0 < options.scale < math.inf:
        parser.error("--rounds and --scale must be above 0")

    samples = []
    with ExitStack() as stack:
        servers, url = Servers(stack), stack.enter_context(postgres())
        for _ in range(options.rounds):
            on_sqlite, on_postgres = (drain(servers, options.scale, store) for store in (None, url))
            samples.append((*on_sqlite, *on_postgres, takeover(servers, url)))
    ran, recorded, ran_on_postgres, recorded_on_postgres, seconds = map(statistics.median, zip(*samples, strict=True))

    print("| Jobs a second | SQLite | PostgreSQL | Ratio |\n|---|---|---|---|")
    for name, base, other in (("Bulk drain", ran, ran_on_postgres), ("Until recorded", recorded, recorded_on_postgres)):
        print(f"| {name} | {base:,.0f} | {other:,.0f} | {other / base:.2f} |")
    print(f"\nThe drain's target is a ratio of {DRAIN_TARGET} or more.")
    print(f"A standby answered {seconds:.2f} s after a kill. The target is {TAKEOVER_TARGET:g} s or less.")


if __name__ == "__main__":
    main()
