"""The ten promises, as checks on the evidence.

A check yields once for each case that it could judge: a description if the case is a breach, and otherwise None.
"""

import bisect
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from actorq.model.status import ENDED
from chaos.evidence import QUEUE, Evidence, Job
from chaos.load import SLOTS
from chaos.records import ATTEMPTS, BROKER, MACHINE, PRODUCER, Run
from chaos.repeats import causes, repeats
from chaos.rig import ACTORS, LEASE, SOLO, WORKERS
from chaos.tasks import BACKOFF, BURST, CLIENT_TIMEOUT, HANG_TIMEOUT, LIMIT, RATE

Cases = Iterator[str | None]

# A wait for a slot is promised to take about a second. This is the longest that counts as that, from enqueue to start.
WAIT = 2.5
SPREAD = 1.0
ROUNDING = 0.005


def confirmed_jobs_end(seen: Evidence) -> Cases:
    return _endings(seen, (job for job in seen.jobs.values() if job.is_confirmed))


def the_ledger_has_no_job_left(seen: Evidence) -> Cases:
    for key, (state, reason) in seen.undone.items():
        yield None if state in ENDED else f"job {key} is still {state} ({reason})"


def duplicates_merge_only_into_live_jobs(seen: Evidence) -> Cases:
    """A key that is never freed would swallow every later job."""
    last_runs = {run.id: run for run in seen.runs if seen.jobs[run.key].lot.task == "unique"}
    for job in seen.jobs.values():
        if job.duplicate and (run := last_runs.get(job.merged_into)) and run.ended < math.inf:
            stale = seen.calm(run.ended, max(job.asked, run.ended), run.pool, "dispatcher") > SPREAD
            yield f"{job} merged into a job that had ended {job.asked - run.ended:.1f} s before" if stale else None


def each_repeat_has_a_fault_of_its_own(seen: Evidence) -> Cases:
    for job, runs in repeats(seen):
        count = len(causes(seen, job, runs))
        yield None if len(runs) <= 1 + count else f"{job} ran attempt {runs[0].attempt} {len(runs)} times"


