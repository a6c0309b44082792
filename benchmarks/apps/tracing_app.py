"""The task and the producer of `benchmarks.tracing`."""

import sys
import time

from actorq import App
from actorq.telemetry.observe import exporting
from benchmarks.apps import probe

app = App(enqueue_timeout=60)


@app.task
async def plain() -> None:
    probe.count()


if __name__ == "__main__":
    lots, size = map(int, sys.argv[1:])
    with exporting("producer"):
        plain.enqueue_sync()
        began = time.process_time()
        for _ in range(lots):
            app.enqueue_many_sync(plain.bind() for _ in range(size))
        probe.report("producer", seconds=time.process_time() - began)
