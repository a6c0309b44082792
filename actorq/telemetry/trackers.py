"""Error trackers, such as Sentry: what they are told, and the list of those that this process has."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Literal, NamedTuple, Protocol


class TrackedJob(NamedTuple):
    id: str
    task: str
    queue: str
    attempt: int
    tags: Sequence[str] = ()
    # Gives the arguments as the task got them, once they have been read.
    arguments: Callable[[], Mapping[str, Any] | None] = lambda: None


class Failure(NamedTuple):
    """A burial, timeout or crash. `error` is the exception if it was raised in this process, or else any text of it."""

    kind: Literal["buried", "timeout", "crash"]
    reason: str
    error: BaseException | str = ""


class Tracker(Protocol):
    def scope(self, job: TrackedJob) -> AbstractContextManager[None]:
        """Entered around each attempt, around its callbacks, and around a report of its job."""

    def report(self, failure: Failure) -> None: ...

    def flush(self) -> None:
        """Send what is left, since the process is about to end without its exit handlers."""


# For the whole process, as a tracker's own set-up is. A worker reads it once its lifespan has begun.
installed: list[Tracker] = []


@contextmanager
def scope(job: TrackedJob) -> Iterator[None]:
    with ExitStack() as stack:
        for tracker in installed:
            stack.enter_context(tracker.scope(job))
        yield


def report(failure: Failure) -> None:
    for tracker in installed:
        tracker.report(failure)


def flush() -> None:
    for tracker in installed:
        tracker.flush()
