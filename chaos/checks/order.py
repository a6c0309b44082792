"""Checks of order keys, fairness and priority."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from chaos.checks.common import WAIT, Cases, in_time
from chaos.evidence import Evidence, Job
from chaos.load import LARGE_TENANT
from chaos.records import Run
from chaos.rig import FAIR, WORKERS


def a_line_runs_one_job_at_a_time(seen: Evidence) -> Cases:
    for line in _lines(seen):
        for earlier, later in itertools.pairwise(_runs(seen, line)):
            yield f"jobs {earlier.key} and {later.key} of one line ran at once" if later.began < earlier.ended else None


def a_line_keeps_its_order(seen: Evidence) -> Cases:
    """Retries and repeats count too. A job whose enqueue failed may have joined the line at any later time."""
    for line in _lines(seen):
        for earlier, later in itertools.pairwise(_runs(seen, (job for job in line if job.is_confirmed))):
            yield f"job {later.key} ran after job {earlier.key} of its line" if later.key < earlier.key else None


def the_head_of_a_line_starts_in_time(seen: Evidence) -> Cases:
    for line in _lines(seen):
        ran = sorted((job for job in line if job.runs), key=lambda job: job.runs[0].began)
        for before, job in itertools.pairwise(ran):
            if job.is_confirmed and not job.runs[0].suspect:
                due = max(job.confirmed, before.runs[-1].ended)
                yield from in_time(seen, job, due, job.runs[0].began, WAIT, "dispatcher", *WORKERS)


def a_small_tenant_passes_a_backlog(seen: Evidence) -> Cases:
    return _pass_the_backlog(seen, (job for job in seen.jobs.values() if job.spec.account != LARGE_TENANT))


def an_urgent_job_passes_a_backlog(seen: Evidence) -> Cases:
    return _pass_the_backlog(seen, (job for job in seen.jobs.values() if job.spec.priority))


def _pass_the_backlog(seen: Evidence, jobs: Iterable[Job]) -> Cases:
    for job in jobs:
        needs = {"fair": (FAIR,), "fair_gated": ("coordinator", *WORKERS)}.get(job.spec.task)
        if needs and job.is_confirmed and job.runs and not job.runs[0].suspect:
            yield from in_time(seen, job, job.confirmed, job.runs[0].began, WAIT, "dispatcher", *needs)


def _lines(seen: Evidence) -> Iterable[list[Job]]:
    lines = defaultdict[int, list[Job]](list)
    for job in seen.jobs.values():
        if job.spec.task == "ordered":
            lines[job.spec.account].append(job)
    return lines.values()


def _runs(seen: Evidence, jobs: Iterable[Job]) -> list[Run]:
    return sorted((run for job in jobs for run in job.runs if not seen.was_frozen(run)), key=lambda run: run.began)
