"""What each page asks for. The template of the same name shows it."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from actorq.dashboard import charts
from actorq.dashboard.actions import ACTIONS, EFFECTS
from actorq.dashboard.drawing import draw
from actorq.dashboard.failures import group_failures
from actorq.dashboard.history import LONGEST, totals
from actorq.dashboard.visit import Visit
from actorq.model.errors import ConfigError
from actorq.model.groups import member_id
from actorq.model.listings import TaskStats
from actorq.model.status import State
from actorq.wire.addresses import BATCHES, COORDINATOR, DISPATCHER, SCHEDULER, TAGS, Address
from actorq.wire.operations import ListTasks

Facts = dict[str, Any]
View = Callable[[Visit], Awaitable[Facts]]

PAGE_SIZE = 50
MOST_LISTED = 200
# Failures and waiting lines are read from this many of the latest jobs.
MOST_READ = 500
WINDOWS = {60: "1 min", 600: "10 min", LONGEST: "1 h"}


@dataclass(frozen=True)
class Page:
    """A page with a `parent` is not in the menu."""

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
async def overview(visit: Visit) -> Facts:
    queues, now = await visit.client.list_queues(), time.time()
    kept = visit.history.samples
    window = min(visit.number("window"), LONGEST) or (600 if kept and now - kept[0].at > 120 else 60)
    start = now - window
    samples = [sample for sample in kept if sample.at >= start]
    ending: list[State] = ["done", "cancelled", "buried"]
    unended: list[State] = ["delayed", "waiting", "ready", "running"]
    return {
        "queues": queues,
        "totals": totals(queue.stats for queue in queues),
        "window": window,
        "windows": WINDOWS,
        "throughput": charts.chart({state: charts.rates(samples, state) for state in ending}, start, now),
        "backlog": charts.chart({state: charts.levels(samples, state) for state in unended}, start, now),
    }


@page("/queues", "Queues", DISPATCHER)
async def queues(visit: Visit) -> Facts:
    return {"queues": await visit.client.list_queues()}


@page("/jobs", "Jobs", DISPATCHER)
async def jobs(visit: Visit) -> Facts:
    filters = visit.filters()
    # The cursor of a tag's jobs is an id, and any other a number.
    cursor = visit.query.get("cursor") if "tag" in filters else str(visit.number("cursor"))
    return {"filters": filters, "found": await visit.find(filters, PAGE_SIZE, cursor)}


@page("/job", "Job", DISPATCHER, parent="/jobs")
async def job(visit: Visit) -> Facts:
    return {"job": await visit.client.job(visit.given("id")).status()}


@page("/confirm", "Confirm", DISPATCHER, parent="/jobs")
async def confirm(visit: Visit) -> Facts:
    action = ACTIONS.get(name := visit.given("action"))
    if action is None or action.count is None:
        raise ConfigError(f"There is no action {name!r} to confirm.")
    return {
        "name": name,
        "action": action,
        "parameters": visit.parameters(action.subject),
        "count": await action.count(visit),
        "effect": EFFECTS[action.verb],
    }


@page("/failures", "Failures", DISPATCHER)
async def failures(visit: Visit) -> Facts:
    buried = await visit.find({"state": "buried"}, MOST_READ)
    delayed = await visit.find({"state": "delayed"}, MOST_READ)
    return {
        "buried": group_failures(buried.jobs),
        "retrying": group_failures(job for job in delayed.jobs if job.error),
        "read": {"buried": buried, "delayed": delayed},
    }


@page("/tasks", "Tasks", DISPATCHER)
async def tasks(visit: Visit) -> Facts:
    return {"tasks": await visit.client.transport().ask(DISPATCHER, ListTasks, list[TaskStats])}


@page("/workers", "Workers", DISPATCHER)
async def workers(visit: Visit) -> Facts:
    return {"workers": await visit.client.workers()}


@page("/gates", "Gates", COORDINATOR, DISPATCHER)
async def gates(visit: Visit) -> Facts:
    gates = await visit.client.gates(limit=MOST_LISTED)
    waiting = (await visit.find({"state": "waiting"}, MOST_READ)).jobs if any(gate.waiting for gate in gates) else []
    lines = [
        (gate, [job for job in waiting[::-1] if f"{gate.kind} {gate.name!r}" in (job.reason or "")]) for gate in gates
    ]
    return {"lines": lines, "cut": len(gates) == MOST_LISTED}


@page("/tags", "Tags", TAGS, DISPATCHER)
async def tags(visit: Visit) -> Facts:
    tags = await visit.client.tags(visit.query.get("prefix", ""), limit=MOST_LISTED)
    return {"tags": tags, "cut": len(tags) == MOST_LISTED}


@page("/batches", "Batches", BATCHES, DISPATCHER)
async def batches(visit: Visit) -> Facts:
    batches = await visit.client.batches(limit=PAGE_SIZE)
    firsts = await visit.client.summaries([member_id(batch.id, 0) for batch in batches])
    return {"batches": batches, "firsts": {job.batch: job for job in firsts}, "cut": len(batches) == PAGE_SIZE}


@page("/batch", "Batch", BATCHES, DISPATCHER, parent="/batches")
async def batch(visit: Visit) -> Facts:
    batch, start = await visit.client.get_batch(visit.given("id")).status(), visit.number("start")
    end = min(start + MOST_LISTED, batch.total)
    members = await visit.client.summaries([member_id(batch.id, index) for index in range(start, end)])
    return {
        "batch": batch,
        "members": members,
        "callbacks": await visit.client.summaries([member_id(batch.id, "complete")]),
        "drawing": draw(members) if members and members[0].step else None,
        "start": start,
        "end": end,
    }


@page("/schedules", "Schedules", SCHEDULER)
async def schedules(visit: Visit) -> Facts:
    schedules = await visit.client.schedules(after=visit.query.get("after", ""), limit=MOST_LISTED)
    return {"schedules": schedules, "cut": len(schedules) == MOST_LISTED}


@page("/actors", "Actors")
async def actors(visit: Visit) -> Facts:
    return {"actors": visit.health}


@page("/log", "Log")
async def log(visit: Visit) -> Facts:
    return {"entries": visit.audit.entries}
