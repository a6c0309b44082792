"""Jobs that wait for other jobs, and the results that pass between them."""

from collections.abc import Iterable, Iterator

import msgspec

from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import JOBS, OUTPUTS, JobRow, OutputRow
from actorq.actors.dispatcher.waits import ForGroup
from actorq.model.envelope import Envelope
from actorq.model.groups import (
    CALLBACK,
    BatchStatus,
    Inputs,
    MemberError,
    Membership,
    StepResult,
    member_id,
    skipped_key,
)
from actorq.model.status import ENDED
from actorq.model.tables import HIGHEST_CHARACTER, join_key, key_range
from actorq.model.values import HIGHEST_MAX_BYTES
from actorq.wire.addresses import BATCHES, TAGS
from actorq.wire.cancels import Untagged
from actorq.wire.codec import decode_job, encode
from actorq.wire.groups import GroupEnded, GroupTicket, MemberEnded, MemberPurged, Resume
from actorq.wire.transaction import Transaction

ERROR_CHARS = 300
# Of the tags of a pipeline's earlier steps, a purge finds a step by this many of the nearest.
MOST_SHARED_TAGS = 100


def await_group(ledger: Ledger, row: JobRow, membership: Membership) -> None:
    reason = (
        f"batch {membership.group} has members to end" if membership.index == CALLBACK else "earlier steps have to end"
    )
    if ledger.park(row, ForGroup(membership.group), reason):
        ledger.tx.send(BATCHES, GroupTicket(row.id, row.turn, membership, ledger.carrier(row)))


def rejoin(ledger: Ledger, job: Envelope, membership: Membership) -> None:
    """A member's id is in the ledger already. Its group may be a new one with an old id, and must hear of it."""
    if membership.index == CALLBACK:
        return
    row = ledger.jobs.get(job.id)
    if (
        row is None
        or row.extras is None
        or row.extras.membership is None
        or row.extras.membership.group != membership.group
    ):
        place = membership.group, membership.index
        clash = f"it never ran, since another job has its id, {job.id}"
        ledger.tx.send(BATCHES, MemberEnded(*place, "buried", membership.followed, job.id, job.task, clash))
    elif row.extras.counted:
        row.extras.membership, row.extras.counted = membership, False
        ledger.jobs.put(row)
        if row.state in ENDED:
            member_ended(ledger, row)


def resume(ledger: Ledger, message: Resume) -> tuple[JobRow, Envelope] | None:
    """Give the job what it waited for. Returns it if it may go on."""
    row = ledger.jobs.get(message.id)
    membership = row.ensure_extras().membership if row else None
    if row is None or membership is None or row.turn != message.turn or row.wait != ForGroup(membership.group):
        return None
    if message.failed_step is not None and _was_kicked(ledger, member_id(membership.group, message.failed_step)):
        ledger.close_turn(row)
        await_group(ledger, row, membership)
        return None
    if membership.on_failure and message.batch is not None and message.batch.done >= message.batch.total:
        ledger.end(row, "done", "skipped")
        return None
    results = None if message.failed else _gather(ledger, membership)
    if results is None:
        row.ensure_extras().skipped = bool(message.failed)
        too_large = f"the results that it needs take more than {HIGHEST_MAX_BYTES:,} bytes"
        ledger.end(row, "cancelled" if message.failed else "buried", message.failed or too_large)
        return None
    job = decode_job(row.job)
    if membership.into:
        piped = ledger.tx.rows(OUTPUTS).get(join_key(membership.group, membership.needs[0]))
        if piped is None or _is_being_purged(ledger, piped.stamps or {}):
            ledger.end(row, "cancelled", "the result that it needs is gone: it was purged, or its graph has ended")
            return None
        _share_purges(ledger, row, piped.stamps or {})
        pass_result(job, membership.into, results[0].result, results[0].hints)
    if membership.delay:
        job.due_at = ledger.now + membership.delay
    if membership.into or membership.delay:
        row.job = encode(job)
        ledger.tx.budget.spend(len(row.job))  # It has grown by a result that was read only once for all such jobs.
    batch = message.batch
    if batch is not None and ledger.cancel_horizon:  # A purge may have crossed this message.
        batch = _without_purged_errors(ledger, batch)
    row.ensure_extras().inputs = Inputs(results, batch)
    return row, job


def _is_being_purged(ledger: Ledger, stamps: dict[str, int]) -> bool:
    """Whether a purge covers these stamps. Its sweep may not have come to their job yet."""
    for tag, stamp in stamps.items() if stamps and ledger.cancel_horizon else ():
        cutoff = ledger.cutoffs.get(join_key("tag", tag))
        if cutoff and cutoff.purge and (sweep := ledger.sweeps.get(cutoff.purge)) and stamp < sweep.number:
            return True
    return False


def _share_purges(ledger: Ledger, row: JobRow, stamps: dict[str, int]) -> None:
    """Have a purge that finds an earlier step also find this one, which takes its result as an argument."""
    extras = row.ensure_extras()
    lacking = [(tag, stamp) for tag, stamp in stamps.items() if tag not in (extras.stamps or ())]
    if lacking:
        extras.purge_stamps = dict(lacking[-MOST_SHARED_TAGS:])
        # With the lowest number, so that it gives way if the step turns out to have one of these tags itself.
        ledger.tx.send(TAGS, Untagged(row.id, 0, extras.purge_stamps))


