"""Which faults may account for an attempt that ran more than once. Each accounts for one more run at most."""

from collections import defaultdict
from collections.abc import Iterator

from chaos.evidence import Evidence, Job
from chaos.records import BROKER, MACHINE, Fault, Run
from chaos.rig import GRACE

# A run that ended this shortly before a fault may not have been reported.
REPORTING = 1.0
# These neither end a process nor cut it off.
HARMLESS = ("skew", "flood")
# These hold up what is sent, and lose none of it.
DELAYING = ("memory alarm", "disk alarm", "stall")


def repeats(seen: Evidence) -> Iterator[tuple[Job, list[Run]]]:
    for job in seen.jobs.values():
        if len(job.runs) > 1 and job.spec.task != "poison":
            by_attempt = defaultdict(list)
            for run in job.runs:
                by_attempt[run.attempt].append(run)
            yield from ((job, runs) for runs in by_attempt.values() if len(runs) > 1)


def causes(seen: Evidence, job: Job, runs: list[Run]) -> list[Fault]:
    found = [fault for run in runs for fault in _while_running(seen, run)] + _while_sent(seen, job, runs)
    return list({id(fault): fault for fault in found}.values())


def _while_running(seen: Evidence, run: Run) -> Iterator[Fault]:
    for fault in seen.during(run.began - REPORTING, run.ended + REPORTING, (run.pool, BROKER, MACHINE)):
        if fault.kind in DELAYING:
            # Workers stop what needs a lease, and one that goes cannot report first.
            if run.outcome in ("interrupted", "") or seen.during(fault.began, fault.ended, [run.pool]):
                yield fault
        elif fault.kind == "terminate":
            if run.outcome == "interrupted" and run.ended > fault.began + GRACE:
                yield fault
        elif fault.kind not in HARMLESS:
            yield fault


def _while_sent(seen: Evidence, job: Job, runs: list[Run]) -> list[Fault]:
    """A sender that missed the confirm sends the same turn again."""
    turns = [run.turn for run in runs]
    if len(set(turns)) == len(turns):
        return []
    if job.is_plain and runs[0].turn == 1:
        faults = seen.during(job.asked, min(job.confirmed, runs[-1].began), (job.producer, BROKER))
    else:
        faults = seen.during(job.asked, runs[0].began + REPORTING, ("dispatcher", BROKER))
    return [fault for fault in faults if fault.kind not in (*HARMLESS, *DELAYING)]
