"""The bodies of the tasks, so that every worker is timed in the same way. bullmq.cjs has their twins."""

import itertools
import json
import os
import time
from pathlib import Path

# The harness gives each trial a folder, and processes tell it things by leaving files there.
FOLDER = Path(os.environ["BENCH_FOLDER"])
STARTED = FOLDER / "started"

_expected = int(os.environ.get("BENCH_EXPECTED", "0"))
# The producer's warm-up jobs are numbered up to 0. Unlike `+= 1`, `next` is safe in worker threads.
_first_number = 1 - int(os.environ.get("BENCH_WARM_UP", "1"))
_counter = itertools.count(_first_number)
_first_start = 0.0
_hundreds: list[float] = []
_lateness: list[float] = []


def count(*, across_processes: bool = False) -> None:
    """Time the drain from the first job's start to the last one's end, and note when each hundredth ends."""
    global _first_start
    number = _next_across_processes() if across_processes else next(_counter)
    if number == 0:
        STARTED.touch()
        _first_start = time.perf_counter()
    elif not number % 100:
        _hundreds.append(time.time())
    if number == _expected:
        report("worker", seconds=time.perf_counter() - _first_start, ended_at=time.time(), hundreds=_hundreds)


def _next_across_processes() -> int:
    with (FOLDER / "counter").open("ab", buffering=0) as counter:
        counter.write(b".")
        return _first_number + counter.tell() - 1


def clock(due: float) -> None:
    """Note how long after `due` this job started."""
    _lateness.append(time.time() - due)
    if len(_lateness) == _expected:
        report("worker", lateness=_lateness, ended_at=time.time())


def report(role: str, **figures: object) -> None:
    # Renamed into place, so that the harness never reads half a file.
    draft = FOLDER / f"{role}.draft"
    draft.write_text(json.dumps(figures))
    draft.replace(FOLDER / f"{role}.json")
