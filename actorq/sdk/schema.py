"""A function's signature as the schema of its arguments and its result."""

import contextlib
import typing
from collections.abc import Callable, Collection
from inspect import Parameter
from typing import Any

import msgspec

from actorq.model import values
from actorq.model.errors import ActorqError, ConfigError, InvalidArguments, suggest
from actorq.model.values import Codecs, Refused, UnknownType, ValueType
from actorq.sdk.signature import ByPosition, Omitted, Signature

# The key in a decorated task's hints for the number of arguments that were passed by position.
_POSITIONS = "*"
# The key in a pipeline step's hints for the name of the parameter that takes the result before.
_PIPED = "|"
_split = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class OtherVersion(ActorqError):
    """A job's arguments name other parameters than this worker's task has."""


class InvalidResult(ActorqError):
    """What a task returned cannot be stored."""


class Schema:
    """If it is `piped`, the first parameter is left out: the result of the step before will fill it."""

    def __init__(
        self,
        task: str,
        function: Callable[..., Any] | Signature,
        *,
        codecs: Codecs | None = None,
        piped: bool = False,
        keep_result: bool = True,
    ) -> None:
        self._task, self._piped, self.codecs = task, piped, codecs or Codecs()
        self._signature = signature = function if isinstance(function, Signature) else Signature(function)
        parameters = list(signature.parameters.values())[piped:]
        extras = parameters.pop() if parameters and parameters[-1].kind is Parameter.VAR_KEYWORD else None
        for parameter in parameters:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ConfigError(
                    f"Parameter {parameter.name!r} of {task} is {parameter.kind.description}, but arguments "
                    "are sent by name. Make it an ordinary parameter, which may be a list or a dict. "
                    "If it belongs to a decorator, use functools.wraps there."
                )
        annotations = signature.annotations(task, with_return=keep_result)
        if annotations.get("return") in (typing.NoReturn, typing.Never):
            del annotations["return"]
        self.types = {parameter.name: annotations.get(parameter.name, Any) for parameter in parameters}
        self.returns = annotations.get("return", Any) if keep_result else type(None)
        self.positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        self._parameters = {name: self._value_type(name, kind) for name, kind in self.types.items()}
        self._extra = self._value_type(extras.name, annotations.get(extras.name, Any)) if extras else None
        self._result = self._value_type("return", annotations.get("return", Any))
        self._required = {name for name in self.types if signature.default(name) is Parameter.empty}
        self._may_have_sets = any(each.may_have_sets for each in self._parameters.values())
        self._scalars = {name: each.scalars for name, each in self._parameters.items()}
        self._read_apart = [(name, each) for name, each in self._parameters.items() if not each.is_native]
        self._decode_all = self._decoder()
        self.returns_secret = self._result.names_secret

    def write_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any], limit: int) -> tuple[bytes, bytes]:
        """A call's JSON and hints. Only what was given is sent, so the worker's own defaults apply."""
        given = dict(zip(self.positional, args))  # noqa: B905  Passing strict= doubles this line's time.
        if kwargs:
            given |= kwargs
        if len(given) != len(args) + len(kwargs):
            raise InvalidArguments(self._too_many(args, kwargs))
        if (len(given) != len(self.types) or kwargs) and (problem := self._wrong_names(given)):
            raise InvalidArguments(problem)
        hinted: dict[str, Any] = {}
        if self._piped:
            hinted[_PIPED] = next(iter(self._signature.parameters))
        if self._signature.is_decorated and (args or self._piped):
            hinted[_POSITIONS] = len(args) + self._piped
        for name, value in given.items():
            cls = type(value)
            # Most arguments are scalars that need no more than this. Only NaN and infinity fail the subtraction.
            if cls not in self._scalars.get(name, ()) or (cls is float and value - value != 0):
                given[name] = self._write(name, value, hinted)
        try:
            return values.join_arguments(self._task, given, hinted, limit)
        except InvalidArguments:
            raise
        except values.CODEC_ERRORS:
            pass  # A scalar after all: text with a lone surrogate, or an int with too many digits.
        checked = {
            name: each if type(each) is msgspec.Raw else self._write(name, each, hinted) for name, each in given.items()
        }
        return values.join_arguments(self._task, checked, hinted, limit)

    def read_arguments(self, written: bytes, hints: bytes = b"") -> dict[str, Any]:
        """Every argument by name, defaults included."""
        if self._decode_all is not None and not hints:
            try:
                arguments = msgspec.structs.asdict(self._decode_all(written))
                for name, value_type in self._read_apart:
                    if type(arguments[name]) is msgspec.Raw:  # And not the default.
                        arguments[name] = value_type.read(arguments[name])
                return arguments
            except Exception:
                pass  # Reading them one by one names the one at fault.
        try:
            given, hinted = _split(written), _split(hints) if hints else {}
            positions = msgspec.json.decode(hinted[_POSITIONS], type=int) if _POSITIONS in hinted else 0
            if _PIPED in hinted:
                hinted.setdefault(msgspec.json.decode(hinted[_PIPED], type=str), msgspec.Raw(values.AS_WRITTEN))
        except values.CODEC_ERRORS as error:
            raise InvalidArguments(f"The arguments of {self._task} are wrong: {error}.") from None
        if problem := self._wrong_names(given):
            raise OtherVersion(problem)
        arguments = dict.fromkeys(self.types)
        for name, each in given.items():
            try:
                arguments[name] = self._type_of(name).read(each, hinted.get(name, b""))
            except Refused as refused:
                raise values.refuse_argument(self._task, name, refused, "cannot be read") from None
        if len(arguments) > len(given):
            arguments |= {name: self._signature.default(name) for name in self.types if name not in given}
        return self._as_given(arguments, given, positions) if self._signature.is_decorated else arguments

    def exposed(self, written: bytes, hints: bytes) -> tuple[str, ...]:
        """The arguments that cannot be read, and whose JSON may show what the task calls a secret."""
        found = []
        with contextlib.suppress(*values.CODEC_ERRORS):
            hinted = _split(hints or b"{}")
            for name, each in _split(written).items():
                try:
                    if (value_type := self._parameters.get(name, self._extra)) and value_type.names_secret:
                        value_type.read(each, hinted.get(name, b""))
                except Refused as refused:
                    if name not in hinted or isinstance(refused, values.BareSecret):
                        found.append(name)
        return tuple(found)

    def write_result(self, value: Any, limit: int) -> tuple[bytes, bytes]:
        try:
            written, hints = self._result.write(value)
        except Refused as refused:
            unwanted = "If nothing reads the result, give the task keep_result=False."
            cause = refused.explain("result")
            raise InvalidResult(f"The result of {self._task} cannot be stored: {cause} {unwanted}") from None
        if (size := len(written) + len(hints)) > limit:
            raise InvalidResult(values.too_large(f"The result of {self._task}", size, limit))
        return written, hints

    def read_result(self, written: bytes, hints: bytes = b"") -> Any:
        try:
            return self._result.read(written, hints) if written else None
        except Refused as refused:
            raise InvalidResult(f"The result of {self._task} cannot be read: {refused.explain('result')}") from None

    def with_sets_sorted(self, written: bytes, hints: bytes) -> bytes:
        """A set is written in an order that differs from one process to the next."""
        if self._may_have_sets or b'set"' in hints:
            with contextlib.suppress(*values.CODEC_ERRORS):  # Its items have no order.
                arguments = self.read_arguments(written, hints)
                return self.codecs.write_sorted({str(name): each for name, each in arguments.items()})
        return written

    def unwritten(self, written: bytes, hints: bytes) -> bytes:
        """The hints of arguments that are not equal to what their JSON gives, as when a field is excluded from it."""
        if not values.adds_data(hints):
            return b""
        given, hinted = _split(written), _split(hints)
        names = sorted(given.keys() & hinted.keys())
        return b"".join(hinted[name] for name in names if self._type_of(name).needs_hints(given[name], hinted[name]))

    def set_to_default(self, written: bytes, hints: bytes) -> bytes:
        """The models' fields that were set to their defaults, which the JSON cannot tell from fields that were not."""
        if self._may_have_sets or b'["record",' in hints:  # Either is true of any argument that holds a model.
            with contextlib.suppress(InvalidArguments, OtherVersion):
                arguments = self.read_arguments(written, hints)
                if fields := values.fields_set_to_default({name: arguments[name] for name in _split(written)}):
                    return msgspec.json.encode(fields, order="sorted")
        return b""

    def _write(self, name: str, value: Any, hinted: dict[str, Any]) -> msgspec.Raw:
        """One argument's JSON. Its hints, if it has any, are added to `hinted`."""
        try:
            written, hints = self._type_of(name).write(value)
        except Refused as refused:
            raise values.refuse_argument(self._task, name, refused) from None
        if hints:
            hinted[name] = msgspec.Raw(hints)
        return msgspec.Raw(written)

    def _value_type(self, name: str, annotation: Any) -> ValueType:
        signature, is_result = self._signature, name == "return"
        try:
            # A decorator may return something other than what the function under it says.
            checked = not (is_result and signature.is_decorated)
            return ValueType(annotation, self.codecs, signature.innermost, is_result=is_result, checked=checked)
        except (UnknownType, NameError) as error:
            what = "The return type" if is_result else f"The type of parameter {name!r}"
            unwanted = " If nothing reads the result, give the task keep_result=False." * is_result
            raise UnknownType(f"{what} of {self._task} cannot be sent: {str(error).rstrip('.')}.{unwanted}") from None

    def _type_of(self, name: str) -> ValueType:
        return self._parameters.get(name) or typing.cast(ValueType, self._extra)

    def _decoder(self) -> Callable[[bytes], Any] | None:
        """Reads the arguments in one call, leaving as JSON those that msgspec cannot read."""
        if self._extra or self._signature.is_decorated or self._signature.fields:
            return None
        kinds = self.types | {name: msgspec.Raw for name, _ in self._read_apart}
        fields = [(name, kind, _field(self._signature.default(name))) for name, kind in kinds.items()]
        return values.decoder(msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=True)).decode

    def _as_given(self, arguments: dict[str, Any], given: Collection[str], positions: int) -> dict[str, Any]:
        keys: dict[str, str] = {name: Omitted(name) for name in arguments if name not in given}
        keys |= {name: name for name in self._signature.fields}  # A `Field(...)` is no default to fall back on.
        keys |= {name: ByPosition(name) for name in self.positional[: max(positions, 0)]}
        return {keys.get(name, name): each for name, each in arguments.items()}

    def _wrong_names(self, given: dict[str, Any]) -> str:
        if given.keys() == self.types.keys():
            return ""
        for name in given if self._extra is None else ():
            if name not in self.types:
                return f"{self._task} has no parameter {name[:200]!r}. {suggest(name[:200], self.types)}".strip()
        missing = (name for name in self.types if name in self._required and name not in given)
        return next((f"{self._task} needs the argument {name!r}." for name in missing), "")

    def _too_many(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        for name in kwargs.keys() & self.positional[: len(args)]:
            return f"{self._task} got two values for {name!r}."
        return f"{self._task} takes {len(self.positional)} positional arguments {self.positional}, not {len(args)}."


def _field(default: Any) -> Any:
    if default is Parameter.empty:
        return msgspec.NODEFAULT
    return msgspec.field(default_factory=lambda: default)  # msgspec refuses a mutable default.
