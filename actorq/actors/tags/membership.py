"""Which jobs carry which tag."""

from functools import partial

from actorq.actors.tags.tables import CANCELS, MEMBERS, TAGS, MemberRow, TagRow
from actorq.model.tables import join_key, key_range
from actorq.wire.addresses import DISPATCHER
from actorq.wire.cancels import LateMatch, Tagged, Untagged
from actorq.wire.transaction import Transaction


class Members:
    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._members = tx.rows(MEMBERS)
        self._tags = tx.rows(TAGS)
        self._cancels = tx.rows(CANCELS)

    def load(self, messages: list[Tagged | Untagged]) -> None:
        tags = {tag for message in messages for tag in message.stamps}
        self._members.load(join_key(tag, message.id) for message in messages for tag in message.stamps)
        self._tags.load(tags)
        self._cancels.load(tags)

    def merge(self, message: Tagged | Untagged) -> None:
        """Of one life of a job, its end wins, and a later life wins over both. So order and repeats do not matter."""
        live = type(message) is Tagged
        for tag, stamp in message.stamps.items():
            key = join_key(tag, message.id)
            known = self._members.get(key)
            if known is not None and known.number + live > message.number:
                continue
            if isinstance(message, Untagged) and message.pruned:
                self._members.delete(key)
            else:
                self._members.put(MemberRow(key, tag if live else None, message.number, stamp))
            self._count(tag, live - bool(known and known.live))
            if live and (cancel := self._cancels.get(tag)) and stamp <= cancel.number:
                self._tx.send(DISPATCHER, LateMatch(message.id))

    def page(
        self, tag: str, after: str, limit: int, *, ended_too: bool, backward: bool = False
    ) -> list[tuple[str, int]]:
        """Job ids in order, each with its stamp."""
        start, end = key_range(tag)
        low, high = (start, start + after) if backward else (start + after, end)
        find = partial(self._members.find, after=low, until=high, descending=backward, limit=limit)
        rows = find() if ended_too else find(live=tag)
        return [(row.key.removeprefix(start), row.stamp) for row in rows]

    def _count(self, tag: str, change: int) -> None:
        if change:
            row = self._tags.get(tag) or TagRow(tag, 0)
            row.live += change
            if row.live:
                self._tags.put(row)
            else:
                self._tags.delete(tag)
