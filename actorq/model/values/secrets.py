"""Finds and replaces the secrets inside a value or an annotation."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from actorq.model.masking import note_revealed
from actorq.model.secret import PLACEHOLDER, is_secret, reveal
from actorq.model.values.classes import field_types, parts_of, unaliased
from actorq.model.values.plain import SCALARS
from actorq.model.values.records import Model, parts_in, record_of

_UNKNOWN = object()


def names_secret(annotation: Any) -> bool:
    """Whether a secret is any part of the annotation."""
    return any(inspect.isclass(part) and get_origin(part) is None and is_secret(part) for part in parts_of(annotation))


def leads_to_secret(annotation: Any, path: Sequence[str]) -> bool:
    """Whether the part of a value at this path of JSON keys is a secret, is inside one, or holds one."""
    annotation = unaliased(annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    cls = origin or annotation
    if not path or not names_secret(annotation):
        return names_secret(annotation)
    if origin in (Union, UnionType, Annotated):
        return any(leads_to_secret(each, path) for each in (arguments[:1] if origin is Annotated else arguments))
    if not inspect.isclass(cls) or is_secret(cls):
        return True
    if fields := field_types(cls):
        keys = record.keys if (record := record_of(cls)) else {}
        return any(leads_to_secret(kind, path[1:]) for name, kind in fields.items() if keys.get(name, name) == path[0])
    if cls is tuple and ... not in arguments:
        arguments = tuple(each for index, each in enumerate(arguments) if str(index) == path[0])
    return any(leads_to_secret(each, path[1:]) for each in arguments)


def secrets_in(value: Any, written: Any = _UNKNOWN) -> Iterator[Any]:
    """Each secret in a value. Given the JSON that it was read from, it leaves out those that are only defaults."""
    cls = type(value)
    if cls in SCALARS:
        return
    if is_secret(cls):
        yield value
        return
    parts, sources = dict(parts_in(value)), list[Any]()
    if written is not _UNKNOWN and (record := record_of(cls)):
        given = record.state_in(written)
        kept = value.__pydantic_fields_set__ if isinstance(record, Model) else given
        parts = {name: each for name, each in parts.items() if name.lstrip("+") in kept}
        sources = [given.get(name) for name in parts]
    elif type(written) in (list, dict):
        sources = list(parts_in(written).values())
    for index, each in enumerate([*parts.values(), *(value if isinstance(value, Mapping) else ())]):
        yield from secrets_in(each, sources[index] if index < len(sources) else _UNKNOWN)


def holds_secret(value: Any, written: Any = _UNKNOWN) -> bool:
    return next(secrets_in(value, written), None) is not None


def note_secrets(value: Any) -> None:
    """Have the running attempt mask all that a secret with this value holds."""
    if is_secret(type(value)):
        note_secrets(reveal(value))
    elif parts := parts_in(value):
        for each in parts.values():
            note_secrets(each)
    else:
        note_revealed(value)


def blanked(value: Any) -> Any:
    """A copy whose secrets hold the placeholder, so that even a serializer that reveals them shows nothing."""

    def blank(secret: Any) -> Any:
        return type(secret)(PLACEHOLDER.encode() if isinstance(reveal(secret), bytes) else PLACEHOLDER)

    return _replaced(value, blank, keep_models=True)


def unwrapped(value: Any) -> Any:
    """A copy with the bare values in place of its secrets, from which an annotation can read them again."""
    return _replaced(value, lambda secret: unwrapped(reveal(secret)), keep_models=False)


def _replaced(value: Any, replace: Callable[[Any], Any], *, keep_models: bool) -> Any:
    cls = type(value)
    if cls in SCALARS:
        return value
    if is_secret(cls):
        return replace(value)
    parts = parts_in(value)
    new = {key: _replaced(each, replace, keep_models=keep_models) for key, each in parts.items()}
    if all(new[key] is each for key, each in parts.items()):
        return value
    if (record := record_of(cls)) is None:
        return new if isinstance(value, Mapping) else list(new.values())
    if keep_models or not isinstance(record, Model):
        return record.build(new)
    if record.cls.__pydantic_root_model__:
        return new["root"]
    return {record.keys.get(name, name[1:]): each for name, each in new.items() if name[0] != "-"}
