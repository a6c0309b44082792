"""How long an attempt and its callbacks may run, and what is reported of one that does not stop."""

import math

from actorq.wire.messages import Verdict
from actorq.worker.core.job import RUNNING, LocalJob, Refusal, Start, new_verdict

# For the callbacks of an attempt that was cancelled or would not stop. Others have their task's timeout.
CALLBACK_TIMEOUT = 10.0


def begin(local: LocalJob, slot: int, refusal: Refusal | None, now: float, wall: float) -> Start:
    """Start the attempt's clock."""
    job, permit = local.job, local.permit
    allowed = job.timeout or (local.task and local.task.timeout)
    if refusal is not None:
        allowed = CALLBACK_TIMEOUT
    elif job.deadline:
        allowed = min(job.deadline - wall, allowed or math.inf)
    local.began = now
    local.timeout_at = timeout_at = now + allowed if allowed else 0.0
    local.start = Start(
        job,
        local.turn,
        local.queue,
        local.place,
        slot,
        wall,
        timeout_at,
        local.exclusive,
        local.gates,
        None if permit is None else permit.token,
        refusal,
    )
    return local.start


def begin_callbacks(local: LocalJob, verdict: Verdict, now: float) -> None:
    """Start the clock again, for the callbacks of an attempt that has ended."""
    assert local.task is not None and local.start is not None
    hurried = verdict.outcome == "cancelled" or local.start.refusal is not None
    allowed = CALLBACK_TIMEOUT if hurried else local.job.timeout or local.task.timeout
    local.state, local.interrupt, local.verdict, local.place = RUNNING, None, verdict, "thread"
    local.timeout_at = now + allowed if allowed else 0.0


def forced_verdict(local: LocalJob, worker: str, wall: float) -> Verdict:
    """The verdict on an attempt whose code, or whose callbacks, have not ended."""
    if local.verdict is not None:
        return local.verdict
    started_at = local.start.started_at if local.start else 0.0
    if local.interrupt is not None and local.interrupt.why == "cancel":
        return new_verdict(local, worker, "cancelled", started_at, wall)
    return new_verdict(local, worker, "returned", started_at, wall, "its worker stopped, or was cut off")


def stops_when_cut_off(local: LocalJob) -> bool:
    """A process that is cut off may lose its leases and permits, and hears of no cancel."""
    return bool(local.exclusive or local.gates or local.turn.stamps)
