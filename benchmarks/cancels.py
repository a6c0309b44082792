"""How soon a cancel reaches running jobs, what it costs in a full ledger, and what distinct unique keys cost."""

import argparse
import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from actorq.model.settings import Settings
from benchmarks.apps.cancellable import app, keyed, linger, tagged
from benchmarks.memory import watch_memory
from devkit.rabbitmq import RabbitNode
from devkit.waiting import wait_until
from devkit.workspace import Process, Workspace

ROUNDS = 20
RUNNING = 10
COVERED = 1000
OTHERS = 1_000_000
KEYS = 100_000
CHUNK = 10_000
DAY = 24 * 3600


@contextmanager
def fleet(url: str, module: str = "benchmarks.apps.cancellable") -> Iterator[tuple[Path, dict[str, Process]]]:
    """The actors and a worker for the module's app, in a new namespace with an empty ledger."""
    app = importlib.import_module(module).app
    with Workspace("cancels") as workspace, app:
        namespace = f"cancels{time.time_ns()}"
        app.settings = Settings(url, namespace)
        environment = os.environ | {
            "ACTORQ_URL": url,
            "ACTORQ_NAMESPACE": namespace,
            "ACTORQ_STORE": str(workspace.folder / "store"),
            "PYTHONPATH": str(Path(__file__).parents[1]),
        }

        def start(name: str, *arguments: str) -> Process:
            process = workspace.spawn(name, [sys.executable, "-m", "actorq", *arguments], env=environment)
            process.wait_until(lambda: "is running" in process.log.read_text(), "start")
            return process

        processes = {name: start(name, "actor", name) for name in ("dispatcher", "tags", "scheduler")}
        start("worker", "worker", f"{module}:app")
        app.enqueue_sync("warm_up").result_sync(timeout=60)
        yield workspace.folder, processes


def await_true(condition: Callable[[], bool]) -> None:
    if not wait_until(condition, timeout=600, interval=0.05):
        raise TimeoutError("The fleet stopped making progress.")


def reach(folder: Path, number: int) -> float:
    """Seconds from the call until the last of its running jobs is interrupted."""
    started, stopped = folder / f"started-{number}", folder / f"stopped-{number}"
    app.enqueue_many_sync(linger.bind(number, str(folder)) for _ in range(RUNNING))
    await_true(lambda: started.exists() and len(started.read_text().split()) == RUNNING)
    called = time.time()
    app.cancel_tag_sync(f"round:{number}", wait=True)
    await_true(lambda: stopped.exists() and len(stopped.read_text().split()) == RUNNING)
    return max(map(float, stopped.read_text().split())) - called


def park(users: list[str]) -> None:
    app.enqueue_many_sync(tagged.options(delay=DAY).bind(user) for user in users)
    await_true(lambda: app.count_tag_sync(f"user:{users[-1]}") > 0)


def cancel_cost(covered: int) -> float:
    """Median seconds to cancel this many delayed jobs."""
    times = []
    for _ in range(5):
        park(["leaving"] * covered)
        began = time.perf_counter()
        count = app.cancel_tag_sync("user:leaving")
        times.append(time.perf_counter() - began)
        if count != covered:
            raise AssertionError(f"The cancel covered {count} of {covered} jobs.")
    return statistics.median(times)


def measure_cancels(url: str, others: int) -> None:
    with fleet(url) as (folder, _):
        times = [reach(folder, number) * 1000 for number in range(ROUNDS)]
        print(f"A cancel reaches {RUNNING} running jobs: median {statistics.median(times):.0f} ms,", end=" ")
        print(f"worst {max(times):.0f} ms of {ROUNDS} (target 100 ms)")
        for crowd in (0, others):
            for start in range(0, crowd, CHUNK):
                park([str(user) for user in range(start, min(start + CHUNK, crowd))])
            for covered in (COVERED, 10 * COVERED):
                print(f"Cancelling {covered:,} jobs among {crowd:,} others: {cancel_cost(covered) * 1000:.0f} ms")


def measure_keys(url: str, count: int) -> None:
    with fleet(url) as (_, processes), watch_memory(processes) as peaks:
        began = time.perf_counter()
        app.enqueue_many_sync(keyed.bind(number) for number in range(count))
        await_true(lambda: app.stats_sync()["default"].done > count)
        took = time.perf_counter() - began
    print(f"{count:,} unique keys: {took:.1f} s, {count / took:,.0f} a second,", end=" ")
    print(f"dispatcher's peak {peaks['dispatcher']:.0f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.cancels", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of other jobs and of keys")
    scale = parser.parse_args().scale
    with RabbitNode() as node:
        measure_cancels(node.url, round(OTHERS * scale))
        for share in (0.25, 1):
            measure_keys(node.url, max(round(KEYS * scale * share), 100))


if __name__ == "__main__":
    main()
