"""Messages about gates."""

from msgspec import Struct

from actorq.model.envelope import Carrier
from actorq.model.gates import Rule
from actorq.model.placement import Placement
from actorq.wire.messages import Message, Question, Signals


class PermitRequest(Struct, array_like=True, gc=False):
    """`lead` is how long after the decision the job may need to start, as when answers are slow to arrive."""

    id: str
    turn: int
    rules: list[Rule]
    lead: float = 0.0


class Permit(Struct, array_like=True, gc=False):
    """Start no sooner than `delay` after `decided_at`, and no later than that or the request's lead.

    If `refused_by` has the keys of gates, do not start.
    """

    token: int = 0
    decided_at: float = 0.0
    delay: float = 0.0
    refused_by: tuple[str, ...] = ()


# From a worker or a client to the coordinator


class Acquire(Question, tag=90):
    """Answered with a `Permit` for each request, which gets all its gates or none."""

    requests: list[PermitRequest]


class ListGates(Question, tag=91):
    """Answered with the `GateStatus` of gates that are in use, in order of key from `start`."""

    start: str
    limit: int


class FindHolds(Question, tag=175):
    """Answered with a `Hold` by id, for those of these jobs that are in line."""

    ids: list[str]


class Hold(Struct, array_like=True):
    """`gate` is the key of the gate at which the job stands. `reason` names each of its gates that has no room now."""

    gate: str
    reason: str


# Between the dispatcher and the coordinator


class GateTicket(Message, tag=92):
    """Asks for a `Wake` when there is room. Of jobs with no `placement`, a lower `place` goes first."""

    id: str
    turn: int
    place: int
    rules: list[Rule]
    trace: Carrier | None = None
    placement: Placement | None = None
    # The place in its `Wake`, if it was then refused. It does not go to the back of its tenant's jobs again.
    old_place: int | None = None


class TurnEnded(Message, tag=93):
    """Ends the turn's permits, or its wait. `number` and `sent_at` show whether its signals are a repeat."""

    id: str
    turn: int
    signals: Signals = ()
    trace: Carrier | None = None
    number: int = 0
    sent_at: float = 0.0


class JobPurged(Message, tag=95):
    """No gate may keep a name that was made from the arguments of this job alone."""

    id: str


class Audit(Message, tag=94):
    """Asks for a `TurnEnded` if the turn is over, since a request can arrive after its turn has ended."""

    id: str
    turn: int
