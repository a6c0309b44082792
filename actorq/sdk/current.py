"""What a running task can learn about its job, and ask of it."""

import contextlib
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, TypeVar, cast

import msgspec
from msgspec import Struct

from actorq.client.running import running
from actorq.model import values
from actorq.model.envelope import Envelope
from actorq.model.groups import BatchStatus
from actorq.model.outcomes import Interrupted, Release
from actorq.model.times import Duration, as_datetime
from actorq.wire.messages import Turn

Interruption = Literal["timeout", "shutdown", "cancel"]
T = TypeVar("T")


class Attempt(Struct, eq=False):
    """One run of a job. `state` is what the app's lifespan yielded, and `permit` its gates' fencing token."""

    job: Envelope
    turn: Turn
    queue: str
    state: Any = None
    started_at: float = 0.0
    interruption: Interruption | None = None
    asked_release: Release | None = None
    permit: int | None = None
    progress_made: tuple[int, int] | None = None
    arguments: Any = None
    skipped: bool = False
    error: BaseException | None = None
    definitions: Mapping[str, Any] | None = None

    def __repr__(self) -> str:
        return f"<attempt {self.attempt} of job {self.id}>"

    @property
    def id(self) -> str:
        return self.job.id

    @property
    def task(self) -> str:
        return self.job.task

    @property
    def attempt(self) -> int:
        """Counts from 1. Releases and crashes do not raise it."""
        return self.turn.attempt

    @property
    def enqueued_at(self) -> datetime:
        return as_datetime(self.job.enqueued_at)

    @property
    def deadline(self) -> datetime | None:
        return as_datetime(self.job.deadline) if self.job.deadline else None

    @property
    def meta(self) -> dict[str, Any]:
        return msgspec.json.decode(self.job.meta or b"{}", type=dict[str, Any])

    def meta_as(self, kind: type[T]) -> T:
        """The meta as a struct, a dataclass or a Pydantic model."""
        meta: T = values.decoder(kind).decode(self.job.meta or b"{}")
        return meta

    @property
    def tags(self) -> list[str]:
        return list(self.turn.stamps or ())

    @property
    def batch(self) -> BatchStatus:
        """In a batch's callback: the batch as it was when the callback became due."""
        if self.turn.inputs is None or self.turn.inputs.batch is None:
            raise RuntimeError("current().batch works only in a batch's on_complete or on_progress.")
        return self.turn.inputs.batch

    @property
    def results(self) -> dict[str, Any]:
        """In a step of a graph: the results of earlier steps, by name."""
        results = {}
        for step in self.turn.inputs.results if self.turn.inputs else ():
            definition = (self.definitions or {}).get(step.task)
            read = definition.schema.read_result if definition else values.read_untyped
            results[step.name] = read(step.result, step.hints)
        return results

    def progress(self, done: int, total: int) -> None:
        """Shows in the job's status within a second. It costs next to nothing, so call it as often as you like."""
        if not (0 <= done < 2**63 and 0 <= total < 2**63):
            raise ValueError(f"Progress is two counts of 0 or more, not {done!r} of {total!r}.")
        self.progress_made = (int(done), int(total))

    def release(self, after: Duration = 0, *, limit: int = 0) -> bool:
        """Ask to run again later, however this attempt ends. The last request wins.

        Returns False, and the attempt's own outcome stands, once the job has been released `limit` times.
        """
        request = Release(after=after, limit=limit)
        self.asked_release = request if request.allowed(self.turn.releases) else None
        return self.asked_release is not None

    def waiting(self) -> contextlib.AbstractContextManager[object]:
        """Entered for as long as the attempt's code waits for other jobs."""
        return contextlib.nullcontext()

    def raise_if_cancelled(self) -> None:
        """A thread cannot be stopped from outside, so a long `def` task should call this as it goes."""
        if self.interruption:
            raise Interrupted(self.interruption)


def current() -> Attempt:
    try:
        return cast(Attempt, running.get())
    except LookupError:
        raise RuntimeError("current() works only inside a job. In tests, run jobs with actorq.testing.") from None
