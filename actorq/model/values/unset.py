"""Which fields of Pydantic models were set, where there is no annotation or hint to say so."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sized
from typing import Any

from actorq.model.values.plain import SCALARS, equal
from actorq.model.values.records import Model, record_of

# Some of the fields in a value. It is nested as the value's JSON is, with indexes as text, and None at each field.
Fields = dict[str, Any]


def unset_fields(value: Any) -> Fields:
    return _find(value, lambda model, name: name not in model.__pydantic_fields_set__)


def fields_set_to_default(value: Any) -> Fields:
    """The fields that were set, and yet have the same JSON as if they had not been."""
    return _find(value, _is_set_to_default)


def mark_unset(value: Any, fields: Fields) -> None:
    """Make the models in a value that was just read count these fields as not set."""
    for key, owner, name, part in _parts(value):
        if fields.get(key):
            mark_unset(part, fields[key])
        elif key in fields and owner is not None:
            owner.__pydantic_fields_set__.discard(name)


def _is_set_to_default(model: Any, name: str) -> bool:
    field, value = type(model).model_fields[name], vars(model)[name]
    if name not in model.__pydantic_fields_set__ or field.is_required():
        return False
    if field.default_factory is not None:  # It is not called, since it may do more than make an empty container.
        return isinstance(value, Sized) and not len(value)
    return bool(equal(value, field.default))


def _find(value: Any, wanted: Callable[[Any, str], bool]) -> Fields:
    found: Fields = {}
    for key, owner, name, part in _parts(value):
        if owner is not None and wanted(owner, name):
            found[key] = None
        elif type(part) not in SCALARS and (below := _find(part, wanted)):
            found[key] = below
    return found


def _parts(value: Any) -> Iterator[tuple[str, Any, str, Any]]:
    """Each part of a value: its key in the JSON, the model that it is a field of or None, its name, and itself."""
    if record := record_of(type(value)):
        state, model = record.state(value), value if isinstance(record, Model) else None
        if model is not None and model.__pydantic_root_model__:
            yield from _parts(state.get("root"))
        else:
            yield from ((key, model, name, state[name]) for name, key in record.keys.items() if name in state)
    elif isinstance(value, Mapping):
        yield from ((str(key), None, "", each) for key, each in value.items())
    elif isinstance(value, list | tuple | deque):
        yield from ((str(index), None, "", each) for index, each in enumerate(value))
