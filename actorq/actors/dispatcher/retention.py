"""Prunes ended jobs by age and by count. Buried ones stay."""

from collections.abc import Iterable

from actorq.actors.dispatcher import pruned_steps, step_records
from actorq.actors.dispatcher.step_tables import STEP_LOGS
from actorq.actors.dispatcher.tables import ALIASES, JOBS, QUEUES, JobRow, QueueRow
from actorq.actors.dispatcher.timers import Prune
from actorq.model.settings import Retention
from actorq.model.status import State
from actorq.wire.addresses import TAGS
from actorq.wire.cancels import Untagged
from actorq.wire.transaction import Transaction

PRUNED_STATES: tuple[State, ...] = ("done", "discarded", "cancelled")
PAGE = 2000
INTERVAL = 5.0


def prune_soon(tx: Transaction) -> None:
    Prune().set(tx, tx.now + INTERVAL)


def prune(tx: Transaction, retention: Retention) -> None:
    """Delete up to a page, and come back when there will be more."""
    _prune_aliases(tx, retention)
    jobs = tx.rows(JOBS)
    groups = [(queue, state) for queue in tx.rows(QUEUES).find() for state in PRUNED_STATES if queue.kept.get(state)]
    # The fullest first, so that a busy queue does not push out the results of a quiet one.
    groups.sort(key=lambda group: -group[0].kept[group[1]])
    excess = sum(queue.kept[state] for queue, state in groups) - retention.jobs
    room = PAGE
    for queue, state in groups:
        oldest = jobs.find(state=state, queue=queue.name, order_by="moved", limit=1)
        expires_at = oldest[0].changed_at + retention.seconds if oldest else tx.now
        if excess > 0 or expires_at <= tx.now:
            rows = jobs.find(state=state, queue=queue.name, order_by="moved", limit=room)
            if isinstance(rows, list):  # They are in memory, so their logs can be fetched in bulk too.
                tx.rows(STEP_LOGS).load(row.extras.steps for row in rows if row.extras and row.extras.steps)
            page = tx.page(rows)
            count = _delete(tx, queue, state, page, excess, retention)
            excess, room = excess - count, 0 if page.is_full else room - count
        if not room:
            Prune().set(tx, tx.now)
            return
        Prune().set(tx, max(expires_at, tx.now + INTERVAL))


def _prune_aliases(tx: Transaction, retention: Retention) -> None:
    """An alias lasts as long as the job that it leads to."""
    aliases = tx.rows(ALIASES)
    due = aliases.find(order_by="at", until=tx.now - retention.seconds, limit=PAGE)
    tx.rows(JOBS).get_many([alias.job for alias in due])
    for alias in (page := tx.page(due)):
        if tx.rows(JOBS).get(alias.job) is None:
            aliases.delete(alias.id)
        else:
            alias.at = tx.now
            aliases.put(alias)
    for oldest in aliases.find(order_by="at", limit=1):
        pause = 0 if page.is_full or len(due) == PAGE else INTERVAL
        Prune().set(tx, max(oldest.at + retention.seconds, tx.now + pause))


def _delete(
    tx: Transaction, queue: QueueRow, state: State, rows: Iterable[JobRow], excess: int, retention: Retention
) -> int:
    """Delete the first `excess` rows, and any more that have expired. Gives how many."""
    count, steps = 0, list[JobRow]()
    for row in rows:
        if count >= excess and row.changed_at + retention.seconds > tx.now:
            break
        count += 1
        tx.rows(JOBS).delete(row.id)
        if (extras := row.extras) is not None:
            if extras.steps:
                step_records.prune(tx, extras.steps)
            if (member := extras.membership) and (member.name or member.on_failure):
                steps.append(row)
            elif stamps := extras.all_stamps:
                tx.send(TAGS, Untagged(row.id, row.number, stamps, pruned=True))
        queue.pruned_until = max(queue.pruned_until, row.changed_at)
    pruned_steps.forget(tx, steps)
    queue.kept[state] -= count
    queue.pruned[state] = queue.pruned.get(state, 0) + count
    tx.rows(QUEUES).put(queue)
    return count
