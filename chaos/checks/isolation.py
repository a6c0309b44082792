"""Checks that a bad job, a backlog, or an actor or node that is down does no more harm than it must."""

import itertools
import math
from collections.abc import Iterator

from chaos.checks.common import BAD_TASKS, WAIT, Cases, endings, in_time
from chaos.evidence import AFTERMATH, Evidence
from chaos.plan import NODE_FAULTS
from chaos.records import ATTEMPTS, BROKER, PRODUCER, PRODUCERS
from chaos.rig import ACTORS, SOLO

MOST_MEGABYTES = 300
LONGEST_STOP = 20.0


def only_bad_jobs_are_buried(seen: Evidence) -> Cases:
    for key, (state, reason) in seen.undone.items():
        if state == "buried":
            job = seen.jobs.get(key)
            is_bad = job and (job.spec.task in BAD_TASKS or job.spec.hangs or job.spec.failures >= ATTEMPTS)
            yield None if is_bad else f"{job or 'a message'} was buried ({reason})"


def a_job_that_kills_its_process_is_buried(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if job.spec.task == "poison" and job.runs:
            among_others = [run for run in job.runs if not run.suspect]
            others = [each for each in seen.injected if each.kind != "poison" and each.began < job.runs[-1].began]
            allowed = 2 + sum(each.ended > job.asked for each in others)
            if seen.undone.get(job.key, ("",))[0] != "buried":
                yield f"{job} was not buried"
            else:
                yield f"{job} killed {len(among_others)} workers" if len(among_others) > allowed else None


def no_process_dies_without_a_cause(seen: Evidence) -> Cases:
    for run in seen.runs:
        yield f"{seen.jobs[run.key]} never ended in process {run.pid}" if run.ended == math.inf else None


def jobs_enqueued_without_an_actor_end(seen: Evidence) -> Cases:
    calls = (call for call in seen.enqueues if not call.error and seen.during(call.began, call.ended, ACTORS))
    return endings(seen, (seen.jobs[key] for call in calls for spec in call.specs for key in spec.keys))


def enqueues_go_on_without_an_actor(seen: Evidence) -> Cases:
    for call in seen.enqueues:
        if seen.during(call.began, call.ended, ACTORS):
            is_calm = not seen.disturbed(call.began, call.ended, call.producer)
            yield f"the enqueue of job {call.specs[0].first} failed" if call.error and is_calm else None


def plain_jobs_go_on_without_an_actor(seen: Evidence) -> Cases:
    """On one slot, a job's turn comes when the one before it has started."""
    turn_came = -math.inf
    for run in seen.runs:
        if run.pool == SOLO:
            job = seen.jobs[run.key]
            if run is job.runs[0] and seen.during(job.confirmed, job.confirmed, ACTORS):
                # One that may be a repeat must get a lease first.
                needs = ["dispatcher"] if seen.during(job.asked, run.began, (SOLO, PRODUCER, BROKER), after=1) else []
                yield from in_time(seen, job, max(job.confirmed, turn_came), run.began, WAIT, SOLO, *needs)
            turn_came = run.began


def no_process_passes_its_cap_on_memory(seen: Evidence) -> Cases:
    for member, megabytes in seen.peak_memory.items():
        yield f"a process of {member} took {megabytes:.0f} MB" if megabytes > MOST_MEGABYTES else None


def work_goes_on_without_a_node(seen: Evidence) -> Cases:
    for kind, what, seconds in stops(seen):
        yield f"{what} stopped for {seconds:.0f} s in a {kind!r}" if seconds > LONGEST_STOP else None


def stops(seen: Evidence) -> Iterator[tuple[str, str, float]]:
    """For each fault of one node, and each kind of progress, the longest time without any."""
    progress = {
        f"enqueues of {name}": [call.ended for call in seen.enqueues if call.producer == name and not call.error]
        for name in PRODUCERS
    }
    progress["starts of plain jobs"] = [run.began for run in seen.runs if seen.jobs[run.key].spec.task == "everyday"]
    progress["starts of tagged jobs"] = [run.began for run in seen.runs if seen.jobs[run.key].spec.tag]
    for fault in seen.injected:
        if fault.kind in NODE_FAULTS:
            ended = min(fault.ended + AFTERMATH, seen.enqueues[-1].began)
            for what, moments in progress.items():
                inside = [fault.began, *sorted(moment for moment in moments if fault.began < moment < ended), ended]
                yield fault.kind, what, max(later - earlier for earlier, later in itertools.pairwise(inside))
