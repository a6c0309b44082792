"""Hints record what JSON loses. They turn the value that is read from JSON, the `base`, back into the original.

A hint is None if the two are already the same. Otherwise it is a list that starts with a word:

    ["=", json, hint]                       start from this JSON instead of the base
    ["int"], ["float"]                      convert the base
    [leaf, *details]                        read the base as a leaf of `kinds.py`, or with a codec
    [sequence, items, maxlen]               a list, tuple, set, frozenset or deque
    [mapping, keys, values, factory]        a dict or one of its relatives
    ["record", class, {field: hint}, unset] a record; of the base's own class if `class` is None
    ["absent"]                              as a field's hint: the record has no such attribute
    ["enum", class, member]                 a member by name, or flags by value
    ["subclass", class, hint, attributes]   an instance of a subclass of str, int, float, list or dict
    ["actorq.secret", class, json, hint]    a secret, with what it holds; hints that have one are encrypted

`items`, `keys` and `values` are None, or [hint] for every item, or [hint, hint, ..., [each item's index in those]].
Hints are stored with jobs, so a word never changes its meaning.
"""

import collections
import contextlib
import enum
import functools
import importlib
import marshal
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import msgspec

from actorq.model.secret import Secret, is_secret, reveal
from actorq.model.values.classes import Classes, UnknownClass
from actorq.model.values.encoding import encode
from actorq.model.values.kinds import FACTORIES, LEAVES_BY_NAME, MAPPINGS, SEQUENCES, Leaf, builtin_leaf, unproxied
from actorq.model.values.plain import JSON_TYPES, SCALARS, equal
from actorq.model.values.records import Model, Record, State, builtin_base, record_of
from actorq.model.values.refusals import Refused, class_key, unsupported
from actorq.model.values.secrets import blanked, note_secrets
from actorq.model.values.writing import Codecs, as_base

Hint = list[Any] | None
_Method = Callable[[Any, Any], Hint]

SECRET = "actorq.secret"
# The classes of secrets that any hint may name, and their modules.
_SECRET_CLASSES = {"actorq.Secret": "actorq.model.secret"}
_SECRET_CLASSES |= {f"pydantic.{name}": "pydantic" for name in ("Secret", "SecretStr", "SecretBytes")}
_MISSING = object()
_ABSENT = ["absent"]
_BY_NAME = {name: cls for cls, name in FACTORIES.items()}


