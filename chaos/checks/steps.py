"""Checks of durable functions."""

from collections import defaultdict

from chaos.checks.common import SPREAD, Cases
from chaos.evidence import Evidence
from chaos.records import Step


def a_saved_step_does_not_run_again(seen: Evidence) -> Cases:
    """A worker that was frozen goes on with its old turn for a moment when it wakes."""
    saved: dict[tuple[int, int], Step] = {}
    for step in seen.steps:
        if any(fault.kind == "freeze" for fault in seen.during(step.at, step.at, [step.pool], after=SPREAD)):
            continue
        if (first := saved.get((step.key, step.number))) is None:
            if step.event == "saved":
                saved[step.key, step.number] = step
        elif step.event == "ran":
            yield f"step {step.number} of job {step.key} ran again at {step.at:.1f}, after it was saved"
        else:
            yield None if step.token == first.token else f"step {step.number} of job {step.key} changed its result"


def a_bad_ending_undoes_the_steps_newest_first(seen: Evidence) -> Cases:
    by_job = defaultdict[int, list[Step]](list)
    for step in seen.steps:
        by_job[step.key].append(step)
    for key, steps in by_job.items():
        saved = {step.number for step in steps if step.event == "saved"}
        undone = list(dict.fromkeys(step.number for step in steps if step.event == "undone"))
        is_right = saved <= set(undone) and undone == sorted(undone, reverse=True) if key in seen.undone else not undone
        state = seen.undone.get(key, ("done",))[0]
        yield None if is_right else f"job {key} saved steps {sorted(saved)} and was {state}, and {undone} were undone"
