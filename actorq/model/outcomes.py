"""The exceptions by which a task chooses what happens next, and those that actorq fails an attempt with."""

from collections.abc import Iterator
from typing import Literal

from actorq.model.times import Duration, seconds

Interruption = Literal["timeout", "shutdown", "cancel"]


class RequestedOutcome(Exception):
    """The base of the exceptions by which a task chooses its outcome. They also work as another error's cause."""


class Retryable(RequestedOutcome):
    """Fail this attempt. `after` replaces the backoff before the next one."""

    # For a subclass whose `__init__` does not call this one, such as a dataclass.
    after: float | None = None

    def __init__(self, *args: object, after: Duration | None = None) -> None:
        super().__init__(*args)
        self.after = None if after is None else seconds("after", after)


class Permanent(RequestedOutcome):
    """Bury the job now, whatever attempts are left."""


class Discard(RequestedOutcome):
    """End the job quietly: no retry, and no failure."""


class Release(RequestedOutcome):
    """Run the job again later, at no cost in attempts.

    Once the job has been released `limit` times (0 for no limit), this is an ordinary failure.
    """

    after = 0.0
    limit = 0

    def __init__(self, *args: object, after: Duration = 0, limit: int = 0) -> None:
        super().__init__(*args)
        self.after = seconds("after", after)
        self.limit = limit

    def allowed(self, releases: int) -> bool:
        return not self.limit or releases < self.limit


class AttemptTimeout(TimeoutError):
    """An attempt ran past its task's timeout or its job's deadline."""


class Interrupted(BaseException):
    """Raised in a `def` task at a timeout, a cancel, or the end of a stopping worker's grace period.

    As with CancelledError, `except Exception` does not catch it.
    """


def find_outcome(error: BaseException) -> RequestedOutcome | None:
    """The first requested outcome in the error's chain of causes.

    An exception group has one only if all its members do, so that no real failure is hidden.
    """
    for link in causes(error):
        if isinstance(link, RequestedOutcome):
            return link
        if isinstance(link, BaseExceptionGroup):
            outcomes = [find_outcome(member) for member in link.exceptions]
            return None if any(outcome is None for outcome in outcomes) else outcomes[0]
    return None


def leaves(error: BaseException) -> Iterator[BaseException]:
    """The members of an exception group that are not groups themselves, or else the error itself."""
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from leaves(member)
    else:
        yield error


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """The error, then each that it was raised from."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__
