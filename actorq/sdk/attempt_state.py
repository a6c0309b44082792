"""An attempt as the worker sees it. `current()` shows users a part of this."""

import asyncio
import contextlib
import threading
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from typing import Any, Protocol

from msgspec import Struct, field

from actorq.model.envelope import Envelope
from actorq.model.outcomes import Interrupted, Interruption, Release
from actorq.wire.messages import Turn
from actorq.wire.steps import OnPage, OnSaved, TurnMessage

# Held while an exception is aimed at another thread. A thread that leaves user code passes through it, and so never
# takes the exception along into actorq's own code.
interrupt_lock = threading.Lock()
# Inside an attempt: its worker process, by the name that the ledger has.
worker_name: ContextVar[str] = ContextVar("actorq_worker_name")

# A durable sleep that is shorter than this stays in its slot.
LONGEST_PAUSE = 1.0


class ResultReader(Protocol):
    """What an attempt needs of its app."""

    @property
    def definitions(self) -> Mapping[str, Any]: ...

    def read_result(self, written: bytes, hints: bytes, /) -> Any: ...


class Host(Protocol):
    """The process that an attempt runs in."""

    state: Any
    stopping: bool
    # For durable functions: the longest sleep that keeps its slot, and whether to start again after every step.
    longest_pause: float
    restarts_steps: bool

    @property
    def app(self) -> ResultReader: ...

    def lend_slot(self, attempt: "AttemptState", *, lent: bool) -> None: ...

    def now(self) -> float:
        """Seconds since the epoch."""

    def load_steps(self, attempt: "AttemptState", after: int, seed: bytes, done: OnPage) -> None:
        """Fetch a page of saved steps, and call `done` from any thread: with None if the worker has no lease."""

    def save_steps(self, attempt: "AttemptState", messages: list[TurnMessage], done: OnSaved) -> None:
        """Send the steps ahead of the verdict, and call `done` from any thread once the broker has confirmed them."""


class AttemptState(Struct, eq=False):
    job: Envelope
    turn: Turn
    queue: str
    host: Host
    slot: int
    started_at: float
    permit: int | None
    # Only where they differ from the turn's, which are those that its children inherit.
    tags: tuple[str, ...] = ()
    arguments: dict[str, Any] | None = None
    progress: tuple[int, int] | None = None
    release: Release | None = None
    skipped: bool = False
    error: BaseException | None = None
    waits: int = 0
    # The text of the secrets that it has met, which is masked in its errors and logs.
    secrets: set[str] = field(default_factory=set)
    # False in callbacks. `steps` is the durable function's `Run`, from its first durable call on.
    may_save_steps: bool = True
    steps: Any = None

    interruption: Interruption | None = None
    # Where its code is now: the thread that runs its blocking code, its asyncio task, and the loop's thread while
    # that task is not suspended.
    thread: int = 0
    task: asyncio.Task[Any] | None = None
    loop_thread: int = 0
    shields: int = 0
    # Its clean-up time is over, and with it any shield.
    overdue: bool = False
    # How the interruption has reached its code. Each happens once, so that `finally` blocks can run.
    raised: bool = False
    cancelled: bool = False
    # Nobody waits for it any more.
    abandoned: bool = False

    @property
    def is_shielded(self) -> bool:
        return self.shields > 0 and not self.overdue

    def raise_if_cancelled(self) -> None:
        if self.interruption and not self.is_shielded:
            with interrupt_lock:
                self.raised = True
            raise Interrupted(self.interruption)

    def raise_pending(self) -> None:
        """Raise an interruption that has not reached this thread's blocking code yet."""
        if self.interruption:
            with interrupt_lock:
                due = self.thread == threading.get_ident() and not (self.raised or self.is_shielded)
            if due:
                self.raise_if_cancelled()

    @contextlib.contextmanager
    def shielded(self) -> Iterator[None]:
        self.shields += 1
        try:
            self.raise_pending()
            yield
        finally:
            self.shields -= 1
        self.raise_due()

    def raise_due(self) -> None:
        """Raise an interruption that a shield has held back, in blocking or async code."""
        self.raise_pending()
        is_due = self.interruption and not (self.is_shielded or self.raised or self.cancelled)
        if is_due and self.loop_thread == threading.get_ident():
            self.cancelled = True
            raise asyncio.CancelledError

    @contextlib.contextmanager
    def waiting(self) -> Iterator[None]:
        """Around a wait for other jobs. They may need this slot, so it is lent out meanwhile."""
        self.waits += 1
        try:
            self.host.lend_slot(self, lent=True)
            yield
        finally:
            self.waits -= 1
            if not self.waits:
                self.host.lend_slot(self, lent=False)
