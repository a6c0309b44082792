"""An actor's feed: entries that every worker must know. A follower takes a snapshot, then numbered changes."""

from typing import Literal

from msgspec import Struct

from actorq.wire.messages import Message, Question

# tag: jobs whose stamp for the tag is at most `value` are cancelled.
# job: the job is cancelled, up to turn `value`.
# turn: the same, but an attempt that has started goes on.
# queue: the queue holds jobs that the cancel numbered `value` covers, so each must be claimed.
# breaker: it is not closed.
# pause: the queue is paused.
Kind = Literal["tag", "job", "turn", "queue", "breaker", "pause"]
# The value of a "queue" entry that cancels nothing: jobs that seem to be lost are being sent again.
NO_CANCEL = 0


class FeedEntry(Struct, frozen=True, array_like=True):
    key: str
    kind: Kind
    subject: str
    value: int = 0


class Change(Message, tag=60):
    """Without an `entry`, the key was removed. `origin` tells one store's numbering from another's."""

    origin: float
    version: int
    key: str
    entry: FeedEntry | None


class Snapshot(Question, tag=61):
    """Answered with a `Page` by any actor."""

    after: str = ""


class Page(Struct, array_like=True):
    origin: float
    version: int
    entries: list[FeedEntry]
    more: bool
