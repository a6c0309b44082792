"""The message that sends a job's turn to a worker, and the broker queue that it goes to."""

from actorq.actors.dispatcher.tables import JobRow
from actorq.model.listings import RAW_TASK
from actorq.model.values import is_encrypted
from actorq.wire.addresses import Address, placed_queue, raw_queue, work_queue
from actorq.wire.messages import GuardedTurn, StartMode, Turn

# After so many lost processes a job runs in a child process; and then apart from other such jobs too.
LOSSES_TO_ISOLATE = 2
LOSSES_TO_RUN_ALONE = 4


def make_turn(row: JobRow, after: str) -> Turn:
    has_steps = row.extras is not None and bool(row.extras.steps)
    kind = GuardedTurn if has_steps or _has_secrets(row) else Turn
    turn = kind(row.job, row.turn, row.failures + 1, row.releases, start_mode_for(row))
    turn.has_steps = has_steps
    turn.side_by_side = turn.start_mode == "isolate" and not must_run_alone(row)
    if (extras := row.extras) is not None:
        turn.unique, turn.stamps, turn.inputs = bool(extras.key), extras.stamps, extras.inputs
        if (position := extras.position) is not None:
            turn.placement, turn.after = position.placement, after
            turn.unique |= position.in_line  # It too is leased first, and never runs in two places.
        turn.has_parent = extras.parent_step is not None
    return turn


def address_of(row: JobRow) -> Address:
    if row.extras is not None and row.extras.position is not None:
        return placed_queue(row.queue, row.extras.position.placement)
    return raw_queue(row.queue) if row.task == RAW_TASK else work_queue(row.queue)


def _has_secrets(row: JobRow) -> bool:
    """Whether its arguments or the results that it is given have any. An old worker would take their placeholders."""
    inputs = row.extras.inputs if row.extras is not None else None
    return is_encrypted(row.job) or (inputs is not None and any(is_encrypted(each.hints) for each in inputs.results))


def start_mode_for(row: JobRow) -> StartMode:
    """Most lost processes are no job's fault. A job is a suspect once it has been in two, or alone in one."""
    if row.overran:
        return "overran"
    if row.crashes or row.losses >= LOSSES_TO_ISOLATE:
        return "isolate"
    return "claim" if row.losses else "none"


def must_run_alone(row: JobRow) -> bool:
    """Whether a suspect must run while no other does, so that the loss of a whole worker can be laid on it."""
    return bool(row.crashes) or row.losses >= LOSSES_TO_RUN_ALONE
