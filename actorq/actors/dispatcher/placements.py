"""What operators and workers are told of lines and backlogs."""

from collections import Counter

from actorq.actors.dispatcher import window
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import JobRow, LineRow, TenantRow
from actorq.model.listings import LineInfo, TenantInfo
from actorq.model.paging import Listing, PageRequest, read_page
from actorq.model.times import as_datetime


def rank_lines(ledger: Ledger, request: PageRequest) -> Listing[LineInfo]:
    def describe(line: LineRow) -> LineInfo | None:
        if not request.matches(line.key) or (head := ledger.jobs.get(line.head)) is None:
            return None
        return LineInfo(
            key=line.key,
            length=line.length,
            blocked=line.blocked,
            head=head.id,
            task=head.task,
            queue=head.queue,
            state=head.state,
            since=as_datetime(head.changed_at),
        )

    return read_page(ledger.lines.rows, request, describe)


def rank_tenants(ledger: Ledger, request: PageRequest) -> Listing[TenantInfo]:
    def describe(tenant: TenantRow) -> TenantInfo | None:
        _, queue, priority, key = tenant.key.split("\n")
        if not key or not request.matches(key, queue):
            return None
        return TenantInfo(key=key, queue=queue, priority=int(priority), ready=tenant.held)

    return read_page(ledger.backlogs.tenants, request, describe)


def count_held(ledger: Ledger) -> Counter[str]:
    """How many ready jobs each queue has held back."""
    held = Counter[str]()
    for backlog in ({each.key: each for each in ledger.backlogs.rows.find()} | ledger.backlogs.changed).values():
        held[backlog.address.name] += sum(backlog.held.values())
    return held


def count_unstarted(ledger: Ledger, queues: list[str]) -> int:
    """How many jobs of these queues are held back, or are out with no worker known to have them."""
    window.advance_lines(ledger)
    ledger.backlogs.review_all()
    backlogs = [each for each in ledger.backlogs.changed.values() if each.address.name in queues]
    sent = ledger.jobs.get_many([job_id for each in backlogs for job_id in each.sent])
    return sum(sum(each.held.values()) for each in backlogs) + sum(not row.is_leased for row in sent)


def why_behind(row: JobRow, head: JobRow) -> str:
    assert row.position is not None
    line = f"its line {row.position.placement.order_key!r}"
    if head.state == "buried":
        return f"{line} is blocked by buried job {head.id}; kick or delete that"
    return f"it is behind job {head.id}, which is {head.state} at the head of {line}"


def why_held(row: JobRow) -> str:
    assert row.position is not None
    placement = row.position.placement
    if placement.fair_key:
        return f"it waits for a slot, and for the turn of {placement.fair_key!r} among the fairness keys"
    if placement.is_low:
        return "it waits for a slot that no job of a higher priority needs"
    return "it is in line for a worker"
