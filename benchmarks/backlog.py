"""The actors' peak memory while a backlog of large jobs moves all at once: `python -m benchmarks.backlog`."""

import argparse
import asyncio
import os
import secrets
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack

from actorq.broker.rabbit import RabbitBroker
from actorq.link.link import Link
from actorq.model.settings import Settings
from actorq.wire.addresses import ACTORS, DISPATCHER
from actorq.wire.messages import Gone, Lease, Message, Wake
from benchmarks.apps.backlog import app, carry
from benchmarks.installs import ROOT
from benchmarks.memory import watch_memory
from devkit.postgres import postgres
from devkit.rabbitmq import RabbitNode
from devkit.waiting import wait_until
from devkit.workspace import Process, Workspace

TARGET_MB = 300
DAY = 24 * 3600


class Backlog:
    """`count` jobs of `size` bytes, and the actors, in a new namespace."""

    def __init__(self, workspace: Workspace, url: str, store: str | None, size: int, count: int) -> None:
        self.actors: dict[str, Process] = {}
        self._workspace, self._size, self._count = workspace, size, count
        self._settings = app.settings = Settings(url, f"backlog{secrets.token_hex(4)}")
        self._environment = os.environ | {
            "ACTORQ_URL": url,
            "ACTORQ_NAMESPACE": self._settings.namespace,
            "ACTORQ_STORE": store or str(workspace.folder / "store"),
            "PYTHONPATH": str(ROOT),
        }

    def stages(self) -> Iterator[str]:
        """Carry out each stage, and then give its name."""
        for actor in ACTORS:
            self._start_actor(actor.name)
        self._enqueue()
        yield "enqueued"
        # The wakes are sent from here, since nobody knows beforehand how long the enqueue will take.
        ids = self._ids()
        asyncio.run(self._tell_dispatcher([Wake(each, 1) for each in ids]))
        self._await("ready", self._count)
        yield "due at once"
        # This plays a worker that dies while it runs every job. A real one would need the memory to hold them.
        leases = [Lease(each, 1, 1, carry.name, "default", "lost", time.time()) for each in ids]
        asyncio.run(self._tell_dispatcher([*leases, Gone("lost", crashed=True)]))
        self._await("ready", self._count)
        yield "worker died"
        worker = self._start("worker", "worker", "benchmarks.apps.backlog:app")
        self._await("buried", self._count)
        self._workspace.stop(worker)
        yield "buried"
        self._expect(app.apply_to_all_sync("kick", state="buried", dry_run=True))
        yield "listed"
        self._expect(app.kickall_sync())
        yield "kicked"
        self._expect(app.purge_tag_sync("all"))
        yield "purged"
        self._enqueue()
        self._expect(app.cancel_tag_sync("all"))
        yield "cancelled"
        self._workspace.stop(self.actors["dispatcher"])
        self._start_actor("dispatcher", "--retention-jobs", "1")
        self._enqueue(count=1)
        app.cancel_tag_sync("all")  # An ending sets off the pruning.
        self._until(lambda: len(app.jobs_sync(limit=2)) < 2)
        yield "pruned"

    def _enqueue(self, count: int = 0) -> None:
        count = count or self._count
        texts = (secrets.token_hex(self._size // 2) for _ in range(count))  # PostgreSQL would compress a pattern.
        app.enqueue_many_sync(map(carry.options(delay=DAY).bind, texts))
        self._await("delayed", count)

    def _ids(self) -> list[str]:
        ids: list[str] = []
        while page := app.list_tag_sync("all", after=ids[-1] if ids else "", limit=10_000):
            ids += page
        return ids

    async def _tell_dispatcher(self, messages: Sequence[Message]) -> None:
        link = Link(RabbitBroker(self._settings.url), self._settings.namespace)
        await link.send(DISPATCHER, *messages)
        await link.close()

    def _start_actor(self, name: str, *options: str) -> None:
        self.actors[name] = self._start(name, "actor", name, *options)

    def _start(self, name: str, *arguments: str) -> Process:
        process = self._workspace.spawn(name, [sys.executable, "-m", "actorq", *arguments], env=self._environment)
        process.wait_until(lambda: "is running" in process.log.read_text(), "start")
        return process

    def _await(self, state: str, count: int) -> None:
        self._until(lambda: getattr(app.stats_sync().get("default"), state, 0) == count)

    def _until(self, condition: Callable[[], bool]) -> None:
        if not wait_until(condition, timeout=1800, interval=0.5):
            raise TimeoutError("The actors stopped making progress.")

    def _expect(self, count: int) -> None:
        if count != self._count:
            raise AssertionError(f"It reached {count:,} of {self._count:,} jobs.")


def measure(url: str, store: str | None, size: int, count: int) -> float:
    """Print a row for each stage, and give the highest peak."""
    highest = 0.0
    with Workspace("backlog") as workspace, app:
        backlog = Backlog(workspace, url, store, size, count)
        with watch_memory(backlog.actors) as peaks:
            began = time.perf_counter()
            for stage in backlog.stages():
                actor, mib = max(list(peaks.items()), key=lambda each: each[1], default=("", 0.0))
                peaks.clear()
                peak, seconds, began = mib * 2**20 / 1e6, time.perf_counter() - began, time.perf_counter()
                print(
                    f"| {count:,} of {size // 1000:,} KB | {stage} | {seconds:.0f} | {peak:.0f} | {actor} |", flush=True
                )
                highest = max(highest, peak)
    return highest


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.backlog", description=__doc__)
    parser.add_argument("--megabytes", type=int, default=2000, metavar="N", help="the backlog's size (default: 2000)")
    parser.add_argument("--job-kb", type=int, nargs="+", default=[20, 300, 1000], metavar="N", help="sizes of a job")
    parser.add_argument("--store", choices=["sqlite", "postgresql"], default="sqlite")
    options = parser.parse_args()
    if not all(1 <= size <= min(options.megabytes * 1000, 2000) for size in options.job_kb):
        parser.error("a job must take 1 to 2000 KB, and no more than the backlog")

    print("| Jobs | Stage | Seconds | Peak MB | Actor |\n|---|---|--:|--:|---|")
    highest = 0.0
    for size in options.job_kb:
        with ExitStack() as stack:  # New servers each time, which frees the disk.
            url = stack.enter_context(RabbitNode()).url
            store = stack.enter_context(postgres()) if options.store == "postgresql" else None
            highest = max(highest, measure(url, store, size * 1000, options.megabytes * 1000 // size))
    print(f"\nThe highest peak was {highest:.0f} MB. The target is {TARGET_MB} MB or less.")
    return int(highest > TARGET_MB)


if __name__ == "__main__":
    sys.exit(main())
