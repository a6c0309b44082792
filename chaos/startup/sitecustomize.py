"""Python runs this first in each process of the rig, so that actorq needs no switch for skews or planted bugs."""

import mmap
import os
import time
from pathlib import Path

if path := os.environ.get("CHAOS_CLOCK"):
    with Path(path).open("r+b") as file:
        skew = memoryview(mmap.mmap(file.fileno(), 8)).cast("d")
    true_time, true_time_ns = time.time, time.time_ns
    time.time = lambda: true_time() + skew[0]
    time.time_ns = lambda: true_time_ns() + int(skew[0] * 1e9)

if names := os.environ.get("CHAOS_PLANTS"):
    from chaos.plants import PLANTS

    for name in names.split(","):
        PLANTS[name].plant()
