"""What the checks share."""

from collections.abc import Iterable, Iterator

from chaos.evidence import Evidence, Job
from chaos.records import ATTEMPTS, Run

Cases = Iterator[str | None]

# A wait for a slot is promised to take about a second. This is the longest that counts as that, from enqueue to start.
WAIT = 2.5
SPREAD = 1.0
ROUNDING = 0.005
# Their runs never end.
BAD_TASKS = ("poison", "stuck")


def endings(seen: Evidence, jobs: Iterable[Job]) -> Cases:
    unique = (job for job in seen.jobs.values() if job.spec.task == "unique")
    finished = {(run.id, job.spec.account) for job in unique for run in job.final_runs}
    for job in jobs:
        withdrawn = job.key in seen.undone and (seen.cancel_of(job) or is_stranded(seen, job))
        ended = (
            job.final_runs or withdrawn or (job.merged_into, job.spec.account) in finished or job.spec.task in BAD_TASKS
        )
        state, reason = seen.undone.get(job.key, ("done or missing", ""))
        overran = state == "buried" and any(run.attempt >= ATTEMPTS and seen.overran(run) for run in job.runs)
        yield None if ended or overran else f"{job} is lost; in the ledger it is {state} ({reason})"


def in_time(seen: Evidence, job: Job, due: float, at: float, limit: float, *targets: str) -> Cases:
    """Time in which the targets were in trouble does not count. A case that is nothing but that is not judged."""
    calm = seen.calm(due, max(at, due), *targets)
    if calm > limit:
        yield f"{job} was {at - due:.1f} s late at {at:.1f}, and faults account for {at - due - calm:.1f} s"
    elif at - due <= limit:
        yield None


def failures_before(job: Job, run: Run) -> list[float]:
    failed = ("failed", "interrupted") if job.spec.hangs else ("failed",)
    earlier = (each for each in job.runs if each.attempt == run.attempt - 1 and each.outcome in failed)
    return [each.ended for each in earlier if each.ended <= run.began]


def is_stranded(seen: Evidence, job: Job) -> bool:
    """Whether it is a step of a chain that broke before it."""
    return job.spec.task != "callback" and any(each.spec.failures >= ATTEMPTS for each in seen.predecessors(job))
