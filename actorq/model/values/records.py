"""Classes that hold named fields: Pydantic models, dataclasses, attrs classes, Structs and named tuples.

A record is rebuilt from its state without calling its constructor or its validators, which have already run once.
"""

import ctypes
import dataclasses
import functools
import operator
import types
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from actorq.model.values.encoding import is_pydantic

State = dict[str, Any]

_allocate = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_ssize_t)(
    ("PyType_GenericAlloc", ctypes.pythonapi)
)
_IMMUTABLE_TYPE = 1 << 8  # The flag of a class that is written in C.
# Where an attrs class with `cache_hash` keeps its hash, which is not valid in another process.
_CACHED_HASH = "_attrs_cached_hash"
_fields_set = operator.attrgetter("__pydantic_fields_set__")


class Record:
    """How to take apart and rebuild the instances of one class. `keys` has each field's key in JSON."""

    def __init__(self, cls: Any, keys: dict[str, str]) -> None:
        self.cls, self.keys = cls, keys
        attributes = [each for base in cls.__mro__ for each in vars(base).items()]
        self._slots = [name for name, each in attributes if isinstance(each, types.MemberDescriptorType)]
        self._slots = [name for name in self._slots if not name.startswith("__")]
        self._derived = {name for name, each in attributes if type(each).__name__ == "cached_property"}
        self._derived.add("__orig_class__")

    def state(self, value: Any) -> State:
        """An instance's attributes, except those that it can compute again. The caller must not change them."""
        state: State = getattr(value, "__dict__", {})
        if self._slots:
            state = {name: getattr(value, name) for name in self._slots if hasattr(value, name)} | state
        if _CACHED_HASH in state:
            state = state | {_CACHED_HASH: None}
        if self._derived.isdisjoint(state):
            return state
        return {name: each for name, each in state.items() if name not in self._derived}

    def states(self, values: Iterable[Any]) -> list[Any]:
        """The attributes of many instances, in a form that serves only to compare them."""
        return list(map(self.state if self._slots else vars, values))

    def state_in(self, written: Any) -> State:
        """The part of the state that an instance's JSON shows."""
        if type(written) is list:
            return dict(zip(self.keys, written, strict=False))
        if type(written) is dict:
            return {name: written[key] for name, key in self.keys.items() if key in written}
        return {}

    def build(self, state: State) -> Any:
        value = object.__new__(self.cls)
        for name in self._slots:
            if name in state:
                object.__setattr__(value, name, state[name])
        if hasattr(value, "__dict__"):
            vars(value).update({name: each for name, each in state.items() if name not in self._slots})
        return value


class Namespace(Record):
    def build(self, state: State) -> Any:
        return types.SimpleNamespace(**state)


class StructRecord(Record):
    def states(self, values: Iterable[Any]) -> list[Any]:
        return list(map(self.state if self.cls.__struct_config__.dict else msgspec.structs.astuple, values))

    def build(self, state: State) -> Any:
        # msgspec's own ways to make an instance all run `__post_init__`.
        value = _allocate(self.cls, 0)
        for name, each in state.items():
            if name in self.keys:
                msgspec.structs.force_setattr(value, name, each)
            elif hasattr(value, "__dict__"):
                vars(value)[name] = each
        return value


class TupleRecord(Record):
    def states(self, values: Iterable[Any]) -> list[Any]:
        return list(map(tuple, values))

    def state(self, value: Any) -> State:
        return dict(zip(self.keys, value, strict=True))

    def build(self, state: State) -> Any:
        return tuple.__new__(self.cls, [state[name] for name in self.keys])


class Model(Record):
    """A Pydantic model. In its state, "+" comes before the name of an extra field, and "-" before a private one."""

    def __init__(self, cls: Any) -> None:
        super().__init__(cls, {name: field.serialization_alias or name for name, field in cls.model_fields.items()})
        self._allows_extra = cls.model_config.get("extra") == "allow"
        self._has_only_fields = not (self._allows_extra or getattr(cls, "__private_attributes__", None))

    def states(self, values: Iterable[Any]) -> list[Any]:
        return list(map(vars if self._has_only_fields else self.state, values))

    def same_fields_set(self, values: Iterable[Any], others: Iterable[Any]) -> bool:
        return list(map(_fields_set, values)) == list(map(_fields_set, others))

    def state(self, value: Any) -> State:
        state: State = value.__dict__
        if len(state) > len(self.keys):
            state = super().state(value)
        if extra := value.__pydantic_extra__:
            state = state | {f"+{name}": each for name, each in extra.items()}
        if private := value.__pydantic_private__:
            state = state | {f"-{name}": each for name, each in private.items()}
        return state

    def state_in(self, written: Any) -> State:
        if self.cls.__pydantic_root_model__:
            return {"root": written}
        state = super().state_in(written)
        if type(written) is dict and self._allows_extra:
            state |= {f"+{key}": each for key, each in written.items() if key not in self.keys.values()}
        return state

    def build(self, state: State) -> Any:
        value, put = object.__new__(self.cls), object.__setattr__
        fields = {name: state[name] for name in self.keys if name in state}
        extra, private = {}, {}
        if len(fields) < len(state):
            extra, private = ({name[1:]: each for name, each in state.items() if name[0] == mark} for mark in "+-")
        put(value, "__pydantic_fields_set__", {*fields, *extra})
        if len(fields) < len(state):
            fields |= {name: each for name, each in state.items() if name[0] not in "+-"}
        put(value, "__dict__", fields)
        if not self.cls.__pydantic_root_model__:
            put(value, "__pydantic_extra__", extra if extra or self._allows_extra else None)
        if private or not self.cls.__pydantic_root_model__:
            put(value, "__pydantic_private__", private if private or self.cls.__private_attributes__ else None)
        return value

    def unset(self, value: Any) -> list[str]:
        """The fields that `exclude_unset` leaves out."""
        given = value.__pydantic_fields_set__
        return [name for name in (*self.keys, *(value.__pydantic_extra__ or ())) if name not in given]


def _record_of(cls: Any) -> Record | None:
    if is_pydantic(cls):
        return Model(cls)
    if issubclass(cls, msgspec.Struct):
        return StructRecord(cls, dict(zip(cls.__struct_fields__, cls.__struct_encode_fields__, strict=True)))
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return TupleRecord(cls, {name: name for name in cls._fields})
    if cls is types.SimpleNamespace:
        return Namespace(cls, {})
    fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else getattr(cls, "__attrs_attrs__", None)
    if fields is None or issubclass(cls, BaseException | dict | list | str | int):
        return None
    return Record(cls, {field.name: field.name for field in fields})


record_of: Callable[[Any], Record | None] = functools.lru_cache(maxsize=1024)(_record_of)


def builtin_base(cls: type) -> Any:
    """The JSON type of which `cls` is a subclass, if all else that an instance holds is in its `__dict__`."""
    builtin = next((base for base in (str, int, float, list, dict) if issubclass(cls, base)), None)
    added = [each for each in cls.__mro__ if each not in (builtin, object) and each.__module__ != "typing"]
    if not added or any(each.__flags__ & _IMMUTABLE_TYPE or vars(each).get("__slots__") for each in added):
        return None
    return builtin


def parts_in(value: Any) -> Mapping[Any, Any]:
    """What a record or a container holds, by name, key or index. Empty for anything else."""
    if record := record_of(type(value)):
        return record.state(value)
    if isinstance(value, Mapping):
        return value
    return dict(enumerate(value)) if isinstance(value, list | tuple | set | frozenset | deque) else {}
