import pytest

from actorq import Discard, Permanent, Release, Retry, Retryable, exponential, fibonacci
from actorq.sdk.attempt_state import AttemptState
from actorq.sdk.current import Attempt
from actorq.wire.codec import decode_message, encode
from actorq.worker.core.job import Start
from actorq.worker.run.errors import ERROR_CHARS
from actorq.worker.run.verdicts import VerdictWriter
from tests.worker.core.driver import local

NOW = 100.0
THRICE = Retry(attempts=3, backoff=7)


def running(retry=THRICE, deadline=0.0, **turn):
    """An attempt, and what writes its verdict."""
    held = local(envelope={"deadline": deadline}, **turn)
    start = Start(held.job, held.turn, held.queue, "thread", 0, 1.0, 0.0, False, None, None, None)
    attempt = AttemptState(held.job, held.turn, held.queue, None, 0, 1.0, None)
    return attempt, VerdictWriter("worker", start, attempt, retry, NOW)


def fail(error, retry=THRICE, **turn):
    return running(retry, **turn)[1].failed(error)


def caused(error, cause):
    error.__cause__ = cause
    return error


def test_attempts_are_a_total_and_the_last_error_stands():
    verdicts = [fail(ValueError(number), attempt=number) for number in (1, 2, 3)]
    assert [each.outcome for each in verdicts] == ["retry", "retry", "buried"]
    assert (verdicts[-1].error, verdicts[-1].reason) == ("ValueError: 3", "attempt 3 of 3 failed")
    assert all(each.job == local().turn.job for each in verdicts)


@pytest.mark.parametrize(
    ("backoff", "waits"),
    [
        (7, [7] * 5),
        (exponential(jitter=False), [1, 2, 4, 8, 16]),
        (fibonacci(jitter=False), [1, 1, 2, 3, 5]),
        (lambda attempt: attempt * 10, [10, 20, 30, 40, 50]),
    ],
)
def test_a_retry_is_due_after_its_backoff(backoff, waits):
    retry = Retry(attempts=9, backoff=backoff)
    assert [fail(ValueError(), retry, attempt=number).due_at - NOW for number in range(1, 6)] == waits


def test_retryable_may_name_its_own_wait():
    assert fail(Retryable(after=42)).due_at == NOW + 42


@pytest.mark.parametrize("on", [OSError, lambda error: isinstance(error, OSError)])
def test_only_covered_errors_are_retried_even_if_marked_retryable(on):
    errors = [OSError(), caused(Retryable(), OSError()), ValueError(), caused(Retryable(), ValueError())]
    assert [fail(error, Retry(on=on)).outcome for error in errors] == ["retry", "retry", "buried", "buried"]


@pytest.mark.parametrize(("mark", "outcome"), [(Permanent, "buried"), (Discard, "discarded"), (Release, "released")])
def test_a_mark_decides_through_any_wrapping_and_before_the_predicate_is_asked(mark, outcome):
    asked = []
    for error in (mark(), caused(RuntimeError(), mark()), ExceptionGroup("group", [mark()])):
        assert fail(error, Retry(on=lambda error: asked.append(error))).outcome == outcome
    assert not asked


def test_a_mark_keeps_its_cause():
    assert "KeyError: 'card'" in fail(caused(Permanent("no"), KeyError("card"))).traceback


def test_a_discard_in_a_group_hides_no_failure():
    assert fail(ExceptionGroup("group", [Discard(), ValueError()])).outcome == "retry"


def test_a_release_needs_no_attempt_until_its_limit_and_then_its_cause_stands():
    release = caused(Release(after=30, limit=2), OSError("busy"))
    allowed, spent = fail(release, attempt=3, releases=1), fail(release, attempt=3, releases=2)
    assert (allowed.outcome, allowed.due_at) == ("released", NOW + 30)
    assert (spent.outcome, spent.error) == ("buried", "OSError: busy")


def test_the_last_release_that_a_job_asks_for_beats_its_error():
    attempt, verdicts = running()
    assert Attempt(attempt).release(after=5)
    assert Attempt(attempt).release(after=9)
    verdict = verdicts.failed(Permanent())
    assert (verdict.outcome, verdict.due_at) == ("released", NOW + 9)


def test_with_its_releases_spent_a_job_is_told_so_and_its_error_stands():
    attempt, verdicts = running(releases=1)
    assert not Attempt(attempt).release(limit=1)
    assert verdicts.failed(ValueError()).outcome == "retry"


@pytest.mark.parametrize(
    ("why", "deadline", "outcome", "text"),
    [
        ("timeout", 0, "retry", "its timeout"),
        ("timeout", NOW, "buried", "its deadline"),
        ("shutdown", 0, "returned", ""),
    ],
)
def test_the_reason_for_an_interruption_decides_whatever_the_job_raised(why, deadline, outcome, text):
    attempt, verdicts = running(deadline=deadline)
    attempt.interruption = why
    verdict = verdicts.interrupted(Discard())
    assert verdict.outcome == outcome
    assert text in verdict.error


def test_no_retry_or_release_is_planned_for_after_the_deadline():
    assert [fail(ValueError(), deadline=NOW + left).outcome for left in (7, 8)] == ["buried", "retry"]
    assert [fail(Release(after=7), deadline=NOW + left).outcome for left in (7, 8)] == ["buried", "released"]


def test_a_broken_retry_policy_buries_the_job_with_both_errors():
    verdict = fail(ValueError("first"), Retry(backoff=lambda attempt: 1 / 0))
    assert (verdict.outcome, verdict.error) == ("buried", "ValueError: first")
    assert "ZeroDivisionError" in verdict.reason


def test_any_error_text_can_travel():
    verdict = fail(ValueError("\udc8d" + "x" * 1_000_000 + "end"))
    assert decode_message(encode(verdict)).error.endswith("end")
    assert len(verdict.error) < 2 * ERROR_CHARS
