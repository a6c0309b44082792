"""Another ticket for a job that is overdue. RabbitMQ waits three minutes to retry a dead letter that it failed on."""

import math

from actorq.actors.dispatcher.tables import JOBS, JobRow
from actorq.model.tables import join_key, key_range
from actorq.wire.addresses import SCHEDULER
from actorq.wire.messages import Ticket, TimerFired
from actorq.wire.transaction import Transaction

LOOK = TimerFired("overdue")
RESEND_DELAY = 5.0
PAGE = 2000


def expect(tx: Transaction, row: JobRow) -> None:
    """Its holder is the time at which to look. The wait doubles, so that a scheduler that is away gets little mail."""
    at = math.ceil(max(row.due_at + RESEND_DELAY, 2 * tx.now - row.due_at))
    row.holder = _holder(at)
    tx.rows(JOBS).put(row)
    tx.set_timer(LOOK.name, at, LOOK)


def look(tx: Transaction) -> None:
    jobs, (start, end) = tx.rows(JOBS), key_range(LOOK.name)
    for row in jobs.find(order_by="holder", after=start, until=_holder(int(tx.now)), limit=PAGE):
        tx.send(SCHEDULER, Ticket(row.id, row.turn, row.due_at))
        expect(tx, row)
    for row in jobs.find(order_by="holder", after=start, until=end, limit=1):
        tx.set_timer(LOOK.name, int((row.holder or "").removeprefix(start)), LOOK)


def _holder(at: int) -> str:
    return join_key(LOOK.name, f"{at:015}")
