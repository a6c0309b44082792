"""A job as it travels."""

from msgspec import Struct

from actorq.model.groups import Membership
from actorq.model.keys import UniqueKey
from actorq.model.placement import Placement

# A trace context, as W3C headers.
Carrier = dict[str, str]


class Envelope(Struct, array_like=True, gc=False):
    """Encoded once, at enqueue, and passed on as those bytes. New fields go last, with a default.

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
    # The stamps of its parent's tags.
    inherited: dict[str, int] | None = None
    unique: UniqueKey | None = None
    membership: Membership | None = None
    # What the JSON of `args` cannot say about the values, as a JSON object with an entry for each such argument.
    hints: bytes = b""
    # For this call only, in place of the task's.
    timeout: float = 0.0
    # If the caller chose the id: what tells this enqueue from another with the same id.
    nonce: str = ""
    # The job that enqueued it, if it may be unique: a job must not be taken for a duplicate of its own parent.
    parent: str = ""
    # Its producer's inbox, if that has lately waited for results. Its worker then reports its end at once.
    reply_to: str = ""
    # Its order key, fairness key and priority. If it came `by_name`, only what the call itself gave.
    placement: Placement | None = None
