"""Reports burials, timeouts and crashes to Sentry, and gives each attempt a scope of its own."""

import contextlib
import logging
import re
from collections.abc import Iterator
from contextvars import ContextVar
from functools import partial
from typing import TYPE_CHECKING, Any

from actorq.model.errors import MissingExtra
from actorq.model.masking import mask_revealed
from actorq.telemetry import trackers
from actorq.telemetry.trackers import Failure, TrackedJob

with MissingExtra.guard("sentry"):
    import sentry_sdk
    from sentry_sdk.integrations import Integration
    from sentry_sdk.scope import add_global_event_processor
    from sentry_sdk.utils import capture_internal_exceptions, event_from_exception

if TYPE_CHECKING:
    from sentry_sdk.types import Event, Hint

__all__ = ["ActorqIntegration"]

FLUSH_TIMEOUT = 1.0
# Sentry sends nothing that lies deeper in an event, and a user's values may hold themselves.
MOST_DEPTH = 20

# The lines in actorq's log that tell of a failure which is also reported directly.
_REPORTED = re.compile(
    r"Attempt \d+ of job |Buried job |Job .+ (is buried|crashed:|lost its process|ran past its timeout)"
    r"|Worker \S+ (is killed:|was killed|exited)"
)
_URL_LOGIN = re.compile(r"(?<=://)\S+@")
_HEADLINES = {"buried": "was buried", "timeout": "timed out", "crash": "crashed"}

_job: ContextVar[TrackedJob | None] = ContextVar("actorq_sentry_job", default=None)


class ActorqIntegration(Integration):
    """With `send_arguments`, events from jobs have the job's arguments and the frames' local variables."""

    identifier = "actorq"

    def __init__(self, *, send_arguments: bool = False) -> None:
        self.send_arguments = send_arguments

    @staticmethod
    def setup_once() -> None:
        trackers.installed.append(_Tracker())
        add_global_event_processor(_drop_if_reported)
        add_global_event_processor(_remove_our_variables)


class _Tracker:
    @contextlib.contextmanager
    def scope(self, job: TrackedJob) -> Iterator[None]:
        if _integration() is None:
            yield
            return
        token = _job.set(job)
        try:
            with sentry_sdk.isolation_scope() as scope:
                scope.clear_breadcrumbs()
                scope.set_new_propagation_context()
                sentry_sdk.get_current_scope().set_new_propagation_context()
                scope.add_event_processor(partial(_describe_job, job))
                yield
        finally:
            _job.reset(token)

    def report(self, failure: Failure) -> None:
        if _integration() is None:
            return
        with capture_internal_exceptions(), sentry_sdk.new_scope() as scope:
            job, error = _job.get(), failure.error
            scope.add_event_processor(_remove_private_data)
            scope.set_tag("actorq.failure", failure.kind)
            scope.set_extra("actorq.reason", failure.reason)
            if isinstance(error, BaseException):
                event, hint = event_from_exception(error, mechanism={"type": "actorq", "handled": False})
            else:
                subject = f"A job of {job.task}" if job else "A worker"
                message = f"{subject} {_HEADLINES[failure.kind]}: {failure.reason}. {error}".strip()
                event, hint = {"level": "error", "message": message}, {}
            # The text has ids in it, and a timeout's stack is wherever the job happened to be.
            if failure.kind != "buried" or not isinstance(error, BaseException):
                event["fingerprint"] = ["actorq", failure.kind, job.task if job else ""]
            sentry_sdk.capture_event(event, hint)

    def flush(self) -> None:
        sentry_sdk.flush(FLUSH_TIMEOUT)


def _integration() -> ActorqIntegration | None:
    integration: ActorqIntegration | None = sentry_sdk.get_client().get_integration(ActorqIntegration)
    return integration


def _sends_arguments() -> bool:
    integration, options = _integration(), sentry_sdk.get_client().options
    return bool((integration and integration.send_arguments) or options.get("send_default_pii"))


def _describe_job(job: TrackedJob, event: "Event", hint: "Hint") -> "Event":
    """Add the job to each event in its scope, including those that the job's own code captures."""
    context: dict[str, Any] = {"id": job.id, "task": job.task, "queue": job.queue, "attempt": job.attempt}
    context["tags"] = list(job.tags)
    if _sends_arguments() and (arguments := job.arguments()) is not None:
        context["arguments"] = {str(name): value for name, value in arguments.items()}
    event.setdefault("transaction", job.task)
    event.setdefault("contexts", {})["actorq"] = context
    event.setdefault("tags", {}).update({"actorq.task": job.task, "actorq.job_id": job.id, "actorq.queue": job.queue})
    return _remove_private_data(event, hint)


def _remove_private_data(event: "Event", hint: "Hint") -> "Event":
    """Take logins and secrets out of an event, and the local variables, which hold a job's arguments."""
    for frame in () if _sends_arguments() else _frames(event):
        frame.pop("vars", None)
    extra: dict[str, Any] = dict(event.get("extra", {}))
    if "sys.argv" in extra:
        event["extra"] = extra | {"sys.argv": [_URL_LOGIN.sub("", word) for word in extra["sys.argv"]]}
    masked: Event = _mask_secrets(event)
    return masked


def _remove_our_variables(event: "Event", hint: "Hint") -> "Event":
    """For every event, also a failed enqueue's: actorq's own frames may hold secrets, keys and the broker's URL."""
    for frame in _frames(event) if _integration() else ():
        if (frame.get("module") or "").partition(".")[0] == "actorq":
            frame.pop("vars", None)
    return event


def _frames(event: "Event") -> Iterator[dict[str, Any]]:
    for part in (*event.get("exception", {}).get("values", ()), *event.get("threads", {}).get("values", ())):
        yield from (part.get("stacktrace") or {}).get("frames", ())


def _mask_secrets(value: Any, depth: int = MOST_DEPTH) -> Any:
    """A copy in which no text quotes one of the attempt's secrets."""
    if isinstance(value, str):
        return mask_revealed(value)
    if isinstance(value, dict) and depth:
        return {key: _mask_secrets(each, depth - 1) for key, each in value.items()}
    if isinstance(value, list | tuple) and depth:
        return [_mask_secrets(each, depth - 1) for each in value]
    return value


def _drop_if_reported(event: "Event", hint: "Hint") -> "Event | None":
    """Drop the logging integration's event for a failure that is reported directly."""
    record: logging.LogRecord | None = hint.get("log_record")
    if record is None or _integration() is None:
        return event
    if record.name.partition(".")[0] == "actorq":
        return None if _REPORTED.match(record.getMessage()) else _remove_private_data(event, hint)
    return None if record.name == "django.tasks" and _job.get() else event
