"""Jobs from other languages: a JSON object, or an array of them."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from actorq.model import values
from actorq.model.names import check_name
from actorq.model.options import CallOptions, Options
from actorq.wire.codec import Entries, encode, unreadable
from actorq.wire.messages import Message, Submit

SOURCE = "json"

# Every part of a job is bounded, or the job could outgrow what the broker will carry onwards.
TraceHeader = Annotated[str, Meta(max_length=8192)]


class PlainJob(Struct, forbid_unknown_fields=True):
    task: str
    args: Raw = Raw(b"{}")  # Kept as written, so that no number is rounded on the way.
    id: str | None = None
    queue: str | None = None
    delay: float | None = None
    at: datetime | None = None
    deadline: datetime | float | None = None
    meta: dict[str, Any] | None = None
    tags: list[str] | None = None
    timeout: float | None = None
    order_by: str | None = None
    fair_by: str | None = None
    weight: int | None = None
    priority: int | None = None
    traceparent: TraceHeader | None = None
    tracestate: TraceHeader | None = None


def read(body: bytes, now: float) -> list[Message]:
    try:
        text = body.decode("utf-8-sig")
        entries = msgspec.json.decode(text, type=Entries) if text.lstrip().startswith("[") else [Raw(text)]
    except values.CODEC_ERRORS as error:
        return [unreadable(SOURCE, f"it is not JSON, or has too many jobs ({error})", body)]
    return [_submit(bytes(entry), now) for entry in entries]


def _submit(entry: bytes, now: float) -> Message:
    try:
        job = msgspec.json.decode(entry, type=PlainJob)
        args = bytes(job.args)
        if len(args) > values.HIGHEST_MAX_BYTES:
            raise ValueError(values.too_large("args", len(args), values.HIGHEST_MAX_BYTES))
        if not isinstance(msgspec.json.decode(values.check_depth(args)), dict):
            raise ValueError("args must be an object, with a key for each parameter")
        given: Any = {name: getattr(job, name, None) for name in CallOptions.__annotations__}
        trace = {key: value for key in ("traceparent", "tracestate") if (value := getattr(job, key))}
        envelope = (
            Options().updated(given).make_job(check_name("task name", job.task), args, now, trace or None, by_name=True)
        )
    except values.CODEC_ERRORS as error:
        return unreadable(SOURCE, f"it is not a job ({error})", entry)
    return Submit(encode(envelope))
