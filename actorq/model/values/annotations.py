"""Reads JSON by an annotation, validating it, and checks a value against an annotation.

msgspec does the reading. The parts of an annotation that it cannot read are replaced by classes that it takes for
custom types, and so hands back to a function here.
"""

import collections.abc
import contextlib
import enum
import functools
import importlib
import inspect
from collections.abc import Callable, Iterator
from datetime import date, datetime
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import msgspec

from actorq.model.secret import PLACEHOLDER, Secret, is_secret, reveal
from actorq.model.values.classes import field_types, is_typed_dict, parts_of, unaliased
from actorq.model.values.encoding import CODEC_ERRORS, encode, is_pydantic, validate
from actorq.model.values.kinds import MAPPINGS, SEQUENCES, builtin_leaf, real_class, unproxied
from actorq.model.values.records import builtin_base, record_of
from actorq.model.values.refusals import UnknownType, advice
from actorq.model.values.secrets import unwrapped
from actorq.model.values.writing import Codecs

Read = Callable[[Any], Any]

# Subclasses whose JSON is not valid for their base.
NO_SUBSTITUTES = ((bool, int), (datetime, date))


class _Custom(type):
    """The metaclass of a stand-in for an annotation that msgspec cannot read. `read` takes JSON text."""

    read: Read

    def __instancecheck__(cls, instance: object) -> bool:
        return True  # msgspec checks what the function returned.


