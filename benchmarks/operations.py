"""Times what operators use: python -m benchmarks.operations [PART...] [--scale 0.05]

ledger   `stat`, `show` and the first page of each list, with 1,000 jobs in the ledger and then with 1,000,000;
         and running work, with and without a search that reads all of those
start    `actorq --help` and `actorq stat`, against `celery --help`
ticks    from a tick until its job is in a consumer's hands, with 10,000 schedules

ACTORQ_TEST_URL names a broker that is already running.
"""

import argparse
import asyncio
import contextlib
import io
import os
import statistics
import subprocess
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from actorq import Cron, SyncClient
from actorq.broker.port import Delivery
from actorq.client.broker_transport import BrokerTransport
from actorq.client.portal import process_portal
from actorq.client.queries import JobSearch
from actorq.client.sync import run_blocking
from actorq.link.link import Link
from actorq.model.envelope import Envelope
from actorq.model.ids import new_id
from actorq.model.listings import JobFilter
from actorq.wire.addresses import DISPATCHER, work_queue
from actorq.wire.codec import decode_job, encode, unpack
from actorq.wire.messages import Announce, Heartbeat, Message, Notice, TaskInfo, Verdict
from benchmarks.installs import peer_python
from devkit.rabbitmq import rabbitmq
from devkit.waiting import wait_until
from tests.support.fleet import ACTORQ, Fleet

SMALL_LEDGER, LARGE_LEDGER = 1000, 1_000_000
WORKING_JOBS = 100_000
SCHEDULES = 10_000
LATENESS_TARGET = 0.25
ROUNDS = 3


def ledger(url: str, scale: float) -> None:
    size = max(int(LARGE_LEDGER * scale), SMALL_LEDGER)
    with actors(url) as small, actors(url) as large:
        few, many = questions(small.client, fill(small, SMALL_LEDGER)), questions(large.client, fill(large, size))
        print(f"With {SMALL_LEDGER:,} and with {size:,} jobs in the ledger")
        for label in few:
            compare(label, *median_times([few[label], many[label]], 31), target=2)
        search_beside_work(large, max(int(WORKING_JOBS * scale), 1000))


def questions(client: SyncClient, job_id: str) -> dict[str, Callable[[], object]]:
    return {
        "stat": client.stats,
        "show": client.job(job_id).status,
        "jobs": client.jobs,
        "jobs --state buried": partial(client.jobs, state="buried"),
        "jobs --queue": partial(client.jobs, queue="old-1"),
        "jobs --task": partial(client.jobs, task="task-1"),
        "workers": client.workers,
    }


def fill(fleet: Fleet, count: int) -> str:
    """Tell the dispatcher of jobs as clients and workers would: 8 in 10 done, 1 buried, 1 ready. Gives an id."""
    transport = fleet.client.transport()
    for start in range(0, count, 10_000):
        messages: list[Message] = []
        for number in range(start, min(start + 10_000, count)):
            job_id, task, queue, now = new_id(), f"task-{number % 7}", f"old-{number % 3}", time.time()
            messages.append(Notice(encode(Envelope(job_id, task, queue, b'{"n":%d}' % number, now))))
            if number % 10:
                outcome = "buried" if number % 10 == 1 else "done"
                messages.append(Verdict(job_id, 1, 1, task, queue, "filler", outcome, now, now))
        run_blocking(transport.send(DISPATCHER, *messages))
        fleet.client.stats()  # Waits for the dispatcher.
    return job_id


def search_beside_work(fleet: Fleet, count: int) -> None:
    client, transport = fleet.client, fleet.client.transport()

    def work() -> None:
        goal = client.stats()["default"].done + count
        client.enqueue_many(client.bind("echo", queue="default") for _ in range(count))
        wait_until(lambda: client.stats()["default"].done >= goal, timeout=600, interval=0.02)

    async def search() -> None:
        while True:
            await JobSearch(transport, JobFilter(match="in no job")).next_page(1)

    def work_beside_search() -> None:
        searching = transport.start(search())
        work()
        searching.cancel()

    fleet.worker("tests.apps.errands:app")
    client.enqueue("echo").result(60)
    print(f"{count:,} jobs from enqueue to done, alone and beside a search")
    compare("work", *median_times([work, work_beside_search], ROUNDS), target=1.1)


