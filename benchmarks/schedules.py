"""How schedules that are made at run time scale: `python -m benchmarks.schedules`."""

import argparse
import dataclasses
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack

from benchmarks.contenders import actorq
from benchmarks.everyday import percentiles
from benchmarks.memory import watch_memory
from benchmarks.servers import Servers
from benchmarks.trial import Trial, open_trial

APP = "benchmarks.apps.schedules_app"
SCHEDULES = 100_000

Rows = Iterator[tuple[str, str]]


def creation(servers: Servers, count: int) -> Rows:
    medians = []
    for stored in (10, count):
        with _trial(servers) as trial:
            trial.start_worker(0)
            medians.append(1000 * trial.produce("creation", stored)["median"])
    few, many = medians
    yield f"Making one, with 10 and {count:,} stored (the same)", f"{few:.1f} and {many:.1f} ms; {many / few:.2f} times"


def ticks(servers: Servers, count: int) -> Rows:
    """From each tick to the start of its job. Ticks fall on whole seconds, so a sixtieth of them come at once."""
    with _trial(servers) as trial, watch_memory(trial.processes) as peaks:
        trial.start_worker(count)
        trial.produce("ticks", count)
        lateness = trial.wait_for_worker()["lateness"]
    late = ", ".join(f"{name} {value:.0f}" for name, value in percentiles(lateness).items())
    yield f"Lateness of {count:,} ticks over a minute (under 250 ms)", f"{late}, at worst {1000 * max(lateness):.0f} ms"
    yield "Peak memory", ", ".join(f"{role} {peaks[role]:.0f} MiB" for role in ("scheduler", "dispatcher"))


def main() -> None:
    cases = {case.__name__: case for case in (creation, ticks)}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.schedules", description="Measure schedules.")
    parser.add_argument("--cases", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--scale", type=float, default=1, metavar="X", help="multiply the number of schedules by X")
    options = parser.parse_args()
    if not 0 < options.scale < math.inf:
        parser.error("--scale must be above 0")
    print("| Measure | Result |\n| --- | --- |")
    with ExitStack() as stack:
        servers = Servers(stack)
        for name in options.cases:
            for title, result in cases[name](servers, max(60, round(SCHEDULES * options.scale))):
                print(f"| {title} | {result} |", flush=True)


def _trial(servers: Servers) -> AbstractContextManager[Trial]:
    worker = ["-m", "actorq", "worker", f"{APP}:app"]
    return open_trial(dataclasses.replace(actorq("actorq", "plain"), producer=["-m", APP], worker=worker), servers)


if __name__ == "__main__":
    main()
