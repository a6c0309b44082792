"""Another ticket for a job that is overdue. RabbitMQ waits three minutes to retry a dead letter that it failed on."""

import math

from actorq.actors.dispatcher.tables import JOBS
from actorq.actors.dispatcher.timers import CheckOverdue
from actorq.actors.dispatcher.waits import ForDueTime
from actorq.wire.addresses import SCHEDULER
from actorq.wire.messages import Ticket
from actorq.wire.transaction import Transaction

RESEND_DELAY = 5.0
PAGE = 2000


def expect(tx: Transaction, due_at: float) -> ForDueTime:
    """Arrange a check after `due_at`. The pause doubles, so that a scheduler that is away gets little mail."""
    at = math.ceil(max(due_at + RESEND_DELAY, 2 * tx.now - due_at))
    CheckOverdue().set(tx, at)
    return ForDueTime.checked_at(at)


def check(tx: Transaction) -> None:
    jobs, (start, end) = tx.rows(JOBS), ForDueTime.holders()
    due = ForDueTime.checked_at(int(tx.now)).holder
    for row in tx.page(jobs.find(order_by="holder", after=start, until=due, limit=PAGE)):
        tx.send(SCHEDULER, Ticket(row.id, row.turn, row.due_at))
        row.holder = expect(tx, row.due_at).holder
        jobs.put(row)
    for row in jobs.find(order_by="holder", after=start, until=end, limit=1):
        if (wait := row.wait) is not None:
            CheckOverdue().set(tx, int(wait.subject))
