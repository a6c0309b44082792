"""Paused queues. Workers learn of them from the same feed as of cancels."""

from actorq.actors.dispatcher.tables import QUEUES, QueueRow
from actorq.wire.addresses import TAGS
from actorq.wire.cancels import AddEntries, RemoveEntries
from actorq.wire.feed import FeedEntry
from actorq.wire.operations import Pause
from actorq.wire.transaction import Transaction

REQUESTS_KEPT = 16


def pause(tx: Transaction, question: Pause) -> list[str] | None:
    queue = tx.rows(QUEUES).get(question.queue)
    if queue is None:
        return [each.name for each in tx.rows(QUEUES).find()]
    if question.request and question.request in queue.requests:
        return None
    queue.requests = (*queue.requests, question.request)[-REQUESTS_KEPT:]
    if question.paused and not queue.paused:
        queue.paused = next(tx.numbers)
        tx.send(TAGS, AddEntries([_entry(queue)]))
    elif queue.paused and not question.paused:
        tx.send(TAGS, RemoveEntries([_entry(queue).key], final=True))
        queue.paused = 0
    tx.rows(QUEUES).put(queue)
    return None


def entries(tx: Transaction) -> list[FeedEntry]:
    return [_entry(queue) for queue in tx.rows(QUEUES).find() if queue.paused]


def _entry(queue: QueueRow) -> FeedEntry:
    return FeedEntry(f"pause {queue.paused}", "pause", queue.name, queue.paused)
