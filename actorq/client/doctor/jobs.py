"""Checks that jobs move. They go by symptoms, so they also catch causes that nobody has thought of."""

from typing import Unpack

from actorq.client import admin, queries
from actorq.client.doctor import lost
from actorq.client.transport import Transport
from actorq.model.listings import RAW_TASK, Finding, JobFilter, JobSummary, QueueInfo, WorkerInfo
from actorq.model.status import State
from actorq.wire.addresses import raw_queue

# How long a queue's ready jobs may see no job start or end: while a slot is free, and while none is.
STALL_WITH_FREE_SLOT = 15.0
STALL_WITH_FULL_SLOTS = 60.0
# A job that enters one of these after a worker had it shows that its queue moves.
MOVED: tuple[State, ...] = ("running", "done", "delayed", "waiting", "buried", "discarded", "cancelled")
# The most jobs, and the most seconds, for one search.
SAMPLE = 50
SEARCH_TIME = 1.0
_DEPLOY_TASK = "Deploy a worker that has it, or if the name is mistyped: actorq cancel jobs --task NAME"
_ADD_KEY = "Add the key to the workers' ACTORQ_SECRET_KEYS, and restart them. `actorq show ID` says what is missing."
# The text in a waiting job's reason or error, what the workers then lack, and the fix.
UNRUNNABLE = (
    ("no worker has a task", "a task", _DEPLOY_TASK),
    ("no worker of its queue has a task", "a task", _DEPLOY_TASK),
    ("OtherVersion:", "parameters", "Deploy a worker whose task has them. `actorq show ID` names the argument."),
    ("in ACTORQ_SECRET_KEYS", "a key", _ADD_KEY),
)


async def check(
    transport: Transport, queues: list[QueueInfo], workers: list[WorkerInfo], *, overdue_too: bool, resend: bool
) -> list[Finding]:
    lost_ids = await lost.find(transport, queues, overdue_too=overdue_too)
    of_queues = [await _check_queue(transport, queue, workers, set(lost_ids)) for queue in queues]
    stuck = [*await _check_unrunnable(transport, queues), await _check_interrupted(transport, workers)]
    return [
        *(list(filter(None, of_queues)) or [Finding("queues", "Each one moves, or has no job ready.")]),
        *filter(None, (*stuck, await _check_lines(transport))),
        await _check_lost(transport, lost_ids, resend),
    ]


async def check_schedules(transport: Transport) -> list[Finding]:
    overdue = transport.now() - lost.LONG_OVERDUE
    schedules = await queries.schedules(transport)
    if late := [
        each.name for each in schedules if not each.paused and each.next_at and each.next_at.timestamp() < overdue
    ]:
        return [Finding("schedules", f"Overdue ({len(late):,}):", "Read the scheduler's log, and restart it.", late)]
    return [Finding("schedules", "None is overdue.")]


async def _check_queue(
    transport: Transport, queue: QueueInfo, workers: list[WorkerInfo], lost_ids: set[str]
) -> Finding | None:
    if not queue.stats.ready:
        return None
    waiting = f"Queue {queue.name!r} has jobs ready ({queue.stats.ready:,})"
    if queue.paused:
        return Finding("queues", f"{waiting} and is paused.", f"actorq resume {queue.name}")
    if not queue.workers:
        if await lost.has_no_work(transport, queue.name):
            return None  # Jobs that were put are elsewhere, and need no worker.
        return Finding("queues", f"{waiting} and no worker.", f"actorq worker MODULE:APP --queues {queue.name}")
    its_workers = [worker for worker in workers if queue.name in worker.queues]
    has_room = any(len(worker.running) < worker.concurrency for worker in its_workers)
    stall = STALL_WITH_FREE_SLOT if has_room else STALL_WITH_FULL_SLOTS
    if queue.stats.oldest_ready_seconds <= stall or not await _has_stalled(transport, queue.name, stall, lost_ids):
        return None
    stalled = f"{waiting}, and none has started or ended for over {stall:g} s"
    if has_room:
        return Finding("queues", f"{stalled}, though slots are free.", "Read the workers' logs, and restart them.")
    fix = "Start more workers, or if these jobs hang: actorq cancel job ID"
    running = [job.id for worker in its_workers for job in worker.running]
    return Finding("queues", f"{stalled}. These jobs fill every slot:", fix, running)


async def _has_stalled(transport: Transport, queue: str, seconds: float, lost_ids: set[str]) -> bool:
    since = transport.now() - seconds
    for state in MOVED:
        latest = await _sample(transport, state=state, queue=queue)
        if any(job.changed_at.timestamp() > since and job.worker and job.task != RAW_TASK for job in latest):
            return False
    ready = [job for job in await _sample(transport, state="ready", queue=queue) if job.id not in lost_ids]
    if await transport.exists(transport.topology.name(raw_queue(queue))):  # The oldest may have been put.
        return any(job.task != RAW_TASK and job.changed_at.timestamp() <= since for job in ready)
    return bool(ready)


async def _check_unrunnable(transport: Transport, queues: list[QueueInfo]) -> list[Finding]:
    """Find jobs that no worker can run. They are buried after an hour."""
    if not any(queue.stats.waiting for queue in queues):
        return []
    findings = []
    for text, lacked, fix in UNRUNNABLE:
        if jobs := await _sample(transport, state="waiting", error=text):
            tasks, ids = ", ".join(sorted({job.task for job in jobs})), [job.id for job in jobs]
            findings.append(Finding("jobs", f"Jobs wait for {lacked} that no worker has ({tasks}):", fix, ids))
    return findings


async def _check_lines(transport: Transport) -> Finding | None:
    blocked = [line for line in await queries.lines(transport, limit=SAMPLE) if line.blocked and line.length > 1]
    if not blocked:
        return None
    detail = f"Ordered jobs ({sum(line.length - 1 for line in blocked):,}) wait behind these buried ones:"
    fix = "actorq kick ID to try one again, or actorq delete ID to go on without it"
    return Finding("jobs", detail, fix, [line.head for line in blocked])


async def _check_interrupted(transport: Transport, workers: list[WorkerInfo]) -> Finding | None:
    """Find jobs that go on after they were told to stop. Only such a running job has a `reason`."""
    if not (ids := [job.id for worker in workers for job in worker.running if job.reason]):
        return None
    await transport.sleep(lost.SECOND_LOOK_AFTER)
    if not (
        ids := [job.id for job in await queries.summaries(transport, ids) if job.state == "running" and job.reason]
    ):
        return None
    fix = "`actorq show ID` names the worker. Restart it, or give the task process=True, so that it can be killed."
    return Finding("jobs", f"Jobs that were told to stop are still running ({len(ids):,}):", fix, ids)


async def _check_lost(transport: Transport, ids: list[str], resend: bool) -> Finding:
    if not ids:
        return Finding("jobs", "None is lost.")
    if resend:
        count = await admin.apply_to_each(transport, "resend", ids)
        return Finding("jobs", f"Resent the jobs that the broker lost ({count:,}):", ids=ids)
    return Finding("jobs", f"The ledger has jobs that the broker lost ({len(ids):,}):", "actorq doctor --resend", ids)


async def _sample(transport: Transport, **filters: Unpack[queries.Filters]) -> list[JobSummary]:
    """The matching jobs that changed last."""
    return await queries.JobSearch(transport, JobFilter(**filters)).next_page(SAMPLE, SEARCH_TIME)
