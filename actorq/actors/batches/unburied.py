"""What has become of members that were counted as buried, and then kicked or deleted."""

from actorq.actors.batches.tables import GROUPS, UNBURIED, UnburiedRow
from actorq.model.tables import join_key
from actorq.wire.groups import MemberChanged
from actorq.wire.transaction import Transaction


def member_changed(tx: Transaction, message: MemberChanged) -> None:
    group, key = tx.rows(GROUPS).get(message.group), join_key(message.group, message.index)
    known = tx.rows(UNBURIED).get(key) or UnburiedRow(key, "buried", 0)
    if group is None or known.number >= message.number:
        return
    for state, change in ((known.state, -1), (message.state, 1)):
        if state != "buried" and (count := group.unburied.pop(state, 0) + change):
            group.unburied[state] = count
    tx.rows(UNBURIED).put(UnburiedRow(key, message.state, message.number))
    tx.rows(GROUPS).put(group)
