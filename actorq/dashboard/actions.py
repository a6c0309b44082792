"""What an operator can do. Those that cannot be undone, or that reach many jobs, ask first."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import parse_qs

import msgspec

from actorq.client.admin import BulkVerb
from actorq.client.queries import PAGE
from actorq.dashboard.audit import Entry
from actorq.dashboard.bulk import BulkRun, Reach
from actorq.dashboard.context import Context
from actorq.dashboard.filters import LABELS, can_take, job_filter
from actorq.model.errors import ConfigError
from actorq.model.words import PAST, counted
from actorq.wire.addresses import DISPATCHER, SCHEDULER, TAGS, Address

EFFECTS = {
    "kick": "Buried jobs go to the back of their queues, with all their attempts again.",
    "cancel": "Jobs that have not ended are stopped, even as they run, and are not retried. This cannot be undone.",
    "delete": "Jobs that wait or are buried are erased, with their arguments and errors. This cannot be undone.",
    "remove": "The schedule makes no more jobs. Those that it has made go on. This cannot be undone.",
}


class Preview(NamedTuple):
    """What an action would reach. With `until`, it will spare the jobs that change state after this count."""

    reach: Reach
    finished: bool = True
    until: int | None = None
    noun: str = "job"


@dataclass(frozen=True)
class Action:
    """Something that an operator can do. `subject` names its parameters.

    Unless the form says where to go back to, it ends on `page`, with the parameters in `keeps`.
    """

    verb: str
    subject: tuple[str, ...]
    do: Callable[[Context, Entry], Awaitable[str]]
    page: str
    keeps: tuple[str, ...] = ()
    needs: tuple[Address, ...] = (DISPATCHER,)
    preview: Callable[[Context], Awaitable[Preview]] | None = None

    def describe(self, context: Context) -> str:
        parameters = ", ".join(f"{name} {value!r}" for name, value in context.parameters(self.subject).items())
        return f"{self.verb} {parameters or 'every job'}"


def _simple(method: str, subject: str, outcome: str, page: str, **rest: Any) -> Action:
    """One call of the client's `method` on a queue, a schedule or a job."""

    async def do(context: Context, entry: Entry) -> str:
        await getattr(context.client, method)(name := context.required(subject))
        return outcome.format(name)

    return Action(method.partition("_")[0], (subject,), do, page, **rest)


def _outcome(verb: str, jobs: str, reach: Reach) -> str:
    later = f", and {counted(reach.later_steps, 'later step')}" if reach.later_steps else ""
    more = ", and the later steps of their workflows" if reach.is_partial else later
    return f"{PAST[verb].capitalize()} {jobs}{more}."


async def preview_job(context: Context, verb: str) -> Preview:
    jobs = await context.client.summaries([context.required("id")])
    reach = Reach(sum(can_take(job, verb) for job in jobs))
    await reach.add_steps(context.client, jobs)
    return Preview(reach)


async def cancel_job(context: Context, entry: Entry) -> str:
    job_id, preview = context.required("id"), await preview_job(context, "cancel")
    if not await context.client.job(job_id).cancel():
        return "The job had already ended."
    entry.stopping = [job_id]
    return _outcome("cancel", "the job", preview.reach)


async def delete_job(context: Context, entry: Entry) -> str:
    preview = await preview_job(context, "delete")
    await context.client.delete(context.required("id"))
    return _outcome("delete", "the job", preview.reach)


async def signal_job(context: Context, entry: Entry) -> str:
    name, [text, *_] = (
        context.required("name"),
        parse_qs((await context.request.body()).decode("latin-1")).get("value", [""]),
    )
    try:
        value = msgspec.json.decode(text.strip() or "null")
    except (msgspec.DecodeError, RecursionError) as error:
        raise ConfigError(f"The signal's value must be JSON, with text in double quotes ({error}).") from None
    await context.client.job(context.required("id")).signal(name, value, id=entry.id)
    return f"Sent the signal {name}."


