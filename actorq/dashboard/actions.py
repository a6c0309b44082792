"""What an operator can do. Those that cannot be undone, or that reach many jobs, ask first."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from actorq.client.admin import BulkVerb
from actorq.dashboard.visit import FILTERS, Visit
from actorq.model.words import PAST, counted
from actorq.wire.addresses import DISPATCHER, SCHEDULER, TAGS, Address

EFFECTS = {
    "kick": "Buried jobs go to the back of their queues, with all their attempts again.",
    "cancel": "Jobs that have not ended are stopped, even as they run, and are not retried. This cannot be undone.",
    "delete": "Jobs that wait or are buried are erased, with their arguments and errors. This cannot be undone.",
}


@dataclass(frozen=True)
class Action:
    """`subject` names its parameters. It ends on `page`, whose address `keeps` some of them."""

    verb: str
    subject: tuple[str, ...]
    do: Callable[[Visit], Awaitable[str]]
    page: str
    keeps: tuple[str, ...] = ()
    needs: tuple[Address, ...] = (DISPATCHER,)
    count: Callable[[Visit], Awaitable[int]] | None = None

    def describe(self, visit: Visit) -> str:
        parameters = ", ".join(f"{name} {value!r}" for name, value in visit.parameters(self.subject).items())
        return f"{self.verb} {parameters or 'every job'}"


def _simple(method: str, subject: str, outcome: str, page: str, **rest: Any) -> Action:
    """One call of the client's `method` on a queue, a schedule or a job."""

    async def do(visit: Visit) -> str:
        await getattr(visit.client, method)(name := visit.given(subject))
        return outcome.format(name)

    return Action(method.partition("_")[0], (subject,), do, page, **rest)


async def cancel_job(visit: Visit) -> str:
    return "Cancelled the job." if await visit.client.job(visit.given("id")).cancel() else "The job had already ended."


async def count_job(visit: Visit) -> int:
    return len(await visit.client.summaries([visit.given("id")]))


async def cancel_tag(visit: Visit) -> str:
    return f"Cancelled {counted(await visit.client.cancel_tag(visit.given('tag')), 'job')}."


async def count_tag(visit: Visit) -> int:
    return await visit.client.count_tag(visit.given("tag"))


async def _to_all(verb: BulkVerb, visit: Visit, *, dry_run: bool) -> int:
    filters = visit.filters()
    if verb == "kick":
        filters.setdefault("state", "buried")  # Only these can be kicked, so the rest need no reading.
    return await visit.client.apply_to_all(verb, dry_run=dry_run, **filters)


def _bulk(verb: BulkVerb, *needs: Address) -> Action:
    async def do(visit: Visit) -> str:
        return f"{PAST[verb].capitalize()} {counted(await _to_all(verb, visit, dry_run=False), 'job')}."

    return Action(verb, FILTERS, do, "/jobs", FILTERS, needs, partial(_to_all, verb, dry_run=True))


# Pauses and cancels reach the workers through tags.
_BOTH = (DISPATCHER, TAGS)

ACTIONS = {
    "pause-queue": _simple("pause", "queue", "Paused {}. Its running jobs go on.", "/queues", needs=_BOTH),
    "resume-queue": _simple("resume", "queue", "Resumed {}.", "/queues", needs=_BOTH),
    "pause-schedule": _simple("pause_schedule", "schedule", "Paused {}.", "/schedules", needs=(SCHEDULER,)),
    "resume-schedule": _simple("resume_schedule", "schedule", "Resumed {}.", "/schedules", needs=(SCHEDULER,)),
    "kick-job": _simple("kick", "id", "Kicked the job.", "/job", keeps=("id",)),
    "cancel-job": Action("cancel", ("id",), cancel_job, "/job", keeps=("id",), needs=_BOTH, count=count_job),
    "delete-job": _simple("delete", "id", "Deleted the job.", "/jobs", count=count_job),
    "cancel-tag": Action("cancel", ("tag",), cancel_tag, "/tags", needs=_BOTH, count=count_tag),
    "kick-jobs": _bulk("kick", DISPATCHER),
    "cancel-jobs": _bulk("cancel", *_BOTH),
    "delete-jobs": _bulk("delete", DISPATCHER),
}
