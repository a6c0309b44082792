"""Commands that report on jobs and queues."""

import sys
import textwrap
import time
from typing import Annotated

from cyclopts import Parameter

from actorq.cli.options import ClientOptions, JobId
from actorq.cli.output import as_json, print_error, print_list, print_table, span
from actorq.client.client import SyncClient
from actorq.model.errors import ActorUnavailable, BrokerUnreachable
from actorq.model.listings import QueueInfo
from actorq.model.status import STATES, JobStatus
from actorq.telemetry.logs import printable

SHOWN_CHARS = 2000
WATCH_INTERVAL = 1.0
CLEAR_SCREEN = "\x1b[H\x1b[2J"


def stat(
    *,
    watch: Annotated[bool, Parameter(help="Count again each second, until interrupted.")] = False,
    common: ClientOptions = ClientOptions(),
) -> None:
    with common.client() as client:
        _print_stats(client, common.json, redraw=watch)
        while watch:
            sys.stdout.flush()
            time.sleep(WATCH_INTERVAL)
            try:
                _print_stats(client, common.json, redraw=True)
            except (ActorUnavailable, BrokerUnreachable) as error:  # A watch goes on through an outage.
                print_error(str(error))


def _print_stats(client: SyncClient, json: bool, *, redraw: bool) -> None:
    queues = client.list_queues()
    if redraw and not json:
        print(f"{CLEAR_SCREEN if sys.stdout.isatty() else ''}{time.strftime('%X')}")
    stats, header = {queue.name: queue.stats for queue in queues}, ["queue", *STATES, "oldest ready"]
    print_list(stats, header, map(_row, queues), json=json, empty="No queue has had a job or a worker yet.")


def _row(queue: QueueInfo) -> list[object]:
    name = f"{queue.name} (paused)" if queue.paused else queue.name
    oldest = span(queue.stats.oldest_ready_seconds) if queue.stats.ready else ""
    return [name, *(getattr(queue.stats, state) for state in STATES), oldest]


def show(
    id: Annotated[JobId, Parameter(help="As enqueue gave it.")], /, *, common: ClientOptions = ClientOptions()
) -> None:
    with common.client() as client:
        job = client.job(id).status()
    if common.json:
        print(as_json(job))
    else:
        _describe(job)


def _describe(job: JobStatus) -> None:
    fields = {
        "id": job.id,
        "task": job.task,
        "queue": job.queue,
        "state": job.state,
        "reason": job.reason,
        "due": job.due_at,
        "attempt": job.attempt and str(job.attempt),
        "progress": job.progress and "{:,} of {:,}".format(*job.progress),
        "worker": job.worker,
        "batch": job.batch,
        "order key": job.order_key,
        "fair key": job.fair_key,
        "priority": job.priority and str(job.priority),
        "args": job.args is not None and _brief(job.args),
        "tags": ", ".join(job.tags),
        "meta": job.meta and _brief(job.meta),
        "result": job.state == "done" and _brief(job.result),
        "error": job.error,
    }
    print_table((name, value) for name, value in fields.items() if value)
    if job.steps:
        print("\nsteps")
        steps = (
            (each.at, each.kind, each.name.replace("\n", " or "), each.state, each.job, each.detail or each.due_at)
            for each in job.steps
        )
        print_table(steps, indent="  ")
    print("\nhistory")
    history = (
        (each.at, each.event, f"attempt {each.attempt}" if each.attempt else "", each.detail) for each in job.history
    )
    print_table(history, indent="  ")
    if job.traceback:
        print(f"\ntraceback\n{textwrap.indent(printable(job.traceback).rstrip(), '  ')}")


def _brief(value: object) -> str:
    text = as_json(value)
    return text if len(text) <= SHOWN_CHARS else f"{text[:SHOWN_CHARS]}... (--json gives all of it)"
