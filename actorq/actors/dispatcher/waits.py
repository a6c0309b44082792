"""What a job waits for while the ledger holds it back.

A wait is stored as text in the row's indexed `holder`, so the jobs that wait for one thing are found by one read.
To add a kind, subclass `Wait` with a new prefix, give it to `Ledger.park`, and find its jobs with `Ledger.waiting_for`.
"""

from typing import ClassVar, Self

from msgspec import Struct

from actorq.model.status import State
from actorq.model.tables import key_range


class Wait(Struct, frozen=True):
    """`subject` names the thing that is waited for. Prefixes are a stored format, and none may start another."""

    prefix: ClassVar[str]
    state: ClassVar[State] = "waiting"

    subject: str = ""

    @property
    def holder(self) -> str:
        return self.prefix + self.subject

    @classmethod
    def holders(cls) -> tuple[str, str]:
        """The bounds of the holders of all waits of this kind."""
        return cls.prefix, cls.prefix[:-1] + chr(ord(cls.prefix[-1]) + 1)


class ForDueTime(Wait, frozen=True):
    """A delay, or the pause before a retry. The subject is when to send another ticket, if no wake has come."""

    prefix = "overdue\n"
    state = "delayed"

    @classmethod
    def checked_at(cls, at: int) -> Self:
        return cls(f"{at:015}")  # Padded, so that the text sorts as the time does.


class ForTask(Wait, frozen=True):
    """For a worker that knows the task."""

    prefix = "task\n"


class ForGroup(Wait, frozen=True):
    """For other members of its batch or graph to end."""

    prefix = "group "


class ForOriginal(Wait, frozen=True):
    """For the job that it was merged into, whose ending it shares."""

    prefix = "job "


class ForUniqueKey(Wait, frozen=True):
    """For the job that has its unique key to end."""

    prefix = "key\n"


class ForGates(Wait, frozen=True):
    """For room at its gates. The coordinator keeps the line, and the subject is a digest of the gates."""

    prefix = "gates\n"


class ForLine(Wait, frozen=True):
    """For the jobs before it with its order key to end. They are found through their line, so it has no subject."""

    prefix = "line\n"


class ForSlot(Wait, frozen=True):
    """For its turn to go to the broker. It is ready, since another worker could start it. The subject is its place."""

    prefix = "slot\n"
    state = "ready"

    @classmethod
    def at(cls, backlog: str, priority: int, time: int, number: int) -> Self:
        return cls(f"{backlog}\n{priority}\n{time:016x}{number:012x}")  # Padded, so that the text sorts by time.

    @classmethod
    def bounds(cls, backlog: str, priority: int) -> tuple[str, str]:
        return key_range(cls.prefix + backlog, priority)


class ForCopy(Wait, frozen=True):
    """A callback job's wait for news of the ended job's copy, which may still finish or run its own callbacks."""

    prefix = "copy\n"


class ForSignalOrChild(Wait, frozen=True):
    """A durable function's wait. Its `StepLogRow` says for what."""

    prefix = "steps\n"


class ForAnnouncement(Wait, frozen=True):
    """A job that ended before any worker had announced its task waits to learn whether that has callbacks."""

    prefix = "announce\n"


class ForAck(Wait, frozen=True):
    """For the ack of whoever took it by hand. The subject is their request."""

    prefix = "by hand\n"
    state = "running"


def read_wait(state: State, holder: str) -> Wait | None:
    """The wait that `holder` stands for, or None if it is a worker's name."""
    for kind in Wait.__subclasses__():
        if kind.state == state and holder.startswith(kind.prefix):
            return kind(holder.removeprefix(kind.prefix))
    return None
