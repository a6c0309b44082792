"""What operators ask of the dispatcher."""

from typing import Literal

from msgspec import Struct

from actorq.model.listings import JobFilter, JobSummary
from actorq.wire.messages import AnyTurn, Question

Verb = Literal["ack", "delete", "delay", "bury", "kick", "resend"]


class Pacing(Struct, frozen=True, array_like=True):
    """A delay of `seconds`; or without it the job's last delay times `factor`, from `shortest` to `longest`."""

    seconds: float | None = None
    factor: float = 2.0
    shortest: float = 1.0
    longest: float = 3600.0


class AdminCommand(Question, tag=120):
    """Answered with `AdminResult`. If any job cannot take the verb, nothing changes, unless it is `lenient`.

    A repeat has the same `request`, changes nothing, and gets the same answer.
    """

    request: str
    verb: Verb
    ids: list[str]
    lenient: bool = False
    dry_run: bool = False
    pacing: Pacing = Pacing()


class AdminResult(Struct, array_like=True):
    changed: int
    unknown: str = ""
    refusal: str = ""


class Take(Question, tag=121):
    """Leases to the asker the first of these turns, a parcel that it holds, that is open. Answered with `Took`."""

    request: str
    queue: str
    turns: list[AnyTurn]
    timeout: float


class Took(Struct, array_like=True):
    """With `more`, the parcel has other open turns and must go back."""

    job: bytes = b""
    returns_at: float = 0.0
    more: bool = False
    paused: bool = False


class Search(Question, tag=122):
    """Answered with `Hits`. It reads about `effort` rows, so that no search keeps jobs waiting.

    It looks at `ids`, or else at the jobs that changed state before `cursor`, the latest first. With
    `oldest_first`, it looks at those that did so after `cursor`.
    """

    filter: JobFilter
    limit: int
    effort: int
    cursor: int | None = None
    ids: list[str] | None = None
    oldest_first: bool = False


class Hits(Struct, array_like=True):
    """`positions` has a cursor for each job. Whatever changes state from now on gets one above `next_number`."""

    jobs: list[JobSummary]
    cursor: int | None
    bytes_read: int
    busy: bool
    positions: list[int] = []
    examined: int = 0
    next_number: int = 0


class Pause(Question, tag=123):
    """Answered with the names of the known queues if this is not one of them, or else None.

    A repeat has the same `request`, and changes nothing.
    """

    queue: str
    paused: bool
    request: str = ""


class ListQueues(Question, tag=124):
    """Answered with `QueueInfo`."""


class ListWorkers(Question, tag=125):
    """Answered with `WorkerInfo`."""


class ListTasks(Question, tag=126):
    """Answered with `TaskStats`."""