class Readers:
    """Makes the functions that read JSON text. Raises UnknownType for an annotation with no JSON form."""

    def __init__(self, codecs: Codecs) -> None:
        self._codecs = codecs
        # By id, since not every annotation can be hashed. Each entry holds its annotation, so the id is not reused.
        self._readers: dict[int, tuple[Any, Read]] = {}
        self._replaced: dict[int, tuple[Any, _Custom]] = {}
        self._field_types = functools.cache(field_types)

    def reader(self, annotation: Any) -> Read:
        if id(annotation) not in self._readers:
            readable = self.readable(annotation)
            read = readable.read if isinstance(readable, _Custom) else self.decoder(readable)
            self._readers[id(annotation)] = annotation, read
        return self._readers[id(annotation)][1]

    def decoder(self, readable: Any) -> Read:
        return msgspec.json.Decoder(readable, dec_hook=self._read_custom).decode

    def readable(self, annotation: Any) -> Any:
        """An annotation that `decoder` can read, and that gives the same values."""
        if id(annotation) in self._replaced:
            return self._replaced[id(annotation)][1]
        if self._is_native(annotation):
            return annotation
        custom = _Custom("Custom", (), {})
        self._replaced[id(annotation)] = annotation, custom  # Before its parts, which may lead back to it.
        try:
            custom.read = self._make_reader(annotation)
        except BaseException:
            del self._replaced[id(annotation)]
            raise
        return custom

    def _read_custom(self, kind: Any, value: Any) -> Any:
        if kind is object:
            return value
        read = kind.read if isinstance(kind, _Custom) else self.reader(kind)
        return read(encode(value))

    def _is_native(self, annotation: Any) -> bool:
        """Whether msgspec can read it, given only a function for each Pydantic model inside it."""
        parts = list(parts_of(annotation, into_models=False))
        classes = filter(inspect.isclass, parts)
        if any(map(_is_constraint, parts)) or any(self._codecs.codec_of(c) or real_class(c) is not c for c in classes):
            return False
        try:
            msgspec.json.Decoder(annotation)
        except TypeError:
            return False
        customs = [part.cls for part in msgspec_parts(annotation) if isinstance(part, msgspec.inspect.CustomType)]
        return not is_pydantic(annotation) and all(cls is object or is_pydantic(cls) for cls in customs)

    def _make_reader(self, annotation: Any) -> Read:
        if type(annotation).__name__ == "TypeAliasType" and annotation.__module__ == "pydantic.types":
            return _pydantic_reader(annotation)  # As JsonValue, whose definition only Pydantic can resolve.
        annotation = unaliased(annotation)
        origin, arguments = get_origin(annotation), get_args(annotation)
        cls: Any = origin or annotation
        if origin is Annotated:
            if any(map(_is_constraint, arguments[1:])):
                return _pydantic_reader(annotation)
            return self._annotated_reader(*arguments)
        if origin in (Union, UnionType):
            members = [self.decoder(self.readable(each)) for each in arguments]
            return functools.partial(self._read_union, members, arguments[1:] == (NoneType,))
        if origin is Literal:
            return functools.partial(_read_choice, [(self._codecs.as_json(each), each) for each in arguments])
        if not issubclass(type(cls), type):
            raise UnknownType(f"{annotation} has no JSON form. Use JSON types, a dataclass or a Pydantic model.")
        if codec := self._codecs.codec_of(cls):
            return lambda written: codec.read(msgspec.json.decode(written))
        if is_pydantic(cls):
            return functools.partial(validate, cls.__name__, cls.model_validate_json)
        if issubclass(cls, Secret):
            return functools.partial(_read_secret, cls, self.reader(arguments[0] if arguments else Any))
        if {"__get_pydantic_core_schema__", "__pydantic_validator__"} & set(dir(cls)):
            return _pydantic_reader(annotation)
        if self._is_native(annotation):
            return self.decoder(annotation)
        if issubclass(cls, enum.Enum):
            return functools.partial(_read_choice, [(self._codecs.as_json(each), each) for each in cls])
        if record_of(cls) or is_typed_dict(cls):
            return self._record_reader(cls)
        if leaf := builtin_leaf(cls):
            is_sized = leaf.name == "numpy" and cls.__name__[-1].isdigit()  # As float32 is, and floating is not.
            read = (lambda value: cls(leaf.read(value))) if is_sized else leaf.read
            return functools.partial(_read_leaf, cls.__name__, read)
        if real_class(cls) is not cls:
            return self.reader(real_class(cls))
        return self._container_reader(cls, arguments)

    def _annotated_reader(self, annotation: Any, *metadata: Any) -> Read:
        read, cls = self.reader(annotation), get_origin(annotation)
        if cls not in SEQUENCES and cls not in MAPPINGS:
            return read
        # msgspec puts no limits on a custom type, so its length is checked apart.
        check = self.decoder(Annotated[list if cls in SEQUENCES else dict, *metadata])
        return lambda written: (check(written), read(written))[1]

    def _container_reader(self, cls: Any, arguments: tuple[Any, ...]) -> Read:
        parts = tuple(each if each is ... or type(each) is list else self.readable(each) for each in arguments)
        is_abstract = cls.__module__ == "collections.abc"
        if cls is tuple:
            return self.decoder(cls[parts])
        if cls in MAPPINGS or (is_abstract and issubclass(dict, cls) and len(parts) == 2):
            key, item = (*parts, Any, Any)[:2]
            read = self.decoder(dict[key, item])  # type: ignore[valid-type]
            if cls is collections.defaultdict:
                return lambda written: cls(None, read(written))
            return read if is_abstract else lambda written: cls(read(written))
        if cls in SEQUENCES or (is_abstract and (issubclass(list, cls) or issubclass(set, cls))):
            read = self.decoder(list[parts[0] if parts else Any])  # type: ignore[misc]
            make = cls if not is_abstract else list if issubclass(list, cls) else set
            return lambda written: make(read(written))
        if base := builtin_base(cls):
            read = self.decoder(base)
            return lambda written: cls(read(written))
        raise UnknownType(f"{cls.__name__} has no JSON form. {advice(cls)}")

    def _record_reader(self, cls: Any) -> Read:
        """Read the fields into a Struct with the same layout, and call the class with them."""
        record, types = record_of(cls), self._field_types(cls)
        if record is not None and not record.keys:
            return lambda written: cls(**msgspec.json.decode(written, type=dict[str, Any]))
        keys = record.keys if record else {name: name for name in types}
        required = getattr(cls, "__required_keys__", ())
        fields = [
            (f"field{index}", self.readable(kind), msgspec.NODEFAULT if name in required else msgspec.UNSET)
            for index, (name, kind) in enumerate(types.items())
        ]
        config = getattr(cls, "__struct_config__", None)
        layout = {name: getattr(config, name, None) for name in ("tag", "tag_field")}
        layout["array_like"] = issubclass(cls, tuple) or getattr(config, "array_like", False)
        rename = {field[0]: keys[name] for field, name in zip(fields, types, strict=True)}
        read = self.decoder(msgspec.defstruct(cls.__name__, fields, kw_only=True, rename=rename, **layout))  # type: ignore[arg-type]
        computed = {name for name, each in getattr(cls, "__dataclass_fields__", {}).items() if not each.init}

        def read_record(written: bytes) -> Any:
            found = zip(types, msgspec.structs.astuple(read(written)), strict=True)
            return cls(**{name: each for name, each in found if each is not msgspec.UNSET and name not in computed})

        return read_record

    def _read_union(self, members: list[Read], is_optional: bool, written: bytes) -> Any:
        """Read JSON as the first member of a union that keeps all its keys, or else as the first that accepts it."""
        value, errors, found = msgspec.json.decode(written), [], []
        for read in members:
            try:
                found.append(read(written))
            except CODEC_ERRORS as error:
                errors.append(error)
                continue
            if not isinstance(value, dict):
                return found[-1]
            with contextlib.suppress(*CODEC_ERRORS):
                if value.keys() <= set(self._codecs.as_json(found[-1])):
                    return found[-1]
        if found:
            return found[0]
        raise errors[0] if is_optional else ValueError("Expected one of the types in the union")

    def conforms(self, value: Any, annotation: Any) -> bool:
        """Whether a value is what the annotation asks for, whether or not its JSON shows that."""
        if type(value) is annotation and (is_pydantic(annotation) or not record_of(annotation)):
            return True
        annotation = unaliased(annotation)
        origin, arguments = get_origin(annotation), get_args(annotation)
        cls: Any = origin or annotation
        if annotation is Any:
            return True
        if origin is Annotated:
            return self.conforms(value, arguments[0]) and self._meets_constraints(value, annotation)
        if origin in (Union, UnionType):
            return any(self.conforms(value, each) for each in arguments)
        if origin is Literal:
            return any(type(value) is type(each) and value == each for each in arguments)
        value = unproxied(value)
        if is_typed_dict(cls):
            is_complete = isinstance(value, dict) and cls.__required_keys__ <= value.keys()
            return is_complete and self._fields_conform(value, cls)
        if cls in (int, float, bool) and type(value).__module__ == "numpy" and value.shape == ():
            value = value.item()
        if (type(value), cls) in NO_SUBSTITUTES or not inspect.isclass(cls):
            return False
        if not isinstance(value, cls):
            return (cls is float and type(value) is int) or (type(value) is str and self._accepts_text(cls, value))
        if is_pydantic(cls) or self._codecs.codec_of(cls):
            return True
        if is_secret(cls):
            return not arguments or self.conforms(reveal(value), arguments[0])
        if record := record_of(type(value)):
            return self._fields_conform(record.state(value), cls)
        return not arguments or self._items_conform(value, cls, arguments)

    def _accepts_text(self, cls: type, text: str) -> bool:
        """Whether the class is only a check that Pydantic runs on a str, as `EmailStr` is, and this text passes."""
        try:
            return hasattr(cls, "__get_pydantic_core_schema__") and type(self.reader(cls)(encode(text))) is str
        except CODEC_ERRORS:
            return False

    def _meets_constraints(self, value: Any, annotation: Any) -> bool:
        if not any(_is_constraint(each) or isinstance(each, msgspec.Meta) for each in annotation.__metadata__):
            return True
        if is_pydantic(type(value)):
            return True
        try:
            self.reader(annotation)(self._codecs.write(unwrapped(value)))
        except CODEC_ERRORS:
            return False
        return True

    def _fields_conform(self, state: dict[str, Any], cls: Any) -> bool:
        return all(self.conforms(state[name], kind) for name, kind in self._field_types(cls).items() if name in state)

    def _items_conform(self, value: Any, cls: Any, arguments: tuple[Any, ...]) -> bool:
        if cls is tuple and arguments[-1] is not ...:
            return len(value) == len(arguments) and all(map(self.conforms, value, arguments))
        if len(arguments) == 2 and isinstance(value, collections.abc.Mapping):
            return all(all(map(self.conforms, pair, arguments)) for pair in value.items())
        if type(value) in SEQUENCES or type(value) in MAPPINGS:
            return all(self.conforms(each, arguments[0]) for each in value)
        return True


