"""Steps that wait for other steps. One that does not end as done cancels all that follow it, and no others."""

from actorq.actors.batches.marks import has_ended
from actorq.actors.batches.tables import EDGES, SETBACKS, WAITERS, EdgeRow, SetbackRow, WaiterRow
from actorq.model.tables import join_key, key_range
from actorq.wire.addresses import DISPATCHER
from actorq.wire.groups import GroupTicket, MemberEnded, Resume
from actorq.wire.transaction import Transaction


def await_steps(tx: Transaction, ticket: GroupTicket) -> None:
    if (waiter := tx.rows(WAITERS).get(ticket.id)) is not None:
        waiter.turn = max(waiter.turn, ticket.turn)  # It was buried by hand as it waited, and kicked.
        tx.rows(WAITERS).put(waiter)
        return
    group, needs = ticket.membership.group, ticket.membership.needs
    setbacks = tx.rows(SETBACKS)
    setbacks.load(keys := [join_key(group, index) for index in needs])
    failures = ((index, row.explanation) for index, row in zip(needs, map(setbacks.get, keys), strict=True) if row)
    failed_step, failed = next(failures, (None, ""))
    pending = [index for index in needs if not has_ended(tx, group, index)]
    if failed or not pending:
        tx.send(DISPATCHER, Resume(ticket.id, ticket.turn, failed=failed, failed_step=failed_step))
        return
    tx.rows(WAITERS).put(WaiterRow(ticket.id, ticket.turn, len(pending)))
    for index in pending:
        tx.rows(EDGES).put(EdgeRow(join_key(group, index, ticket.id), ticket.id))


def step_ended(tx: Transaction, member: MemberEnded) -> None:
    edges, waiters = tx.rows(EDGES), tx.rows(WAITERS)
    failed = "" if member.state == "done" else member.explanation
    if failed:
        tx.rows(SETBACKS).put(SetbackRow(join_key(member.group, member.index), failed))
    start, end = key_range(member.group, member.index)
    following = edges.find(after=start, until=end)
    waiters.load(edge.waiter for edge in following)
    for edge in following:
        edges.delete(edge.key)
        if waiter := waiters.get(edge.waiter):
            waiter.remaining -= 1
            if failed or not waiter.remaining:
                waiters.delete(waiter.id)
                tx.send(DISPATCHER, Resume(waiter.id, waiter.turn, None, failed, member.index if failed else None))
            else:
                waiters.put(waiter)
