"""Each actor's CPU time per job, and what idle workers cost: `python -m benchmarks.sizing`."""

import argparse
import math
import os
import re
import secrets
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack

import psutil

from benchmarks.contenders import ACTORS, actorq
from benchmarks.installs import ROOT
from benchmarks.servers import Servers
from benchmarks.trial import open_trial
from devkit.rabbitmq import RabbitNode
from devkit.waiting import wait_until
from devkit.workspace import Process, Workspace

# The app's variant, the producer's mode, and how many jobs.
KINDS = {
    "plain": ("plain", "streamed", 50_000),
    "plain, one by one": ("plain", "single", 5_000),
    "delayed": ("plain", "delayed", 10_000),
    "tagged": ("tagged", "streamed", 20_000),
    "gated": ("gated", "streamed", 10_000),
    "batched": ("batched", "streamed", 20_000),
}
IDLE_WORKERS, IDLE_SECONDS = 50, 15
COLUMNS = [*ACTORS, "worker", "broker"]

Meters = Mapping[str, list[psutil.Process]]


def meters(processes: Mapping[str, list[Process]]) -> Meters:
    """Waits until all are up, so that starting is not counted. A worker includes its children."""
    found = {"broker": [each for each in psutil.Process().children(recursive=True) if each.name() == "beam.smp"]}
    for role, group in processes.items():
        for process in group:
            process.wait_until(lambda log=process.log: " is running" in log.read_text(), "start", timeout=600)
        parents = [psutil.Process(process.popen.pid) for process in group]
        found[role] = [each for parent in parents for each in (parent, *parent.children(recursive=True))]
    return found


def cpu_seconds(meters: Meters, since: Mapping[str, float] | None = None) -> dict[str, float]:
    return {
        role: sum(sum(each.cpu_times()[:2]) for each in group) - (since[role] if since else 0)
        for role, group in meters.items()
    }


def await_quiet(meters: Meters) -> None:
    """Other actors may still have mail when the ledger has the last job."""

    def quiet() -> bool:
        before = cpu_seconds(meters)
        time.sleep(0.5)
        used = cpu_seconds(meters, before)
        return max(used[actor] for actor in ACTORS) < 0.025

    if not wait_until(quiet, timeout=120):
        raise TimeoutError("The actors were still busy 120 s after the last job.")


def cost_per_job(servers: Servers, variant: str, mode: str, count: int) -> dict[str, float]:
    with open_trial(actorq("actorq", variant), servers) as trial:
        trial.start_worker(count)
        watched = meters({role: [process] for role, process in trial.processes.items()})
        before = cpu_seconds(watched)
        trial.produce(mode, count)
        trial.wait_for_worker()
        trial.wait_for_ledger("done", count + 1)  # With the producer's warm-up.
        await_quiet(watched)
        return {role: seconds / count for role, seconds in cpu_seconds(watched, before).items()}


def message_counts(node: RabbitNode) -> tuple[float, int, int]:
    """The broker's time, and how many messages it has received and delivered."""
    text = node.ctl("eval", "{os:system_time(millisecond), rabbit_global_counters:overview()}.")
    received, delivered = (
        sum(map(int, re.findall(rf"\bmessages_{name}_total\s+=>\s+(\d+)", text))) for name in ("received", "delivered")
    )
    return int(re.findall(r"\d+", text)[0]) / 1000, received, delivered


def idle_cost(count: int) -> tuple[float, float, dict[str, float]]:
    """Messages received and delivered a second, and the share of a core that each part uses."""
    with RabbitNode() as node, Workspace("bench") as workspace:
        environment = {
            "PATH": os.defpath,
            "PYTHONPATH": str(ROOT),
            "BENCH_FOLDER": str(workspace.folder),
            "BENCH_QUEUE": "idle",
            "BENCH_VARIANT": "plain",
            "ACTORQ_URL": node.url,
            "ACTORQ_NAMESPACE": f"bench{secrets.token_hex(4)}",
            "ACTORQ_STORE": str(workspace.folder / "store"),
        }

        def start(name: str, *arguments: str) -> Process:
            return workspace.spawn(name, [sys.executable, *arguments], env=environment)

        processes = {actor: [start(actor, "-m", "actorq", "actor", actor)] for actor in ACTORS}
        processes["worker"] = []
        for number in range(count):  # In turn, since a crowd that starts at once outlasts its leases.
            processes["worker"].append(start(f"worker-{number}", *actorq("actorq", "plain").worker))
            meters({"worker": processes["worker"][-2:-1]})
        watched = meters(processes)

        first, before = message_counts(node), cpu_seconds(watched)
        time.sleep(IDLE_SECONDS)
        shares = {role: seconds / IDLE_SECONDS for role, seconds in cpu_seconds(watched, before).items()}
        seconds, received, delivered = (now - then for now, then in zip(message_counts(node), first, strict=True))
        return received / seconds, delivered / seconds, shares


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_head(*cells: str) -> None:
    print_row(*cells)
    print("|---" * len(cells) + "|")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sizing", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, metavar="X", help="multiply the jobs and the workers by X")
    parser.add_argument("--only", choices=["jobs", "idle"], help="measure just one of the two")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale must be above 0")

    if options.only != "idle":
        print_head("CPU µs per job", "jobs", *COLUMNS)
        with ExitStack() as stack:
            servers = Servers(stack)
            for kind, (variant, mode, jobs) in KINDS.items():
                count = math.ceil(jobs * options.scale)
                cost = cost_per_job(servers, variant, mode, count)
                print_row(kind, f"{count:,}", *(f"{cost[role] * 1e6:,.0f}" for role in COLUMNS))
        print()

    if options.only != "jobs":
        count = math.ceil(IDLE_WORKERS * options.scale)
        received, delivered, shares = idle_cost(count)
        print_head("% of a core", *COLUMNS)
        print_row(f"{count} idle workers", *(f"{shares[role] * 100:.1f}" for role in COLUMNS))
        print(f"\nThe broker received {received:,.0f} messages a second, and delivered {delivered:,.0f}.")


if __name__ == "__main__":
    main()
