"""What the ledger knows of a job, in the terms of `django.tasks`."""

import builtins
import re
from datetime import datetime
from typing import Any

from django.conf import settings
from django.tasks.base import TaskError, TaskResultStatus
from django.utils import timezone

import actorq
from actorq.model.errors import JobFailed
from actorq.model.status import Event, JobStatus
from actorq.model.times import as_datetime
from actorq.wire.record import Record

# The start of an error's text, which for a SyntaxError is not its first line.
_CLASS_NAME = re.compile(r"^([\w.<>]+)(?::|$)", re.MULTILINE)


def local(instant: datetime) -> datetime:
    """The instant, aware or naive as `USE_TZ` says."""
    return instant if settings.USE_TZ else timezone.make_naive(instant, timezone.get_default_timezone())


def task_error(text: str, traceback: str = "") -> Any:
    """Make a `TaskError` from the ledger's text of an error, in which built-in errors and actorq's have no module."""
    name = found[1] if (found := _CLASS_NAME.search(text)) else JobFailed.__name__
    if "." not in name:
        name = (
            f"builtins.{name}"
            if hasattr(builtins, name)
            else f"actorq.{name if hasattr(actorq, name) else 'JobFailed'}"
        )
    return TaskError(exception_class_path=name, traceback=traceback or text)


def ending_error(state: str, reason: str | None) -> Any:
    """The `TaskError` of a job that did not succeed, although its last attempt raised nothing."""
    return task_error(f"JobFailed: The job was {state}: {reason}")


def failed_attempts(status: JobStatus) -> list[Event]:
    """The failed attempts that were followed by a retry or a kick, among the last 30 events of the job's history."""
    return [event for event in status.history if event.event == "failed"]


def progress_of(record: Record) -> dict[str, Any]:
    """The fields of a `TaskResult` that change as its job runs."""
    job, failed = record.status, failed_attempts(record.status)
    errors = [task_error(event.detail or "") for event in failed]
    workers = [event.worker or "" for event in failed]
    # The job's error is that of its latest failed attempt, unless a later one has buried it.
    is_last_failed = bool(failed and job.error and job.error.startswith(failed[-1].detail or ""))
    has_later_attempt = job.attempt > (failed[-1].attempt if failed else 0)
    if job.error and (not is_last_failed or (has_later_attempt and job.state == "buried")):
        errors.append(task_error(job.error, job.traceback or ""))
    elif job.error:
        errors[-1] = task_error(job.error, job.traceback or "")
    if job.ended and job.state != "done" and not (job.error and job.state == "buried"):
        errors.append(ending_error(job.state, job.reason))
    if has_later_attempt:
        workers.append(job.worker or "")
    last_start = local(as_datetime(record.started_at)) if record.started_at else None
    statuses = {"done": TaskResultStatus.SUCCESSFUL, "running": TaskResultStatus.RUNNING}
    return {
        "status": statuses.get(job.state, TaskResultStatus.FAILED if job.ended else TaskResultStatus.READY),
        "enqueued_at": local(job.history[0].at) if job.history else None,
        "started_at": min(local(failed[0].at), last_start) if failed and last_start else last_start,
        "last_attempted_at": last_start,
        "finished_at": local(job.history[-1].at) if job.ended else None,
        "errors": errors,
        "worker_ids": [""] * (job.attempt - len(workers)) + workers,
    }
