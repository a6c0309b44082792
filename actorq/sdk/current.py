"""What a running task can learn about its job, and ask of it."""

from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, TypeVar, cast

import msgspec

from actorq.client.running import running
from actorq.model import values
from actorq.model.groups import BatchStatus
from actorq.model.outcomes import Release
from actorq.model.times import Duration, as_datetime
from actorq.sdk.attempt_state import AttemptState

T = TypeVar("T")


class Attempt:
    """One run of a job."""

    __slots__ = ("_of",)

    def __init__(self, of: AttemptState) -> None:
        self._of = of

    def __repr__(self) -> str:
        return f"<attempt {self.attempt} of job {self.id}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attempt) and other._of.job is self._of.job

    def __hash__(self) -> int:
        return id(self._of.job)

    @property
    def id(self) -> str:
        return self._of.job.id

    @property
    def task(self) -> str:
        return self._of.job.task

    @property
    def queue(self) -> str:
        return self._of.queue

    @property
    def args(self) -> dict[str, Any]:
        """The arguments by name, as the task got them. If they do not fit the task, their JSON values."""
        arguments = self._of.arguments
        return dict(arguments) if arguments is not None else msgspec.json.decode(self._of.job.args or b"{}")

    @property
    def attempt(self) -> int:
        """Counts from 1. Releases and crashes do not raise it."""
        return self._of.turn.attempt

    @property
    def enqueued_at(self) -> datetime:
        return as_datetime(self._of.job.enqueued_at)

    @property
    def started_at(self) -> float:
        """In Unix time."""
        return self._of.started_at

    @property
    def deadline(self) -> datetime | None:
        return as_datetime(self._of.job.deadline) if self._of.job.deadline else None

    @property
    def meta(self) -> dict[str, Any]:
        return msgspec.json.decode(self._of.job.meta or b"{}", type=dict[str, Any])

    def meta_as(self, kind: type[T]) -> T:
        """The meta as a struct, a dataclass or a Pydantic model."""
        meta: T = values.decoder(kind).decode(self._of.job.meta or b"{}")
        return meta

    @property
    def tags(self) -> list[str]:
        return list(self._of.tags or self._of.turn.stamps or ())

    @property
    def state(self) -> Any:
        """What the app's lifespan yielded."""
        return self._of.host.state

    @property
    def permit(self) -> int | None:
        """The fencing token of its gates."""
        return self._of.permit

    @property
    def stopping(self) -> bool:
        """Whether the worker has been asked to stop. The job is interrupted when the worker's grace ends."""
        return self._of.host.stopping

    @property
    def batch(self) -> BatchStatus:
        """In a batch's callback: the batch as it was when the callback became due."""
        inputs = self._of.turn.inputs
        if inputs is None or inputs.batch is None:
            raise RuntimeError("current().batch works only in a batch's on_complete or on_progress.")
        return inputs.batch

    @property
    def results(self) -> dict[str, Any]:
        """In a step of a graph: the results of earlier steps, by name."""
        results, inputs, app = {}, self._of.turn.inputs, self._of.host.app
        for step in inputs.results if inputs else ():
            definition = app.definitions.get(step.task)
            read = definition.schema.read_result if definition else app.read_result
            results[step.name] = read(step.result, step.hints)
        return results

    def progress(self, done: int, total: int) -> None:
        """Shows in the job's status within a second. It costs next to nothing, so call it as often as you like."""
        if not (0 <= done < 2**63 and 0 <= total < 2**63):
            raise ValueError(f"Progress is two counts of 0 or more, not {done!r} of {total!r}.")
        self._of.progress = (int(done), int(total))

    def release(self, after: Duration = 0, *, limit: int = 0) -> bool:
        """Ask to run again later, however this attempt ends. The last request wins.

        Returns False, and the attempt's own outcome stands, once the job has been released `limit` times.
        """
        request = Release(after=after, limit=limit)
        self._of.release = request if request.allowed(self._of.turn.releases) else None
        return self._of.release is not None

    def shielded(self) -> AbstractContextManager[None]:
        """A timeout, cancel or stop waits for the end of this `with` block, for up to the task's `cleanup`."""
        return self._of.shielded()

    def raise_if_cancelled(self) -> None:
        """Raise `Interrupted` if the attempt must stop. For threads that a task starts, which nothing interrupts."""
        self._of.raise_if_cancelled()


def current() -> Attempt:
    try:
        return Attempt(cast(AttemptState, running.get()))
    except LookupError:
        fix = "In a test, run the job on a harness, or call the task inside `with harness.as_job():`."
        raise RuntimeError(f"current() works only inside a job. {fix}") from None
