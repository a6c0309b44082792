"""Gives a waiting job its place at a gate: by priority, and then by the same fair queueing as in a backlog.

A place is one number, with the priority in its high bits and a virtual time below. A job with no fairness key takes its
time from its number in the ledger, so that the oldest goes first, unless it has to take turns with tenants.
"""

from actorq.actors.coordinator.tables import TENANTS, GateRow, TenantRow, WaiterRow
from actorq.model.keys import digest
from actorq.model.placement import UNPLACED, VIRTUAL_STEP
from actorq.model.tables import join_key
from actorq.wire.gates import GateTicket
from actorq.wire.transaction import Transaction

TIME_BITS = 55
# The ledger draws about four numbers for each job.
TIME_PER_NUMBER = VIRTUAL_STEP // 4


def assign(tx: Transaction, gate: GateRow, ticket: GateTicket) -> tuple[int, str]:
    """The job's place, and the key of the tenant that it is counted in, if any."""
    placement = ticket.placement or UNPLACED
    priority, by_age = placement.priority or 0, ticket.place * TIME_PER_NUMBER
    clock = gate.clocks.setdefault(priority, by_age)
    if not placement.fair_key and gate.last_fair.get(priority, 0) <= clock:
        return _place(priority, by_age), ""
    # A digest, since the key may hold arguments that a purge must erase.
    key = digest(join_key(gate.key, priority, placement.fair_key).encode())
    tenant = tx.rows(TENANTS).get(key) or TenantRow(key)
    if ticket.old_place is None:
        time = tenant.last_time = placement.virtual_time(clock, tenant.last_time)
    else:
        time = min(ticket.old_place % (1 << TIME_BITS), clock)
    tenant.waiting += 1
    tx.rows(TENANTS).put(tenant)
    if placement.fair_key:
        gate.last_fair[priority] = max(gate.last_fair.get(priority, 0), time)
    return _place(priority, time), key


def give_up(tx: Transaction, waiter: WaiterRow) -> None:
    """The job has been woken, or has left."""
    if waiter.tenant and (tenant := tx.rows(TENANTS).get(waiter.tenant)):
        waiter.tenant, tenant.waiting = "", tenant.waiting - 1
        if tenant.waiting:
            tx.rows(TENANTS).put(tenant)
        else:
            tx.rows(TENANTS).delete(tenant.key)


def advance(gate: GateRow, place: int) -> None:
    """The job in this place has been woken."""
    level, time = divmod(place, 1 << TIME_BITS)
    gate.clocks[-level] = max(gate.clocks.get(-level, 0), time)


def last_of_priority(place: int) -> int:
    """The last place that has the same priority as this one."""
    return place | ((1 << TIME_BITS) - 1)


def _place(priority: int, time: int) -> int:
    return (-priority << TIME_BITS) + time
