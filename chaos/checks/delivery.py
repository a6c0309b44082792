"""Checks that each confirmed job runs, once, with the values that it was given."""

import math

from actorq.model.status import ENDED
from chaos.checks.common import SPREAD, Cases, endings, failures_before
from chaos.evidence import Evidence, Job
from chaos.records import ATTEMPTS, BROKER, MACHINE, Run
from chaos.repeats import causes, repeats
from chaos.tasks import CLIENT_TIMEOUT


def confirmed_jobs_end(seen: Evidence) -> Cases:
    return endings(seen, (job for job in seen.jobs.values() if job.is_confirmed))


def the_ledger_has_no_job_left(seen: Evidence) -> Cases:
    for key, (state, reason) in seen.undone.items():
        yield None if state in ENDED else f"job {key} is still {state} ({reason})"


def duplicates_merge_only_into_live_jobs(seen: Evidence) -> Cases:
    """A key that is never freed would swallow every later job."""
    last_runs = {run.id: run for run in seen.runs if seen.jobs[run.key].spec.task == "unique"}
    for job in seen.jobs.values():
        if job.duplicate and (run := last_runs.get(job.merged_into)) and run.ended < math.inf:
            stale = seen.calm(run.ended, max(job.asked, run.ended), run.pool, "dispatcher") > SPREAD
            yield f"{job} merged into a job that had ended {job.asked - run.ended:.1f} s before" if stale else None


def each_repeat_has_a_fault_of_its_own(seen: Evidence) -> Cases:
    yield from (None for job in seen.jobs.values() if len(job.runs) == 1)
    for job, runs in repeats(seen):
        count = len(causes(seen, job, runs))
        yield None if len(runs) <= 1 + count else f"{job} ran attempt {runs[0].attempt} {len(runs)} times"


def no_line_of_work_forks(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if len(ids := {run.id for run in job.runs}) > 1:
            yield f"{job} ran as {len(ids)} jobs"
        elif not job.spec.hangs and any(run.attempt > job.spec.last_attempt for run in job.runs):
            yield f"{job} had an attempt too many"
        elif any(run.attempt > 1 and not _follows_a_failure(seen, job, run) for run in job.runs):
            yield f"{job} was retried before it had failed"
        elif job.runs:
            yield None


def steps_and_callbacks_come_in_turn(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        for run in job.runs if job.spec.follows else ():
            before = seen.predecessors(job)
            failed = sum(each.spec.failures >= ATTEMPTS for each in before)
            if not all(any(final.ended <= run.began for final in each.final_runs) for each in before):
                yield f"{job} ran before the jobs that it waits for had ended"
            elif job.spec.task == "callback":
                yield None if run.counts == (len(before) - failed, failed) else f"{job} was told {run.counts}"
            else:
                yield f"{job} ran after a step had failed" if failed else None


def enqueue_says_what_happened(seen: Evidence) -> Cases:
    ran = {run.id for run in seen.runs}
    for call in seen.enqueues:
        spec = call.specs[0]
        is_repeated = seen.jobs[spec.first].is_confirmed
        if call.error not in ("", "EnqueueRefused", "EnqueueUnknown") or (call.error and not call.ids):
            yield f"the enqueue of job {spec.first} raised {call.error}, with {len(call.ids)} ids"
        elif call.error == "EnqueueRefused" and not is_repeated and ran.intersection(call.ids):
            yield f"the enqueue of job {spec.first} was refused, and yet it ran"
        else:
            yield None


def enqueue_fails_in_time_and_for_a_reason(seen: Evidence) -> Cases:
    for call in seen.enqueues:
        if not call.error:
            yield None
            continue
        # A batch or a chain sends up to three times, and each has the timeout.
        limit = CLIENT_TIMEOUT * (3 if call.specs[-1].follows else 1) + SPREAD
        took = call.ended - call.began
        faults = seen.during(call.began, call.ended, (MACHINE, BROKER))
        # The producers are suspended while a deleted queue is restored.
        stalled = sum(each.ended - each.began for each in faults if MACHINE in each.targets or "queue" in each.kind)
        if took > limit + stalled:
            yield f"the enqueue of job {call.specs[0].first} took {took:.1f} s to fail"
        else:
            has_reason = seen.disturbed(call.began, call.ended, call.producer)
            yield None if has_reason else f"the enqueue of job {call.specs[0].first} failed with no fault"


def arguments_arrive_intact(seen: Evidence) -> Cases:
    for run in seen.runs:
        if run.intact is not None:
            yield None if run.intact else f"{seen.jobs[run.key]} got another value than was sent"


def results_arrive_intact(seen: Evidence) -> Cases:
    for result in seen.results:
        yield None if result.intact else f"the caller of {seen.jobs[result.key]} got another value than it returned"


def _follows_a_failure(seen: Evidence, job: Job, run: Run) -> bool:
    before = (each for each in job.runs if each.attempt == run.attempt - 1 and each.ended <= run.began)
    return bool(failures_before(job, run)) or any(map(seen.overran, before))