def no_line_of_work_forks(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if len(ids := {run.id for run in job.runs}) > 1:
            yield f"{job} ran as {len(ids)} jobs"
        elif job.lot.task != "hang" and any(run.attempt > job.lot.last_attempt for run in job.runs):
            yield f"{job} had an attempt too many"
        elif any(run.attempt > 1 and not _failures_before(job, run) for run in job.runs):
            yield f"{job} was retried before it had failed"
        elif job.runs:
            yield None


def steps_and_callbacks_come_in_turn(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        for run in job.runs if job.lot.follows else ():
            before = seen.forerunners(job)
            failed = sum(each.lot.failures >= ATTEMPTS for each in before)
            if not all(any(final.ended <= run.began for final in each.final_runs) for each in before):
                yield f"{job} ran before the jobs that it waits for had ended"
            elif job.lot.task == "callback":
                yield None if run.counts == (len(before) - failed, failed) else f"{job} was told {run.counts}"
            else:
                yield f"{job} ran after a step had failed" if failed else None


def enqueue_says_what_happened(seen: Evidence) -> Cases:
    ran = {run.id for run in seen.runs}
    for call in seen.enqueues:
        lot = call.lots[0]
        is_repeated = seen.jobs[lot.first].is_confirmed
        if call.error not in ("", "EnqueueRefused", "EnqueueUnknown") or (call.error and not call.ids):
            yield f"the enqueue of job {lot.first} raised {call.error}, with {len(call.ids)} ids"
        elif call.error == "EnqueueRefused" and not is_repeated and ran.intersection(call.ids):
            yield f"the enqueue of job {lot.first} was refused, and yet it ran"
        else:
            yield None


def enqueue_fails_in_time_and_for_a_reason(seen: Evidence) -> Cases:
    for call in seen.enqueues:
        if call.error:
            # A batch or a chain sends up to three times, and each has the timeout.
            limit = CLIENT_TIMEOUT * (3 if call.lots[-1].follows else 1) + SPREAD
            took = call.ended - call.began
            faults = seen.during(call.began, call.ended, (MACHINE, BROKER))
            # The producer is held still while a deleted queue is mended.
            stalled = sum(each.ended - each.began for each in faults if MACHINE in each.targets or "queue" in each.kind)
            if took > limit + stalled:
                yield f"the enqueue of job {call.lots[0].first} took {took:.1f} s to fail"
            else:
                has_reason = seen.calm(call.began, call.ended, PRODUCER) < took - ROUNDING
                yield None if has_reason else f"the enqueue of job {call.lots[0].first} failed with no fault"


def one_slot_keeps_the_order(seen: Evidence) -> Cases:
    jobs = [job for job in seen.jobs.values() if job.lot.task == "ordered" and job.runs and job.is_confirmed]
    latest = -math.inf
    for job in sorted(jobs, key=lambda job: job.runs[0].began):
        faults = seen.during(job.asked, job.runs[0].began, (SOLO, PRODUCER, BROKER), after=SPREAD)
        overtaken = job.key < latest and all(fault.kind == "skew" for fault in faults)
        yield f"{job} started after job {latest}" if overtaken else None
        latest = max(latest, job.key)


def no_job_waits_in_a_busy_worker(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if job.lot.task in ("work", "threaded") and job.runs and job.is_confirmed and job.is_plain:
            yield from _in_time(seen, job, job.confirmed, job.runs[0].began, WAIT, "dispatcher", QUEUE, *WORKERS)


def workers_do_not_stand_still(seen: Evidence) -> Cases:
    """So that a backlog, which excuses a wait, is not of their own making."""
    ends, last_start = list[float](), -math.inf
    for run in seen.runs:
        if run.pool in WORKERS:
            job = seen.jobs[run.key]
            since = max(last_start, job.confirmed)
            if run.began - since > WAIT and job.lot.task == "work" and job.is_plain and run.attempt == 1:
                is_full = sum(end > since + WAIT for end in ends) >= SLOTS
                idle = not is_full and seen.calm(since, run.began, "dispatcher", "coordinator", *WORKERS) > WAIT
                yield f"no job started from {since:.1f} to {run.began:.1f}" if idle else None
            last_start = run.began
            if run.ended - run.began > WAIT:
                ends.append(run.ended)


def no_job_is_early(seen: Evidence) -> Cases:
    for job, run, since, delay in _delays(seen):
        clocks = seen.during(since, run.began, (PRODUCER, "dispatcher", "scheduler", *WORKERS))
        early = since + delay - run.began - sum(abs(fault.skew) for fault in clocks)
        yield f"attempt {run.attempt} of {job} started {early:.3f} s early" if early > ROUNDING else None


def no_job_is_late(seen: Evidence) -> Cases:
    for job, run, since, delay in _delays(seen):
        due = max(since + delay, job.confirmed)
        # A job that was in two lost processes is a suspect, and those take turns.
        is_suspect = run.apart and seen.during(job.asked, run.began, WORKERS)
        if job.lot.task != "limited" and due < math.inf and not is_suspect:
            yield from _in_time(
                seen, job, due, run.began, WAIT, "dispatcher", "scheduler", "clocks", QUEUE, PRODUCER, *WORKERS
            )


def a_cancel_covers_jobs_that_are_not_due(seen: Evidence) -> Cases:
    """These were in the ledger when it returned, so no fault of a worker and no lag can excuse a run."""
    for job in seen.jobs.values():
        if (cancel := seen.cancel_of(job)) and job.confirmed < cancel.began:
            skew = sum(abs(each.skew) for each in seen.during(job.asked, cancel.ended, (PRODUCER, *ACTORS)))
            if job.asked + job.lot.delay - skew > cancel.ended:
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
            yield None if seen.cancel_of(job) or _is_stranded(seen, job) else f"{job} was cancelled ({reason})"


def limits_and_unique_keys_hold(seen: Evidence) -> Cases:
    """A worker that is frozen loses its permits and keys, and its code runs on when it wakes."""
    running = defaultdict[tuple[str, int], list[Run]](list)
    for run in seen.runs:
        job = seen.jobs[run.key]
        if limit := {"limited": LIMIT, "unique": 1}.get(job.lot.task):
            if any(each.kind == "freeze" for each in seen.during(run.began, run.ended, [run.pool], after=SPREAD)):
                continue
            lane = running[job.lot.task, job.lot.lane]
            lane[:] = [*(each for each in lane if each.ended > run.began), run]
            yield f"jobs {[each.key for each in lane]} ({job.lot.task}) ran at once" if len(lane) > limit else None


def each_permit_has_a_token_of_its_own(seen: Evidence) -> Cases:
    tokens = set()
    for job in seen.jobs.values():
        last = 0
        for run in sorted(job.runs, key=lambda run: run.turn) if job.lot.task in ("limited", "rated") else ():
            is_fresh = run.permit is not None and run.permit > last and run.permit not in tokens
            yield None if is_fresh else f"{job} ran with token {run.permit}"
            tokens.add(last := run.permit or 0)


def the_rate_holds(seen: Evidence) -> Cases:
    starts = [run.began for run in seen.runs if seen.jobs[run.key].lot.task == "rated"]
    for index, at in enumerate(starts):
        count = bisect.bisect_left(starts, at + 1) - index
        faults = seen.during(at, at + 1, ("coordinator", *WORKERS))
        if not any(fault.kind == "skew" for fault in faults):
            yield f"{count} rated jobs started in the second from {at:.3f}" if count > RATE + BURST else None


def only_bad_jobs_are_buried(seen: Evidence) -> Cases:
    for key, (state, reason) in seen.undone.items():
        if state == "buried":
            job = seen.jobs.get(key)
            is_bad = job and (job.lot.task in ("poison", "hang") or job.lot.failures >= ATTEMPTS)
            yield None if is_bad else f"{job or 'a message'} was buried ({reason})"


def a_job_that_kills_its_process_is_buried(seen: Evidence) -> Cases:
    for job in seen.jobs.values():
        if job.lot.task == "poison" and job.runs:
            among_others = [run for run in job.runs if not run.apart]
            others = [each for each in seen.injected if each.kind != "poison" and each.began < job.runs[-1].began]
            allowed = 2 + sum(each.ended > job.asked for each in others)
            if seen.undone.get(job.key, ("",))[0] != "buried":
                yield f"{job} was not buried"
            else:
                yield f"{job} killed {len(among_others)} workers" if len(among_others) > allowed else None


def no_process_dies_without_a_cause(seen: Evidence) -> Cases:
    for run in seen.runs:
        if job := None if run.outcome else seen.jobs[run.key]:
            yield f"{job} never ended in process {run.pid}" if run.ended == math.inf else None


def a_job_that_hangs_is_stopped(seen: Evidence) -> Cases:
    for run in seen.runs:
        if (job := seen.jobs[run.key]).lot.task == "hang":
            yield from _in_time(seen, job, run.began + HANG_TIMEOUT, run.ended, SPREAD, run.pool)


def jobs_enqueued_without_an_actor_end(seen: Evidence) -> Cases:
    calls = (call for call in seen.enqueues if not call.error and seen.during(call.began, call.ended, ACTORS))
    return _endings(seen, (seen.jobs[key] for call in calls for lot in call.lots for key in lot.keys))


def enqueues_go_on_without_an_actor(seen: Evidence) -> Cases:
    for call in seen.enqueues:
        if seen.during(call.began, call.ended, ACTORS):
            is_calm = seen.calm(call.began, call.ended, PRODUCER) > call.ended - call.began - ROUNDING
            yield f"the enqueue of job {call.lots[0].first} failed" if call.error and is_calm else None


def plain_jobs_go_on_without_an_actor(seen: Evidence) -> Cases:
    """On one slot, a job's turn comes when the one before it has started."""
    turn_came = -math.inf
    for run in seen.runs:
        if run.pool == SOLO:
            job = seen.jobs[run.key]
            if run is job.runs[0] and seen.during(job.confirmed, job.confirmed, ACTORS):
                # One that may be a repeat must get a lease first.
                needs = ["dispatcher"] if seen.during(job.asked, run.began, (SOLO, PRODUCER, BROKER), after=1) else []
                yield from _in_time(seen, job, max(job.confirmed, turn_came), run.began, WAIT, SOLO, *needs)
            turn_came = run.began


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
    for state, total in seen.ledger.totals.items():
        yield None if total == counts[state] else f"the ledger counts {total:,} jobs as {state}, not {counts[state]:,}"
    for job in seen.jobs.values():
        if job.lot.failures >= ATTEMPTS and job.final_runs and job.key not in seen.undone:
            yield f"{job} failed for good, and is done"


def answers_are_fresh_or_say_why_not(seen: Evidence) -> Cases:
    for answer in seen.answers:
        job = seen.jobs[answer.key]
        if not answer.id:
            has_reason = seen.calm(answer.began, answer.ended, "dispatcher", PRODUCER) < answer.ended - answer.began
            # A notice can be lost with the producer's connection.
            if answer.state == "JobNotFound":
                has_reason = seen.calm(job.asked, answer.ended, PRODUCER) < answer.ended - job.asked - ROUNDING
            yield None if has_reason else f"the status of {job} was {answer.state}, with no fault"
        elif job.duplicate is False and len(job.runs) == 1 and job.lot.task != "hang":
            run = job.runs[0]
            if job.final_runs and run.ended < answer.began:
                since, is_true = run.ended, answer.state in ENDED
            elif run.began < answer.began and answer.ended < run.ended:
                since, is_true = run.began, answer.state == "running" or seen.cancel_of(job) is not None
            else:
                continue
            stale = not is_true and seen.calm(since, answer.began, run.pool, "dispatcher") > SPREAD
            yield f"{job} was still {answer.state} after {answer.began - since:.1f} s" if stale else None


def _endings(seen: Evidence, jobs: Iterable[Job]) -> Cases:
    unique = (job for job in seen.jobs.values() if job.lot.task == "unique")
    finished = {(run.id, job.lot.lane) for job in unique for run in job.final_runs}
    for job in jobs:
        withdrawn = job.key in seen.undone and (seen.cancel_of(job) or _is_stranded(seen, job))
        ended = job.final_runs or withdrawn or (job.merged_into, job.lot.lane) in finished or job.lot.task == "poison"
        yield None if ended else f"{job} is lost; in the ledger it is {seen.undone.get(job.key, 'done or missing')}"


def _in_time(seen: Evidence, job: Job, due: float, at: float, limit: float, *targets: str) -> Cases:
    """Time in which the targets were in trouble does not count. A case that is nothing but that is not judged."""
    calm = seen.calm(due, max(at, due), *targets)
    if calm > limit:
        yield f"{job} was {at - due:.1f} s late at {at:.1f}, and faults account for {at - due - calm:.1f} s"
    elif at - due <= limit:
        yield None


def _delays(seen: Evidence) -> Iterator[tuple[Job, Run, float, float]]:
    """The first run of each attempt that had to wait, with the start and the length of that wait."""
    for job in seen.jobs.values():
        if job.lot.delay or job.lot.failures:
            for attempt, runs in itertools.groupby(sorted(job.runs, key=lambda run: run.attempt), lambda r: r.attempt):
                run = next(runs)
                if attempt == 1 and job.lot.delay:
                    yield job, run, job.asked, job.lot.delay
                elif failures := _failures_before(job, run):
                    yield job, run, min(failures), BACKOFF


def _failures_before(job: Job, run: Run) -> list[float]:
    failed = ("failed", "interrupted") if job.lot.task == "hang" else ("failed",)
    earlier = (each for each in job.runs if each.attempt == run.attempt - 1 and each.outcome in failed)
    return [each.ended for each in earlier if each.ended <= run.began]


def _is_stranded(seen: Evidence, job: Job) -> bool:
    """Whether it is a step of a chain that broke before it."""
    return job.lot.task != "callback" and any(each.lot.failures >= ATTEMPTS for each in seen.forerunners(job))


class Promise(NamedTuple):
    """The `timed` checks also depend on the machine's speed."""

    name: str
    checks: list[Callable[[Evidence], Cases]]
    timed: list[Callable[[Evidence], Cases]]


PROMISES = [
    Promise(
        "Nothing confirmed is lost",
        [confirmed_jobs_end, the_ledger_has_no_job_left],
        [duplicates_merge_only_into_live_jobs],
    ),
    Promise(
        "Repeats are rare and do not multiply",
        [no_line_of_work_forks, steps_and_callbacks_come_in_turn],
        [each_repeat_has_a_fault_of_its_own],
    ),
    Promise("Enqueue tells the truth", [enqueue_says_what_happened], [enqueue_fails_in_time_and_for_a_reason]),
    Promise(
        "Packing is invisible", [one_slot_keeps_the_order], [no_job_waits_in_a_busy_worker, workers_do_not_stand_still]
    ),
    Promise("Never early, rarely late", [no_job_is_early], [no_job_is_late]),
    Promise(
        "A cancel is durable",
        [a_cancel_covers_jobs_that_are_not_due, no_other_job_is_cancelled],
        [covered_attempts_stop],
    ),
    Promise(
        "Gates are fleet-wide", [limits_and_unique_keys_hold, each_permit_has_a_token_of_its_own], [the_rate_holds]
    ),
    Promise(
        "One bad job hurts only itself",
        [only_bad_jobs_are_buried, a_job_that_kills_its_process_is_buried],
        [no_process_dies_without_a_cause, a_job_that_hangs_is_stopped],
    ),
    Promise(
        "An actor that is down makes its work wait",
        [jobs_enqueued_without_an_actor_end],
        [enqueues_go_on_without_an_actor, plain_jobs_go_on_without_an_actor],
    ),
    Promise("Status is true", [no_answer_is_false, the_totals_are_true], [answers_are_fresh_or_say_why_not]),
]
