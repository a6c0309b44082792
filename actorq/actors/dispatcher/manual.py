"""Jobs that a person or a script takes from a queue, to ack them later from anywhere."""

from actorq.actors.dispatcher import cancels
from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import JobRow
from actorq.actors.dispatcher.waits import ForAck
from actorq.wire.addresses import SCHEDULER
from actorq.wire.codec import decode_job
from actorq.wire.messages import Ticket
from actorq.wire.operations import Take, Took

HAND = "by hand"


def take(ledger: Ledger, question: Take) -> Took:
    if (queue := ledger.queues.get(question.queue)) is not None and queue.paused:
        return Took(more=True, paused=True)
    wait = ForAck(question.request)
    ledger.jobs.load(decode_job(turn.job).id for turn in question.turns)
    still_open = [(row, turn) for turn in question.turns if (row := cancels.open_copy(ledger, turn, question.queue))]
    for row, turn in list(still_open):
        if ledger.lines.head_before(row) is not None:  # It was sent along with the head, for a worker to run next.
            still_open.remove((row, turn))
            ledger.next_turn(row)
    taken = next(iter(ledger.waiting_for(wait, 1)), None)  # If this question is a repeat.
    if taken is None and still_open:
        taken, turn = still_open.pop(0)
        ledger.close_turn(taken)  # So that its ticket is the only one of its turn, and other copies are refused.
        ledger.lease(taken, wait.holder, turn.attempt, ledger.now)
        taken.worker, taken.reason, taken.due_at = HAND, "taken, and not yet acked", ledger.now + question.timeout
        ledger.tx.send(SCHEDULER, Ticket(taken.id, taken.turn, taken.due_at))
    return Took(taken.job if taken else b"", taken.due_at if taken else 0.0, more=bool(still_open))


def is_taken(row: JobRow) -> bool:
    return isinstance(row.wait, ForAck)


def time_out(ledger: Ledger, row: JobRow) -> None:
    cancels.turn_over(ledger, row.id, row.turn, row.holder)
    ledger.note(row, "returned", "it was not acked in time")
    ledger.next_turn(row, spread=True)
