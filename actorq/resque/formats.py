"""Resque's JSON: a job, a worker's current job, and a failure."""

import base64
from datetime import UTC, datetime

import msgspec
from msgspec import Raw, Struct

from actorq.model import values

UNREADABLE_CLASS = "actorq.unreadable"
# Past this, a reader that takes every number for a float may round an integer.
LARGEST_SAFE_INTEGER = 2**53


class Payload(Struct, gc=False):
    """A Resque job. Its arguments stay JSON until a task's types say what they are. Go writes no arguments as null."""

    name: str = msgspec.field(name="class")
    args: list[Raw] | None = None


read_payload = msgspec.json.Decoder(Payload).decode


def numbers(written: bytes | Raw) -> list[float]:
    """Every number in this JSON."""
    return [leaf for _, leaf in values.leaves(msgspec.json.decode(written)) if isinstance(leaf, int | float)]


def timestamp(at: datetime | None = None) -> str:
    return (at or datetime.now(UTC)).isoformat(timespec="microseconds")


def current_job(queue: str, payload: bytes, started_at: datetime | None) -> bytes:
    return values.encode({"queue": queue, "run_at": timestamp(started_at), "payload": Raw(payload)})


def failure(queue: str, payload: bytes, error: str, worker: str, at: datetime | None = None) -> bytes:
    record = {
        "failed_at": timestamp(at),
        "payload": _as_job(payload),
        "exception": "Error",
        "error": error.encode(errors="backslashreplace").decode(),
        "backtrace": None,
        "worker": worker,
        "queue": queue,
    }
    return values.encode(record)


def _as_job(payload: bytes) -> object:
    """Resque's tools expect a job in every failure, so anything else is wrapped in one."""
    try:
        text = payload.decode()
    except UnicodeDecodeError:
        return {"class": UNREADABLE_CLASS, "args": [{"base64": base64.b64encode(payload).decode()}]}
    try:
        read_payload(payload)
    except values.CODEC_ERRORS:
        return {"class": UNREADABLE_CLASS, "args": [text]}
    return Raw(payload)
