"""The job that runs a task's callbacks for an ending that no worker saw, such as a cancel while the job waited."""

from typing import Literal

from msgspec import Raw, Struct

CALLBACK_TASK = "actorq.callback"

BadEnding = Literal["buried", "cancelled", "discarded"]
Ending = Literal["done", BadEnding]


class EndedJob(Struct, frozen=True):
    """The JSON arguments of a callback job: the job that ended, and how.

    The callback job's own `hints` and `meta` are those of the job that ended.
    """

    id: str
    task: str
    state: BadEnding
    args: Raw
    enqueued_at: float
    attempt: int = 0
    reason: str = ""
    error: str = ""
    tags: tuple[str, ...] = ()
