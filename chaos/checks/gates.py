"""Checks of limits, unique keys and breakers."""

import bisect
from collections import defaultdict

from actorq.actors.coordinator.rate import LONGEST_HORIZON
from chaos.checks.common import SPREAD, Cases
from chaos.evidence import Evidence
from chaos.records import Run
from chaos.rig import WORKERS
from chaos.tasks import BACKOFF, BREAKER_FAILURES, BURST, COOLDOWN, LIMIT, RATE


def limits_and_unique_keys_hold(seen: Evidence) -> Cases:
    running = defaultdict[tuple[str, int], list[Run]](list)
    for run in seen.runs:
        job = seen.jobs[run.key]
        limit = {"limited": LIMIT, "fair_gated": LIMIT, "unique": 1}.get(job.spec.task)
        if limit and not seen.was_frozen(run):
            account = running[job.spec.task, job.spec.account if job.spec.task != "fair_gated" else 0]
            account[:] = [*(each for each in account if each.ended > run.began), run]
            yield (
                f"jobs {[each.key for each in account]} ({job.spec.task}) ran at once" if len(account) > limit else None
            )


def each_permit_has_a_token_of_its_own(seen: Evidence) -> Cases:
    tokens = set()
    for job in seen.jobs.values():
        last = 0
        for run in sorted(job.runs, key=lambda run: run.turn) if job.spec.task in ("limited", "rated") else ():
            is_fresh = run.permit is not None and run.permit > last and run.permit not in tokens
            yield None if is_fresh else f"{job} ran with token {run.permit}"
            tokens.add(last := run.permit or 0)


def the_rate_holds(seen: Evidence) -> Cases:
    starts = [run.began for run in seen.runs if seen.jobs[run.key].spec.task == "rated"]
    for index, at in enumerate(starts):
        count = bisect.bisect_left(starts, at + 1) - index
        # Permits are given ahead of time, so those from while a clock was off are used just after it.
        faults = seen.during(at, at + 1, ("coordinator", *WORKERS), after=LONGEST_HORIZON)
        if not any(fault.kind == "skew" for fault in faults):
            yield f"{count} rated jobs started in the second from {at:.3f}" if count > RATE + BURST else None


def an_open_breaker_starts_no_job(seen: Evidence) -> Cases:
    by_breaker = defaultdict[int, list[Run]](list)
    for run in seen.runs:
        if (spec := seen.jobs[run.key].spec).task == "guarded":
            by_breaker[spec.account].append(run)
    needs = ("coordinator", "dispatcher", "clocks", *WORKERS)
    for runs in by_breaker.values():
        first, later = runs[:BREAKER_FAILURES], runs[BREAKER_FAILURES:]
        opened_at = max(run.ended for run in first)
        # A retry that came before the last of the failures may have broken their streak.
        in_a_row = all(run.outcome == "failed" for run in first) and all(
            run.began > opened_at + BACKOFF / 2 for run in later
        )
        if in_a_row and not seen.disturbed(first[0].began, opened_at + COOLDOWN, *needs):
            for run in later:
                is_early = run.began < opened_at + COOLDOWN and seen.calm(opened_at, run.began, *needs) > SPREAD
                yield (
                    f"job {run.key} started {run.began - opened_at:.1f} s after its breaker opened"
                    if is_early
                    else None
                )
