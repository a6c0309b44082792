"""How often a task is tried, and how long it waits in between."""

import random
from collections.abc import Callable, Iterable
from datetime import timedelta

from actorq.model.errors import ConfigError
from actorq.model.outcomes import Retryable
from actorq.model.times import Duration, seconds

Backoff = Callable[[int], Duration]
ErrorFilter = type[BaseException] | Iterable[type[BaseException]] | Callable[[BaseException], bool]

# Any growing backoff has reached its cap by this attempt. A higher exponent could overflow.
_MAX_EXPONENT = 100


def exponential(base: Duration = 1, *, cap: Duration = 600, jitter: bool = True) -> Backoff:
    """Wait `base`, then twice as long each time, up to `cap`. Jitter scales each wait by 0.5 to 1.5."""
    return _backoff(lambda attempt: 2.0 ** (attempt - 1), base, cap, jitter)


def fibonacci(base: Duration = 1, *, cap: Duration = 600, jitter: bool = True) -> Backoff:
    """Wait 1, 1, 2, 3, 5... times `base`, up to `cap`. Jitter scales each wait by 0.5 to 1.5."""
    golden = (1 + 5**0.5) / 2
    return _backoff(lambda attempt: round(golden**attempt / 5**0.5), base, cap, jitter)


def _backoff(factor: Callable[[int], float], base: Duration, cap: Duration, jitter: bool) -> Backoff:
    unit, longest = seconds("base", base), seconds("cap", cap)

    def wait(attempt: int) -> float:
        steady = min(unit * factor(min(attempt, _MAX_EXPONENT)), longest)
        return steady * random.uniform(0.5, 1.5) if jitter else steady

    return wait


def error_filter(on: ErrorFilter) -> Callable[[BaseException], bool]:
    """Turn exception types, or a predicate, into a predicate."""
    if callable(on) and not isinstance(on, type):
        return on
    kinds = tuple(on) if isinstance(on, Iterable) else (on,)
    if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in kinds):
        raise ConfigError(f"on must be exception types or a function of the error, not {on!r}.")
    return lambda error: isinstance(error, kinds)


class Retry:
    """A retry policy. `attempts` includes the first run, and `on` says which errors are retried.

    `backoff` is the wait between attempts: a duration, or a function of the number of the attempt that failed.
    """

    def __init__(
        self, attempts: int = 5, *, backoff: Duration | Backoff | None = None, on: ErrorFilter = BaseException
    ) -> None:
        if isinstance(attempts, bool) or not isinstance(attempts, int) or attempts < 1:
            raise ConfigError(f"attempts counts the first run too, so it must be 1 or more, not {attempts!r}.")
        if backoff in (exponential, fibonacci):
            raise ConfigError("Call the backoff to make one, as in backoff=exponential().")
        self.attempts = attempts
        self._covers = error_filter(on)
        self._backoff: float | timedelta | Backoff = exponential() if backoff is None else backoff
        if not callable(self._backoff):
            seconds("backoff", self._backoff)

    def covers(self, error: BaseException) -> bool:
        """Whether to retry this error. An exception group is retried if each of its members would be."""
        if isinstance(error, BaseExceptionGroup) and all(map(self.covers, error.exceptions)):
            return True
        cause = error.__cause__ if isinstance(error, Retryable) else None
        return self._covers(error) or (cause is not None and self._covers(cause))

    def wait_after(self, attempt: int) -> float:
        return seconds("backoff", self._backoff(attempt) if callable(self._backoff) else self._backoff)
