"""Any supported value as JSON, with the codecs that an app or a client has registered."""

import enum
from collections.abc import Callable, Mapping
from typing import Any

import msgspec

from actorq.model.errors import ConfigError
from actorq.model.secret import PLACEHOLDER, is_secret
from actorq.model.values.encoding import CODEC_ERRORS, encode, is_pydantic, write_model
from actorq.model.values.kinds import MAPPINGS, SEQUENCES, Leaf, builtin_leaf, unproxied
from actorq.model.values.plain import JSON_TYPES, SCALARS
from actorq.model.values.records import record_of
from actorq.model.values.refusals import Refused, unsupported
from actorq.model.values.secrets import holds_secret


class Codecs:
    """The codecs of one app or client, and the encoder that uses them."""

    def __init__(self) -> None:
        self.by_name: dict[str, Leaf] = {}
        self._by_class: dict[type, Leaf] = {}
        self._encode = msgspec.json.Encoder(enc_hook=self._write_unknown).encode
        self._encode_sorted = msgspec.json.Encoder(enc_hook=self._write_sorted, order="deterministic").encode

    def add(self, cls: type, encode: Callable[[Any], Any], decode: Callable[[Any], Any]) -> None:
        if not isinstance(cls, type) or cls in JSON_TYPES or cls is object or not all(map(callable, (encode, decode))):
            raise ConfigError(
                "A codec takes a class that JSON lacks and two functions, "
                "as in codec(Money, encode=str, decode=Money.parse)."
            )
        name = f"codec {cls.__qualname__}"  # Without its module, which is `__main__` in a script and not in a worker.
        if name in self.by_name:
            raise ConfigError(f"There is already a codec for a class named {cls.__qualname__}. Register only one.")

        def run(step: str, function: Callable[[Any], Any], value: Any) -> Any:
            try:
                return function(value)
            except Exception as error:
                problem = f"made the {step} function of the codec for {cls.__name__} raise {type(error).__name__}"
                raise Refused(problem, "Correct the value or the codec.") from None

        def write(value: Any) -> Any:
            encoded = run("encode", encode, value)
            if holds_secret(encoded):
                problem = f"made the encode function of the codec for {cls.__name__} give a secret"
                raise Refused(problem, f"Give the bare value there, and pass the {cls.__name__} in Secret(...).")
            return self.as_json(encoded)

        self.by_name[name] = self._by_class[cls] = Leaf(name, write, lambda value: run("decode", decode, value))

    def codec_of(self, cls: type) -> Leaf | None:
        if not self._by_class:
            return None
        return next((self._by_class[base] for base in cls.__mro__ if base in self._by_class), None)

    def write(self, value: Any) -> bytes:
        # msgspec never asks about a type that it knows, such as a dataclass, though a codec may be registered for it.
        if not self._by_class:
            try:
                return self._encode(value)
            except RecursionError:
                raise
            except CODEC_ERRORS:
                pass  # The walk finds the part at fault, and writes keys that msgspec cannot.
        return self._encode(self._simplify(value))

    def write_sorted(self, value: Any) -> bytes:
        """Write JSON with its sets sorted, so that it is the same in every process."""
        return self._encode_sorted(self._simplify(value) if self._by_class else value)

    def as_json(self, value: Any) -> Any:
        return msgspec.json.decode(self.write(value))

    def _write_unknown(self, value: Any) -> Any:
        cls = type(value)
        if cls is list or cls is dict:  # msgspec asks about these only as keys, and would go on asking.
            raise TypeError("A key must be text")
        if is_secret(cls):
            return PLACEHOLDER
        if is_pydantic(cls):
            try:
                return write_model(value)
            except CODEC_ERRORS:
                pass  # It holds a type that Pydantic cannot write, so it is written field by field.
        if leaf := builtin_leaf(cls):
            return leaf.write(value)
        if record := record_of(cls):
            state = record.state(value).items()
            return {record.keys.get(name, name.lstrip("+")): each for name, each in state if name[0] != "-"}
        if cls in SEQUENCES or cls in MAPPINGS:
            return list(value) if cls in SEQUENCES else dict(value)
        if (real := unproxied(value)) is not value:
            return real
        for base in (str, int, float):
            if issubclass(cls, base):
                return as_base(value, base)
        raise unsupported(value)

    def _write_sorted(self, value: Any) -> Any:
        written = self._write_unknown(value)
        if not isinstance(written, msgspec.Raw):
            return written
        return _sort_sets(value.model_dump(by_alias=True, round_trip=True), msgspec.json.decode(written))

    def _simplify(self, value: Any) -> Any:
        """`value` with codecs applied, in a form that msgspec can write. What needs no change is not copied."""
        cls = type(value)
        if cls in SCALARS and (cls is not str or value.isascii()):
            return value
        if codec := self.codec_of(cls):
            return codec.write(value)
        if record := record_of(cls):
            return self._simplify_record(value, record)
        if isinstance(value, dict) or cls in MAPPINGS:
            items = {self._key(key): self._part(each, Refused.in_item, key) for key, each in value.items()}
            unchanged = all(key in items and items[key] is each for key, each in value.items())
            return value if unchanged else items
        if issubclass(cls, tuple(SEQUENCES)):
            parts = [self._part(each, Refused.in_item, index) for index, each in enumerate(value)]
            if all(part is each for part, each in zip(parts, value, strict=True)):
                return value
            return sorted(parts, key=self._encode) if isinstance(value, set | frozenset) else parts
        try:
            self._encode(value)
        except UnicodeError:
            raise Refused("holds a lone surrogate, which is not valid Unicode", "Pass it as bytes.") from None
        except Refused:
            raise
        except CODEC_ERRORS:
            if isinstance(value, enum.Enum):
                return value.name
            raise unsupported(value) from None
        return value

    def _simplify_record(self, value: Any, record: Any) -> Any:
        if is_pydantic(type(value)):
            try:
                return value if write_model(value) else None
            except CODEC_ERRORS:
                pass
        state = record.state(value)
        shown = [name for name in state if name in record.keys or name[0] == "+" or not record.keys]
        parts = {name: self._part(state[name], Refused.in_field, name) for name in shown}
        if all(parts[name] is state[name] for name in shown):
            return value
        if is_pydantic(type(value)):
            return {record.keys.get(name, name[1:]): each for name, each in parts.items()}
        return record.build(state | parts)

    def _part(self, value: Any, step: Callable[[Refused, Any], Refused], key: Any) -> Any:
        try:
            return self._simplify(value)
        except Refused as refused:
            raise step(refused, key) from None

    def _key(self, key: Any) -> Any:
        if type(key) is int:
            return key
        written = self.as_json(self._simplify(key))
        return written if isinstance(written, str) else encode(written).decode()


def as_base(value: Any, base: Any) -> Any:
    """The built-in value inside an instance of a subclass, whatever the subclass overrides."""
    return base.__getnewargs__(value)[0]


def _sort_sets(value: Any, written: Any) -> Any:
    """Sort the lists in `written`, the JSON of `value`, that came from sets."""
    if isinstance(written, list) and isinstance(value, set | frozenset):
        return sorted(written, key=encode)
    if isinstance(written, list) and isinstance(value, list | tuple):
        return [_sort_sets(*pair) for pair in zip(value, written, strict=True)]
    if isinstance(written, dict) and isinstance(value, Mapping):
        return {key: _sort_sets(each, written[key]) for each, key in zip(value.values(), written, strict=True)}
    return written
