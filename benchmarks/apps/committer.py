"""The web process of benchmarks/commits.py: `python -m benchmarks.apps.committer MODE COUNT`."""

import json
import os
import sys
import time
from pathlib import Path

from django.core.management import call_command
from django.db import transaction

from benchmarks.apps.committed import app, note_start

FOLDER = Path(os.environ["BENCH_FOLDER"])
PAUSE = 0.02


def commit(path: str) -> None:
    with transaction.atomic():
        note_start.enqueue_on_commit(path)


def alternate(count: int) -> dict[str, list[float]]:
    """When each enqueue began. The two kinds take turns, so that a change in the machine's load affects both."""
    began: dict[str, list[float]] = {"plain": [], "commit": []}
    for _ in range(count):
        for name, enqueue in [("plain", note_start.enqueue_sync), ("commit", commit)]:
            began[name].append(time.time())
            enqueue(str(FOLDER / name))
            time.sleep(PAUSE)
    return began


def leave_behind(count: int) -> dict[str, list[float]]:
    """How long each commit takes, while the broker is silent."""
    app.transport()  # Its imports are no wait for the broker.
    seconds = []
    for _ in range(count):
        began = time.perf_counter()
        commit(str(FOLDER / "leftover"))
        seconds.append(time.perf_counter() - began)
    return {"seconds": seconds}


if __name__ == "__main__":
    call_command("migrate", verbosity=0)
    figures = {"alternate": alternate, "leave_behind": leave_behind}[sys.argv[1]](int(sys.argv[2]))
    (FOLDER / f"{os.environ['BENCH_ROLE']}.json").write_text(json.dumps(figures))
    os._exit(0)  # An orderly exit would try to send what is left.
