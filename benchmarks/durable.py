"""`python -m benchmarks.durable`: durable functions against DBOS and Restate, and what waiting and length cost."""

import argparse
import contextlib
import json
import math
import os
import secrets
import sys
import urllib.request
from collections.abc import Callable, Iterator, Sequence

from benchmarks.installs import DURABLE_PEERS, ROOT, durable_python, restate_server
from benchmarks.memory import watch_memory
from devkit.ports import LOOPBACK, free_port, is_listening
from devkit.postgres import PostgresNode
from devkit.programs import InstallError
from devkit.rabbitmq import RabbitNode
from devkit.workspace import Process, Workspace

APP = "benchmarks.apps.durable_app"
AT_ONCE = 32
# At full scale. The peers get fewer functions, since they are slower.
FUNCTIONS, PEER_FUNCTIONS, LENGTH, SLEEPERS = 10_000, 1_000, 10_000, 1_000_000
WAKE_MS = 25
# The most that ten times the size may cost, as a multiple of the time for each step or of the peak memory.
TOLERANCE = 1.5
CASES = ("race", "dbos", "restate", "wakes", "lengths", "sleepers")

Figures = dict[str, float]


def figures_of(process: Process) -> Figures:
    if process.popen.wait():
        raise process.error("failed")
    figures: Figures = json.loads(next(line for line in process.log.read_text().splitlines() if line.startswith("{")))
    process.log.unlink()
    return figures


@contextlib.contextmanager
def actorq(url: str) -> Iterator[tuple[Callable[..., Figures], dict[str, Process]]]:
    """New processes, stores and queues. Gives a function that runs one of the app's cases, and the processes."""
    with Workspace("durable") as workspace:
        environment = os.environ | {
            "ACTORQ_URL": url,
            "ACTORQ_NAMESPACE": f"b{secrets.token_hex(4)}",
            "ACTORQ_STORE": str(workspace.folder / "store"),
            "PYTHONPATH": str(ROOT),
        }
        services = {
            "dispatcher": ["actor", "dispatcher"],
            "other actors": ["actor", "scheduler", "coordinator", "tags", "batches"],
            "worker": ["worker", f"{APP}:app", "--concurrency", str(AT_ONCE)],
        }
        processes = {
            role: workspace.spawn(role, [sys.executable, "-m", "actorq", *arguments], env=environment)
            for role, arguments in services.items()
        }
        for process in processes.values():
            process.wait_until(lambda log=process.log: "is running" in log.read_text(), "start")

        def run(*case: object) -> Figures:
            return figures_of(workspace.spawn("case", [sys.executable, "-m", APP, json.dumps(case)], env=environment))

        yield run, processes


