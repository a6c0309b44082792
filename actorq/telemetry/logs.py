"""Logging for the processes that actorq starts."""

import contextlib
import functools
import json
import logging
import re
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from opentelemetry import trace

from actorq.model.masking import mask_revealed

# What a record made inside a job carries.
JOB_FIELDS = ("job_id", "job_task", "job_attempt", "trace_id", "span_id")

_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}
_PLAIN = logging.Formatter()
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape the control characters that a terminal would act on. Line breaks and tabs stay."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


class TextFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        fields = " ".join(f"{name}={value}" for name, value in _job_fields(record).items() if name != "span_id")
        head = f"{self.formatTime(record)} {record.levelname} {record.name}[{record.process}]"
        return f"{head} [{fields}] {record.message}" if fields else f"{head} {record.message}"

    def format(self, record: logging.LogRecord) -> str:
        # Further lines are indented, so that a job's error cannot pass for a log line of its own.
        return printable(super().format(record)).rstrip().replace("\n", "\n    ")


class JsonFormatter(logging.Formatter):
    """One object on each line, with whatever was given as `extra`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage(),
            **_job_fields(record),
        }
        if record.exc_info or record.exc_text:
            line["exception"] = self.formatException(record.exc_info) if record.exc_info else record.exc_text
        if record.stack_info:
            line["stack"] = record.stack_info
        extra = {name: value for name, value in vars(record).items() if name not in _BUILT_IN and name not in line}
        try:
            return json.dumps(line | extra, default=str, allow_nan=False)
        except (TypeError, ValueError):
            return json.dumps(line | {name: repr(value) for name, value in extra.items()})


def _job_fields(record: logging.LogRecord) -> dict[str, object]:
    return {name: value for name in JOB_FIELDS if (value := getattr(record, name, None))}


@functools.cache
def stamp_records(running: ContextVar[Any]) -> None:
    """From now on, give each record that is made in a job the `running` attempt's fields, and mask its secrets.

    It replaces `makeRecord`, once in a process. With a record factory, `extra={"job_id": ...}` would raise.
    """
    make = logging.Logger.makeRecord

    def make_stamped(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make(*args, **kwargs)
        if (attempt := running.get(None)) is not None:
            fields = {"job_id": attempt.job.id, "job_task": attempt.job.task, "job_attempt": attempt.turn.attempt}
            if (span := trace.get_current_span().get_span_context()).is_valid:
                fields["trace_id"] = trace.format_trace_id(span.trace_id)
                fields["span_id"] = trace.format_span_id(span.span_id)
            for name, value in fields.items():
                vars(record).setdefault(name, value)
            if attempt.secrets:
                _mask_record(record)
        return record

    logging.Logger.makeRecord = make_stamped  # type: ignore[method-assign]


def _mask_record(record: logging.LogRecord) -> None:
    """Mask the attempt's secrets before any handler sees them. A record that has none is left as it is."""
    try:
        message = record.getMessage()
    except Exception:  # The handler would report that, with the arguments.
        message = f"{record.msg} {record.args!r}"
    if (masked := mask_revealed(message)) != message:
        record.msg, record.args = masked, None
    if record.exc_info and (masked := mask_revealed(text := _PLAIN.formatException(record.exc_info))) != text:
        record.exc_info, record.exc_text = None, masked
    for name in vars(record).keys() - _BUILT_IN - set(JOB_FIELDS):
        with contextlib.suppress(Exception):  # An extra's own `__str__` may raise.
            if (masked := mask_revealed(text := str(getattr(record, name)))) != text:
                setattr(record, name, masked)


def set_up_logging(level: str, style: str = "text") -> None:
    """Send logs to stderr, unless the root logger already has a handler."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if style == "json" else TextFormatter())
    logging.basicConfig(level=level.upper(), handlers=[handler])
    # actorq reports these libraries' failures itself, and their debug lines hold every job's arguments.
    for library in ("aiormq", "aio_pika", "alembic"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
