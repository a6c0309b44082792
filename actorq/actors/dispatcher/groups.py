"""Jobs that wait for other jobs, and the results that pass between them."""

import msgspec

from actorq.actors.dispatcher.lifecycle import Lifecycle
from actorq.actors.dispatcher.tables import OUTPUTS, JobRow, OutputRow
from actorq.model.envelope import Envelope
from actorq.model.groups import CALLBACK, Briefing, Membership, StepResult
from actorq.model.status import ENDED
from actorq.model.tables import join_key, key_range
from actorq.model.values import HIGHEST_MAX_BYTES
from actorq.wire.addresses import BATCHES
from actorq.wire.codec import decode_job, encode
from actorq.wire.groups import GroupEnded, GroupTicket, MemberEnded, Resume

ERROR_CHARS = 300


def await_group(life: Lifecycle, row: JobRow, membership: Membership) -> None:
    reason = (
        f"batch {membership.group} has members to end" if membership.index == CALLBACK else "earlier steps have to end"
    )
    if life.park(row, "waiting", reason, holder=_awaiting(membership)):
        life.step.send(BATCHES, GroupTicket(row.id, row.turn, membership, life.carrier(row)))


def rejoin(life: Lifecycle, job: Envelope, membership: Membership) -> None:
    """A member's id is in the ledger already. Its group may be a new one with an old id, and must hear of it."""
    if membership.index == CALLBACK:
        return
    row = life.jobs.get(job.id)
    if row is None or row.ties is None or row.ties.membership is None or row.ties.membership.group != membership.group:
        place = membership.group, membership.index
        clash = f"it never ran, since another job has its id, {job.id}"
        life.step.send(BATCHES, MemberEnded(*place, "buried", membership.followed, job.id, job.task, clash))
    elif row.ties.counted:
        row.ties.membership, row.ties.counted = membership, False
        life.jobs.put(row)
        if row.state in ENDED:
            member_ended(life, row)


def resume(life: Lifecycle, message: Resume) -> tuple[JobRow, Envelope] | None:
    """Give the job what it waited for. Returns it if it may go on."""
    row = life.jobs.get(message.id)
    membership = row.tie().membership if row else None
    if row is None or membership is None or row.turn != message.turn or row.holder != _awaiting(membership):
        return None
    results = None if message.failed else _gather(life, membership)
    if results is None:
        too_large = f"the results that it needs take more than {HIGHEST_MAX_BYTES:,} bytes"
        life.end(row, "cancelled" if message.failed else "buried", message.failed or too_large)
        return None
    job = decode_job(row.job)
    if membership.into and life.step.rows(OUTPUTS).get(join_key(membership.group, membership.needs[0])) is None:
        life.end(row, "cancelled", "the result that it needs is gone: it was purged, or its graph has ended")
        return None
    if membership.into:
        arguments = msgspec.json.decode(job.args, type=dict[str, msgspec.Raw])
        job.args = msgspec.json.encode({membership.into: msgspec.Raw(results[0].result or b"null"), **arguments})
        row.job = encode(job)
    row.tie().briefing = Briefing(results, message.batch)
    return row, job


def member_ended(life: Lifecycle, row: JobRow) -> None:
    membership = row.tie().membership
    if row.state != "buried":  # It will never run again, so it need not keep copies of other jobs' results.
        row.tie().briefing = None
    if membership is None or membership.index == CALLBACK or row.tie().counted:
        return
    row.tie().counted = True
    ended = MemberEnded(membership.group, membership.index, row.state, membership.followed, trace=life.carrier(row))
    if row.state != "done":
        ended.id, ended.task, ended.explanation = row.id, row.task, _explain(row, membership)[:ERROR_CHARS]
    elif membership.followed and not row.tie().purged:
        # Kept apart from the job, which may be pruned long before the last step runs.
        output = StepResult(membership.name, row.task, row.result)
        life.step.rows(OUTPUTS).put(OutputRow(join_key(membership.group, membership.index), output))
    life.step.send(BATCHES, ended)


def forget_outputs(life: Lifecycle, message: GroupEnded) -> None:
    life.step.rows(OUTPUTS).delete_range(*key_range(message.group))


def _gather(life: Lifecycle, membership: Membership) -> tuple[StepResult, ...] | None:
    """The results of the steps that it needs, and of earlier ones while there is room. None if too large."""
    outputs, results, room = life.step.rows(OUTPUTS), [], HIGHEST_MAX_BYTES
    for position, index in enumerate((*membership.needs, *membership.sees)):
        if (row := outputs.get(join_key(membership.group, index))) is None:
            continue
        room -= len(row.output.result)
        if room < 0:
            if position < len(membership.needs):
                return None
            break
        results.append(row.output)
    return tuple(results)


def _explain(row: JobRow, membership: Membership) -> str:
    if not membership.name:
        return row.error or row.reason
    if row.reason.startswith("step "):
        return row.reason  # It never ran. Those that follow should name the step that failed.
    return f"step {membership.name!r} was {row.state}: {row.error or row.reason}"


def _awaiting(membership: Membership) -> str:
    return f"group {membership.group}"
