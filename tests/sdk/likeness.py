"""A description of a value that shows every difference that a task could notice, which `==` does not."""

import collections
import enum
import types
from datetime import datetime, time

import msgspec
import numpy
import pydantic


def likeness(value):
    cls = type(value)
    if isinstance(value, enum.Enum):
        return cls, value.value
    if isinstance(value, pydantic.BaseModel):
        state = vars(value), value.model_extra, value.__pydantic_private__
        return cls, sorted(value.model_fields_set), likeness(state)
    if isinstance(value, msgspec.Struct):
        return cls, likeness(msgspec.structs.asdict(value))
    if isinstance(value, numpy.ndarray | numpy.generic):
        return cls, value.dtype, value.shape, repr(value.tolist())
    if isinstance(value, datetime | time):
        names = [getattr(value.tzinfo, name, None) for name in ("key", "zone", "_filename")]
        return cls, value.isoformat(), value.fold, names
    attributes = sorted((name, likeness(each)) for name, each in getattr(value, "__dict__", {}).items())
    if isinstance(value, set | frozenset):
        return cls, sorted(map(repr, map(likeness, value)))
    if isinstance(value, dict | types.MappingProxyType):
        return cls, getattr(value, "default_factory", None), likeness(list(value.items())), attributes
    if isinstance(value, list | tuple | collections.deque):
        return cls, getattr(value, "maxlen", None), list(map(likeness, value))
    return cls, attributes or repr(value), str(value) if isinstance(value, str) else None