class Differ:
    """Finds the hint for a value. It compares types and hidden state, which `==` overlooks."""

    def __init__(self, codecs: Codecs, classes: Classes, *, reads_bytes: bool) -> None:
        self._codecs, self._classes, self._reads_bytes = codecs, classes, reads_bytes
        self._method_for: Callable[[Any], _Method] = functools.lru_cache(maxsize=256)(self._choose_method)

    def diff(self, given: Any, base: Any) -> Hint:
        return self._method_for(type(given))(given, base)

    def _choose_method(self, cls: type) -> _Method:
        if cls in SCALARS:
            return self._scalar
        if codec := self._codecs.codec_of(cls):
            return functools.partial(self._coded, codec)
        if is_secret(cls):
            return self._secret
        if cls in SEQUENCES or cls in MAPPINGS:
            return self._sequence if cls in SEQUENCES else self._mapping
        if record := record_of(cls):
            return functools.partial(self._record, record)
        if leaf := builtin_leaf(cls):
            return functools.partial(self._leaf, leaf)
        return self._other

    def _are_same(self, given: Any, base: Any) -> bool:
        """A quick test for containers of built-in values, or of records of those. False only means "look closer"."""
        if self._reads_bytes:  # To marshal, bytes, a bytearray and an array are all the same.
            return False
        if type(given) is list and given and (record := record_of(type(given[0]))):
            if type(base) is not list or {*map(type, given), *map(type, base)} != {record.cls}:
                return False
            if isinstance(record, Model) and not record.same_fields_set(given, base):
                return False
            given, base = record.states(given), record.states(base)
        try:
            # Unlike `==`, these bytes tell types apart. Version 2 is the last that ignores which objects are shared.
            return marshal.dumps(given, 2) == marshal.dumps(base, 2)
        except ValueError:
            return False

    def _other(self, given: Any, base: Any) -> Hint:
        cls = type(given)
        if given is base or cls is msgspec.Raw:
            return None
        if isinstance(given, enum.Enum):
            return ["enum", self._classes.name(cls), given.value if isinstance(given, enum.Flag) else given.name]
        if (real := unproxied(given)) is not given:
            return self.diff(real, base)
        if type(base) is cls and equal(given, base):
            builtin = builtin_base(cls)
            if builtin is None:  # A type that only Pydantic knows how to read.
                return None
            is_same = self.diff(_contents(given, builtin), _contents(base, builtin)) is None
            if is_same and equal(_attributes(given), _attributes(base)):
                return None
        return self._subclass(given, base)

    def _scalar(self, given: Any, base: Any) -> Hint:
        cls, other = type(given), type(base)
        if cls is other and given == base and (cls is not float or given or str(given) == str(base)):
            return None
        if cls is int and ((other is float and given == base) or (other is str and str(given) == base)):
            return ["int"]
        if cls is float and not math.isfinite(given):
            return ["=", str(given), ["float"]]
        return ["=", self._codecs.as_json(given), None]

    def _leaf(self, leaf: Leaf, given: Any, base: Any) -> Hint:
        written, details = leaf.write(given), leaf.details(given)
        hint = [leaf.name, *details]
        if type(base) is type(given) and leaf.write(base) == written:
            return None if leaf.details(base) == details else hint
        return hint if type(base) is type(written) and base == written else ["=", written, hint]

    def _secret(self, given: Any, base: Any) -> Hint:
        cls, value = type(given), reveal(given)
        name = class_key(cls) if class_key(cls) in _SECRET_CLASSES else self._classes.name(cls)
        try:
            written = self._codecs.as_json(blanked(value))
            return [SECRET, name, written, self.diff(value, written)]
        except Refused as refused:
            refused.path = ""  # The keys on the way to the part at fault are secret too.
            raise

    def _coded(self, codec: Leaf, given: Any, base: Any) -> Hint:
        written = codec.write(given)
        is_read = type(base) is type(given) and codec.write(base) == written
        copy = base if is_read else codec.read(written)
        comparable = any("__eq__" in vars(each) for each in type(given).__mro__[:-1])
        if type(copy) is not type(given) or (comparable and equal(given, copy) is False):
            name = type(given).__name__
            raise Refused(
                f"is not the same {name} after its codec has encoded and decoded it",
                f"Register a codec for {name} whose decode undoes its encode.",
            )
        if is_read:
            return None
        return [codec.name] if type(base) is type(written) and base == written else ["=", written, [codec.name]]

    def _sequence(self, given: Any, base: Any) -> Hint:
        cls = type(given)
        if type(base) in (set, frozenset):  # A reader's set has another order, so its items cannot be numbered.
            if cls in (set, frozenset) and given == base:
                twins = {each: each for each in base}
                if self._items(given, [twins[each] for each in given]) is None:
                    return None if cls is type(base) else [SEQUENCES[cls], None]
        elif type(base) in SEQUENCES and len(base) == len(given):
            if self._are_same(given, base):
                return None
            hint = [SEQUENCES[cls], self._items(given, base)]
            if cls is collections.deque and (given.maxlen is not None or getattr(base, "maxlen", None) is not None):
                return [*hint, given.maxlen]
            return None if hint[1] is None and cls is type(base) else hint
        written = self._codecs.as_json(list(given))
        return ["=", written, self._sequence(given, written)]

    def _mapping(self, given: Any, base: Any) -> Hint:
        cls = type(given)
        if type(base) not in MAPPINGS or len(base) != len(given):
            written = self._codecs.as_json(dict(given))
            if len(written) != len(given):  # Two keys have the same text, as 1 and "1" do.
                written = dict.fromkeys(map(str, range(len(given))))
            return ["=", written, self._mapping(given, written)]
        if self._are_same(given, base):
            return None
        keys, items = self._items(given, base, given), self._items(given.values(), base.values(), given)
        factory = getattr(given, "default_factory", None)
        if keys is None and items is None and cls is type(base) and factory is getattr(base, "default_factory", None):
            return None
        if factory is not None and factory not in FACTORIES:
            raise Refused("is a defaultdict whose factory is not a built-in type", "Convert it with dict(...).")
        return [MAPPINGS[cls], keys, items, *([] if factory is None else [FACTORIES[factory]])]

    def _items(self, given: Collection[Any], base: Collection[Any], keys: Collection[Any] = ()) -> Hint:
        found: dict[int, Hint] = {}
        for index, (each, other) in enumerate(zip(given, base, strict=True)):
            cls = type(each)
            if cls is type(other) and cls in SCALARS and each == other and (each or cls is not float):
                continue
            try:
                if (hint := self.diff(each, other)) is not None:
                    found[index] = hint
            except Refused as refused:
                raise refused.in_item(list(keys)[index] if keys else index) from None
        if not found:
            return None
        distinct: dict[bytes, int] = {}
        indexes = [distinct.setdefault(encode(found.get(index)), len(distinct)) for index in range(len(given))]
        return [*map(msgspec.Raw, distinct), *([indexes] if len(distinct) > 1 else [])]

    def _record(self, record: Record, given: Any, base: Any) -> Hint:
        same_class = type(base) is record.cls
        name = None if same_class else self._classes.name(record.cls)
        state, other_state = record.state(given), record.state(base) if same_class else _state_of(base, record)
        fields: dict[str, Hint] = {}
        for field, each in state.items():
            cls, other = type(each), other_state.get(field, _MISSING)
            if cls is type(other) and cls in SCALARS and each == other and (each or cls is not float):
                continue
            try:
                if (hint := self.diff(each, other)) is not None:
                    fields[field] = hint
            except Refused as refused:
                # An attribute that is no field, such as a lock, and that the reader's constructor makes too.
                if not (same_class and cls is type(other) and field not in record.keys and field[0] not in "+-"):
                    raise refused.in_field(field) from None
        if not same_class or state.keys() != other_state.keys():
            fields |= {field: _ABSENT for field in (*other_state, *record.keys) if field not in state}
        if not isinstance(record, Model):
            return ["record", name, fields] if fields or name else None
        if same_class and given.__pydantic_fields_set__ == base.__pydantic_fields_set__:
            return ["record", None, fields] if fields else None
        return ["record", name, fields, record.unset(given)]

    def _subclass(self, given: Any, base: Any) -> Hint:
        cls = type(given)
        builtin = builtin_base(cls)
        if builtin is None:
            raise unsupported(given)
        name = self._classes.name(cls)
        try:
            attributes = self.diff(_attributes(given), {})
        except (Refused, RecursionError):
            raise unsupported(given) from None
        return ["subclass", name, self.diff(_contents(given, builtin), base), attributes]


