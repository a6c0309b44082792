"""How far a group has come, and the callbacks that wait for that."""

from collections import defaultdict

from actorq.actors.batches import graph, marks
from actorq.actors.batches.tables import EDGES, GROUPS, MARKS, SETBACKS, UNBURIED, WAITERS, GroupRow, SetbackRow
from actorq.model.groups import CALLBACK, BatchStatus, MemberError, member_id
from actorq.model.settings import Retention
from actorq.model.tables import join_key, key_range
from actorq.model.times import as_datetime
from actorq.wire.addresses import DISPATCHER
from actorq.wire.groups import GroupEnded, GroupTicket, MemberEnded, MemberPurged, Reopen, Resume, Seal
from actorq.wire.messages import TimerFired
from actorq.wire.transaction import Transaction

KEPT_ERRORS = 1000
PURGED_SETBACK = "an earlier step was purged"
# A batch whose producer died is never sealed. It is forgotten once nothing has happened in it for this long.
UNSEALED_LIFETIME = 30 * 24 * 3600.0


class Progress:
    def __init__(self, tx: Transaction, retention: Retention) -> None:
        self._tx = tx
        self._retention = retention
        self._groups = tx.rows(GROUPS)
        self._purged_setbacks: defaultdict[str, set[str]] = defaultdict(set)

    def seal(self, seal: Seal) -> None:
        group = self._group(seal.group)
        if group.total is None:
            group.total, group.has_callbacks = seal.total, seal.has_callbacks
            self._advance(group)

    def wait(self, ticket: GroupTicket) -> None:
        if ticket.turn > 1 and self._groups.get(ticket.membership.group) is None:  # Buried as it waited, and kicked.
            self._tx.send(DISPATCHER, Resume(ticket.id, ticket.turn, failed="its batch or graph has been forgotten"))
            return
        group = self._group(ticket.membership.group)
        if ticket.membership.index != CALLBACK:
            graph.await_steps(self._tx, ticket)
        elif (callback := (ticket.membership.after, ticket.id, ticket.turn)) not in group.callbacks:
            group.callbacks = sorted([*group.callbacks, callback])
            self._advance(group)

    def member_ended(self, member: MemberEnded) -> None:
        known = self._groups.get(member.group)
        if known is not None and known.total is not None and member.index >= known.total:
            return  # The id was used again with more calls. They must not stand in for members that are still to end.
        if known is not None and member.number < known.reopened.get(member.index, 0):
            return
        if not marks.mark(self._tx, member.group, member.index):
            if known is not None and (known.is_graph or member.followed) and known.completed and not known.kickable:
                # A repeated step has left its result behind or, if it was skipped, its arguments.
                self._tx.send(DISPATCHER, GroupEnded(member.group))
            return
        group = self._group(member.group)
        group.counts[member.state] = group.counts.get(member.state, 0) + 1
        group.highest = max(group.highest, member.index)
        if member.state == "buried" and len(group.errors) < KEPT_ERRORS:
            group.errors.append(MemberError(member.id, member.task, member.explanation))
        if member.followed:
            group.is_graph = True
            if member.state == "buried" and member.number:
                group.kickable.add(member.index)
            graph.step_ended(self._tx, member)
        self._advance(group)

    def reopen(self, message: Reopen) -> None:
        known = self._groups.get(message.group)
        if (
            known is None
            or message.index not in known.kickable
            or message.number <= known.reopened.get(message.index, 0)
        ):
            return
        group, job_id = self._group(message.group), member_id(message.group, message.index)
        group.kickable.remove(message.index)
        group.errors, group.completed = [each for each in group.errors if each.id != job_id], False
        for index in (message.index, *message.followers):
            group.reopened[index] = message.number
            self._tx.rows(SETBACKS).delete(join_key(group.id, index))
            if marks.unmark(self._tx, group.id, index):
                group.counts["buried" if index == message.index else "cancelled"] -= 1

    def member_purged(self, member: MemberPurged) -> None:
        self._tx.erased = True
        group, job_id = self._groups.get(member.group), member_id(member.group, member.index)
        if group is None:
            return
        group.errors = [
            MemberError(job_id, each.task, "purged") if each.id == job_id else each for each in group.errors
        ]
        self._groups.put(group)
        if member.index in group.kickable:
            group.kickable.remove(member.index)
            group.completed = False  # So that it completes now for good, if all its steps have ended.
            self._advance(group)
        setback = self._tx.rows(SETBACKS).get(join_key(member.group, member.index)) if group.is_graph else None
        if setback is not None and setback.explanation != PURGED_SETBACK:
            self._purged_setbacks[group.id].add(setback.explanation)
            self._tx.rows(SETBACKS).put(SetbackRow(setback.key, PURGED_SETBACK))

    def erase_repeats(self) -> None:
        """Skipped steps repeat the explanation of the one that failed. Erase it there too, in one pass a graph."""
        setbacks = self._tx.rows(SETBACKS)
        for group, purged in self._purged_setbacks.items():
            start, end = key_range(group)
            for key in [row.key for row in setbacks.find(after=start, until=end) if row.explanation in purged]:
                setbacks.put(SetbackRow(key, PURGED_SETBACK))

    def forget(self, group_id: str) -> None:
        """Delete the group if its time is up."""
        tx, group = self._tx, self._groups.get(group_id)
        if group is None or (group.total is not None and (group.kickable or not group.completed)):
            return
        settled = group.completed and (group.called_back or not group.has_callbacks)
        expires_at = group.changed_at + (self._retention.seconds if settled else UNSEALED_LIFETIME)
        if tx.now < expires_at:
            self._forget_at(group, expires_at)
            return
        self._groups.delete(group.id)
        start, end = key_range(group.id)
        waiting = [(job_id, turn) for _, job_id, turn in group.callbacks]
        for edge in tx.rows(EDGES).find(after=start, until=end):
            if waiter := tx.rows(WAITERS).get(edge.waiter):
                waiting.append((waiter.id, waiter.turn))
                tx.rows(WAITERS).delete(waiter.id)
        for job_id, turn in waiting:
            tx.send(DISPATCHER, Resume(job_id, turn, failed=f"the enqueue of batch {group.id} never finished"))
        if group.is_graph and not group.completed:
            tx.send(DISPATCHER, GroupEnded(group.id))
        for rows in (tx.rows(MARKS), tx.rows(SETBACKS), tx.rows(EDGES), tx.rows(UNBURIED)):
            rows.delete_range(start, end)

    def _group(self, group_id: str) -> GroupRow:
        now = self._tx.now
        group = self._groups.get(group_id)
        if group is None:
            group = GroupRow(group_id, now, now, {}, [], [])
            self._forget_at(group, now + UNSEALED_LIFETIME)
        group.changed_at = now
        self._groups.put(group)
        return group

    def _advance(self, group: GroupRow) -> None:
        if group.total is None:
            return
        ended = sum(group.counts.values())
        while group.callbacks and group.callbacks[0][0] <= ended:
            after, job_id, turn = group.callbacks.pop(0)
            group.called_back |= after >= group.total
            self._tx.send(DISPATCHER, Resume(job_id, turn, status(group)))
        if ended >= group.total:
            self._forget_at(group, self._tx.now + self._retention.seconds)
            if group.is_graph and not (group.completed or group.kickable):
                self._tx.send(DISPATCHER, GroupEnded(group.id))
            group.completed = True

    def _forget_at(self, group: GroupRow, at: float) -> None:
        self._tx.set_timer(group.id, at, TimerFired("forget", group.id))


def status(group: GroupRow, *, with_errors: bool = True) -> BatchStatus:
    count = group.counts.get
    return BatchStatus(
        id=group.id,
        total=group.highest + 1 if group.total is None else group.total,
        done=count("done", 0),
        failed=count("buried", 0),
        cancelled=count("cancelled", 0),
        discarded=count("discarded", 0),
        sealed=group.total is not None,
        errors=list(group.errors) if with_errors else [],
        created_at=as_datetime(group.created_at),
        unburied=dict(group.unburied),
    )
