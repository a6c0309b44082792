"""Makes samples of a type with every field set, and tells what a value means in JSON."""

import itertools
from datetime import UTC, datetime

import msgspec
from msgspec import inspect as types


class Sampler:
    """No two fields get the same value, so that a swap shows."""

    def __init__(self, variant):
        self.widest = 2
        self._variant = variant
        self._numbers = itertools.count(100 * variant + 2)

    def make(self, kind):
        number = next(self._numbers)
        match kind:
            case types.StructType() | types.NamedTupleType():
                return kind.cls(**{field.name: self.make(field.type) for field in kind.fields})
            case types.UnionType():
                return self.make(self._choose(kind.types))
            case types.LiteralType():
                return self._choose(kind.values)
            case types.TupleType():
                return tuple(map(self.make, kind.item_types))
            case types.CollectionType():
                return [self.make(kind.item_type)]
            case types.DictType():
                return {self.make(kind.key_type): self.make(kind.value_type)}
        return {
            types.NoneType: None,
            types.BoolType: (number + self._variant) % 2 == 0,
            types.IntType: number,
            types.FloatType: number + 0.5,
            types.StrType: f"é{number}",
            types.AnyType: number,
            types.BytesType: b"%d" % number,
            types.ByteArrayType: bytearray(b"%d" % number),
            types.DateTimeType: datetime.fromtimestamp(number, UTC),
        }[type(kind)]

    def _choose(self, choices):
        self.widest = max(self.widest, len(choices))
        return choices[self._variant % len(choices)]


def samples(cls):
    """As many as its widest union or literal has choices."""
    made, wanted = [], 1
    while len(made) < wanted:
        sampler = Sampler(len(made))
        made.append(sampler.make(types.type_info(cls)))
        wanted = max(wanted, sampler.widest)
    return made


def meaning(value):
    """With fields by name, since the bytes have only their order."""
    if isinstance(value, msgspec.Struct):
        return meaning(msgspec.structs.asdict(value))
    if isinstance(value, dict):
        return {str(key): meaning(item) for key, item in value.items()}
    return list(map(meaning, value)) if isinstance(value, list | tuple) else msgspec.to_builtins(value)


def as_known_to(saved, found):
    """`found` without the fields that have been added since."""
    if isinstance(saved, dict) and isinstance(found, dict):
        return {key: as_known_to(saved[key], item) for key, item in found.items() if key in saved}
    if isinstance(saved, list) and isinstance(found, list) and len(saved) == len(found):
        return list(map(as_known_to, saved, found))
    return found
