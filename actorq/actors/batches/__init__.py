"""The batches actor follows batches and graphs, and says when their callbacks and later steps may run."""

from functools import partial

from actorq.actors.batches import unburied
from actorq.actors.batches.progress import Progress, status
from actorq.actors.batches.tables import GROUPS, TABLES
from actorq.model.groups import member_id
from actorq.model.paging import read_page
from actorq.model.settings import Retention
from actorq.wire.addresses import BATCHES
from actorq.wire.groups import (
    GroupTicket,
    InquireGroup,
    ListGroups,
    MemberChanged,
    MemberEnded,
    MemberPurged,
    Reopen,
    Seal,
)
from actorq.wire.listings import RankGroups
from actorq.wire.messages import Message, TimerFired
from actorq.wire.transaction import Actor, Transaction


def batches(retention: Retention) -> Actor:
    return Actor(BATCHES, partial(decide, retention), TABLES, __name__)


def decide(retention: Retention, tx: Transaction, messages: list[Message]) -> None:
    progress, groups = Progress(tx, retention), tx.rows(GROUPS)
    groups.load(each.group for each in messages if isinstance(each, MemberEnded | Seal))
    for message in messages:
        match message:
            case MemberEnded():
                progress.member_ended(message)
                if message.trace:
                    tx.trace(message.trace, "count", member_id(message.group, message.index))
            case MemberChanged():
                unburied.member_changed(tx, message)
            case Reopen():
                progress.reopen(message)
            case MemberPurged():
                progress.member_purged(message)
            case GroupTicket():
                progress.wait(message)
                tx.trace(message.trace, "wait", message.id)
            case Seal():
                progress.seal(message)
            case InquireGroup():
                group = groups.get(message.group)
                tx.answer(message, group and status(group))
            case ListGroups():
                newest = groups.find(order_by="created_at", descending=True, limit=message.limit)
                tx.answer(message, [status(group, with_errors=False) for group in newest])
            case RankGroups():
                tx.answer(message, read_page(groups, message.page, partial(status, with_errors=False)))
            case TimerFired(name="forget"):
                progress.forget(message.subject)
            case _:
                tx.set_aside(message)
    progress.erase_repeats()
