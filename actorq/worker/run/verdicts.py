"""The verdict on an attempt: the task's retry policy and breakers, applied to how it ended."""

import logging

from actorq.model.gates import Breaker, BreakerRule
from actorq.model.outcomes import AttemptTimeout, Discard, Permanent, Release, Retryable, causes, find_outcome, leaves
from actorq.model.retry import Retry
from actorq.sdk.attempt_state import AttemptState
from actorq.wire.messages import Outcome, Verdict
from actorq.worker.core.job import Start, new_verdict
from actorq.worker.run.errors import ERROR_CHARS, clip, describe, format_traceback, message_of

NO_TIME = "its deadline leaves no time for another attempt"

log = logging.getLogger("actorq.worker")


class VerdictWriter:
    """Writes the verdict on one attempt that did not simply succeed."""

    def __init__(self, worker: str, start: Start, attempt: AttemptState, retry: Retry, now: float) -> None:
        self._worker = worker
        self._start = start
        self._attempt = attempt
        self._retry = retry
        self._now = now

    def ended(self, outcome: Outcome, reason: str = "", error: BaseException | None = None) -> Verdict:
        attempt = self._attempt
        verdict = new_verdict(self._start, self._worker, outcome, attempt.started_at, self._now)
        verdict.reason, verdict.progress = clip(reason, ERROR_CHARS), attempt.progress
        verdict.attempt = attempt.turn.attempt  # A saved step starts the count again.
        if error is not None:
            attempt.error = error
            verdict.error, verdict.traceback = describe(error), format_traceback(error)
        return verdict

    def interrupted(self, error: BaseException | None = None) -> Verdict:
        """The attempt was told to stop. Whatever it did then, the reason for that decides."""
        if self._attempt.interruption == "cancel":
            return self.ended("cancelled")
        if self._attempt.interruption == "shutdown":
            return self.ended("returned", "its worker stopped, or was cut off")
        return self.timed_out(error)

    def timed_out(self, error: BaseException | None = None) -> Verdict:
        limit = "its deadline" if self._is_too_late(0) else "its timeout"
        timeout = AttemptTimeout(f"timed out: the attempt ran past {limit}")
        return self.failed(timeout.with_traceback(None if error is None else error.__traceback__))

    def failed(self, error: BaseException) -> Verdict:
        attempt = self._attempt
        attempt.error = error
        requested = attempt.release or find_outcome(error)
        if isinstance(requested, Release) and requested.allowed(attempt.turn.releases):
            return self.released(requested)
        if isinstance(requested, Discard):
            return self.ended("discarded", message_of(requested) or "discarded by its task")
        if requested is error and isinstance(error, Release) and error.__cause__ is not None:
            error = error.__cause__  # It is out of releases, so the error behind it stands.
        try:
            wait, final = self._next_wait(error)
        except BaseException as broken:
            wait, final = 0.0, f"its retry policy raised {describe(broken)}"
        if final:
            verdict = self.buried(final, error)
        else:
            verdict = self.ended("retry", error=error)
            verdict.due_at = self._now + wait
            self._log(logging.WARNING, f"failed, and is retried in {wait:.3g} s: {verdict.error}")
        ran = self._start.refusal is None or self._start.refusal.kind == "overran"
        if self._start.gates and ran and not isinstance(find_outcome(error), Permanent):
            verdict.signals = tuple((rule, False) for rule, gate in breakers(self._start) if _counts(gate, error))
        return verdict

    def released(self, release: Release) -> Verdict:
        if self._is_too_late(release.after):
            return self.buried(NO_TIME)
        verdict = self.ended("released", message_of(release))
        verdict.due_at = self._now + release.after
        return verdict

    def buried(self, reason: str, error: BaseException | None = None) -> Verdict:
        verdict = self.ended("buried", reason, error)
        self._log(logging.ERROR, f"is buried: {verdict.reason}\n{verdict.traceback.rstrip()}")
        return verdict

    def crashed(self, how: str) -> Verdict:
        self._log(logging.ERROR, f"crashed: {how}.")
        return self.ended("crashed", how)

    def _next_wait(self, error: BaseException) -> tuple[float, str]:
        """The wait before the next attempt, or else why there is none."""
        requested, number, retry = find_outcome(error), self._attempt.turn.attempt, self._retry
        if isinstance(requested, Permanent):
            return 0.0, "it failed permanently"
        if number >= retry.attempts:
            return 0.0, f"attempt {number} of {retry.attempts} failed"
        if not retry.covers(error):
            return 0.0, "its retry policy does not cover the error"
        after = requested.after if isinstance(requested, Retryable) else None
        wait = retry.wait_after(number) if after is None else after
        return (0.0, NO_TIME) if self._is_too_late(wait) else (wait, "")

    def _is_too_late(self, wait: float) -> bool:
        return 0 < self._start.job.deadline <= self._now + wait

    def _log(self, level: int, text: str) -> None:
        if not self._attempt.abandoned:  # Another verdict stands.
            job = self._start.job
            log.log(level, "Attempt %d of job %s (%s) %s", self._start.turn.attempt, job.id, job.task, text)


def breakers(start: Start) -> list[tuple[BreakerRule, Breaker]]:
    gates = (start.gates or {}).items()
    return [(rule, gate) for rule, gate in gates if isinstance(rule, BreakerRule) and isinstance(gate, Breaker)]


def _counts(breaker: Breaker, error: BaseException) -> bool:
    """Whether the breaker's `on` covers the error, one that it was raised from, or a member of a group."""
    try:
        suspects = (each for link in causes(error) for member in (link, *leaves(link)) for each in causes(member))
        return any(map(breaker.counts, {id(each): each for each in suspects}.values()))
    except BaseException as broken:
        log.error("The `on` of breaker %r failed, so the error counts.\n%s", breaker.rule.name, describe(broken))
        return True
