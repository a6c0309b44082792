"""The promises, as checks on what was written down. Each yields a line for each breach."""

import math
from collections import Counter
from itertools import pairwise

from actorq.actors.batches.tables import GROUPS
from actorq.actors.dispatcher.tables import ALIASES, JOBS, QUEUES
from actorq.actors.dispatcher.verdicts import MAX_CRASHES
from actorq.actors.tags.tables import TAGS
from actorq.model.status import ENDED
from actorq.wire.codec import decode_job
from tests.simulation.placement import lines_keep_their_order, nobody_waits_behind_a_flood
from tests.simulation.sagas import every_undo_runs, no_saved_step_runs_again
from tests.simulation.tasks import ATTEMPTS, BACKOFF, BURST, CONCURRENT, LIMIT, RATE, UNIQUE

# A cancel binds the workers that have it. This is how long its broadcast can take, and a reconnection.
SPREAD, RECONNECTION = 0.1, 1.5
ROUNDING = 1e-4
KEPT_FOR_GOOD = ("leader", "queues", "catalogues", "tasks", "tallies", "heard", "backlogs")
VERBS = ("delete", "delay", "bury", "kick")


def after_settling(journal, fleet):
    facts = Facts(journal, fleet)
    return [f"{check.__name__.replace('_', ' ')}: {breach}" for check in CHECKS for breach in check(facts)]


def after_retention(fleet):
    tables = [(actor, table) for actor, table in fleet.tables() if table.name not in KEPT_FOR_GOOD]
    left = [f"{actor} has {row}" for actor, table in tables for row in fleet.rows(actor, table)]
    left += parcels_left(fleet.network.broker)
    return [f"nothing is left: {each}" for each in left] + list(counts_equal_rows(Facts(None, fleet)))


def parcels_left(broker):
    queues = broker.queues.items()
    return [f"{name} has parcels" for name, queue in queues if queue.ready and not queue.spec.latest_only]


class Facts:
    def __init__(self, journal, fleet):
        self.journal, self.fleet = journal, fleet
        self.rows = {row.id: row for row in fleet.rows("dispatcher", JOBS)}
        self.aliases = {alias.id: alias.job for alias in fleet.rows("dispatcher", ALIASES)}

    def jobs(self):
        return [(job, self.rows[job.id]) for job in self.journal.jobs.values() if job.id in self.rows]

    def ordered(self, job_id, *verbs):
        return any(order.verb in verbs and self._leads_to(order) == job_id for order in self.journal.orders)

    def runs_by(self, group):
        groups = {}
        for run in self.journal.runs:
            groups.setdefault(group(self.journal.jobs[run.id]), []).append(run)
        return [runs for key, runs in groups.items() if key]

    def cancels(self, job):
        """Each cancel that names the job, with the job through which it does: itself, or one that it comes from."""
        for order in self.journal.orders:
            if order.verb in ("cancel_tag", "purge_tag"):
                yield from ((order, each) for each in _lineage(job) if order.subject in each.tags)
            elif (order.verb, self._leads_to(order)) in (("cancel", job.id), ("cancel_queue", job.queue)):
                yield order, job

    def covering(self, job):
        """The cancels that must cover the job. A kick gives it a new life, which they do not reach."""
        if not any(self.ordered(each.id, "kick") for each in _lineage(job)):
            for order, through in self.cancels(job):
                if through.confirmed_at < order.at and order.returned < math.inf:
                    yield order

    def _leads_to(self, order):
        return self.aliases.get(order.subject, order.subject)


def every_confirmed_job_ends(facts):
    for job in facts.journal.jobs.values():
        if job.confirmed_at < math.inf and facts.aliases.get(job.id, job.id) not in facts.rows:
            yield f"{job.id} is lost"
    yield from (f"{row.id} is {row.state} ({row.reason})" for row in facts.rows.values() if row.state not in ENDED)
    yield from parcels_left(facts.fleet.network.broker)


