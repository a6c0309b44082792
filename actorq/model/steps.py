"""What is saved of a durable function: its steps, its waits, its child jobs and the signals sent to it."""

from typing import Literal

from msgspec import Struct

from actorq.model.status import StepKind

MAX_STEPS = 100_000
MAX_SAVED_BYTES = 64 << 20
MAX_UNREAD_SIGNALS = 10_000
MAX_UNREAD_BYTES = 8 << 20


class SavedStep(Struct, array_like=True, gc=False):
    """One call of a step, a wait, a child job, `now()` or `uuid()`. Of its arguments there is only a digest.

    A job's steps are numbered from 1, in the order in which they were first saved. No number is used twice.
    """

    number: int
    kind: StepKind
    name: str
    digest: str
    state: Literal["waiting", "done", "failed", "forgotten"]
    at: float
    # If it failed, the error instead of the result.
    value: bytes = b""
    hints: bytes = b""
    # Outside concurrent branches, which call of this name it was, from 1.
    nth: int = 0
    # In a concurrent branch, what tells that branch from the others.
    branch: str = ""
    # When a sleep ends or a wait times out.
    due_at: float = 0.0
    # The name and the id of the signal that a wait has read.
    signal: tuple[str, str] | None = None
    # The id of its child job, or of its undo job once there is one.
    job: str = ""
    # Children that are awaited together share this, which is the number of the first of them.
    group: int = 0
    # The envelope of its undo job, which lacks the argument `undo_into`: that is this step's result.
    undo: bytes = b""
    undo_into: str = ""
    # The first `uuid()` that was made for its arguments, which a kick must renew with it.
    first_uuid: int = 0
    # If it failed, the start of the error's text.
    error: str = ""
    # If its arguments have secrets, their encrypted hints. A digest of a secret could be guessed.
    secrets: bytes = b""
    # `digest` leaves out the fields that are at their defaults. This has them all, if the arguments have any fields.
    full_digest: str = ""

    @property
    def size(self) -> int:
        return len(self.value) + len(self.hints) + len(self.undo) + len(self.secrets)

    @property
    def is_progress(self) -> bool:
        """Whether the job's attempts count from here."""
        return self.state == "done" and self.kind != "value"

    @property
    def is_result(self) -> bool:
        return self.state == "done" and self.kind == "step"


class SavedSignal(Struct, array_like=True, gc=False):
    id: str
    name: str
    value: bytes
    hints: bytes = b""
    at: float = 0.0


class Awaited(Struct, frozen=True, array_like=True):
    """What a suspended job waits for: a signal with one of these names, or the end of one of these groups of jobs."""

    signals: tuple[str, ...] = ()
    groups: tuple[int, ...] = ()
