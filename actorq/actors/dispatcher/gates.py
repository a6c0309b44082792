"""Puts jobs in the lines that the coordinator keeps at gates."""

import contextlib
from collections.abc import Sequence

from actorq.actors.dispatcher.ledger import Ledger
from actorq.actors.dispatcher.tables import TASKS, JobRow
from actorq.actors.dispatcher.waits import ForGates
from actorq.model.errors import InvalidArguments
from actorq.model.gates import Rule, held_by
from actorq.model.keys import digest
from actorq.model.tables import join_key
from actorq.wire.addresses import COORDINATOR
from actorq.wire.codec import decode_job
from actorq.wire.gates import GateTicket


def join(ledger: Ledger, row: JobRow, rules: Sequence[Rule], reason: str) -> None:
    """End the job's turn, and have it woken when there is room at these gates."""
    extras = row.ensure_extras()
    old_place = extras.woken[1] if extras.woken and extras.woken[0] == row.turn else None
    ledger.close_turn(row)
    # At its deadline it goes out again, for a worker to bury it and call its callbacks.
    if ledger.park(row, _wait(rules), reason, decode_job(row.job).deadline):
        extras.gated = True
        placement = row.position.placement if row.position else None
        ticket = GateTicket(row.id, row.turn, row.number, list(rules), ledger.carrier(row), placement, old_place)
        ledger.tx.send(COORDINATOR, ticket)


def join_if_crowded(ledger: Ledger, row: JobRow) -> bool:
    """Spare a new job the trip to a worker, if others already wait at its gates. Returns whether it has joined them."""
    task = ledger.tx.rows(TASKS).get(row.task)
    if task is None or not task.info.gates or task.info.keys is None or row.turn > 1 or not ledger.any_at_gates:
        return False
    with contextlib.suppress(InvalidArguments):  # A worker buries it.
        arguments = task.info.keys.arguments(decode_job(row.job).args)
        rules = [rule.for_arguments(arguments) for rule in task.info.gates]
        wait = _wait(rules)
        if wait not in ledger.has_waiters:
            ledger.has_waiters[wait] = bool(ledger.waiting_for(wait, 1))
        if ledger.has_waiters[wait]:
            join(ledger, row, rules, held_by(rules))
            return True
    return False


def _wait(rules: Sequence[Rule]) -> ForGates:
    return ForGates(digest(join_key(*sorted(rule.key for rule in rules)).encode(), 8))
