"""Commands that list jobs, workers, lines, tenants, gates, tags and batches."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, validators

from actorq.cli.filters import Filter
from actorq.cli.options import ClientOptions
from actorq.cli.output import print_list, relative, span
from actorq.model.gates import GateStatus
from actorq.model.groups import BatchStatus
from actorq.model.listings import FailureGroup, JobSummary, WorkerInfo
from actorq.model.options import MAX_LISTED

Limit = Annotated[int, Parameter(help="At most this many.", validator=validators.Number(gte=1, lte=MAX_LISTED))]
BAR_WIDTH = 10
MODULE_OF_ERROR = re.compile(r"^(?:\w+\.)+(?=\w+(?::|$))")


def jobs(*, matching: Filter = Filter(), limit: Limit = 50, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        found = client.jobs(limit=limit, **matching.keywords())
    header = ["id", "state", "changed", "task", "queue", "detail"]
    print_list(found, header, map(_job_row, found), json=common.json, empty="No job matches.", limit=limit)


def failures(*, limit: Limit = 50, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        found = client.failures(limit=limit)
    header = ["cause", "state", "jobs", "task", "error"]
    print_list(found, header, map(_failure_row, found), json=common.json, empty="No job is failing.", limit=limit)


def workers(*, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        found = client.workers()
    header = ["worker", "queues", "busy", "slots", "joined", "running"]
    empty = "No worker is running. Start one with `actorq worker`."
    print_list(found, header, map(_worker_row, found), json=common.json, empty=empty)


def lines(*, limit: Limit = 50, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        found = client.lines(limit=limit)
    header = ["key", "jobs", "first job", "task", "state", "since"]
    rows = (
        (
            each.key,
            each.length,
            each.head,
            each.task,
            each.state + " (blocks the line)" * each.blocked,
            relative(each.since),
        )
        for each in found
    )
    print_list(found, header, rows, json=common.json, empty="No ordered job is in line.", limit=limit)


def tenants(*, limit: Limit = 50, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        found = client.tenants(limit=limit)
    header, empty = ["key", "ready", "queue", "priority"], "No job with a fairness key waits for a slot."
    rows = ((each.key, each.ready, each.queue, each.priority) for each in found)
    print_list(found, header, rows, json=common.json, empty=empty, limit=limit)


def gates(*, limit: Limit = 1000, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        found = client.gates(limit=limit)
    header = ["gate", "kind", "running", "waiting", "rule", "state"]
    print_list(found, header, map(_gate_row, found), json=common.json, empty="No gate is in use.", limit=limit)


def tags(
    prefix: Annotated[str, Parameter(help="Only tags that start with this.", show_default=False)] = "",
    /,
    *,
    limit: Limit = 1000,
    common: ClientOptions = ClientOptions(),
) -> None:
    with common.client() as client:
        counts = client.tags(prefix, limit=limit)
    print_list(
        counts, ["tag", "live jobs"], counts.items(), json=common.json, empty="No live job has such a tag.", limit=limit
    )


def batches(*, limit: Limit = 50, common: ClientOptions = ClientOptions()) -> None:
    with common.client() as client:
        found = client.batches(limit=limit)
    header = ["batch", "progress", "total", "done", "failed", "created", ""]
    print_list(
        found, header, map(_batch_row, found), json=common.json, empty="There is no batch or graph.", limit=limit
    )


def _job_row(job: JobSummary) -> Sequence[object]:
    due = f"due {relative(job.due_at)}" if job.state == "delayed" and job.due_at else ""
    error = MODULE_OF_ERROR.sub("", job.error or "")
    trouble = job.state != "done" and (job.reason if job.state == "waiting" else error or job.reason)
    detail = "; ".join(filter(None, (due, trouble or job.args)))
    return job.id, job.state, relative(job.changed_at), job.task, job.queue, detail


def _failure_row(group: FailureGroup) -> Sequence[object]:
    state = "buried" if group.buried else "retrying"
    return group.cause, state, group.count, group.task, MODULE_OF_ERROR.sub("", group.error)


def _worker_row(worker: WorkerInfo) -> Sequence[object]:
    tasks = Counter(job.task for job in worker.running).most_common()
    running = ", ".join(task if count == 1 else f"{task} ({count:,})" for task, count in tasks)
    silence = f"silent for {span(worker.silent_seconds)}" if worker.is_silent else ""
    detail = "; ".join(filter(None, (silence, running)))
    return worker.name, ",".join(worker.queues), len(worker.running), worker.concurrency, relative(worker.since), detail


def _gate_row(gate: GateStatus) -> Sequence[object]:
    state = f"open, probes {relative(gate.open_until)}" if gate.state == "open" and gate.open_until else gate.state
    return gate.name, gate.kind, gate.running, gate.waiting, gate.rule, state


def _batch_row(batch: BatchStatus) -> Sequence[object]:
    share = min(batch.ended / batch.total, 1) if batch.total else float(batch.sealed)
    bar = f"{'█' * int(share * BAR_WIDTH):░<{BAR_WIDTH}} {int(share * 100):3}%"
    now = batch.counts_now
    others = {"kicked": now["ready"], "cancelled": now["cancelled"], "discarded": now["discarded"]}
    notes = [f"{count:,} {state}" for state, count in others.items() if count]
    note = ", ".join(notes if batch.sealed else ["still being enqueued", *notes])
    return batch.id, bar, batch.total, now["done"], now["buried"], relative(batch.created_at), note
