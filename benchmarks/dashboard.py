"""Times the dashboard on a large ledger: python -m benchmarks.dashboard [--scale 0.05]

Each page, with 1,000,000 jobs of which 100,000 are buried, and 100,000 each of gates, tags and schedules.
Then running work, alone and with five pages open.

ACTORQ_TEST_URL names a broker that is already running.
"""

import argparse
import contextlib
import io
import itertools
import os
import statistics
import threading
import time
import timeit
from collections.abc import Iterable, Iterator
from functools import partial

from actorq import Cron
from actorq.actors.coordinator.permits import FIRST_AUDIT
from actorq.client.sync import run_blocking
from actorq.dashboard.pages import PAGES
from actorq.model.envelope import Envelope
from actorq.model.gates import RateRule
from actorq.model.ids import new_id
from actorq.wire.addresses import COORDINATOR, DISPATCHER, SCHEDULER, Address
from actorq.wire.codec import encode
from actorq.wire.cron import SetSchedule
from actorq.wire.gates import Acquire, Permit, PermitRequest
from actorq.wire.messages import Message, Notice, Ping, Submit, Verdict
from benchmarks.operations import compare, median_times, verdict
from devkit.rabbitmq import rabbitmq
from devkit.waiting import wait_until
from tests.dashboard.site import Site
from tests.support.fleet import Fleet

JOBS, WORKING_JOBS = 1_000_000, 200_000
PAGE_TARGET, WORK_TARGET = 0.2, 1.05
OPEN_PAGES = ("/", "/queues", "/jobs", "/failures", "/workers")
REFRESH_INTERVAL = 2.0
CAUSES = 200
DAY = 24 * 3600


def ledger_messages(count: int) -> Iterator[Message]:
    """Of ten jobs, one is buried, one is delayed and has a tag of its own, and the rest are done."""
    for number in range(count):
        job_id, task, queue, now = new_id(), f"task-{number % 7}", f"old-{number % 3}", time.time()
        job = Envelope(job_id, task, queue, b'{"order":%d}' % number, now)
        if number % 10 == 0:
            job.tags, job.due_at = (f"user:{number}",), now + DAY
            yield Submit(encode(job))
            continue
        yield Notice(encode(job))
        if number % 10 == 1:
            error = f"Refused: order {number} is {'very ' * (number // 10 % CAUSES // 7)}late"
            yield Verdict(job_id, 1, 1, task, queue, "filler", "buried", now, now, error=error)
        else:
            yield Verdict(job_id, 1, 1, task, queue, "filler", "done", now, now)


def fill(fleet: Fleet, count: int) -> None:
    """Tell the actors what clients, workers and the dispatcher would."""
    transport, yearly, others = fleet.client.transport(), Cron("0 0 1 1 *").rule, range(count // 10)

    def send(actor: Address, messages: Iterator[Message]) -> None:
        while some := list(itertools.islice(messages, 5000)):
            run_blocking(transport.send(actor, *some))
            run_blocking(transport.ask(actor, Ping, None))

    send(DISPATCHER, ledger_messages(count))
    send(SCHEDULER, (SetSchedule(f"digest:{number}", 1, yearly) for number in others))
    for start in others[::2000]:  # A gate is remembered until its token is back, which takes a day.
        requests = [PermitRequest(new_id(), 1, [RateRule(f"tenant:{n}", DAY, 1)]) for n in others[start : start + 2000]]
        run_blocking(transport.ask(COORDINATOR, partial(Acquire, requests=requests), list[Permit]))
    fleet.client.tags()
    # The coordinator asks once after each permit, and that is no part of the load to be measured.
    time.sleep(2 * FIRST_AUDIT)
    wait_until(lambda: all(actor.ok and not actor.backlog for actor in fleet.client.health()), timeout=600)


def time_pages(fleet: Fleet, site: Site) -> None:
    client = fleet.client
    batch = client.batch(client.bind("task-1", {"order": number}, delay=DAY) for number in range(1000))
    [cause, *_], [job] = client.failures(), client.jobs(state="buried", limit=1)
    paths = [path for path, page in PAGES.items() if not page.parent]
    paths += [f"/job?id={job.id}", f"/batch?id={batch.id}", "/jobs?state=buried", f"/jobs?cause={cause.cause}"]
    # These take several requests, each of which must be quick.
    paths += ["/confirm?action=kick-jobs", "/jobs?match=order%3D1", "/gates?q=none", "/tags?q=none", "/failures?q=none"]
    for path in paths:
        if (status := site.get(path).status) != 200:
            raise AssertionError(f"{path} gave status {status}.")
        times = timeit.repeat(partial(site.get, path), number=1, repeat=9)
        median, worst = statistics.median(times), max(times)
        figures = f"median {median * 1000:3.0f} ms, worst {worst * 1000:3.0f} ms"
        print(f"  {path[:28]:<28} {figures}, {verdict(worst, PAGE_TARGET)}")


@contextlib.contextmanager
def pages_open(site: Site, paths: Iterable[str]) -> Iterator[None]:
    """Fetch each page again and again, as a browser does."""
    closed = threading.Event()

    def refresh(path: str) -> None:
        while site.get(path) and not closed.wait(REFRESH_INTERVAL):
            pass

    threads = [threading.Thread(target=refresh, args=[path]) for path in paths]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        closed.set()
        for thread in threads:
            thread.join()


def time_work(fleet: Fleet, site: Site, count: int) -> None:
    client = fleet.client

    def work(paths: Iterable[str]) -> None:
        goal = client.stats()["default"].done + count
        with pages_open(site, paths):
            client.enqueue_many(client.bind("echo", queue="default") for _ in range(count))
            wait_until(lambda: client.stats()["default"].done >= goal, timeout=600, interval=0.05)

    fleet.worker("tests.apps.errands:app")
    client.enqueue("echo").result(60)
    print(f"{count:,} jobs from enqueue to done, alone and with five pages open")
    compare("work", *median_times([partial(work, ()), partial(work, OPEN_PAGES)], 5), target=WORK_TARGET)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--scale", type=float, default=1.0, help="of the ledger and of the work")
    scale = parser.parse_args().scale
    count = max(int(JOBS * scale), 1000)
    with contextlib.ExitStack() as stack:
        fleet = Fleet(os.environ.get("ACTORQ_TEST_URL") or stack.enter_context(rabbitmq()))
        stack.callback(close_quietly, fleet)
        fleet.queues.update(f"old-{number}" for number in range(3))
        fleet.actors("dispatcher")
        fleet.actors("scheduler", "coordinator", "tags", "batches")
        fill(fleet, count)
        site = Site.start(fleet)
        print(f"With {count:,} jobs, and {count // 10:,} each of buried jobs, gates, tags and schedules")
        time_pages(fleet, site)
        time_work(fleet, site, max(int(WORKING_JOBS * scale), 1000))


def close_quietly(fleet: Fleet) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        fleet.close()


if __name__ == "__main__":
    main()
