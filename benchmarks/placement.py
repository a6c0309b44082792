"""The speed and the memory of order, fairness and priority: `python -m benchmarks.placement`."""

import argparse
import contextlib
import math
import os
import secrets
import statistics
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from actorq import Call, Task
from actorq.model.settings import Settings
from benchmarks.apps import placement as tasks
from benchmarks.apps.placement import app
from benchmarks.cpu import cpu_seconds, used_since
from benchmarks.installs import ROOT
from benchmarks.memory import watch_memory
from devkit.namespaces import remove_namespace
from devkit.rabbitmq import RabbitNode
from devkit.waiting import run_blocking, wait_until
from devkit.workspace import Process, Workspace

SLOTS = 32
SHORT_JOB = 0.05
# Stands for jobs that take minutes: long enough for the ledger to see them run, and for the worker to stop consuming.
LONG_JOB = 4.0
WEIGHTS = {"a": 1, "b": 2, "c": 5}

Rows = Iterator[tuple[str, str]]


class Fleet:
    """The actors and one worker, in a new namespace."""

    def __init__(self, workspace: Workspace, url: str) -> None:
        self.processes: dict[str, Process] = {}
        self._workspace = workspace
        app.settings = Settings(url, f"placement{secrets.token_hex(4)}")
        self._environment = os.environ | {
            "ACTORQ_URL": url,
            "ACTORQ_NAMESPACE": app.settings.namespace,
            "ACTORQ_STORE": str(workspace.folder / "store"),
            "PYTHONPATH": str(ROOT),
        }
        self._start("dispatcher", "actor", "dispatcher")
        self._start("others", "actor", "scheduler", "coordinator", "tags", "batches")
        self._start("worker", "worker", "benchmarks.apps.placement:app", f"--concurrency={SLOTS}")
        tasks.fair.enqueue_sync(0).result_sync(60)

    def run(self, calls: Iterable[Call[Any]]) -> tuple[float, str]:
        """How many jobs a second go from the enqueue to the ledger's `done`, and the CPU time of each."""
        pids = {role: self.processes[role].popen.pid for role in ("dispatcher", "worker")}
        before = {role: cpu_seconds(pid) for role, pid in pids.items()}
        done, began = app.stats_sync()["default"].done, time.perf_counter()
        count = app.enqueue_many_sync(calls)
        self.until(lambda: app.stats_sync()["default"].done >= done + count)
        rate = count / (time.perf_counter() - began)
        used = (f"{role} {1e6 * sum(used_since(before[role], pid)) / count:.0f} µs" for role, pid in pids.items())
        return rate, ", ".join(used)

    def starts(self, after: float, until: float) -> list[str]:
        """The keys of the sleeping jobs that started between these times."""
        lines = map(str.split, (self._workspace.folder / tasks.STARTS).read_text().split("\n")[:-1])
        return [key for at, key in lines if after < float(at) < until]

    def until(self, condition: Callable[[], bool]) -> None:
        if not wait_until(condition, timeout=1800, interval=0.05):
            raise TimeoutError("The jobs stopped making progress.")

    def _start(self, name: str, *arguments: str) -> None:
        process = self._workspace.spawn(name, [sys.executable, "-m", "actorq", *arguments], env=self._environment)
        process.wait_until(lambda: "is running" in process.log.read_text(), "start")
        self.processes[name] = process


@contextlib.contextmanager
def open_fleet(url: str) -> Iterator[Fleet]:
    try:
        with Workspace("placement") as workspace, app:
            yield Fleet(workspace, url)
    finally:
        run_blocking(remove_namespace(url, app.settings.namespace, ["default", "unserved"]))


def bulk(url: str, scale: float) -> Rows:
    count = _scaled(200_000, scale)
    with open_fleet(url) as fleet:
        plain, cpu = fleet.run(tasks.plain.bind(number) for number in range(count))
        yield f"{count:,} plain jobs", f"{plain:,.0f} a second; {cpu}"
        for task in (tasks.fair, tasks.ordered):
            rate, cpu = fleet.run(task.bind(number % 1000) for number in range(count))
            yield f"The same, {task.name} over 1,000 keys (at least 0.3x)", f"{rate / plain:.2f}x; {cpu}"
        count, began = _scaled(5000, scale), time.perf_counter()
        for number in range(count):
            tasks.plain.options(queue="unserved").enqueue_sync(number)
        lone = count / (time.perf_counter() - began)
        rate, cpu = fleet.run(tasks.ordered.bind(0) for _ in range(count))
        title = f"One order key, against {lone:,.0f} lone enqueues a second (at least 0.33x)"
        yield title, f"{rate / lone:.2f}x; {cpu}"


