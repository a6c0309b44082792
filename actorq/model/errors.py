"""The errors that actorq raises. Each message names the cause and, where there is one, the fix."""

import contextlib
import difflib
from collections.abc import Collection, Iterable, Iterator, Sequence

from actorq.model.status import JobStatus


class ActorqError(Exception):
    """The base of every error that actorq raises."""


class ConfigError(ActorqError, ValueError):
    """A setting, an option or a task definition is wrong."""


class MissingExtra(ActorqError, ImportError):
    """This part of actorq needs a library that the bare package leaves out."""

    @classmethod
    @contextlib.contextmanager
    def guard(cls, extra: str) -> Iterator[None]:
        try:
            yield
        except ModuleNotFoundError as error:
            raise cls(f"This needs {error.name}, which is not installed. Install actorq[{extra}].") from None


class BrokerError(ActorqError):
    """The broker could not do what was asked."""


class BrokerUnreachable(BrokerError):
    """No connection could be made, or the one in use was lost."""


class BrokerRefused(BrokerError):
    """The broker refused the request."""


class LoginRefused(BrokerRefused):
    """The broker does not accept this user, password or virtual host."""


class EnqueueError(ActorqError):
    """An enqueue failed. `enqueued` counts the jobs of a bulk call that were confirmed anyway."""

    def __init__(self, message: str, ids: Sequence[str] = (), enqueued: int = 0) -> None:
        super().__init__(message)
        self.ids = list(ids)
        self.enqueued = enqueued


class EnqueueRefused(EnqueueError):
    """The jobs in `ids` were not stored and will not run."""


class EnqueueUnknown(EnqueueError):
    """The jobs in `ids` were sent but not confirmed, so they may or may not run."""


class InvalidArguments(EnqueueRefused, TypeError, ValueError):
    """The arguments do not fit the task, or would not arrive as they were given."""


class ActorUnavailable(ActorqError):
    """The actor that has the answer is not running, or is too far behind."""


class JobNotFound(ActorqError, LookupError):
    """The ledger has no job with this id."""


class WrongState(ActorqError):
    """The job or queue is in the wrong state for this operation. Nothing was changed."""


class JobFailed(ActorqError):
    """The job ended without a result. `status` says how."""

    def __init__(self, status: JobStatus) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        job = self.status
        return f"Job {job.id} ({job.task}) was {job.state}: {job.explanation}"


class RemoteError(ActorqError):
    """Stands in for the error of an attempt that ran in another process."""


class ResultTimeout(ActorqError, TimeoutError):
    """The wait for a result timed out. The job itself is not affected."""


def suggest(word: str, choices: Iterable[str], otherwise: str = "") -> str:
    """A sentence that offers the nearest choice to a mistyped word."""
    nearest = difflib.get_close_matches(word, list(choices), n=1)
    return f"Did you mean {nearest[0]!r}?" if nearest else otherwise


def check_choice(what: str, word: object, choices: Collection[str]) -> None:
    if word not in list(choices):
        raise ConfigError(f"There is no {what} {word!r}. {suggest(str(word), choices, f'Use one of {list(choices)}.')}")


def check_count(option: str, value: int, highest: int, fix: str = "") -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 1 <= value <= highest:
        raise ConfigError(f"{option} must be a whole number from 1 to {highest:,}, not {value!r}. {fix}".strip())
    return value


def driver_message(error: Exception) -> str:
    """The first line of a database driver's own error. The rest, and what SQLAlchemy adds, may quote a row."""
    cause = getattr(error, "orig", None) or error
    return str(cause).strip().partition("\n")[0].rstrip(".") or type(cause).__name__
