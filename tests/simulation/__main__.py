"""python -m tests.simulation --histories N [--seed S]"""

import argparse
import sys
import time
from collections import Counter

from actorq.runtime.store import Store
from actorq.testing.store import MemoryStore
from tests.simulation.history import History


def main():
    parser = argparse.ArgumentParser(description="Check actorq's promises over simulated histories.")
    parser.add_argument("--histories", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="that of the first history")
    parser.add_argument("--sqlite", action="store_true", help="use the real store, which is slower")
    parser.add_argument("--verbose", action="store_true", help="print all that was written down")
    options = parser.parse_args()
    totals = Counter(histories=0, broken=0)
    for seed in range(options.seed, options.seed + options.histories):
        history = History(seed, Store if options.sqlite else MemoryStore).play()
        journal = history.journal
        totals.update(journal.faults, histories=1, jobs=len(journal.jobs), runs=len(journal.runs))
        if options.verbose:
            print(*history.lines, sep="\n")
        if history.broken:
            totals["broken"] += 1
            print(history.report(), flush=True)
        if totals["histories"] % 100 == 0 or totals["histories"] == options.histories:
            counts = ", ".join(f"{name}: {count:,}" for name, count in totals.items())
            print(f"{counts}; {time.process_time():.0f} s of CPU", flush=True)
    return bool(totals["broken"])


sys.exit(main())
