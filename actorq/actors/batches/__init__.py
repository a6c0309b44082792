"""The batches actor follows batches and graphs, and says when their callbacks and later steps may run."""

from functools import partial

from actorq.actors.batches.progress import Progress, status
from actorq.actors.batches.tables import GROUPS, TABLES
from actorq.model.groups import member_id
from actorq.model.settings import Retention
from actorq.wire.addresses import BATCHES
from actorq.wire.groups import GroupTicket, InquireGroup, ListGroups, MemberEnded, MemberPurged, Seal
from actorq.wire.messages import Chore, Message
from actorq.wire.step import Actor, Step


def batches(retention: Retention) -> Actor:
    return Actor(BATCHES, partial(decide, retention), TABLES, __name__)


def decide(retention: Retention, step: Step, messages: list[Message]) -> None:
    progress, groups = Progress(step, retention), step.rows(GROUPS)
    groups.load(each.group for each in messages if isinstance(each, MemberEnded | Seal))
    for message in messages:
        match message:
            case MemberEnded():
                progress.member_ended(message)
                if message.trace:
                    step.trace(message.trace, "count", member_id(message.group, message.index))
            case MemberPurged():
                progress.member_purged(message)
            case GroupTicket():
                progress.wait(message)
                step.trace(message.trace, "wait", message.id)
            case Seal():
                progress.seal(message)
            case InquireGroup():
                group = groups.get(message.group)
                step.answer(message, group and status(group))
            case ListGroups():
                newest = groups.find(order_by="created_at", descending=True, limit=message.limit)
                step.answer(message, [status(group, with_errors=False) for group in newest])
            case Chore(name="forget"):
                progress.forget(message.subject)
            case _:
                step.set_aside(message)
