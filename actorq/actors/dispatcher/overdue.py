"""Another ticket for a job that is overdue. RabbitMQ waits three minutes to retry a dead letter that it failed on."""

import math

from actorq.actors.dispatcher.tables import JOBS, JobRow
from actorq.model.tables import join_key, key_range
from actorq.wire.addresses import SCHEDULER
from actorq.wire.messages import Chore, Ticket
from actorq.wire.step import Step

LOOK = Chore("overdue")
PATIENCE = 5.0
PAGE = 2000


def expect(step: Step, row: JobRow) -> None:
    """Its holder is the time at which to look. The wait doubles, so that a scheduler that is away gets little mail."""
    at = math.ceil(max(row.due_at + PATIENCE, 2 * step.now - row.due_at))
    row.holder = _holder(at)
    step.rows(JOBS).put(row)
    step.set_timer(LOOK.name, at, LOOK)


def look(step: Step) -> None:
    jobs, (start, end) = step.rows(JOBS), key_range(LOOK.name)
    for row in jobs.find(order_by="holder", after=start, until=_holder(int(step.now)), limit=PAGE):
        step.send(SCHEDULER, Ticket(row.id, row.turn, row.due_at))
        expect(step, row)
    for row in jobs.find(order_by="holder", after=start, until=end, limit=1):
        step.set_timer(LOOK.name, int((row.holder or "").removeprefix(start)), LOOK)


def _holder(at: int) -> str:
    return join_key(LOOK.name, f"{at:015}")
