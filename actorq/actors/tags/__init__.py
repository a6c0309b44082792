"""The tags actor knows which jobs carry which tag, and broadcasts the cancels that are in force."""

from actorq.actors.tags.membership import Members
from actorq.actors.tags.tables import CANCELS, LIFTED, TABLES, TAGS, CancelRow, LiftedRow
from actorq.wire import addresses
from actorq.wire.cancels import CountTags, FeedState, Find, Found, Lift, ListTagged, Post, Tagged, Untagged
from actorq.wire.messages import Chore, Message
from actorq.wire.step import Actor, Step
from actorq.wire.tables import FEED

PAGE = 2000
# How long a stray copy of a post may still turn up.
LIFTED_MEMORY = 3600.0


def tags() -> Actor:
    return Actor(addresses.TAGS, decide, TABLES, __name__)


def decide(step: Step, messages: list[Message]) -> None:
    members = Members(step)
    members.load([each for each in messages if isinstance(each, Tagged | Untagged)])
    for message in messages:
        match message:
            case Tagged():
                members.merge(message)
                step.trace(message.trace, "index", message.id)
            case Untagged():
                members.merge(message)
            case Post():
                _post(step, message)
            case Lift():
                _lift(step, message)
            case Find():
                step.send(addresses.DISPATCHER, _find(members, message))
            case CountTags():
                rows = step.rows(TAGS).find_from(message.start, message.limit)
                step.answer(message, {row.tag: row.live for row in rows})
            case ListTagged():
                page = members.page(message.tag, message.after, message.limit, ended_too=message.ended_too)
                step.answer(message, [job_id for job_id, _ in page])
            case Chore(name="lifted"):
                step.rows(LIFTED).delete(message.subject)
            case _:
                step.set_aside(message)
    if any(isinstance(each, Post | Lift) for each in messages):
        step.send(addresses.FEED_STATE, FeedState(empty=not step.rows(FEED).find(limit=1)))


def _post(step: Step, message: Post) -> None:
    cancels = step.rows(CANCELS)
    step.rows(LIFTED).load(entry.key for entry in message.entries)
    for entry in message.entries:
        if step.rows(LIFTED).get(entry.key):
            continue
        step.post(entry)
        if entry.kind == "tag" and ((known := cancels.get(entry.subject)) is None or known.number < entry.value):
            cancels.put(CancelRow(entry.subject, entry.value, entry.key))


def _lift(step: Step, message: Lift) -> None:
    cancels = step.rows(CANCELS)
    for key in message.keys if message.final else ():
        step.rows(LIFTED).put(LiftedRow(key))
        step.set_timer(f"lifted {key}", step.now + LIFTED_MEMORY, Chore("lifted", key))
    for entry in filter(None, map(step.lift, message.keys)):
        if entry.kind == "tag" and (known := cancels.get(entry.subject)) and known.key == entry.key:
            cancels.delete(entry.subject)


def _find(members: Members, find: Find) -> Found:
    page = members.page(find.tag, find.cursor, PAGE, ended_too=find.ended_too) if find.tag else []
    covered = [job_id for job_id, stamp in page if stamp <= find.number]
    return Found(find.sweep, find.cursor, covered, page[-1][0] if len(page) == PAGE else None)
