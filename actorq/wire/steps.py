"""Messages about durable functions."""

from collections.abc import Callable

from msgspec import Struct

from actorq.model.steps import SavedSignal, SavedStep
from actorq.wire.messages import Lease, Message, Question

SEED_BYTES = 16

# From a worker to the dispatcher


class LoadSteps(Question, tag=141):
    """Asks for a lease, and for the job's steps with a number above `after`. Answered with a `StepPage`, or None.

    `seed` is random, and becomes the job's if that has none.
    """

    lease: Lease
    after: int
    seed: bytes


class StepPage(Struct, array_like=True):
    """If there are no `more` steps, it has the unread signals too, oldest first."""

    steps: list[SavedStep]
    more: bool
    signals: list[SavedSignal]
    last_number: int
    seed: bytes


class LeaseAhead(Question, tag=149):
    """Reports leases on jobs that wait in a worker and will likely save steps, to spare each of them a `LoadSteps`.

    Answered with the seed of each job, made from the random `seed`. It is empty unless the worker now holds the job,
    and nothing has been saved for it or sent to it.
    """

    leases: list[Lease]
    seed: bytes


class TurnMessage(Message):
    """It counts only while this worker holds this turn."""

    id: str
    turn: int
    worker: str


class SaveStep(TurnMessage, tag=142):
    """A new step, or a later state of a saved one. A new call brings its child's envelope."""

    step: SavedStep
    child: bytes = b""


class DropSignal(TurnMessage, tag=143):
    signal_id: str
    reason: str


class ArgumentsChanged(TurnMessage, tag=144):
    """The step was called with other arguments than were saved. A kick accepts them."""

    name: str


OnPage = Callable[[StepPage | None], None]
# It gets "" or, if the broker cannot take one of the messages, the reason.
OnSaved = Callable[[str], None]

# From a client to the dispatcher


class SendSignal(Question, tag=145):
    """Answered with why the signal is refused, "" if it is stored, or None for an unknown job."""

    id: str
    signal: SavedSignal