def start(url: str, scale: float) -> None:
    celery = [str(Path(peer_python()).with_name("celery")), "--help"]
    with actors(url) as fleet:
        # As after an install, each program runs from bytecode.
        cached = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(fleet.folder / "bytecode")}
        run = partial(subprocess.run, env=fleet.environment | cached, capture_output=True, check=True)
        commands = [celery, [*ACTORQ, "--help"], [*ACTORQ, "stat"]]
        theirs, *ours = median_times([partial(run, each) for each in commands], 6 + int(15 * scale))
    print("celery --help, and")
    for command, seconds in zip(commands[1:], ours, strict=True):
        compare(f"actorq {command[-1]}", theirs, seconds, target=1)


def ticks(url: str, scale: float) -> None:
    duration = max(60 * scale, 6)
    print(f"Lateness with {SCHEDULES:,} schedules")
    for label, expression in (("over a minute", "{} * * * * *"), ("on one second", "*/5 * * * * *")):
        rules = [Cron(expression.format(second), overlap=True).rule for second in range(60)]
        tasks = [TaskInfo(f"task-{number}", "default", None, rules[number % 60]) for number in range(SCHEDULES)]
        with actors(url) as fleet:
            transport = fleet.client.transport()
            announcement = transport.send(DISPATCHER, Announce("w", ["default"], tasks), Heartbeat(["w"], 3600))
            run_blocking(announcement)
            wait_until(lambda: fleet.client.schedules(after=f"task-{SCHEDULES - 2}"), timeout=60)
            assert isinstance(transport, BrokerTransport)
            lateness = sorted(run_blocking(process_portal().call(listen(transport.link, duration))))
        median, worst = lateness[len(lateness) // 2], lateness[-1]
        print(
            f"  {label:<20} {len(lateness):,} ticks: median {median * 1000:.0f} ms, worst {worst * 1000:.0f} ms, "
            f"{verdict(worst, LATENESS_TARGET)} of {LATENESS_TARGET * 1000:.0f} ms"
        )


async def listen(link: Link, duration: float) -> list[float]:
    """How late each tick of the next `duration` seconds arrives. Stragglers get two more seconds."""
    arrivals: list[tuple[float, Delivery]] = []
    connection = await link.reconnector.ensure_declared(work_queue("default"))
    await connection.consume(
        link.reconnector.topology.name(work_queue("default")), 0, lambda each: arrivals.append((time.time(), each))
    )
    began = time.time()
    await asyncio.sleep(duration + 2)
    due = [(at, decode_job(turn.job).enqueued_at) for at, each in arrivals for turn in unpack(each.body, "queue")]
    return [at - tick for at, tick in due if began < tick <= began + duration]


@contextlib.contextmanager
def actors(url: str) -> Iterator[Fleet]:
    fleet = Fleet(url)
    try:
        processes = {name: fleet.start("actor", name) for name in ("dispatcher", "scheduler", "tags")}
        for name, process in processes.items():
            fleet.await_log(process, f"The {name} actor is running")
        yield fleet
    finally:
        with contextlib.redirect_stdout(io.StringIO()):
            fleet.close()


def median_times(actions: list[Callable[[], object]], rounds: int) -> list[float]:
    """They take turns, so that a busy moment of the machine does not fall on one alone."""
    times = [[timeit.timeit(action, number=1) for action in actions] for _ in range(rounds)]
    return list(map(statistics.median, zip(*times, strict=True)))


def compare(label: str, base: float, ours: float, *, target: float) -> None:
    ratio, times = ours / base, f"{base * 1000:.1f} ms, {ours * 1000:.1f} ms"
    print(f"  {label:<20} {times}: {ratio:.2f} times, {verdict(ratio, target)} of {target}")


def verdict(value: float, target: float) -> str:
    return f"{'within' if value <= target else 'over'} the target"


def main() -> None:
    parts = {part.__name__: part for part in (ledger, start, ticks)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="default: all")
    parser.add_argument("--scale", type=float, default=1.0, help="of the ledger, the work and the time spent listening")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"There is no part {unknown.pop()!r}. Use {', '.join(parts)}.")
    with contextlib.ExitStack() as stack:
        url = os.environ.get("ACTORQ_TEST_URL") or stack.enter_context(rabbitmq())
        for name in options.parts or parts:
            parts[name](url, options.scale)


if __name__ == "__main__":
    main()
