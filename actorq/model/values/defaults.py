"""A value's JSON without the fields that are at their defaults, which stays the same when a class gains one."""

import dataclasses
import functools
from collections import deque
from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from typing import Any

import msgspec

from actorq.model.values.classes import parts_of
from actorq.model.values.encoding import is_pydantic
from actorq.model.values.plain import equal
from actorq.model.values.records import record_of

_NO_DEFAULT, _COMPUTED = object(), object()
# Other factories are not called, since they may have side effects or give another value each time.
_EMPTY_FACTORIES = (list, dict, set, frozenset, tuple)

# The names of a class and of one of its fields.
Field = tuple[str, str]


@dataclasses.dataclass
class ComputedFields:
    """Fields whose default comes from a factory, such as a clock: those to leave out, and those that were met."""

    ignored: AbstractSet[Field] = frozenset()
    written: set[Field] = dataclasses.field(default_factory=set)
    unwritten: set[Field] = dataclasses.field(default_factory=set)


def has_computed_fields(annotation: Any) -> bool:
    records = (part for part in parts_of(annotation) if isinstance(part, type) and record_of(part))
    return any(default is _COMPUTED for cls in records for default in _defaults_of(cls).values())


def without_defaults(value: Any, written: Any, computed: ComputedFields) -> Any:
    """`written` is the decoded JSON of `value`. A record gets its class's name, since it may have no field left."""
    if type(written) is list and isinstance(value, list | tuple | deque) and len(value) == len(written):
        return [without_defaults(part, each, computed) for part, each in zip(value, written, strict=True)]
    if type(written) is not dict:
        return written
    if isinstance(value, Mapping):
        items = {str(key): each for key, each in value.items()}
        return {key: without_defaults(items.get(key), each, computed) for key, each in written.items()}
    cls: Any = type(value)
    if (record := record_of(cls)) is None:
        return written
    state, defaults, kept = record.state(value), _defaults_of(cls), dict(written)
    for name, key in record.keys.items():
        if defaults.get(name) is _COMPUTED:
            (computed.written if key in kept else computed.unwritten).add(field := (cls.__name__, name))
            if field in computed.ignored:
                kept.pop(key, None)
        if name in state and key in kept:
            if type(state[name]) is type(defaults.get(name, _NO_DEFAULT)) and equal(state[name], defaults[name]):
                del kept[key]
            else:
                kept[key] = without_defaults(state[name], kept[key], computed)
    return [cls.__name__, kept]


@functools.lru_cache(maxsize=1024)
def _defaults_of(cls: Any) -> dict[str, Any]:
    """Each field's default. A field that has none gets its library's marker for that, which no value equals."""
    fields: dict[str, Any]
    if is_pydantic(cls):
        fields = cls.model_fields
    elif issubclass(cls, msgspec.Struct):
        fields = {each.name: each for each in msgspec.structs.fields(cls)}
    else:
        listed = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else getattr(cls, "__attrs_attrs__", ())
        fields = {each.name: each for each in listed}
    return {name: _default(field) for name, field in fields.items()}


def _default(field: Any) -> Any:
    # attrs keeps a factory inside the default.
    factory: Any = getattr(field, "default_factory", None) or getattr(field.default, "factory", None)
    if factory in _EMPTY_FACTORIES:
        return factory()
    return _COMPUTED if callable(factory) else field.default