def endings_are_true(facts):
    for job, row in facts.jobs():
        runs = facts.journal.runs_of(job.id)
        if row.extras and row.extras.duplicate and not facts.ordered(job.id, "kick"):
            if runs:
                yield f"{job.id} is a duplicate, and ran"
        elif row.state in ("done", "discarded") and not (row.extras and row.extras.duplicate):
            if row.state not in [run.outcome for run in runs]:
                yield f"{job.id} is {row.state}, but no run of it was"
        elif row.state == "buried" and not (facts.ordered(job.id, "bury", "kick") or row.crashes >= MAX_CRASHES):
            failed = [run.attempt for run in runs if run.outcome == "failed"]
            if ATTEMPTS not in failed:
                yield f"{job.id} is buried with attempts left ({row.reason})"


def nothing_forks(facts):
    """A turn runs again only from a redelivery, and an attempt only if its worker was lost or its task asked."""
    for runs in facts.runs_by(lambda job: not facts.ordered(job.id, *VERBS) and job.id):
        turns = {}
        for run in sorted(runs, key=lambda run: run.turn):
            turns.setdefault(run.turn, []).append(run)
        for copies in turns.values():
            if sum(not run.redelivered for run in copies) > 1 or len({run.attempt for run in copies}) > 1:
                yield f"{copies[0].id} was sent twice on turn {copies[0].turn}"
        for before, (after, *_) in pairwise(turns.values()):
            if after.attempt == before[0].attempt:
                fair = any(
                    run.outcome in ("released", "interrupted")
                    or run.redelivered
                    or facts.journal.was_out(run.worker, run.began - RECONNECTION, after.began)
                    for run in before
                )
            else:
                fair = after.attempt == before[0].attempt + 1 <= ATTEMPTS and "failed" in [r.outcome for r in before]
            if not fair:
                yield f"{after.id} ran attempt {after.attempt} after attempt {before[0].attempt} {before[0].outcome}"


def never_early(facts):
    for runs in facts.runs_by(lambda job: not facts.ordered(job.id, "delay", "kick") and job.id):
        job = facts.journal.jobs[runs[0].id]
        for run in runs:
            failures = [each.ended for each in runs if each.attempt == run.attempt - 1 and each.outcome == "failed"]
            due_at = min(failures) + BACKOFF if failures else job.at + job.plan.delay
            if run.began < due_at - ROUNDING:
                yield f"attempt {run.attempt} of {job.id} began {due_at - run.began:.3f} s early"


def covered_jobs_stop(facts):
    journal = facts.journal
    for job in journal.jobs.values():
        for order in facts.covering(job):
            for run in journal.runs_of(job.id):
                deaf = any(journal.was_out(each, order.at - RECONNECTION, run.began) for each in (run.worker, "tags"))
                if run.began > order.returned + SPREAD and not deaf:
                    yield f"{job.id} started {run.began - order.returned:.3f} s after {order.verb} returned"
                deaf = any(journal.was_out(each, order.at - RECONNECTION, run.ended) for each in (run.worker, "tags"))
                if order.wait and run.ended > order.returned + SPREAD and not deaf:
                    yield f"{job.id} ran on after {order.verb}(wait=True) returned"
            row = facts.rows.get(job.id)
            purged = order.verb == "purge_tag" and job.confirmed_at < order.at
            if purged and row and (row.result or row.error or decode_job(row.job).args):
                yield f"{job.id} was purged, and still has its data"


def others_are_not_cancelled(facts):
    for job, row in facts.jobs():
        needed = facts.journal.needs.get(job.id, {}).values()
        if row.state == "cancelled" and not (
            any(through.at < order.returned for order, through in facts.cancels(job))
            or facts.ordered(job.id, "delete")
            or any(_may_have_failed(facts, each) for each in needed)
            or (row.extras and row.extras.duplicate)
            or (job.task == "replaced" and _has_rival(facts, job))
        ):
            yield f"{job.id} is cancelled ({row.reason})"


