"""The promises of order, fairness and priority, as checks on what was written down."""

import itertools
import math

from tests.simulation.fleet import SLOTS
from tests.simulation.tasks import HOLDS_LINE, ORDERED

# What two workers may have started or been sent before they could know of a job, and be given in turn with it.
MOST_OVERTAKING = 4 * SLOTS + 2


def lines_keep_their_order(facts):
    journal = facts.journal
    ordered = [job for job in journal.jobs.values() if job.task in ORDERED]
    for first, second in itertools.combinations(ordered, 2):
        earlier, later = journal.runs_of(first.id), journal.runs_of(second.id)
        if first.key != second.key or not later:
            continue
        if any(one.began < other.ended and other.began < one.ended for one in earlier for other in later):
            yield f"{first.id} and {second.id} ran at once"
        if not _joined_first(facts, first, second):
            continue
        if earlier and journal.runs.index(earlier[-1]) > journal.runs.index(later[0]):
            yield f"{second.id} ran before {first.id} had ended"
        row = facts.rows.get(first.id)
        if first.task in HOLDS_LINE and row and row.state == "buried" and earlier:
            yield f"{second.id} passed {first.id}, which is buried"


def nobody_waits_behind_a_flood(facts):
    """Unless a fault or an operator held the job up."""
    journal = facts.journal
    for job in journal.jobs.values():
        if job.plan.name not in journal.after_flood or not (runs := journal.runs_of(job.id)):
            continue
        start, end = job.confirmed_at, runs[0].began
        if journal.orders or any(journal.was_out(name, -math.inf, end) for name in journal.outages):
            continue
        flood = journal.after_flood[job.plan.name]
        passed = sum(start < run.began < end and journal.jobs[run.id].plan.name == flood for run in journal.runs)
        if passed > MOST_OVERTAKING:
            yield f"{job.id} ({job.task}) waited for {passed} jobs of {flood}"


def _joined_first(facts, first, second):
    """Whether the first was in the line before the second for certain. A kick may have sent it to the back."""
    if first.plan.delay or first.id in facts.journal.needs or facts.ordered(first.id, "kick"):
        return False
    in_one_call = first.plan.name == second.plan.name and not facts.journal.faults["late parcel"]
    return in_one_call or first.confirmed_at < second.at
