"""Enqueues jobs of every kind, one at a time, until a file named `stop NAME` appears. Confirmed labels go to `sent`."""

import itertools
import sys
import time
from pathlib import Path

import shop

KINDS = (
    shop.plain.enqueue_sync,
    lambda label: shop.tagged.enqueue_sync(label, 1),
    shop.plain.options(delay=0.5).enqueue_sync,
    shop.unique.enqueue_sync,
    shop.gated.enqueue_sync,
    shop.in_child.enqueue_sync,
    lambda label: shop.app.batch_sync([], on_complete=shop.plain.bind(label)),
)

if __name__ == "__main__":
    name = sys.argv[1]
    with Path("sent").open("a", buffering=1) as sent:
        for number, enqueue in enumerate(itertools.cycle(KINDS)):
            if Path(f"stop {name}").exists():
                break
            enqueue(label := f"load {name} {number}")
            sent.write(f"{label}\n")
            time.sleep(0.005)
