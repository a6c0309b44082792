"""Messages about batches and graphs."""

from actorq.model.envelope import Carrier
from actorq.model.groups import BatchStatus, Membership
from actorq.model.status import State
from actorq.wire.messages import Message, Question

# From a client to batches


class Seal(Message, tag=100):
    """The group has `total` members, and will get no more."""

    group: str
    total: int
    has_callbacks: bool = False


class InquireGroup(Question, tag=101):
    """Answered with a `BatchStatus`, or None."""

    group: str


class ListGroups(Question, tag=102):
    """Answered with the `BatchStatus` of the newest groups."""

    limit: int


# Between the dispatcher and batches


class GroupTicket(Message, tag=103):
    """Asks for a `Resume` when the members that the job waits for have ended."""

    id: str
    turn: int
    membership: Membership
    trace: Carrier | None = None


class MemberEnded(Message, tag=104):
    group: str
    index: int
    state: State
    followed: bool = False
    # Only if it was not done.
    id: str = ""
    task: str = ""
    explanation: str = ""
    trace: Carrier | None = None
    # Rises with each ending, so that a copy of one from before a `Reopen` is known.
    number: int = 0


class MemberChanged(Message, tag=177):
    """A member that was counted as buried is "ready" again, or has ended again. The highest `number` stands."""

    group: str
    index: int
    state: State
    number: int


class Reopen(Message, tag=146):
    """A buried step was kicked. It and these `followers`, which were cancelled because of it, will end again."""

    group: str
    index: int
    followers: list[int]
    number: int


class MemberPurged(Message, tag=107):
    """The member's error must not be kept any longer."""

    group: str
    index: int


class Resume(Message, tag=105):
    """The wait is over. If it `failed`, that says why the job must not run."""

    id: str
    turn: int
    batch: BatchStatus | None = None
    failed: str = ""
    # The step that it needed and that failed, if that is why.
    failed_step: int | None = None


class GroupEnded(Message, tag=106):
    """No step needs another's result any more."""

    group: str