def dbos(count: int) -> dict[str, Figures]:
    """Two processes share the functions, and their rates are added up."""
    results, script = {}, [durable_python(), DURABLE_PEERS / "dbos_app.py"]
    with PostgresNode() as node, Workspace("dbos") as workspace:
        for mode, copies in (("def", 1), ("async", 1), ("def", 2), ("async", 2)):
            command = [*script, node.url, mode, str(math.ceil(count / copies)), str(AT_ONCE // copies)]
            found = list(map(figures_of, [workspace.spawn(f"dbos {each}", command) for each in range(copies)]))
            figures = {"rate": sum(each["rate"] for each in found), "alone": min(each["alone"] for each in found)}
            results[f"DBOS, {mode}, {copies} process{'es' * (copies > 1)}"] = figures
    return results


def restate(count: int, partitions: int, processes: int) -> Figures:
    python, (node, admin, ingress, service) = durable_python(), (free_port() for _ in range(4))
    with Workspace("restate") as workspace:
        settings = {
            "BIND_ADDRESS": f"{LOOPBACK}:{node}",
            "ADVERTISED_ADDRESS": f"http://{LOOPBACK}:{node}",
            "ADMIN__BIND_ADDRESS": f"{LOOPBACK}:{admin}",
            "INGRESS__BIND_ADDRESS": f"{LOOPBACK}:{ingress}",
            "LISTEN_MODE": "tcp",
            "DISABLE_TELEMETRY": "true",
            "LOG_FILTER": "warn",
            "DEFAULT_NUM_PARTITIONS": str(partitions),
        }
        environment = os.environ | {f"RESTATE_{name}": value for name, value in settings.items()}
        environment["PYTHONPATH"] = str(DURABLE_PEERS)
        serve = ["restate_app:app", "--bind", f"{LOOPBACK}:{service}", "-k", "uvloop", "-w", str(processes)]
        server = workspace.spawn("restate", [restate_server()], env=environment)
        handler = workspace.spawn("service", [python, "-m", "hypercorn", *serve], env=environment)
        handler.wait_until(lambda: is_listening(service), "listen")
        server.wait_until(lambda: _register(admin, service) and is_listening(ingress), "start", interval=0.5)
        command = [python, DURABLE_PEERS / "restate_app.py", str(ingress), str(count), str(AT_ONCE)]
        return figures_of(workspace.spawn("caller", command))


def _register(admin: int, service: int) -> bool:
    body = json.dumps({"uri": f"http://{LOOPBACK}:{service}"}).encode()
    request = urllib.request.Request(
        f"http://{LOOPBACK}:{admin}/deployments", body, {"Content-Type": "application/json"}
    )
    with (
        contextlib.suppress(OSError),
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10),
    ):
        return True
    return False


def report_race(results: dict[str, Figures]) -> None:
    print("| | steps a second | one function alone, ms |\n|---|--:|--:|")
    for name, figures in results.items():
        print(f"| {name} | {figures['rate']:,.0f} | {figures['alone']:.1f} |")
    best = {}
    for name in ("actorq", "DBOS", "Restate"):
        if own := [figures for each, figures in results.items() if each.startswith(name)]:
            best[name] = max(each["rate"] for each in own), min(each["alone"] for each in own)
    print()
    for peer in ("DBOS", "Restate"):
        if {"actorq", peer} <= best.keys():
            rate, alone = best["actorq"][0] / best[peer][0], best[peer][1] / best["actorq"][1]
            print(f"Against the best of {peer}: {rate:.1f}x the steps a second, and {alone:.1f}x as fast alone.\n")


def report_growth(title: str, sizes: Sequence[int], samples: Sequence[Figures]) -> None:
    print(f"| {title} | {sizes[0]:,} | {sizes[1]:,} | within {TOLERANCE}x |\n|---|--:|--:|---|")
    for name, before in samples[0].items():
        after = samples[1][name]
        print(f"| {name} | {before:,.0f} | {after:,.0f} | {'yes' if after <= TOLERANCE * before else 'NO'} |")
    print()


def measure(url: str, cases: Sequence[str], scale: float) -> None:
    def scaled(size: int) -> int:
        return math.ceil(size * scale)

    results: dict[str, Figures] = {}
    with actorq(url) as (run, processes):
        if "race" in cases:
            results |= {f"actorq, {mode}": run("race", mode, scaled(FUNCTIONS)) for mode in ("async", "def")}
        if "wakes" in cases:
            for cause, delay in run("wakes").items():
                print(f"A {cause} resumes its job in {delay:.1f} ms at the median; the target is {WAKE_MS}.\n")
        if "lengths" in cases:
            sizes = scaled(LENGTH // 10), scaled(LENGTH)
            report_growth("µs for each, in one function", sizes, [run("lengths", size) for size in sizes])
        if "sleepers" in cases:
            sizes, samples = (scaled(SLEEPERS // 10), scaled(SLEEPERS)), []
            for size in sizes:
                with watch_memory(processes) as peaks:
                    run("sleepers", size)
                samples.append(peaks)
            report_growth("peak MiB, by sleeping jobs", sizes, samples)
    if "dbos" in cases:
        results |= dbos(scaled(PEER_FUNCTIONS))
    try:
        for partitions, count in ((1, 1), (1, 2), (4, 2)) if "restate" in cases else ():
            name = f"Restate, partitions: {partitions}, processes: {count}"
            results[name] = restate(scaled(PEER_FUNCTIONS), partitions, count)
    except InstallError as error:
        print(f"Restate was left out. {error}\n")
    if results:
        report_race(results)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.durable", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, metavar="X", help="multiply every size by X, such as 0.1")
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--url", help="use this broker, and leave queues in it, instead of starting one")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale must be above 0")
    with contextlib.ExitStack() as stack:
        measure(options.url or stack.enter_context(RabbitNode()).url, options.cases, options.scale)


if __name__ == "__main__":
    main()
