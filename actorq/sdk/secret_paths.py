"""Where a task's arguments have secrets, in a form that the dispatcher can check without the task's types."""

import inspect
import itertools
from collections.abc import Iterable, Iterator, Mapping
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from actorq.model.secret import is_secret
from actorq.model.values import Codecs
from actorq.model.values.classes import field_types, is_typed_dict, unaliased
from actorq.model.values.records import record_of
from actorq.model.values.secrets import names_secret
from actorq.wire.messages import Provided, SecretPath

# Types that refer to each other give very many paths. Workers find the secrets at the rest.
MOST_PATHS = 100
LONGEST_PATH = 8

_ANY_TYPE = frozenset({"str", "int", "float", "bool", "list", "dict"})
_SCALAR_TYPES = {str: {"str"}, bool: {"bool"}, int: {"int", "float"}, float: {"int", "float"}}

Steps = tuple[str | None, ...]


def secret_paths(types: Mapping[str, Any], codecs: Codecs) -> tuple[SecretPath, ...]:
    """The places in a call's JSON that can only hold a secret or null."""
    paths = ((name, *path) for name, kind in types.items() for path in _paths(kind, codecs))
    return tuple(itertools.islice(paths, MOST_PATHS))


def _paths(annotation: Any, codecs: Codecs, inside: tuple[Any, ...] = ()) -> Iterator[SecretPath]:
    """In a union, a path leaves out the values that another member may take as they are."""
    members = list(_members(annotation)) if len(inside) < LONGEST_PATH and names_secret(annotation) else []
    for member in members:
        if not names_secret(member):
            continue
        tags, rivals = _tell_apart(member, [each for each in members if each is not member])
        for path in _member_paths(member, codecs, inside):
            steps = tuple(step for step in path if not isinstance(step, Provided))
            plain = {name for rival in rivals for name in _plain_types(rival, steps, codecs)}
            if plain != _ANY_TYPE:
                yield tuple(step for step in (tags, *path, Provided(tuple(sorted(plain)))) if step != Provided())


def _member_paths(member: Any, codecs: Codecs, inside: tuple[Any, ...]) -> Iterator[SecretPath]:
    cls = _class_of(member)
    if is_secret(cls):
        yield ()
    elif not (codecs.codec_of(cls) or (cls in inside and field_types(cls))):
        for step, part in _parts(member):
            yield from ((step, *path) for path in _paths(part, codecs, (*inside, cls)))


def _tell_apart(member: Any, others: list[Any]) -> tuple[Provided, list[Any]]:
    """The tags that rule out other members of its union, and the members that are left."""
    tags = []
    for key, own in _tags(member).items() if others else ():
        left = [each for each in others if set(own) & set(_tags(each).get(key, own))]
        if len(left) < len(others):
            tags.append((key, own))
            others = left
    return Provided(tags=tuple(tags)), others


def _tags(member: Any) -> dict[str, tuple[str | int, ...]]:
    """The keys of a record that allow only a few values, with those values."""
    config = getattr(member, "__struct_config__", None)
    if config and config.tag is not None:
        return {"0" if config.array_like else config.tag_field: (config.tag,)}
    literals = ((key, part) for key, part in _parts(member) if get_origin(part) is Literal)
    choices = ((key, tuple(getattr(each, "value", each) for each in get_args(part))) for key, part in literals)
    return {key: each for key, each in choices if key is not None and set(map(type, each)) <= {str, int}}


def _plain_types(annotation: Any, steps: Steps, codecs: Codecs) -> Iterator[str]:
    """The JSON types that the annotation may take at this place without making a secret of them."""
    for member in _members(annotation):
        if is_secret(cls := _class_of(member)):
            continue
        own = _ANY_TYPE if codecs.codec_of(cls) else _json_types(member)
        if not steps or own == _ANY_TYPE:
            yield from own
        elif "dict" in own or ("list" in own and (steps[0] is None or steps[0].isdecimal())):
            for step, part in _parts(member):
                if None in (step, steps[0]) or step == steps[0]:
                    yield from _plain_types(part, steps[1:], codecs)


def _json_types(member: Any) -> frozenset[str]:
    cls = _class_of(member)
    if get_origin(member) is Literal:
        return frozenset(type(getattr(each, "value", each)).__name__ for each in get_args(member)) & _ANY_TYPE
    if cls in _SCALAR_TYPES:
        return frozenset(_SCALAR_TYPES[cls])
    validators = getattr(getattr(cls, "__pydantic_decorators__", None), "model_validators", {}).values()
    if any(each.info.mode != "after" for each in validators) or not _parts(member):
        return _ANY_TYPE
    is_object = issubclass(cls, Mapping) or (field_types(cls) and not _is_array(cls))
    return frozenset({"dict" if is_object else "list"})


def _members(annotation: Any) -> Iterator[Any]:
    """The types other than None that a value may have: the annotation's own, unless that is a union."""
    annotation = unaliased(annotation)
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType, Annotated):
        for each in arguments[:1] if origin is Annotated else arguments:
            yield from _members(each)
    elif getattr(annotation, "__pydantic_root_model__", False):
        yield from _members(field_types(annotation)["root"])
    elif annotation is not NoneType:
        yield annotation


def _parts(member: Any) -> list[tuple[str | None, Any]]:
    """The annotations inside a record or a container, each with its step of a path."""
    cls, arguments = _class_of(member), get_args(member)
    if record_of(cls) or is_typed_dict(cls):
        fields, keys = field_types(cls), record.keys if (record := record_of(cls)) else {}
        if _is_array(cls):
            has_tag = issubclass(cls, msgspec.Struct) and cls.__struct_config__.tag is not None
            return [(str(index), kind) for index, kind in enumerate(fields.values(), int(has_tag))]
        return [(keys.get(name, name), kind) for name, kind in fields.items()]
    if issubclass(cls, Mapping):
        return [(None, arguments[1])] if len(arguments) == 2 else []
    if cls is tuple and ... not in arguments:
        return [(str(index), kind) for index, kind in enumerate(arguments)]
    return [(None, arguments[0])] if issubclass(cls, Iterable) and arguments and arguments[1:] in ((), (...,)) else []


def _is_array(record: Any) -> bool:
    return issubclass(record, tuple) or (issubclass(record, msgspec.Struct) and record.__struct_config__.array_like)


def _class_of(member: Any) -> type:
    cls = get_origin(member) or member
    return cls if inspect.isclass(cls) else object
