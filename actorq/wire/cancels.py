"""Messages about tags and cancels."""

from typing import Literal

from actorq.model.envelope import Carrier
from actorq.wire.feed import FeedEntry
from actorq.wire.messages import AnyTurn, Message, Question

CancelBy = Literal["tag", "id", "queue"]

# From a client or a worker to the dispatcher


class Cancel(Question, tag=70):
    """Answered with how many jobs it covered. `request` makes a repeat of this message the same cancel."""

    request: str
    by: CancelBy
    subjects: list[str]
    wait: bool = False
    purge: bool = False
    # With `wait`: how long a worker may take to report an attempt that it has started.
    settle: float = 0.0


class Drop(Question, tag=83):
    """Cancels turns that the asker has taken out of their queue. Answered with how many jobs that ended."""

    queue: str
    turns: list[AnyTurn]


class OpenCancels(Question, tag=71):
    """Answered with their feed entries, for a worker that starts while `tags` is away."""


class HasOutstanding(Question, tag=81):
    """Answered with whether the work queue may still hold copies of jobs that were cancelled."""

    queue: str


# From the dispatcher to tags


class Tagged(Message, tag=72):
    """A job is live. `number` rises if it comes back to life, so these messages merge in any order."""

    id: str
    number: int
    stamps: dict[str, int]
    trace: Carrier | None = None


class Untagged(Message, tag=73):
    """The job has ended and, if `pruned`, is gone from the ledger."""

    id: str
    number: int
    stamps: dict[str, int]
    pruned: bool = False


class AddEntries(Message, tag=74):
    entries: list[FeedEntry]


class RemoveEntries(Message, tag=75):
    """If `final`, these keys are never added again, so a later `AddEntries` of one is a stray copy."""

    keys: list[str]
    final: bool = False


class Find(Message, tag=76):
    """Asks for the next page of jobs whose stamp for `tag` is at most `number`. With no tag, only for the reply."""

    sweep: str
    cursor: str
    tag: str = ""
    number: int = 0
    ended_too: bool = False


# From tags to the dispatcher


class Found(Message, tag=77):
    sweep: str
    cursor: str
    ids: list[str]
    next_cursor: str | None


class LateMatch(Message, tag=78):
    """A cancel covers this job, which tags heard of only afterwards."""

    id: str


# From tags to the broker, which keeps the latest


class FeedState(Message, tag=82):
    """Tells a worker that starts while no actor can answer whether there is anything that it should know."""

    empty: bool


# From a client to tags


class CountTags(Question, tag=79):
    """Answered with the number of live jobs by tag, for tags in order from `start`."""

    start: str
    limit: int


class ListTagged(Question, tag=80):
    """Answered with the ids of a tag's jobs, in order. `backward` goes down from `after`, which it includes."""

    tag: str
    after: str
    limit: int
    ended_too: bool = False
    backward: bool = False