async def preview_tag(context: Context) -> Preview:
    tag = context.required("tag")
    reach = Reach(await context.client.count_tag(tag))
    jobs = await context.client.jobs(tag=tag, ended=False, limit=PAGE)
    await reach.add_steps(context.client, jobs)
    reach.is_partial |= len(jobs) == PAGE and any(job.step for job in jobs)
    return Preview(reach)


async def cancel_tag(context: Context, entry: Entry) -> str:
    tag, preview = context.required("tag"), await preview_tag(context)
    count = await context.client.cancel_tag(tag)
    entry.stopping = [job.id for job in await context.client.jobs(tag=tag, state="running", limit=PAGE) if job.reason]
    return _outcome("cancel", counted(count, "job"), preview.reach)


async def preview_schedule(context: Context) -> Preview:
    return Preview(Reach(1), noun="schedule")


async def remove_schedule(context: Context, entry: Entry) -> str:
    name = context.required("schedule")
    return f"Removed {name}." if await context.client.unschedule(name) else f"There was no schedule {name} any more."


def _bulk(verb: BulkVerb, *needs: Address) -> Action:
    async def preview(context: Context) -> Preview:
        wanted, can = await job_filter(context, verb), context.query.get("can")
        run = await context.run_search("count", lambda: BulkRun(context.client, verb, wanted, can, dry_run=True))
        # Only buried jobs stay as they are, so only for them does a change of state mean that they were not counted.
        return Preview(run.reach, run.finished, run.search.first_number if wanted.state == "buried" else None)

    async def do(context: Context, entry: Entry) -> str:
        wanted = msgspec.structs.replace(await job_filter(context, verb), moved_before=context.number("until") or None)
        run = BulkRun(context.client, verb, wanted, context.query.get("can"), dry_run=False)
        while not run.finished:
            await run.advance()
            entry.outcome = f"{PAST[verb].capitalize()} {counted(run.reach.count, 'job')} so far."
        entry.stopping = run.running[:PAGE]
        return _outcome(verb, counted(run.reach.count, "job"), run.reach)

    return Action(verb, tuple(LABELS), do, "/jobs", tuple(LABELS), needs, preview)


def _on_job(verb: str, do: Callable[[Context, Entry], Awaitable[str]], page: str, **rest: Any) -> Action:
    return Action(verb, ("id",), do, page, preview=lambda context: preview_job(context, verb), **rest)


# Pauses and cancels reach the workers through tags.
_BOTH = (DISPATCHER, TAGS)

ACTIONS = {
    "pause-queue": _simple("pause", "queue", "Paused {}. Its running jobs go on.", "/queues", needs=_BOTH),
    "resume-queue": _simple("resume", "queue", "Resumed {}.", "/queues", needs=_BOTH),
    "pause-schedule": _simple("pause_schedule", "schedule", "Paused {}.", "/schedules", needs=(SCHEDULER,)),
    "resume-schedule": _simple("resume_schedule", "schedule", "Resumed {}.", "/schedules", needs=(SCHEDULER,)),
    "remove-schedule": Action(
        "remove", ("schedule",), remove_schedule, "/schedules", needs=(DISPATCHER, SCHEDULER), preview=preview_schedule
    ),
    "kick-job": _simple("kick", "id", "Kicked the job.", "/job", keeps=("id",)),
    "cancel-job": _on_job("cancel", cancel_job, "/job", keeps=("id",), needs=_BOTH),
    "delete-job": _on_job("delete", delete_job, "/jobs"),
    "signal-job": Action("signal", ("id", "name"), signal_job, "/job", keeps=("id",)),
    "cancel-tag": Action("cancel", ("tag",), cancel_tag, "/tags", needs=_BOTH, preview=preview_tag),
    "kick-jobs": _bulk("kick", DISPATCHER),
    "cancel-jobs": _bulk("cancel", *_BOTH),
    "delete-jobs": _bulk("delete", DISPATCHER),
}