class Restorer:
    """Applies hints. Without `classes`, a value whose class or library is not loaded stays JSON."""

    def __init__(self, codecs: Codecs, classes: Classes | None) -> None:
        self._codecs, self._classes = codecs, classes

    def restore(self, hint: Hint, base: Any) -> Any:
        if hint is None:
            return base
        word, *rest = hint
        if word == "=":
            return self.restore(rest[1], rest[0])
        if word == SECRET:
            return self._secret(*rest)
        if word == "record" and self._classes is None and isinstance(base, dict):
            secret = {field: each for field, each in rest[1].items() if has_secret(encode(each))}
            return base | {field: self.restore(each, base.get(field)) for field, each in secret.items()}
        if word in ("record", "enum", "subclass"):
            return base if self._classes is None else self._instance(self._classes, word, base, *rest)
        if leaf := LEAVES_BY_NAME.get(word) or self._codecs.by_name.get(word):
            try:
                return leaf.read(base if type(base) in JSON_TYPES else leaf.write(base), *rest)
            except ImportError:
                pass
        elif word in ("int", "float"):
            return _BY_NAME[word](base)
        elif (cls := _BY_NAME.get(word)) in SEQUENCES:
            items = self._items(rest[0], base)
            if self._classes is None and cls in (set, frozenset) and any(type(each) in (dict, list) for each in items):
                return items
            return collections.deque(items, *rest[1:]) if cls is collections.deque else cls(items)
        elif cls in MAPPINGS:
            pairs = dict(zip(self._items(rest[0], base), self._items(rest[1], base.values()), strict=True))
            if cls is collections.defaultdict:
                return cls(_BY_NAME[rest[2]] if rest[2:] else None, pairs)
            return cls(pairs)
        if self._classes is None:
            return base
        raise UnknownClass(word.removeprefix("codec "))

    def _secret(self, name: str, written: Any, hint: Hint) -> Any:
        cls: Any = Secret
        if name in _SECRET_CLASSES:
            with contextlib.suppress(ImportError):
                cls = getattr(importlib.import_module(_SECRET_CLASSES[name]), name.partition(".")[2])
        elif self._classes is not None and not is_secret(cls := self._classes.find(name)):
            raise UnknownClass(name)
        note_secrets(value := self.restore(hint, written))
        return cls(value)

    def _items(self, hints: Hint, base: Collection[Any]) -> list[Any]:
        if hints is None:
            return list(base)
        if len(hints) == 1:
            return [self.restore(hints[0], each) for each in base]
        return [self.restore(hints[index], each) for index, each in zip(hints[-1], base, strict=True)]

    def _instance(self, classes: Classes, word: str, base: Any, name: str | None, *rest: Any) -> Any:
        cls: Any = type(base) if name is None else classes.find(name)
        if word == "record" and (record := record_of(cls)):
            return self._record(record, base, *rest)
        if word == "enum" and issubclass(cls, enum.Flag):
            return cls(rest[0])
        if word == "enum" and issubclass(cls, enum.Enum) and rest[0] in cls.__members__:
            return cls.__members__[rest[0]]
        if word == "subclass" and (builtin := builtin_base(cls)):
            inner = self.restore(rest[0], base)
            value = builtin.__new__(cls, inner)
            if builtin not in SCALARS:
                builtin.__init__(value, inner)
            if rest[1] is not None:
                vars(value).update(self.restore(rest[1], {}))
            return value
        raise UnknownClass(name or "record")

    def _record(self, record: Record, base: Any, fields: Mapping[str, Hint], unset: list[str] | None = None) -> Any:
        same_class = type(base) is record.cls
        value = base
        if fields or not same_class:
            state = dict(record.state(base) if same_class else _state_of(base, record))
            for field, hint in fields.items():
                if hint == _ABSENT:
                    state.pop(field, None)
                elif field in state or (hint and hint[0] in ("=", "record", "enum", "subclass", SECRET)):
                    state[field] = self.restore(hint, state.get(field))
            if not same_class and record.keys.keys() - state.keys() - fields.keys():
                raise UnknownClass(record.cls.__qualname__)
            value = record.build(state)
            if same_class and unset is None and isinstance(record, Model):
                object.__setattr__(value, "__pydantic_fields_set__", base.__pydantic_fields_set__)
        if unset is not None and isinstance(record, Model):
            given = {*record.keys, *(value.__pydantic_extra__ or ())}.difference(unset)
            object.__setattr__(value, "__pydantic_fields_set__", given)
        return value


def has_secret(hints: bytes) -> bool:
    """Whether these unencrypted hints hold a secret."""
    return b'["actorq.secret",' in hints


def adds_data(hints: bytes) -> bool:
    """Whether these hints may hold data that the JSON beside them lacks."""
    return any(word in hints for word in (b'["=",', b'["enum",', b'["record","'))


def _contents(value: Any, builtin: type) -> Any:
    """What an instance of a subclass holds, as the built-in type itself."""
    if builtin in SCALARS:
        return as_base(value, builtin)
    return dict(dict.items(value)) if builtin is dict else list.copy(value)


def _attributes(value: Any) -> dict[str, Any]:
    return dict(getattr(value, "__dict__", {}))


def _state_of(base: Any, record: Record) -> State:
    """The fields that the base supplies, to build a record of another class."""
    other = record_of(type(base))
    return other.state(base) if other else {} if base is _MISSING else record.state_in(base)
