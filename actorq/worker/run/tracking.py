"""What error trackers are told of an attempt."""

from contextlib import AbstractContextManager, nullcontext

from actorq.model.endings import EndedJob
from actorq.model.outcomes import AttemptTimeout
from actorq.sdk.attempt_state import AttemptState
from actorq.sdk.current import Attempt
from actorq.telemetry import trackers
from actorq.telemetry.trackers import Failure, TrackedJob
from actorq.wire.messages import Verdict


def job_scope(attempt: AttemptState) -> AbstractContextManager[None]:
    if not trackers.installed:
        return nullcontext()
    job = Attempt(attempt)
    return trackers.scope(TrackedJob(job.id, job.task, job.queue, job.attempt, job.tags, lambda: attempt.arguments))


def report_verdict(attempt: AttemptState, verdict: Verdict) -> None:
    """Call it inside `job_scope`. A crash is left to the dispatcher, which knows whether it is the job's first."""
    if attempt.abandoned:  # Another verdict stands.
        return
    if isinstance(attempt.error, AttemptTimeout) and verdict.outcome in ("retry", "buried"):
        trackers.report(Failure("timeout", verdict.reason or "it is retried", attempt.error))
    elif verdict.outcome == "buried":
        trackers.report(Failure("buried", verdict.reason, attempt.error if attempt.error is not None else ""))


def report_unseen(job: EndedJob, queue: str) -> None:
    """Report a burial or a crash that the dispatcher has told of."""
    with trackers.scope(TrackedJob(job.id, job.task, queue, job.attempt, job.tags)):
        trackers.report(Failure("crash" if job.state == "crashed" else "buried", job.reason, job.error))