def _is_constraint(part: Any) -> bool:
    """Whether it is an annotation's metadata that Pydantic acts on, such as `Field(gt=0)`."""
    package = type(part).__module__.partition(".")[0]
    return not inspect.isclass(part) and package in ("pydantic", "annotated_types")


def _pydantic_reader(annotation: Any) -> Read:
    try:
        adapter = importlib.import_module("pydantic").TypeAdapter(annotation)
    except (ImportError, TypeError, RuntimeError):
        raise UnknownType(
            f"Pydantic cannot check {annotation}. Install it, or take the constraint off the annotation."
        ) from None
    return functools.partial(validate, "", adapter.validate_json)


def _read_secret(cls: Any, read: Read, written: bytes) -> Any:
    return cls(PLACEHOLDER if bytes(written) == encode(PLACEHOLDER) else read(written))


def _read_choice(choices: list[tuple[Any, Any]], written: bytes) -> Any:
    value = msgspec.json.decode(written)
    for as_json, choice in choices:
        if type(value) is type(as_json) and value == as_json:
            return choice
    raise ValueError("Expected one of the values that the type allows")


def _read_leaf(name: str, read: Read, written: bytes) -> Any:
    try:
        return read(msgspec.json.decode(written))
    except Exception:  # Its own message may quote the value.
        raise ValueError(f"Expected `{name}`") from None


def msgspec_parts(annotation: Any) -> Iterator[Any]:
    """Every type that msgspec finds inside this one, at any depth."""
    pending: list[Any] = [msgspec.inspect.type_info(annotation)]
    seen = set()
    for info in pending:
        if id(info) not in seen:
            seen.add(id(info))
            yield info
            if isinstance(info, msgspec.inspect.Type | msgspec.inspect.Field):
                pending += msgspec.structs.astuple(info)
            elif isinstance(info, tuple):
                pending += info
