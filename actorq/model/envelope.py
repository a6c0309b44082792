"""A job in the form in which it is sent and stored."""

from msgspec import Struct

from actorq.model.groups import Membership
from actorq.model.keys import UniqueKey
from actorq.model.placement import Placement

# A trace context, as W3C headers.
Carrier = dict[str, str]


class Envelope(Struct, array_like=True, gc=False):
    """A job with its arguments and options. It is encoded once, at enqueue. New fields go last, with a default.

    `args` and `meta` are JSON. If it came `by_name`, the dispatcher adds its task's tags and unique key,
    and its queue unless one is given.
    """

    id: str
    task: str
    queue: str
    args: bytes
    enqueued_at: float
    trace: Carrier | None = None
    due_at: float = 0.0
    deadline: float = 0.0
    meta: bytes = b""
    by_name: bool = False
    tags: tuple[str, ...] = ()
    # Its parent's tags, each with the dispatcher's sequence number, which decides whether a cancel applies.
    inherited: dict[str, int] | None = None
    unique: UniqueKey | None = None
    membership: Membership | None = None
    # What the JSON of `args` cannot say about the values, as a JSON object with an entry for each such argument.
    hints: bytes = b""
    # Overrides the task's timeout, unless it is 0.
    timeout: float = 0.0
    # Set if the caller chose the id, to tell this enqueue from another with the same id.
    nonce: str = ""
    # The job that enqueued it. Set if it may be unique, so that it is not treated as a duplicate of its parent.
    parent: str = ""
    # The producer's inbox, if the producer has recently waited for results. The worker then reports at once.
    reply_to: str = ""
    # Its order key, fairness key and priority. If it came `by_name`, only what the call itself gave.
    placement: Placement | None = None
