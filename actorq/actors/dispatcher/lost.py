"""Sends out again the ready jobs that the broker has lost, as after a deleted queue or a restored store.

A queue keeps its order. So when a job has been ready for a while, a marker is sent behind it. Once a worker has the
marker, any job that was ahead of it and that no worker has reported is no longer in the queue.

Two things keep a wrong guess from running a job twice. The job goes out again on the same turn, which only one copy
can lease. And workers are first told to ask for a lease before they start any job of that queue.
"""

from actorq.actors.dispatcher import cancels, markers
from actorq.actors.dispatcher.ledger import SETTLE_DELAY, Ledger
from actorq.actors.dispatcher.tables import JobRow, QueueRow
from actorq.actors.dispatcher.timers import ResendLost
from actorq.model.listings import RAW_TASK
from actorq.wire.addresses import work_queue
from actorq.wire.messages import Tick

# How long a job is ready before a marker follows it.
MARKER_DELAY = 10.0
LONGEST_BETWEEN_MARKERS = 60.0
PAGE = 2000


def check(ledger: Ledger, tick: Tick) -> None:
    """Goes by ticks, which wait in the mailbox behind the workers' reports, so a backlog there loses no job."""
    ledger.save_counts()
    for queue in filter(None, map(ledger.queues.get, sorted(ledger.served))):
        search = queue.lost
        # A time that is too far ahead was set before the clock went back.
        is_due = tick.sent_at >= search.next_at or search.next_at > ledger.now + LONGEST_BETWEEN_MARKERS
        if not is_due or queue.paused or not queue.kept.get("ready"):
            continue
        search.next_at = ledger.now + SETTLE_DELAY
        ledger.queues.put(queue)
        if search.marker > search.checked:
            resend(ledger, queue.name)
        else:
            _send_marker(ledger, queue)


def resend(ledger: Ledger, name: str) -> None:
    """Go through a page of the ready jobs that were ahead of the latest marker."""
    if (queue := ledger.queues.get(name)) is None:
        return
    search, count = queue.lost, 0
    ledger.queues.put(queue)
    rows = ledger.jobs.find(
        state="ready", queue=name, order_by="moved", after=search.checked, until=search.marker, limit=PAGE
    )
    for row in (page := ledger.tx.page(rows)):
        is_lost = _is_in_work_queue(row)
        if is_lost and search.claims_for != search.marker:
            search.claims_for, search.next_at = search.marker, ledger.now + SETTLE_DELAY
            cancels.require_claims(ledger, name)
            return
        search.checked = row.moved
        if is_lost:
            count += 1
            row.losses = row.losses or 1  # So that it is leased before it starts.
            ledger.note(row, "resent", "the broker no longer had it")
            ledger.send_out(row)
    if count:
        ledger.tx.warn(f"The broker no longer had {count:,} of the ready jobs of queue {name!r}. They go out again.")
    if page.is_full or len(rows) == PAGE:
        ResendLost(name).set(ledger.tx, ledger.now)
    else:
        search.checked = search.marker


def _send_marker(ledger: Ledger, queue: QueueRow) -> None:
    """Repeated while the job stays ready, since a marker can be lost too."""
    for oldest in ledger.jobs.find(
        state="ready", queue=queue.name, order_by="moved", after=queue.lost.checked, limit=1
    ):
        if (waited := ledger.now - oldest.changed_at) >= MARKER_DELAY:
            markers.send_one(ledger, work_queue(queue.name))
            queue.lost.next_at = ledger.now + min(waited, LONGEST_BETWEEN_MARKERS)


def _is_in_work_queue(row: JobRow) -> bool:
    return row.holder is None and row.task != RAW_TASK and bool(row.job)