def _was_kicked(ledger: Ledger, step_id: str) -> bool:
    """Whether a step that failed has been given another life since."""
    row = ledger.jobs.get(step_id)
    if row is None or row.extras is None or row.extras.membership is None:
        return False
    was_revived = any(line.event in ("kicked", "resumed") for line in row.history)
    return was_revived and (row.state == "done" or not row.extras.counted)


def member_ended(ledger: Ledger, row: JobRow) -> None:
    membership = row.ensure_extras().membership
    if row.state != "buried":  # It will never run again, so it need not keep copies of other jobs' results.
        row.ensure_extras().inputs = None
    ledger.tell_group(row)
    if membership is None or membership.index == CALLBACK or row.ensure_extras().counted:
        return
    row.ensure_extras().counted = True
    ended = MemberEnded(membership.group, membership.index, row.state, membership.followed, trace=ledger.carrier(row))
    ended.number = row.moved
    if row.ensure_extras().skipped and not row.ensure_extras().purged:
        nothing = StepResult(membership.name, row.task, b"")
        ledger.tx.rows(OUTPUTS).put(OutputRow(skipped_key(membership.group, membership.index), nothing, row.job))
    if row.state != "done":
        ended.id, ended.task, ended.explanation = row.id, row.task, _explain(row, membership)[:ERROR_CHARS]
    elif membership.followed and not row.ensure_extras().purged:
        # Kept apart from the job, which may be pruned long before the last step runs.
        output = StepResult(membership.name, row.task, row.result, row.result_hints)
        stamps = row.ensure_extras().all_stamps or None
        ledger.tx.rows(OUTPUTS).put(OutputRow(join_key(membership.group, membership.index), output, stamps=stamps))
    ledger.tx.send(BATCHES, ended)


def forget_outputs(ledger: Ledger, message: GroupEnded) -> None:
    ledger.tx.rows(OUTPUTS).delete_range(*key_range(message.group))


def members(tx: Transaction, group: str) -> Iterator[JobRow]:
    """The group's jobs that are still in the ledger, with its callbacks."""
    for row in tx.rows(JOBS).find(after=member_id(group, ""), until=member_id(group, HIGHEST_CHARACTER)):
        if row.extras and row.extras.membership and row.extras.membership.group == group:
            yield row


def erase_copies(ledger: Ledger, group: str, pruned: Iterable[str] = ()) -> None:
    """Take the results and errors of purged steps out of a graph's other steps. `pruned` names any that have no row."""
    purged, holders = set(pruned), list[str]()
    for row in members(ledger.tx, group):
        extras = row.ensure_extras()
        if extras.purged and extras.membership:
            purged.add(extras.membership.name)
        elif extras.inputs or extras.skipped:
            holders.append(row.id)
    quotes = tuple(map(_naming, purged))
    for row in ledger.jobs.get_many(holders):
        extras = row.ensure_extras()
        if extras.inputs and any(each.name in purged for each in extras.inputs.results):
            extras.inputs = Inputs(tuple(each for each in extras.inputs.results if each.name not in purged))
        elif extras.skipped and extras.membership and row.reason.startswith(quotes):
            row.reason = f"{next(filter(row.reason.startswith, quotes))}purged"
            ledger.tx.send(BATCHES, MemberPurged(group, extras.membership.index))
        else:
            continue
        ledger.jobs.put(row)
        ledger.tx.erased = True


def erase_errors(ledger: Ledger, group: str) -> None:
    """A callback that is buried, or has yet to run, holds its group's status, with the members' errors."""
    # The id of a callback ends in a word, so it sorts after those of the members, which end in a number.
    for row in ledger.jobs.find(after=member_id(group, ":"), until=member_id(group, HIGHEST_CHARACTER)):
        inputs = row.extras.inputs if row.extras else None
        if inputs and inputs.batch and (batch := _without_purged_errors(ledger, inputs.batch)) != inputs.batch:
            row.ensure_extras().inputs = Inputs(inputs.results, batch)
            ledger.jobs.put(row)
            ledger.tx.erased = True


def _without_purged_errors(ledger: Ledger, batch: BatchStatus) -> BatchStatus:
    rows = ledger.jobs.get_many([each.id for each in batch.errors])
    purged = {row.id for row in rows if row.extras and row.extras.purged}
    errors = [MemberError(each.id, each.task, "purged") if each.id in purged else each for each in batch.errors]
    return msgspec.structs.replace(batch, errors=errors)


def pass_result(job: Envelope, into: str, result: bytes, hints: bytes) -> None:
    """Give the job a result as its argument `into`."""
    job.args = _with_entry(job.args, into, result or b"null")
    if hints:
        job.hints = _with_entry(job.hints or b"{}", into, hints)


def _with_entry(json_object: bytes, key: str, value: bytes) -> bytes:
    entries = msgspec.json.decode(json_object, type=dict[str, msgspec.Raw])
    return msgspec.json.encode({key: msgspec.Raw(value), **entries})


def _gather(ledger: Ledger, membership: Membership) -> tuple[StepResult, ...] | None:
    """The results of the steps that it needs, and of earlier ones while there is room. None if too large."""
    outputs, results, room = ledger.tx.rows(OUTPUTS), [], HIGHEST_MAX_BYTES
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
    if row.ensure_extras().skipped:
        return row.reason  # It never ran. Those that follow should name the step that failed.
    return f"{_naming(membership.name)}{row.state}: {row.error or row.reason}"


def _naming(step: str) -> str:
    """How the reason of a skipped step begins."""
    return f"step {step!r} was "
