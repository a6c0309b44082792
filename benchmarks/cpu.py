"""The CPU time of running processes."""

import sys
import time
from contextlib import suppress

import psutil  # type: ignore[import-untyped, unused-ignore]


def cpu_seconds(pid: int) -> dict[int, float]:
    """What a process and each of its descendants have used so far, by process id."""
    used = {}
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for member in (parent, *parent.children(recursive=True)):
            with suppress(psutil.NoSuchProcess, OSError):
                used[member.pid] = _of_one(member)
    return used


def used_since(before: dict[int, float], pid: int) -> list[float]:
    """What each of them has used since `before`, which came from `cpu_seconds`."""
    return [seconds - before.get(member, 0) for member, seconds in cpu_seconds(pid).items()]


def _of_one(process: psutil.Process) -> float:
    if sys.platform == "linux":  # psutil counts in hundredths of a second there, too coarse for an idle process.
        return time.clock_gettime(~process.pid << 3 | 2)  # The clock that clock_getcpuclockid(3) gives.
    times = process.cpu_times()
    return times.user + times.system
