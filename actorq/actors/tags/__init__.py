"""The tags actor knows which jobs carry which tag, and broadcasts the cancels that are in force."""

from actorq.actors.tags.membership import Members
from actorq.actors.tags.tables import CANCELS, REMOVED, TABLES, TAGS, CancelRow, RemovedRow, TagRow
from actorq.model.paging import Listing, read_page
from actorq.model.tables import prefix_range
from actorq.wire import addresses
from actorq.wire.cancels import AddEntries, CountTags, Find, Found, ListTagged, RemoveEntries, Tagged, Untagged
from actorq.wire.listings import RankTags
from actorq.wire.messages import Message, TimerFired
from actorq.wire.transaction import Actor, Transaction

PAGE = 2000
# How long a stray copy of an `AddEntries` may still turn up.
REMOVED_MEMORY = 3600.0


def tags() -> Actor:
    return Actor(addresses.TAGS, decide, TABLES, __name__, feed_flag=addresses.FEED_STATE)


def decide(tx: Transaction, messages: list[Message]) -> None:
    members = Members(tx)
    members.load([each for each in messages if isinstance(each, Tagged | Untagged)])
    for message in messages:
        match message:
            case Tagged():
                members.merge(message)
                tx.trace(message.trace, "index", message.id)
            case Untagged():
                members.merge(message)
            case AddEntries():
                _add_entries(tx, message)
            case RemoveEntries():
                _remove_entries(tx, message)
            case Find():
                tx.send(addresses.DISPATCHER, _find(members, message))
            case CountTags():
                rows = tx.rows(TAGS).find_from(message.start, message.limit)
                tx.answer(message, {row.tag: row.live for row in rows})
            case RankTags():
                tx.answer(message, _rank(tx, message))
            case ListTagged():
                page = members.page(
                    message.tag, message.after, message.limit, ended_too=message.ended_too, backward=message.backward
                )
                tx.answer(message, [job_id for job_id, _ in page])
            case TimerFired(name="lifted"):
                tx.rows(REMOVED).delete(message.subject)
            case _:
                tx.set_aside(message)


def _rank(tx: Transaction, question: RankTags) -> Listing[tuple[str, int]]:
    def describe(row: TagRow) -> tuple[str, int] | None:
        return (row.tag, row.live) if row.tag.startswith(prefix) and question.page.matches(row.tag) else None

    if not (prefix := question.prefix):
        return read_page(tx.rows(TAGS), question.page, describe)
    start, end = prefix_range(prefix)
    return read_page(tx.rows(TAGS), question.page, describe, order_by="tag", start=start, end=end)


def _add_entries(tx: Transaction, message: AddEntries) -> None:
    cancels = tx.rows(CANCELS)
    tx.rows(REMOVED).load(entry.key for entry in message.entries)
    for entry in message.entries:
        if tx.rows(REMOVED).get(entry.key):
            continue
        tx.add_entry(entry)
        if entry.kind == "tag" and ((known := cancels.get(entry.subject)) is None or known.number < entry.value):
            cancels.put(CancelRow(entry.subject, entry.value, entry.key))


def _remove_entries(tx: Transaction, message: RemoveEntries) -> None:
    cancels = tx.rows(CANCELS)
    for key in message.keys if message.final else ():
        tx.rows(REMOVED).put(RemovedRow(key))
        tx.set_timer(f"lifted {key}", tx.now + REMOVED_MEMORY, TimerFired("lifted", key))
    for entry in filter(None, map(tx.remove_entry, message.keys)):
        if entry.kind == "tag" and (known := cancels.get(entry.subject)) and known.key == entry.key:
            cancels.delete(entry.subject)


def _find(members: Members, find: Find) -> Found:
    page = members.page(find.tag, find.cursor, PAGE, ended_too=find.ended_too) if find.tag else []
    covered = [job_id for job_id, stamp in page if stamp <= find.number]
    return Found(find.sweep, find.cursor, covered, page[-1][0] if len(page) == PAGE else None)
