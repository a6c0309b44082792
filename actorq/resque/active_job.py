"""Reads the jobs of Rails's Active Job, which wraps each in a Resque job and marks the types of its arguments."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

WRAPPER = "ActiveJob::QueueAdapters::ResqueAdapter::JobWrapper"

_GLOBAL_ID, _SERIALIZER, _KEYWORDS = "_aj_globalid", "_aj_serialized", "_aj_ruby2_keywords"
_MARKERS = {_SERIALIZER, _KEYWORDS, "_aj_symbol_keys", "_aj_hash_with_indifferent_access"}


class ActiveJob(Struct):
    job_class: str
    arguments: list[Raw]


def unwrap(args: list[Raw]) -> tuple[str, list[Raw], dict[str, Raw]]:
    """Return the class, the positional arguments and the keyword arguments of the job in the wrapper's `args`."""
    [job] = msgspec.json.decode(msgspec.json.encode(args), type=tuple[ActiveJob])
    last = _one_level(job.arguments[-1]) if job.arguments else None
    arguments = [Raw(msgspec.json.encode(_unmarked(each))) for each in job.arguments]
    if isinstance(last, dict) and _KEYWORDS in last:
        return job.job_class, arguments[:-1], msgspec.json.decode(arguments[-1], type=dict[str, Raw])
    return job.job_class, arguments, {}


def _unmarked(written: Raw) -> Any:
    """The value without Active Job's markers. Numbers stay as they were written."""
    value = _one_level(written)
    if isinstance(value, list):
        return [_unmarked(item) for item in value]
    if not isinstance(value, dict):
        return written
    if value.keys() == {_GLOBAL_ID}:
        return value[_GLOBAL_ID]
    if "value" in value and bytes(value.get(_SERIALIZER, b"")).startswith(b'"ActiveJob::Serializers::'):
        return value["value"]
    return {key: _unmarked(item) for key, item in value.items() if key not in _MARKERS}


def _one_level(written: Raw) -> list[Raw] | dict[str, Raw] | None:
    """The items of an array or an object that may hold a marker."""
    text = bytes(written)
    if text.startswith((b"[", b"{")) and b"_aj_" in text:
        items: list[Raw] | dict[str, Raw] = msgspec.json.decode(written, type=list[Raw] | dict[str, Raw])
        return items
    return None
