"""How schedules that are made at run time scale: `python -m benchmarks.schedules`."""

import dataclasses
from contextlib import AbstractContextManager

from benchmarks.command import Rows, run_cases
from benchmarks.contenders import actorq
from benchmarks.everyday import percentiles
from benchmarks.memory import watch_memory
from benchmarks.servers import Servers
from benchmarks.trial import Trial, open_trial

APP = "benchmarks.apps.schedules_app"
SCHEDULES = 100_000


def creation(servers: Servers, scale: float) -> Rows:
    count, medians = _count(scale), []
    for stored in (10, count):
        with _trial(servers) as trial:
            trial.start_worker(0)
            medians.append(1000 * trial.produce("creation", stored)["median"])
    few, many = medians
    yield f"Making one, with 10 and {count:,} stored (the same)", f"{few:.1f} and {many:.1f} ms; {many / few:.2f} times"


def ticks(servers: Servers, scale: float) -> Rows:
    """From each tick to the start of its job. Ticks fall on whole seconds, so a sixtieth of them come at once."""
    count = _count(scale)
    with _trial(servers) as trial, watch_memory(trial.processes) as peaks:
        trial.start_worker(count)
        trial.produce("ticks", count)
        lateness = trial.wait_for_worker()["lateness"]
    late = ", ".join(f"{name} {value:.0f}" for name, value in percentiles(lateness).items())
    yield f"Lateness of {count:,} ticks over a minute (under 250 ms)", f"{late}, at worst {1000 * max(lateness):.0f} ms"
    yield "Peak memory", ", ".join(f"{role} {peaks[role]:.0f} MiB" for role in ("scheduler", "dispatcher"))


def _count(scale: float) -> int:
    return max(60, round(SCHEDULES * scale))


def _trial(servers: Servers) -> AbstractContextManager[Trial]:
    worker = ["-m", "actorq", "worker", f"{APP}:app"]
    return open_trial(dataclasses.replace(actorq("actorq", "plain"), producer=["-m", APP], worker=worker), servers)


if __name__ == "__main__":
    run_cases("schedules", creation, ticks)
