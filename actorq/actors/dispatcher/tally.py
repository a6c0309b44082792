"""Running totals of each task's attempts."""

from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import TALLIES, TallyRow
from actorq.model.listings import TaskStats
from actorq.wire.messages import FAILURES


def save(ledger: Ledger) -> None:
    """Once for a whole transaction, so that a job costs a few additions."""
    tallies = ledger.tx.rows(TALLIES)
    rows = {task: tallies.get(task) or TallyRow(task) for task in dict.fromkeys(each.task for each in ledger.attempts)}
    for verdict in ledger.attempts:
        row = rows[verdict.task]
        if verdict.outcome == "done":
            row.succeeded += 1
            row.seconds += verdict.ended_at - verdict.started_at
        elif verdict.outcome in FAILURES:
            row.failed += 1
    for row in rows.values():
        tallies.put(row)
    ledger.attempts.clear()


def list_tasks(ledger: Ledger) -> list[TaskStats]:
    save(ledger)
    return [
        TaskStats(
            name=row.task,
            succeeded=row.succeeded,
            failed=row.failed,
            mean_seconds=max(row.seconds, 0) / row.succeeded if row.succeeded else None,
        )
        for row in ledger.tx.rows(TALLIES).find()
    ]
