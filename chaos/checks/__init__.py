"""The promises of docs/reference/guarantees.md, as checks on the evidence.

A check yields once for each case that it could judge: a description if the case is a breach, and otherwise None.
"""

from collections.abc import Callable
from typing import NamedTuple

from chaos.checks import delivery, gates, isolation, order, status, steps, stopping, timing
from chaos.checks.common import Cases
from chaos.evidence import Evidence
from chaos.plan import NODE_FAULTS


class Promise(NamedTuple):
    """The `timed` checks set a limit on time."""

    name: str
    checks: list[Callable[[Evidence], Cases]]
    timed: list[Callable[[Evidence], Cases]]


PROMISES = [
    Promise(
        "Nothing confirmed is lost",
        [delivery.confirmed_jobs_end, delivery.the_ledger_has_no_job_left],
        [delivery.duplicates_merge_only_into_live_jobs],
    ),
    Promise(
        "Repeats are rare and do not multiply",
        [
            delivery.each_repeat_has_a_fault_of_its_own,
            delivery.no_line_of_work_forks,
            delivery.steps_and_callbacks_come_in_turn,
        ],
        [],
    ),
    Promise(
        "Enqueue tells the truth",
        [delivery.enqueue_says_what_happened],
        [delivery.enqueue_fails_in_time_and_for_a_reason],
    ),
    Promise("Packing is invisible", [timing.one_slot_keeps_the_order], [timing.no_job_waits_in_a_busy_worker]),
    Promise("Never early, rarely late", [timing.no_job_is_early], [timing.no_job_is_late]),
    Promise(
        "A cancel is durable",
        [stopping.a_cancel_covers_jobs_that_are_not_due, stopping.no_other_job_is_cancelled],
        [stopping.covered_attempts_stop],
    ),
    Promise(
        "Gates are fleet-wide",
        [gates.limits_and_unique_keys_hold, gates.each_permit_has_a_token_of_its_own],
        [gates.the_rate_holds, gates.an_open_breaker_starts_no_job],
    ),
    Promise(
        "One bad job hurts only itself",
        [
            isolation.only_bad_jobs_are_buried,
            isolation.a_job_that_kills_its_process_is_buried,
            isolation.no_process_dies_without_a_cause,
        ],
        [],
    ),
    Promise(
        "An actor that is down makes its work wait",
        [isolation.jobs_enqueued_without_an_actor_end],
        [isolation.enqueues_go_on_without_an_actor, isolation.plain_jobs_go_on_without_an_actor],
    ),
    Promise(
        "Status is true",
        [status.no_answer_is_false, status.the_totals_are_true],
        [status.answers_are_fresh_or_say_why_not],
    ),
    Promise(
        "A job gets what a direct call would get",
        [delivery.arguments_arrive_intact, delivery.results_arrive_intact],
        [],
    ),
    Promise(
        "Any job can be stopped",
        [stopping.a_job_that_cannot_be_interrupted_is_buried],
        [
            stopping.a_job_that_times_out_cleans_up,
            stopping.a_job_that_hangs_is_stopped,
            stopping.the_end_of_the_grace_stops_every_job,
        ],
    ),
    Promise("Memory does not follow the backlog", [isolation.no_process_passes_its_cap_on_memory], []),
    Promise(
        "Jobs with one order key run in order",
        [order.a_line_runs_one_job_at_a_time, order.a_line_keeps_its_order],
        [order.the_head_of_a_line_starts_in_time],
    ),
    Promise(
        "No tenant starves, and urgent jobs go first",
        [],
        [order.a_small_tenant_passes_a_backlog, order.an_urgent_job_passes_a_backlog],
    ),
    Promise("A saved step does not run again", [steps.a_saved_step_does_not_run_again], []),
    Promise(
        "A bad ending runs its callbacks",
        [
            stopping.each_bad_ending_runs_its_callback,
            stopping.each_burial_is_logged,
            steps.a_bad_ending_undoes_the_steps_newest_first,
        ],
        [],
    ),
]
ON_A_CLUSTER = Promise("Work goes on without one node", [], [isolation.work_goes_on_without_a_node])


def promises(seen: Evidence) -> list[Promise]:
    return [*PROMISES, ON_A_CLUSTER] if any(fault.kind in NODE_FAULTS for fault in seen.injected) else PROMISES
