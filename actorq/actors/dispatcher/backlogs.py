"""Backlogs: the ready jobs with a placement that the ledger holds back, in the order in which they are to start.

That order is by priority, and then by start-time fair queueing. A job gets a virtual time one step after its tenant's
last job, or after the job that went out last if that is later. So a new tenant starts at the front, however many wait.
"""

import functools
from collections import defaultdict
from collections.abc import Sequence

from actorq.actors.dispatcher.tables import BACKLOGS, JOBS, TENANTS, BacklogRow, JobRow, Position, TenantRow
from actorq.actors.dispatcher.waits import ForSlot
from actorq.model.placement import Placement
from actorq.model.tables import join_key
from actorq.wire.addresses import low_queue, ranked_queue
from actorq.wire.transaction import Transaction


class Backlogs:
    """Keeps the counts and the virtual times. `window.py` decides when jobs go out."""

    def __init__(self, tx: Transaction) -> None:
        self.rows = tx.rows(BACKLOGS)
        self.tenants = tx.rows(TENANTS)
        # The backlogs that may have jobs to send, or room for them.
        self.changed: dict[str, BacklogRow] = {}
        # The backlog of each job that has changed state in this transaction.
        self.by_job: dict[str, str] = {}
        self._jobs = tx.rows(JOBS)
        # By backlog and priority, the ids and places of the jobs that this transaction has held back.
        self._new: defaultdict[tuple[str, int], dict[str, str]] = defaultdict(dict)

    def get(self, key: str) -> BacklogRow:
        """The backlog, which is then stored and refilled at the end of the transaction."""
        if (backlog := self.changed.get(key)) is None:
            backlog = self.changed[key] = self.rows.get(key) or BacklogRow(key)
        return backlog

    def review_all(self) -> None:
        for backlog in self.rows.find():
            if backlog.held or backlog.sent:
                self.get(backlog.key)

    def hold(self, row: JobRow, position: Position, *, first: bool) -> None:
        """Count the job in, and give it its place. One that goes `first` has had its wait already."""
        placement, priority = position.placement, position.placement.priority or 0
        backlog = self.get(backlog_key(row.queue, placement))
        key = tenant_key(backlog.key, placement)
        tenant = self.tenants.get(key) or TenantRow(key)
        time = backlog.clocks.setdefault(priority, 0)
        if not first:
            time = tenant.last_time = placement.virtual_time(time, tenant.last_time)
        tenant.held += 1
        self.tenants.put(tenant)
        backlog.held[priority] = backlog.held.get(priority, 0) + 1
        position.backlog, position.time = backlog.key, time
        row.holder = ForSlot.at(backlog.key, priority, time, row.number).holder
        self._new[backlog.key, priority][row.id] = row.holder

    def first(self, backlog: BacklogRow, priority: int, count: int) -> Sequence[JobRow]:
        """The jobs of this priority that are next."""
        if len(new := self._new[backlog.key, priority]) == backlog.held[priority]:
            # The index could tell too, but only once these rows were written, and most are about to change again.
            return self._jobs.get_many(sorted(new, key=new.__getitem__)[:count])
        after, until = ForSlot.bounds(backlog.key, priority)
        rows = self._jobs.find(order_by="holder", after=after, until=until, limit=count)
        if isinstance(rows, list):  # The rows are in memory, so their tenants can be fetched in bulk.
            self.tenants.load(tenant_key(backlog.key, row.position.placement) for row in rows if row.position)
        return rows

    def sent(self, row: JobRow, position: Position, *, can_start: bool) -> None:
        """A job that waits for more than a slot, such as the job before it, takes no room in the window."""
        backlog = self.get(backlog_key(row.queue, position.placement))
        backlog.sent[row.id] = (position.placement.priority or 0 if can_start else None), row.moved
        position.backlog = backlog.key

    def moved(self, row: JobRow, position: Position) -> None:
        """The job has changed state, so it is neither held nor in the broker any more."""
        self.by_job[row.id] = position.backlog or backlog_key(row.queue, position.placement)
        backlog = self.get(self.by_job[row.id])
        if not position.backlog:
            return
        position.backlog = ""
        if backlog.sent.pop(row.id, None) is not None:
            return
        priority = position.placement.priority or 0
        self._new[backlog.key, priority].pop(row.id, None)
        backlog.held[priority] -= 1
        if not backlog.held[priority]:
            del backlog.held[priority], backlog.clocks[priority]
        tenant = self.tenants.get(tenant_key(backlog.key, position.placement))
        assert tenant is not None
        tenant.held -= 1
        if tenant.held:
            self.tenants.put(tenant)
        else:
            self.tenants.delete(tenant.key)


def backlog_key(queue: str, placement: Placement) -> str:
    return _keys(queue)[placement.is_low]


@functools.lru_cache(maxsize=1024)
def _keys(queue: str) -> tuple[str, str]:
    return join_key(*ranked_queue(queue)), join_key(*low_queue(queue))


def tenant_key(backlog: str, placement: Placement) -> str:
    return f"{backlog}\n{placement.priority or 0}\n{placement.fair_key}"