def limits_hold(facts):
    for runs in facts.runs_by(lambda job: job.task in CONCURRENT and (job.key,)):
        if crowd := _crowd(runs, LIMIT):
            yield f"{crowd} ran at once"
        for run in runs:
            if not run.token or any(each.ended < run.began and each.token == run.token for each in runs):
                yield f"{run.id} ran with no token of its own"
    for runs in facts.runs_by(lambda job: job.task in CONCURRENT and job.id):
        if any(before.token >= after.token for before, after in pairwise(runs)):
            yield f"the tokens of {runs[0].id} do not rise"
    for runs in facts.runs_by(lambda job: job.task == "rated"):
        for run in runs:
            if sum(run.began <= each.began < run.began + 1 for each in runs) > RATE + BURST:
                yield f"too many started in the second after {run.id}"


def one_unique_job_at_a_time(facts):
    for runs in facts.runs_by(lambda job: job.task in UNIQUE and (job.task, job.key)):
        if crowd := _crowd(runs, 1):
            yield f"{crowd} ran at once"


def steps_follow_what_they_need(facts):
    for step, needs in facts.journal.needs.items():
        for run in facts.journal.runs_of(step):
            for name, needed in needs.items():
                row, runs = facts.rows[needed], facts.journal.runs_of(needed)
                if row.extras.duplicate or row.extras.purged:
                    continue
                if not any(each.outcome == "done" and each.ended <= run.began for each in runs):
                    yield f"{step} ran before {needed} was done"
                elif run.results.get(name) != needed and not facts.ordered(step, "kick"):
                    yield f"{step} read {run.results.get(name)!r} as the result of {needed}"


def callbacks_have_the_right_counts(facts):
    groups = {group.id: group for group in facts.fleet.rows("batches", GROUPS)}
    for batch, size in facts.journal.batches.items():
        members = [facts.rows[f"{batch}:{index}"] for index in range(size)]
        if sum(groups[batch].counts.values()) != size:
            yield f"{batch} has {size} members, and counts {groups[batch].counts}"
        # A batch counts a member's first ending.
        changed = any(facts.ordered(row.id, "kick", "delete") or row.extras.purged for row in members)
        for run in facts.journal.runs_of(f"{batch}:complete"):
            told = run.batch
            counts = Counter(done=told.done, buried=told.failed, cancelled=told.cancelled, discarded=told.discarded)
            if counts.total() != size or not (changed or counts == Counter(row.state for row in members)):
                yield f"the callback of {batch} was told {dict(counts)}"


def counts_equal_rows(facts):
    queues = facts.fleet.rows("dispatcher", QUEUES)
    counted = {(queue.name, state): count for queue in queues for state, count in queue.kept.items() if count}
    if counted != (present := dict(Counter((row.queue, row.state) for row in facts.rows.values()))):
        yield f"the ledger counts {counted}, and has {present}"
    if all(row.state in ENDED for row in facts.rows.values()):
        yield from (f"tag {row.tag} counts {row.live} live jobs" for row in facts.fleet.rows("tags", TAGS))


CHECKS = (
    every_confirmed_job_ends,
    endings_are_true,
    nothing_forks,
    never_early,
    covered_jobs_stop,
    others_are_not_cancelled,
    limits_hold,
    one_unique_job_at_a_time,
    lines_keep_their_order,
    nobody_waits_behind_a_flood,
    steps_follow_what_they_need,
    callbacks_have_the_right_counts,
    no_saved_step_runs_again,
    every_undo_runs,
    counts_equal_rows,
)


def _lineage(job):
    return [job, *_lineage(job.parent)] if job else []


def _may_have_failed(facts, job_id):
    row = facts.rows[job_id]
    return row.state != "done" or row.extras.duplicate or facts.ordered(job_id, "kick")


def _has_rival(facts, job):
    others = [each for each in facts.journal.jobs.values() if each is not job]
    return any((each.task, each.key) == (job.task, job.key) for each in others)


def _crowd(runs, limit):
    """The first jobs that ran at once beyond the limit."""
    crowds = ([each.id for each in runs if each.began <= run.began < each.ended or each is run] for run in runs)
    return next((crowd for crowd in crowds if len(crowd) > limit), None)
