"""Checks of when jobs start."""

import itertools
import math
from collections.abc import Iterator

from chaos.checks.common import ROUNDING, SPREAD, WAIT, Cases, failures_before, in_time
from chaos.evidence import Evidence, Job
from chaos.records import BROKER, PRODUCER, Run
from chaos.rig import SOLO, WORKERS
from chaos.tasks import BACKOFF


def one_slot_keeps_the_order(seen: Evidence) -> Cases:
    jobs = [job for job in seen.jobs.values() if job.spec.task == "solo" and job.runs and job.is_confirmed]
    latest = -math.inf
    for job in sorted(jobs, key=lambda job: job.runs[0].began):
        faults = seen.during(job.asked, job.runs[0].began, (SOLO, PRODUCER, BROKER), after=SPREAD)
        overtaken = job.key < latest and all(fault.kind == "skew" for fault in faults)
        yield f"{job} started after job {latest}" if overtaken else None
        latest = max(latest, job.key)


def no_job_waits_in_a_busy_worker(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if job.spec.task in ("work", "blocking", "everyday") and job.runs and job.is_confirmed and job.is_plain:
            yield from in_time(seen, job, job.confirmed, job.runs[0].began, WAIT, "dispatcher", *WORKERS)


def no_job_is_early(seen: Evidence) -> Cases:
    for job, run, since, delay in _delays(seen):
        clocks = seen.during(since, run.began, (job.producer, "dispatcher", "scheduler", *WORKERS))
        early = since + delay - run.began - sum(abs(fault.skew) for fault in clocks)
        yield f"attempt {run.attempt} of {job} started {early:.3f} s early" if early > ROUNDING else None


def no_job_is_late(seen: Evidence) -> Cases:
    for job, run, since, delay in _delays(seen):
        due = max(since + delay, job.confirmed)
        # A job that was in two lost processes is a suspect, and must wait for a child process or for other suspects.
        is_suspect = run.suspect and seen.during(job.asked, run.began, WORKERS)
        if job.spec.task not in ("limited", "guarded") and due < math.inf and not is_suspect:
            yield from in_time(
                seen, job, due, run.began, WAIT, "dispatcher", "scheduler", "clocks", job.producer, *WORKERS
            )


def _delays(seen: Evidence) -> Iterator[tuple[Job, Run, float, float]]:
    """The first run of each attempt that had to wait, with the start and the length of that wait."""
    for job in seen.jobs.values():
        if job.spec.delay or job.spec.failures:
            for attempt, runs in itertools.groupby(sorted(job.runs, key=lambda run: run.attempt), lambda r: r.attempt):
                run = next(runs)
                if attempt == 1 and job.spec.delay:
                    yield job, run, job.asked, job.spec.delay
                elif failures := failures_before(job, run):
                    yield job, run, min(failures), BACKOFF
