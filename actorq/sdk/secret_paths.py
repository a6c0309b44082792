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
from actorq.model.values.encoding import is_pydantic
from actorq.model.values.records import record_of
from actorq.model.values.secrets import names_secret
from actorq.wire.messages import OnlyIf, SecretPath

# Types that refer to each other give very many paths. These limits are for one argument, and workers find the rest.
MOST_PATHS = 100
LONGEST_PATH = 8
MOST_VISITS = 500

_ANY_TYPE = frozenset({"str", "int", "float", "bool", "list", "dict"})
_SCALAR_TYPES = {str: {"str"}, bool: {"bool"}, int: {"int", "float"}, float: {"int", "float"}}

Steps = tuple[str | None, ...]


def secret_paths(types: Mapping[str, Any], codecs: Codecs) -> tuple[SecretPath, ...]:
    """The places in a call's JSON that can only hold a secret or null."""
    found = {name: itertools.islice(_Search(codecs).paths(kind), MOST_PATHS) for name, kind in types.items()}
    return tuple((name, *path) for name, paths in found.items() for path in paths)


class _Search:
    """A walk through one argument's annotation. In doubt it gives no path, since a wrong one buries a valid job."""

    def __init__(self, codecs: Codecs) -> None:
        self._codecs = codecs
        self._visits = itertools.count()

    def paths(self, annotation: Any, inside: tuple[Any, ...] = ()) -> Iterator[SecretPath]:
        """In a union, a path leaves out the values that another member may take as they are."""
        members = list(_members(annotation)) if len(inside) < LONGEST_PATH else []
        for member in members:
            if self._gives_up() or not names_secret(member):
                continue
            condition, rivals = self._tell_apart(member, [each for each in members if each is not member])
            for path in self._member_paths(member, inside):
                steps = tuple(step for step in path if not isinstance(step, OnlyIf))
                plain = {name for rival in rivals for name in self._plain_types(rival, steps)}
                if plain != _ANY_TYPE:
                    yield tuple(step for step in (condition, *path, OnlyIf(tuple(sorted(plain)))) if step != OnlyIf())

    def _gives_up(self) -> bool:
        """Count a visit to a type, and say whether there have been too many."""
        return next(self._visits) >= MOST_VISITS

    def _member_paths(self, member: Any, inside: tuple[Any, ...]) -> Iterator[SecretPath]:
        cls = _class_of(member)
        if is_secret(cls):
            yield ()
        elif (parts := self._parts(member)) and not (cls in inside and field_types(cls)):
            for step, part in parts:
                if names_secret(part):
                    yield from ((step, *path) for path in self.paths(part, (*inside, cls)))

    def _tell_apart(self, member: Any, others: list[Any]) -> tuple[OnlyIf, list[Any]]:
        """A condition that rules out other members of its union, by JSON type or by tag, and those that are left."""
        own_types, typed = self._json_types(member), [(each, self._json_types(each)) for each in others]
        not_types = {name for _, types in typed if not types & own_types for name in types}
        others, tags = [each for each, types in typed if types & own_types], []
        for key, own in self._tags(member).items() if others else ():
            left = [each for each in others if set(own) & set(self._tags(each).get(key, own))]
            if len(left) < len(others):
                tags.append((key, own))
                others = left
        return OnlyIf(tuple(sorted(not_types)), tuple(tags)), others

    def _tags(self, member: Any) -> dict[str, tuple[str | int, ...]]:
        """The keys of a record that allow only a few values, with those values."""
        config = getattr(member, "__struct_config__", None)
        if config and config.tag is not None and not self._codecs.codec_of(member):
            return {"0" if config.array_like else config.tag_field: (config.tag,)}
        literals = ((key, part) for key, part in self._parts(member) if get_origin(part) is Literal)
        choices = ((key, _literal_values(part)) for key, part in literals)
        return {key: each for key, each in choices if key is not None and set(map(type, each)) <= {str, int}}

    def _plain_types(self, annotation: Any, steps: Steps) -> Iterator[str]:
        """The JSON types that the annotation may take at this place without making a secret of them."""
        for member in _members(annotation):
            if is_secret(cls := _class_of(member)):
                continue
            own = _ANY_TYPE if self._gives_up() else self._json_types(member)
            if not steps or own == _ANY_TYPE:
                yield from own
            elif "dict" in own and field_types(cls) and (steps[0] is None or _takes_other_keys(cls)):
                yield from _ANY_TYPE
            elif "dict" in own or ("list" in own and (steps[0] is None or steps[0].isdecimal())):
                for step, part in self._parts(member):
                    if None in (step, steps[0]) or step == steps[0]:
                        yield from self._plain_types(part, steps[1:])

    def _json_types(self, member: Any) -> frozenset[str]:
        cls = _class_of(member)
        if get_origin(member) is Literal:
            return frozenset(type(each).__name__ for each in _literal_values(member)) & _ANY_TYPE
        if cls in _SCALAR_TYPES:
            return frozenset(_SCALAR_TYPES[cls])
        validators = getattr(getattr(cls, "__pydantic_decorators__", None), "model_validators", {}).values()
        if any(each.info.mode != "after" for each in validators) or not self._parts(member):
            return _ANY_TYPE
        is_object = issubclass(cls, Mapping) or (field_types(cls) and not _is_array(cls))
        return frozenset({"dict" if is_object else "list"})

    def _parts(self, member: Any) -> list[tuple[str | None, Any]]:
        """Only its codec knows the JSON of a class that has one."""
        return [] if self._codecs.codec_of(_class_of(member)) else _declared_parts(member)


def _takes_other_keys(record: Any) -> bool:
    """Whether it is a Pydantic model that keeps keys other than those that it writes."""
    if not is_pydantic(record):
        return False
    aliased = (each.validation_alias or each.serialization_alias for each in record.model_fields.values())
    return record.model_config.get("extra") == "allow" or any(aliased)


def _literal_values(literal: Any) -> tuple[Any, ...]:
    return tuple(getattr(each, "value", each) for each in get_args(literal))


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


def _declared_parts(member: Any) -> list[tuple[str | None, Any]]:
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
