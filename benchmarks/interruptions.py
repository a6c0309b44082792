"""How soon a timeout or a cancel reaches each kind of code, none of which checks for it."""

import argparse
import statistics
import time
from pathlib import Path
from typing import Any

from actorq import Task
from benchmarks.apps.stubborn import TASKS
from benchmarks.cancels import await_true, fleet
from devkit.rabbitmq import RabbitNode

# The worker looks for timeouts at intervals, so they must not all fall on the same point of one.
TIMEOUTS = (0.3, 0.311, 0.322, 0.333, 0.344)


def stopped_at(path: Path) -> float:
    stopped = path.with_suffix(".stopped")
    await_true(lambda: stopped.exists() and stopped.read_text().endswith("\n"))
    return float(stopped.read_text())


def after_timeout(task: Task[..., Any, Any], path: Path, timeout: float) -> float:
    """Seconds from the end of the timeout until the job's clean-up begins."""
    task.options(timeout=timeout).enqueue_sync(str(path))
    return stopped_at(path) - float(path.with_suffix(".started").read_text()) - timeout


def after_cancel(task: Task[..., Any, Any], path: Path) -> float:
    """Seconds from the call until the job's clean-up begins."""
    job = task.enqueue_sync(str(path))
    await_true(lambda: job.status_sync().state == "running" and path.with_suffix(".started").exists())
    called = time.time()
    job.cancel_sync()
    return stopped_at(path) - called


def measure(url: str, rounds: int) -> None:
    print("| Task | After a timeout: median, worst | After a cancel: median, worst |\n|---|--:|--:|")
    with fleet(url, "benchmarks.apps.stubborn") as (folder, _):
        for name, task in TASKS.items():
            paths = [folder / f"{task.name}-{number}" for number in range(2 * rounds)]
            timeouts = [after_timeout(task, paths.pop(), TIMEOUTS[each % len(TIMEOUTS)]) for each in range(rounds)]
            cancels = [after_cancel(task, path) for path in paths]
            cells = (f"{statistics.median(each) * 1000:.0f}, {max(each) * 1000:.0f} ms" for each in (timeouts, cancels))
            print(f"| {name} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.interruptions", description=__doc__)
    parser.add_argument("--rounds", type=int, default=20, help="for each case (default: 20)")
    rounds = parser.parse_args().rounds
    with RabbitNode() as node:
        measure(node.url, rounds)


if __name__ == "__main__":
    main()
