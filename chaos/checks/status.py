"""Checks of what the ledger says."""

from collections import Counter

from actorq.model.status import ENDED
from chaos.checks.common import ROUNDING, SPREAD, Cases
from chaos.evidence import Evidence
from chaos.records import ATTEMPTS, PRODUCER
from chaos.tasks import CLIENT_TIMEOUT


def no_answer_is_false(seen: Evidence) -> Cases:
    for answer in seen.answers:
        job = seen.jobs[answer.key]
        if job.duplicate is False and answer.id:
            outcomes = {run.outcome for run in job.final_runs if run.ended < answer.ended}
            is_true = {
                "done": "done" in outcomes,
                "buried": bool(outcomes - {"done"}),
                "cancelled": seen.cancel_of(job) is not None,
                "discarded": False,
            }.get(answer.state, True)
            yield None if is_true else f"{job} was said to be {answer.state}"


def the_totals_are_true(seen: Evidence) -> Cases:
    counts = Counter(state for _, state, _ in seen.ledger.undone)
    counts["done"] = sum(bool(job.final_runs) and job.key not in seen.undone for job in seen.jobs.values())
    counts["done"] += seen.ledger.internal
    for state, total in seen.ledger.totals.items():
        yield None if total == counts[state] else f"the ledger counts {total:,} jobs as {state}, not {counts[state]:,}"
    for job in seen.jobs.values():
        if job.spec.failures >= ATTEMPTS and job.final_runs and job.key not in seen.undone:
            yield f"{job} failed for good, and is done"


def answers_are_fresh_or_say_why_not(seen: Evidence) -> Cases:
    for answer in seen.answers:
        job = seen.jobs[answer.key]
        if not answer.id:
            timed_out = answer.ended - answer.began > CLIENT_TIMEOUT - ROUNDING
            starved = timed_out and seen.calm(answer.began, answer.ended) < SPREAD
            has_reason = starved or seen.disturbed(answer.began, answer.ended, "dispatcher", PRODUCER)
            # A notice can be lost with the producer's connection.
            if answer.state == "JobNotFound":
                has_reason = seen.disturbed(job.asked, answer.ended, PRODUCER)
            yield None if has_reason else f"the status of {job} was {answer.state}, with no fault"
        elif job.duplicate is False and len(job.runs) == 1 and not job.spec.hangs:
            run = job.runs[0]
            if job.final_runs and run.ended < answer.began:
                since, is_true = run.ended, answer.state in ENDED
            elif run.began < answer.began and answer.ended < run.ended:
                since, is_true = run.began, answer.state == "running" or seen.cancel_of(job) is not None
            else:
                continue
            stale = not is_true and seen.calm(since, answer.began, run.pool, "dispatcher") > SPREAD
            yield f"{job} was still {answer.state} after {answer.began - since:.1f} s" if stale else None
