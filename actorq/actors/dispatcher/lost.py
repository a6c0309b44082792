"""Sends out again the ready jobs that the broker has lost, as after a deleted queue or a restored store.

A queue keeps its order. So when a job has been ready for a while, a marker is sent behind it. Once a worker has the
marker, any job that was ahead of it and that no worker has reported is no longer in the queue.

Two things keep a wrong guess from running a job twice. The job goes out again on the same turn, which only one copy
can lease. And workers are first told to ask for a lease before they start any job of that queue. They go on
without it only if the dispatcher does not answer, since plain jobs must not stop with it.
"""

from collections.abc import Sequence

from actorq.actors.dispatcher import cancels, markers
from actorq.actors.dispatcher.ledger import SETTLE_DELAY, Ledger
from actorq.actors.dispatcher.tables import JobRow, LostSearch
from actorq.actors.dispatcher.timers import ResendLost
from actorq.actors.dispatcher.turns import address_of
from actorq.model.tables import join_key
from actorq.wire.addresses import Address, work_queue
from actorq.wire.messages import Tick

# How long a job is ready before a marker follows it.
MARKER_DELAY = 10.0
LONGEST_BETWEEN_MARKERS = 60.0
PAGE = 2000


def check(ledger: Ledger, tick: Tick) -> None:
    """Goes by ticks, which wait in the mailbox behind the workers' reports, so a backlog there loses no job."""
    ledger.save_counts()
    for queue in filter(None, map(ledger.queues.get, sorted(ledger.served))):
        if queue.paused or not queue.kept.get("ready"):
            continue
        _check_queue(ledger, tick, work_queue(queue.name), queue.lost)
        for backlog in list(ledger.backlogs.changed.values()):
            if backlog.sent and backlog.address.name == queue.name:
                _check_queue(ledger, tick, backlog.address, backlog.lost)


def _check_queue(ledger: Ledger, tick: Tick, address: Address, search: LostSearch) -> None:
    # A time that is too far ahead was set before the clock went back.
    if tick.sent_at >= search.next_at or search.next_at > ledger.now + LONGEST_BETWEEN_MARKERS:
        search.next_at = ledger.now + SETTLE_DELAY
        ledger.searched(address)
        if search.marker > search.checked:
            resend(ledger, address)
        else:
            _send_marker(ledger, address, search)


def resend(ledger: Ledger, address: Address) -> None:
    """Go through a page of the ready jobs that were ahead of the latest marker."""
    if (queue := ledger.searched(address)) is None:
        return
    search, name, count = queue.lost, address.name, 0
    rows = _ready(ledger, address, search.checked, search.marker, PAGE)
    for row in (page := ledger.tx.page(rows)):
        is_lost = row.holder is None and address_of(row) == address and bool(row.job)
        if is_lost and search.claims_for != search.marker:
            search.claims_for, search.next_at = search.marker, ledger.now + SETTLE_DELAY
            cancels.require_claims(ledger, name)
            # Workers stop asking for leases two minutes after this marker reaches one.
            markers.send_one(ledger, work_queue(name))
            return
        search.checked = row.moved
        if is_lost:
            count += 1
            row.losses = row.losses or 1  # So that it is leased before it starts.
            ledger.note(row, "resent", "the broker no longer had it")
            _send_again(ledger, row)
    if count:
        ledger.tx.warn(f"The broker no longer had {count:,} of the ready jobs of queue {name!r}. They are sent again.")
    if page.is_full or len(rows) == PAGE:
        ResendLost(name if address.kind == "work" else join_key(*address)).set(ledger.tx, ledger.now)
    else:
        search.checked = search.marker


def _send_again(ledger: Ledger, row: JobRow) -> None:
    """Publish a lost job at once, or else end its turn, since a worker may have the job after all.

    If it waited in the ledger on the same turn, that worker's claim would be refused and it would drop the job. A lease
    that it had reported could still be accepted later, and then nobody would run the job.
    """
    if row.position is not None and row.position.in_line:
        ledger.next_turn(row, spread=True)  # No copy of the old turn starts without a lease.
    elif not ledger.cancel_if_covered(row):
        ledger.publish(row, spread=row.position is not None)


def _send_marker(ledger: Ledger, address: Address, search: LostSearch) -> None:
    """Repeated while the job stays ready, since a marker can be lost too."""
    for oldest in _ready(ledger, address, search.checked, None, 1):
        if (waited := ledger.now - oldest.changed_at) >= MARKER_DELAY:
            markers.send_one(ledger, address)
            search.next_at = ledger.now + min(waited, LONGEST_BETWEEN_MARKERS)


def _ready(ledger: Ledger, address: Address, after: int, until: int | None, limit: int) -> Sequence[JobRow]:
    """The jobs that may be in this broker queue, and became ready between these two numbers."""
    if address.kind == "work":
        queue = address.name
        return ledger.jobs.find(state="ready", queue=queue, order_by="moved", after=after, until=until, limit=limit)
    sent = ledger.backlogs.get(join_key(*address)).sent
    ids = [job_id for job_id, (_, moved) in sent.items() if after < moved <= (until or moved)]
    return ledger.jobs.get_many(ids[:limit])
