"""Checks of cancels, timeouts and stops, and of what follows a bad ending."""

import math

from actorq.model.status import ENDED
from chaos.checks.common import SPREAD, Cases, in_time, is_stranded
from chaos.evidence import Evidence
from chaos.records import ATTEMPTS, PRODUCER
from chaos.rig import ACTORS, GRACE, LEASE
from chaos.tasks import HANG_TIMEOUT


def a_cancel_covers_jobs_that_are_not_due(seen: Evidence) -> Cases:
    """These were in the ledger when it returned, so no fault of a worker and no lag can excuse a run."""
    for job in seen.jobs.values():
        if (cancel := seen.cancel_of(job)) and job.confirmed < cancel.began:
            skew = sum(abs(each.skew) for each in seen.during(job.asked, cancel.ended, (PRODUCER, *ACTORS)))
            if job.asked + job.spec.delay - skew > cancel.ended:
                yield f"{job} ran, though it was cancelled before it was due" if job.runs else None


def covered_attempts_stop(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if (cancel := seen.cancel_of(job)) and job.confirmed < cancel.began:
            for run in job.runs:
                over = run.ended - max(cancel.ended, run.began)
                frozen = any("freeze" in fault.kind for fault in seen.during(run.began, run.ended, [run.pool]))
                if seen.calm(cancel.ended, max(run.ended, cancel.ended), run.pool, "tags") > SPREAD:
                    yield f"{job} still ran {run.ended - cancel.ended:.1f} s after its cancel had returned"
                elif over > LEASE + SPREAD and not frozen:
                    yield f"{job} ran on for {over:.1f} s, which is more than a lease period"
                else:
                    yield None


def no_other_job_is_cancelled(seen: Evidence) -> Cases:
    for key, (state, reason) in seen.undone.items():
        if state == "cancelled":
            job = seen.jobs[key]
            yield None if seen.cancel_of(job) or is_stranded(seen, job) else f"{job} was cancelled ({reason})"


def a_job_that_hangs_is_stopped(seen: Evidence) -> Cases:
    for run in seen.runs:
        if (job := seen.jobs[run.key]).spec.hangs:
            yield from in_time(seen, job, run.began + HANG_TIMEOUT, run.ended, SPREAD, run.pool)


def the_end_of_the_grace_stops_every_job(seen: Evidence) -> Cases:
    for fault in seen.injected:
        if fault.kind == "terminate":
            for run in seen.runs:
                if run.began < fault.began < run.ended and run.pool in fault.targets:
                    yield from in_time(seen, seen.jobs[run.key], fault.began + GRACE, run.ended, SPREAD)


def a_job_that_times_out_cleans_up(seen: Evidence) -> Cases:
    """The record of its end is written by its clean-up code."""
    for job in seen.jobs.values():
        if job.spec.hangs and job.is_confirmed:
            for attempt in range(1, ATTEMPTS + 1):
                runs = [run for run in job.runs if run.attempt == attempt]
                cleaned_up = any(run.ended < math.inf for run in runs)  # Or a fault killed its process.
                yield None if cleaned_up else f"attempt {attempt} of {job} did not run its clean-up code"


def a_job_that_cannot_be_interrupted_is_buried(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if job.spec.task == "stuck" and job.is_confirmed:
            yield None if seen.undone.get(job.key, ("",))[0] == "buried" else f"{job} was not buried"


def each_bad_ending_runs_its_callback(seen: Evidence) -> Cases:
    called = {(each.key, each.event) for each in seen.callbacks}
    for key, (state, reason) in seen.undone.items():
        if state in ENDED:
            yield None if (key, state) in called else f"job {key} was {state} ({reason}), and no callback ran"


def each_burial_is_logged(seen: Evidence) -> Cases:
    unlogged = set(seen.ledger.unlogged)
    for key, (state, reason) in seen.undone.items():
        if state == "buried":
            yield f"job {key} was buried ({reason}), and no log says so" if key in unlogged else None
