"""The verdict on an attempt: the task's retry policy, applied to how it ended."""

import logging
import traceback

from actorq.model.outcomes import AttemptTimeout, Discard, Permanent, Release, Retryable, find_outcome
from actorq.model.retry import Retry
from actorq.sdk.current import Attempt
from actorq.wire.messages import Lease, Outcome, Verdict
from actorq.worker.tracebacks import format_traceback

ERROR_CHARS = 2000
TRACEBACK_CHARS = 16_000
NO_TIME = "its deadline leaves no time for another attempt"

log = logging.getLogger("actorq.worker")


class Judge:
    """Writes one worker process's verdicts."""

    def __init__(self, worker: str) -> None:
        self.worker = worker

    def done(self, attempt: Attempt, result: bytes, now: float) -> Verdict:
        job, turn = attempt.job, attempt.turn
        return Verdict(
            job.id,
            turn.number,
            turn.attempt,
            job.task,
            attempt.queue,
            self.worker,
            "done",
            attempt.started_at,
            now,
            result,
            attempt.progress_made,
            called_back=True,
        )

    def other(
        self,
        attempt: Attempt,
        outcome: Outcome,
        now: float,
        reason: str = "",
        error: BaseException | None = None,
        due_at: float = 0.0,
    ) -> Verdict:
        verdict = self.done(attempt, b"", now)
        verdict.outcome, verdict.job, verdict.due_at = outcome, attempt.turn.job, due_at
        verdict.reason = _clip(reason, ERROR_CHARS)
        if error is not None:
            attempt.error = error
            verdict.error = _clip(_describe(error), ERROR_CHARS)
            verdict.traceback = _clip(format_traceback(error), TRACEBACK_CHARS)
        return verdict

    def lease(self, attempt: Attempt, started_at: float, *, with_job: bool) -> Lease:
        job, turn = attempt.job, attempt.turn
        encoded = turn.job if with_job else b""
        return Lease(
            job.id,
            turn.number,
            turn.attempt,
            job.task,
            attempt.queue,
            self.worker,
            started_at,
            encoded,
            attempt.progress_made,
        )

    def interrupted(self, attempt: Attempt, retry: Retry, now: float, error: BaseException | None = None) -> Verdict:
        """The attempt was told to stop. Whatever it did then, the reason for that decides."""
        if attempt.interruption == "cancel":
            return self.other(attempt, "cancelled", now)
        if attempt.interruption == "shutdown":
            return self.other(attempt, "returned", now, "its worker stopped, or was cut off")
        past_deadline = attempt.job.deadline and attempt.job.deadline <= now
        limit = "its deadline" if past_deadline else "its timeout"
        timeout = AttemptTimeout(f"timed out: the attempt ran past {limit}")
        return self.failed(attempt, retry, now, timeout.with_traceback(error.__traceback__ if error else None))

    def failed(self, attempt: Attempt, retry: Retry, now: float, error: BaseException) -> Verdict:
        attempt.error = error
        mark = attempt.asked_release or find_outcome(error)
        if isinstance(mark, Release) and mark.allowed(attempt.turn.releases):
            return self.released(attempt, mark, now)
        if isinstance(mark, Discard):
            return self.other(attempt, "discarded", now, str(mark) or "discarded by its task")
        if isinstance(mark, Release) and mark is error:
            error = mark.__cause__ or mark  # Out of releases, so the error behind it stands.
        try:
            wait, final = _next_wait(attempt, retry, now, error)
        except Exception as broken:
            wait, final = 0.0, f"its retry policy raised {broken!r}"
        if final:
            return self.buried(attempt, now, final, error)
        verdict = self.other(attempt, "retry", now, error=error, due_at=now + wait)
        log.warning("%s failed, and is retried in %.3g s: %s", _name(attempt), wait, verdict.error)
        return verdict

    def released(self, attempt: Attempt, release: Release, now: float) -> Verdict:
        if is_too_late(attempt, now + release.after):
            return self.buried(attempt, now, NO_TIME)
        return self.other(attempt, "released", now, str(release), due_at=now + release.after)

    def buried(self, attempt: Attempt, now: float, reason: str, error: BaseException | None = None) -> Verdict:
        verdict = self.other(attempt, "buried", now, reason, error)
        log.error("%s is buried: %s\n%s", _name(attempt), reason, verdict.traceback.rstrip())
        return verdict

    def expired(self, attempt: Attempt, now: float) -> Verdict:
        return self.buried(attempt, now, "its deadline passed before it could start")

    def unfit(self, attempt: Attempt, now: float, error: Exception) -> Verdict:
        return self.buried(attempt, now, "its arguments do not fit the task", error.with_traceback(None))


def _next_wait(attempt: Attempt, retry: Retry, now: float, error: BaseException) -> tuple[float, str]:
    """The wait before the next attempt, or else why there is none."""
    mark, number = find_outcome(error), attempt.turn.attempt
    if isinstance(mark, Permanent):
        return 0.0, "it failed permanently"
    if number >= retry.attempts:
        return 0.0, f"attempt {number} of {retry.attempts} failed"
    if not retry.covers(error):
        return 0.0, "its retry policy does not cover the error"
    wait = mark.after if isinstance(mark, Retryable) and mark.after is not None else retry.wait_after(number)
    return (0.0, NO_TIME) if is_too_late(attempt, now + wait) else (wait, "")


def is_too_late(attempt: Attempt, at: float) -> bool:
    return 0 < attempt.job.deadline <= at


def _describe(error: BaseException) -> str:
    """actorq's own errors go by the names that users import, without the modules behind them."""
    text = "".join(traceback.format_exception_only(error)).strip()
    module = type(error).__module__
    return text.removeprefix(f"{module}.") if module.startswith("actorq.") else text


def _name(attempt: Attempt) -> str:
    return f"Attempt {attempt.attempt} of job {attempt.id} ({attempt.task})"


def _clip(text: str, limit: int) -> str:
    """Keep both ends, and escape what is not valid UTF-8."""
    if len(text) > limit:
        text = f"{text[: limit // 2]} [...] {text[-limit // 2 :]}"
    return text.encode(errors="backslashreplace").decode()
