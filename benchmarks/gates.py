"""How exact and how scalable gates are: `python -m benchmarks.gates`."""

import bisect
import dataclasses
import time
from contextlib import AbstractContextManager

from benchmarks.cases import WARM_UP
from benchmarks.command import Rows, run_cases
from benchmarks.contenders import actorq
from benchmarks.memory import watch_memory
from benchmarks.servers import Servers
from benchmarks.trial import Trial, open_trial

APP = "benchmarks.apps.gates_app"
SEVERAL_WORKERS = "--processes=4"


def rate(servers: Servers, scale: float) -> Rows:
    count = max(100, round(1500 * scale))
    with _trial(servers, SEVERAL_WORKERS) as trial:
        trial.start_worker(0)
        allowed = trial.produce("rate", count)["rate"]
        while len(starts := _times(trial, "started")) < count:  # Asking the ledger this often would slow the run.
            time.sleep(0.5)
            trial.check_processes()
    busiest = max(bisect.bisect_right(starts, start + 1) - index for index, start in enumerate(starts))
    yield "Share of a rate limit delivered (at least 95%)", f"{(count - 1) / (starts[-1] - starts[0]) / allowed:.1%}"
    yield f"Most starts in a second (at most {allowed + 1})", str(busiest)


def breaker(servers: Servers, scale: float) -> Rows:
    with _trial(servers, SEVERAL_WORKERS) as trial:
        trial.start_worker(0)
        trial.produce("breaker", max(1000, round(2000 * scale)))
        trial.wait_for_ledger("ready", 0)
        late = max(_times(trial, "started")[-1] - _times(trial, "failed")[0], 0)
    yield "Failure to the last start on any worker (at most 200 ms)", f"{1000 * late:.0f} ms"


def crowd(servers: Servers, scale: float) -> Rows:
    for count in _sizes(scale):
        with _trial(servers, "--concurrency=500") as trial, watch_memory(trial.processes) as peaks:
            trial.start_worker(count)
            began_at = trial.produce("crowd", count)["began_at"]
            parked_at = trial.wait_for_ledger("waiting", count)
            (trial.folder / "released").touch()
            drain = trial.wait_for_worker()["ended_at"] - parked_at
        yield f"{count:,} jobs at one gate", f"{parked_at - began_at:.1f} s in, {drain:.1f} s out; {_memory(peaks)}"


def keys(servers: Servers, scale: float) -> Rows:
    for count in _sizes(scale):
        with _trial(servers) as trial, watch_memory(trial.processes) as peaks:
            trial.start_worker(count)
            began_at = trial.produce("keys", count)["began_at"]
            seconds = trial.wait_for_worker()["ended_at"] - began_at
            trial.wait_for_ledger("done", count + WARM_UP)
        yield f"{count:,} distinct keys", f"{seconds:.1f} s; {_memory(peaks)}"


def _trial(servers: Servers, *options: str) -> AbstractContextManager[Trial]:
    worker = ["-m", "actorq", "worker", f"{APP}:app", *options]
    return open_trial(dataclasses.replace(actorq("actorq", "plain"), producer=["-m", APP], worker=worker), servers)


def _sizes(scale: float) -> list[int]:
    return [max(10, round(full * scale)) for full in (10_000, 100_000)]


def _times(trial: Trial, event: str) -> list[float]:
    path = trial.folder / "events"
    lines = map(str.split, path.read_text().split("\n")[:-1] if path.exists() else [])
    return sorted(float(at) for name, at in lines if name == event)


def _memory(peaks: dict[str, float]) -> str:
    return ", ".join(f"{role} {peaks[role]:.0f} MiB" for role in ("coordinator", "dispatcher", "worker"))


if __name__ == "__main__":
    run_cases("gates", rate, breaker, crowd, keys)
