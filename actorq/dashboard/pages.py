"""What each page asks for. The template of the same name shows it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from actorq.client.queries import JobSearch, with_current_reasons
from actorq.dashboard import charts
from actorq.dashboard.actions import ACTIONS, EFFECTS
from actorq.dashboard.context import Context
from actorq.dashboard.filters import LABELS, can_take, job_filter
from actorq.dashboard.graph_layout import lay_out
from actorq.dashboard.history import LONGEST, totals
from actorq.dashboard.lists import ListView, from_actor, from_memory, read_list
from actorq.model.errors import ConfigError
from actorq.model.gates import GateStatus
from actorq.model.groups import BatchStatus, member_id
from actorq.model.listings import FailureGroup, JobSummary, LineInfo, QueueInfo, ScheduleInfo, TaskStats, TenantInfo
from actorq.model.paging import Listing, PageRequest, countdown
from actorq.model.status import State
from actorq.wire.addresses import BATCHES, COORDINATOR, DISPATCHER, SCHEDULER, TAGS, Address
from actorq.wire.listings import RankFailures, RankGates, RankGroups, RankSchedules, RankTags
from actorq.wire.operations import ListTasks
from actorq.wire.placement import RankLines, RankTenants

Variables = dict[str, Any]
View = Callable[[Context], Awaitable[Variables]]

MEMBERS_PER_PAGE = 200
# Rows to read at first: enough that one question usually fills a page of jobs, since each waits for a commit.
JOBS_EFFORT = 512
WINDOWS = {60: "1 min", 600: "10 min", LONGEST: "1 h"}
# A queue needs attention once a job has been ready for this many seconds.
LONG_WAIT = 60.0


@dataclass(frozen=True)
class Page:
    """One page of the dashboard. It is in the menu unless it has a `parent`."""

    title: str
    view: View
    needs: tuple[Address, ...]
    parent: str | None


PAGES: dict[str, Page] = {}


def page(path: str, title: str, *needs: Address, parent: str | None = None) -> Callable[[View], View]:
    def register(view: View) -> View:
        PAGES[path] = Page(title, view, needs, parent)
        return view

    return register


@page("/", "Overview", DISPATCHER)
async def overview(context: Context) -> Variables:
    services, queues, now = context.services, await context.client.list_queues(), time.time()
    kept = services.history.samples
    window = min(context.number("window"), LONGEST) or (600 if kept and now - kept[0].at > 120 else 60)
    start = now - window
    samples = [sample for sample in kept if sample.at >= start]
    ending: list[State] = ["done", "cancelled", "buried"]
    unended: list[State] = ["delayed", "waiting", "ready", "running"]
    return {
        "diagnosis": services.checks.diagnosis(queues, services.audit.finished),
        "queues": await _list_queues(context, queues, size=10),
        "totals": totals(queue.stats for queue in queues),
        "window": window,
        "windows": WINDOWS,
        "throughput": charts.chart({state: charts.rates(samples, state) for state in ending}, start, now),
        "backlog": charts.chart({state: charts.levels(samples, state) for state in unended}, start, now),
    }


@page("/queues", "Queues", DISPATCHER)
async def queues(context: Context) -> Variables:
    queues = await context.client.list_queues()
    undone = [("resume-queue" if each.paused else "pause-queue", {"queue": each.name}) for each in queues]
    return {"queues": await _list_queues(context, queues), "undone": undone}


async def _list_queues(context: Context, queues: list[QueueInfo], **options: Any) -> ListView[QueueInfo]:
    def rank(queue: QueueInfo) -> str:
        stats = queue.stats
        troubles = [stats.ready and not queue.workers, queue.paused, stats.oldest_ready_seconds > LONG_WAIT]
        return "".join("0" if each else "1" for each in troubles) + queue.name

    return await read_list(context, from_memory(queues, rank, lambda queue: [queue.name]), **options)


@page("/jobs", "Jobs", DISPATCHER)
async def jobs(context: Context) -> Variables:
    wanted, can = await job_filter(context), context.query.get("can")
    if wanted.tag is None:  # The cursor of a tag's jobs is an id, and any other a number.
        context.number("cursor"), context.number("before")
    by_time = wanted.tag is None and wanted.batch is None
    oldest_first = by_time and bool(wanted.state in ("ready", "waiting", "running") or wanted.worker or wanted.gate)
    search: JobSearch | None = None

    async def read(request: PageRequest) -> Listing[JobSummary]:
        nonlocal search
        search = search or JobSearch(
            context.transport, wanted, request.cursor, backward=request.backward != oldest_first, effort=JOBS_EFFORT
        )
        found = await search.look(request.limit)
        found.items = {position: job for position, job in found.items.items() if can_take(job, can)}
        return found

    found = await read_list(context, read)
    order = "Oldest first" if oldest_first else "Latest changes first" if by_time else "By id"
    return {
        "filters": context.parameters(LABELS),
        "jobs": found._replace(rows=await with_current_reasons(context.transport, found.rows)),
        "order": order,
    }


@page("/job", "Job", DISPATCHER, parent="/jobs")
async def job(context: Context) -> Variables:
    return {"job": await context.client.job(context.required("id")).status()}


@page("/confirm", "Confirm", DISPATCHER, parent="/jobs")
async def confirm(context: Context) -> Variables:
    action = ACTIONS.get(name := context.required("action"))
    if action is None or action.preview is None:
        raise ConfigError(f"There is no action {name!r} to confirm.")
    await context.require(*action.needs)
    return {
        "name": name,
        "verb": action.verb,
        "parameters": context.parameters(action.subject),
        "preview": await action.preview(context),
        "effect": EFFECTS[action.verb],
    }


@page("/failures", "Failures", DISPATCHER)
async def failures(context: Context) -> Variables:
    async def groups(name: str, *, buried: bool) -> ListView[FailureGroup]:
        read = from_actor(context, DISPATCHER, RankFailures, FailureGroup, buried=buried)
        return await read_list(context, read, name=name, size=20)

    return {"buried": await groups("", buried=True), "retrying": await groups("retrying_", buried=False)}


@page("/tasks", "Tasks", DISPATCHER)
async def tasks(context: Context) -> Variables:
    tasks = await context.transport.ask(DISPATCHER, ListTasks, list[TaskStats])
    read = from_memory(tasks, lambda task: countdown(task.failed) + task.name, lambda task: [task.name])
    return {"tasks": await read_list(context, read)}


@page("/workers", "Workers", DISPATCHER)
async def workers(context: Context) -> Variables:
    read = from_memory(
        await context.client.workers(),
        lambda worker: f"{not worker.is_silent:d}{not any(job.reason for job in worker.running):d}{worker.name}",
        lambda worker: [worker.name, *worker.queues, *(job.task for job in worker.running)],
    )
    return {"workers": await read_list(context, read, size=20)}


@page("/gates", "Gates", COORDINATOR)
async def gates(context: Context) -> Variables:
    return {"gates": await read_list(context, from_actor(context, COORDINATOR, RankGates, GateStatus))}


@page("/lines", "Lines", DISPATCHER)
async def lines(context: Context) -> Variables:
    return {"lines": await read_list(context, from_actor(context, DISPATCHER, RankLines, LineInfo))}


@page("/tenants", "Tenants", DISPATCHER)
async def tenants(context: Context) -> Variables:
    return {"tenants": await read_list(context, from_actor(context, DISPATCHER, RankTenants, TenantInfo))}


@page("/tags", "Tags", TAGS, DISPATCHER)
async def tags(context: Context) -> Variables:
    read = from_actor(context, TAGS, RankTags, tuple[str, int], prefix=context.query.get("prefix", ""))
    return {"tags": await read_list(context, read)}


@page("/batches", "Batches", BATCHES, DISPATCHER)
async def batches(context: Context) -> Variables:
    async def read(request: PageRequest) -> Listing[tuple[BatchStatus, JobSummary | None]]:
        """Each batch with its first member, whose task it is known by."""
        found: Listing[BatchStatus] = await from_actor(context, BATCHES, RankGroups, BatchStatus)(request)
        members = await context.client.summaries([member_id(batch.id, 0) for batch in found.items.values()])
        firsts = {job.batch: job for job in members}
        items = {
            position: (batch, first)
            for position, batch in found.items.items()
            if request.matches(batch.id, first.task if (first := firsts.get(batch.id)) else "")
        }
        return Listing(items, found.cursor, found.examined)

    return {"batches": await read_list(context, read)}


@page("/batch", "Batch", BATCHES, DISPATCHER, parent="/batches")
async def batch(context: Context) -> Variables:
    client, start = context.client, context.number("start")
    batch = await client.get_batch(context.required("id")).status()
    end = min(start + MEMBERS_PER_PAGE, batch.total)
    members = await client.summaries([member_id(batch.id, index) for index in range(start, end)])
    failed = await client.summaries([each.id for each in batch.errors[:MEMBERS_PER_PAGE]])
    previous = context.link_to(context.here(start=max(start - MEMBERS_PER_PAGE, 0))) if start else None
    following = context.link_to(context.here(start=end)) if end < batch.total else None
    return {
        "batch": batch,
        "buried": [job for job in failed if job.state == "buried"],
        "members": ListView(await with_current_reasons(context.transport, members), previous, following),
        "callbacks": await client.summaries([member_id(batch.id, "complete")]),
        "graph": lay_out(members) if members and members[0].step else None,
        "start": start,
        "end": end,
    }


@page("/schedules", "Schedules", SCHEDULER)
async def schedules(context: Context) -> Variables:
    found = await read_list(context, from_actor(context, SCHEDULER, RankSchedules, ScheduleInfo))
    undone = [("resume-schedule" if each.paused else "pause-schedule", {"schedule": each.name}) for each in found.rows]
    return {"schedules": found, "undone": undone}


@page("/actors", "Actors")
async def actors(context: Context) -> Variables:
    await context.require(fresh=True)
    return {"actors": sorted(context.health, key=lambda actor: actor.ok)}


@page("/log", "Log")
async def log(context: Context) -> Variables:
    read = from_memory(
        list(context.services.audit.entries.values()),
        lambda entry: countdown(entry.at.timestamp() * 1e6) + entry.id,
        lambda entry: [entry.operator, entry.description, entry.outcome],
    )
    return {"entries": await read_list(context, read)}
