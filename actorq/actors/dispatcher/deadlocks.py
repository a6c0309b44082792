"""Cancels a child job that could start only after the end of a job that waits for it."""

from collections.abc import Iterator

from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.step_tables import STEP_LOGS, STEPS, step_key
from actorq.actors.dispatcher.tables import JobRow
from actorq.model.keys import UniqueKey
from actorq.model.status import ENDED


def cancel_if_deadlocked(ledger: Ledger, row: JobRow, unique: UniqueKey | None = None) -> bool:
    """Returns whether it was cancelled. This goes by keys, since a delayed or merged job is in no line yet."""
    if row.extras is None or row.extras.parent_step is None:
        return False
    order_key, unique_key = row.order_key, unique.key if unique else ""
    for waiter in _waiting_ancestors(ledger, row) if order_key or unique_key else ():
        same_line = bool(order_key) and waiter.order_key == order_key
        if same_line or (unique_key and waiter.ensure_extras().key == unique_key):
            kind = "order" if same_line else "unique"
            ledger.end(row, "cancelled", f"it has the {kind} key of job {waiter.id}, which waits for it")
            return True
    return False


def _waiting_ancestors(ledger: Ledger, row: JobRow) -> Iterator[JobRow]:
    """Its parent, that job's parent and so on, for as long as each has yet to hear from the one before."""
    while row.extras is not None and (place := row.extras.parent_step) is not None:
        saved, log = ledger.tx.rows(STEPS).get(step_key(*place)), ledger.tx.rows(STEP_LOGS).get(place[0])
        parent = ledger.jobs.get(log.job) if log and saved and saved.step.state == "waiting" else None
        if parent is None or parent.state in ENDED:
            return
        yield (row := parent)
