"""The job that runs a task's callbacks for an ending that no worker saw, such as a cancel while the job waited."""

from typing import Literal

from msgspec import Raw, Struct

CALLBACK_TASK = "actorq.callback"
# Listed among a task's callbacks if its workers have an error tracker, so that it gets the failures that they miss.
TRACKED = "tracked"

BadEnding = Literal["buried", "cancelled", "discarded"]
Ending = Literal["done", BadEnding]


class EndedJob(Struct, frozen=True):
    """The JSON arguments of a callback job: the job that ended, and how.

    The callback job's own `hints`, `meta` and `timeout` are those of the job that ended.
    """

    id: str
    task: str
    state: Literal[BadEnding, "crashed"]
    args: Raw
    enqueued_at: float
    attempt: int = 0
    reason: str = ""
    error: str = ""
    tags: tuple[str, ...] = ()
    # Whether it goes to error trackers instead of the task's callbacks. Only then can the ending be "crashed".
    for_trackers: bool = False