def flood(url: str, scale: float) -> Rows:
    count = _scaled(1_000_000, scale, least=5000)
    for backlog, probes in ((tasks.fair_sleep, ("another tenant's", "an urgent")), (tasks.plain_sleep, ("an urgent",))):
        with open_fleet(url) as fleet:
            _pile_up(fleet, backlog, count, SHORT_JOB)
            for probe in probes:
                waits = [1000 * (started - sent) for sent, started in (_probe(backlog, probe) for _ in range(20))]
                title = f"Wait of {probe} job behind {count:,} `{backlog.name}` jobs of 50 ms (at most 250 ms)"
                yield title, f"median {statistics.median(waits):.0f} ms, longest {max(waits):.0f} ms"


def slow(url: str, scale: float) -> Rows:
    for backlog, probe in ((tasks.fair_sleep, "another tenant's"), (tasks.plain_sleep, "an urgent")):
        with open_fleet(url) as fleet:
            # The first jobs differ in length, so that slots come free one by one.
            app.enqueue_many_sync(backlog.bind("a", LONG_JOB * (1 + slot / SLOTS)) for slot in range(SLOTS))
            _pile_up(fleet, backlog, _scaled(100_000, scale), LONG_JOB)
            time.sleep(LONG_JOB)
            passed = [len(fleet.starts(*_probe(backlog, probe))) for _ in range(5)]
            yield (
                f"Long `{backlog.name}` jobs that start before {probe} job",
                f"at most {max(passed)}, in {SLOTS} slots",
            )


def shares(url: str, scale: float) -> Rows:
    seconds = max(20 * scale, 3)
    count = round(2 * seconds * SLOTS / SHORT_JOB)
    with open_fleet(url) as fleet:
        app.pause_sync("default")
        for key, weight in WEIGHTS.items():
            app.enqueue_many_sync(tasks.fair_sleep.options(weight=weight).bind(key, SHORT_JOB) for _ in range(count))
        app.resume_sync("default")
        time.sleep(1 + seconds)
        started = Counter(fleet.starts((now := time.time()) - seconds, now))
    total = sum(WEIGHTS.values())
    error = max(abs(started[key] / started.total() * total / weight - 1) for key, weight in WEIGHTS.items())
    yield "Largest error in a tenant's share (at most 5%)", f"{error:.1%}"
    yield "Slots busy meanwhile (at least 95%)", f"{started.total() * SHORT_JOB / seconds / SLOTS:.1%}"


def keys(url: str, scale: float) -> Rows:
    for count in (_scaled(100_000, scale), _scaled(1_000_000, scale)):
        with open_fleet(url) as fleet, watch_memory(fleet.processes) as peaks:
            rate, _ = fleet.run(tasks.ordered_and_fair.bind(number) for number in range(count))
            left = len(app.lines_sync()) + len(app.tenants_sync())
        memory = ", ".join(f"{role} {peaks[role]:.0f} MiB" for role in ("dispatcher", "worker"))
        yield f"{count:,} distinct keys", f"{count / rate:.1f} s; {memory}; {left} rows left"


def main() -> None:
    cases = {case.__name__: case for case in (bulk, flood, slow, shares, keys)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.placement", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--scale", type=float, default=1, metavar="X", help="multiply every number of jobs by X")
    parser.add_argument("--url", help="use this broker, instead of starting one")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale must be above 0")
    print("| Measure | Result |\n| --- | --- |")
    with contextlib.ExitStack() as stack:
        url = options.url or stack.enter_context(RabbitNode()).url
        for name in options.cases:
            for title, result in cases[name](url, options.scale):
                print(f"| {title} | {result} |", flush=True)


def _pile_up(fleet: Fleet, task: Task[..., Any, Any], count: int, seconds: float) -> None:
    app.enqueue_many_sync(task.bind("a", seconds) for _ in range(count))
    fleet.until(lambda: (stats := app.stats_sync()["default"]).ready + stats.running + stats.done > count)


def _probe(task: Task[..., Any, Any], kind: str) -> tuple[float, float]:
    """When one more job was enqueued, and when it started."""
    sent = time.time()
    call = task.options(priority=10).bind("a", 0) if kind == "an urgent" else task.bind("b", 0)
    return sent, call.enqueue_sync().result_sync(600)


def _scaled(count: int, scale: float, least: int = 500) -> int:
    return max(round(count * scale), least)


if __name__ == "__main__":
    main()
