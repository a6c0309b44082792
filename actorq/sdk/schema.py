"""A function's signature as the schema of its arguments and its result."""

import copy
import inspect
import re
import typing
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from actorq.model import values
from actorq.model.errors import ActorqError, ConfigError, InvalidArguments, suggest

_MISMATCH = re.compile(r"Object (?:contains (?P<unknown>unknown)|missing required) field `(?P<name>[^`]*)`")
# The one kind of msgspec message that quotes the value, which may be a secret.
_QUOTED = re.compile(r"^(Invalid (?:enum )?value) .*?(?=(?: - at `\$[^`]*`| - at `key` in `\$[^`]*`)?$)", re.DOTALL)
_PARAMETER = re.compile(r" - at `(?:key` in `)?\$\.(\w+)")
# A custom type is a Pydantic model, which msgspec cannot see into.
_SETS = (msgspec.inspect.SetType, msgspec.inspect.FrozenSetType, msgspec.inspect.CustomType)


class OtherVersion(ActorqError):
    """A job's arguments name other parameters than this worker's task has."""


class InvalidResult(ActorqError):
    """What a task returned cannot be stored."""


class Schema:
    """If it is `piped`, the first parameter is left out: the result of the step before will fill it."""

    def __init__(self, task: str, function: Callable[..., Any], *, piped: bool = False) -> None:
        self._task = task
        parameters = list(inspect.signature(function).parameters.values())[piped:]
        extras = parameters.pop() if parameters and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD else None
        for parameter in parameters:
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise ConfigError(
                    f"Parameter {parameter.name!r} of {task} is {parameter.kind.description}, but arguments "
                    "travel by name. Make it an ordinary parameter, which may be a list or a dict."
                )
        hints = typing.get_type_hints(function, include_extras=True)
        if hints.get("return") in (typing.NoReturn, typing.Never):
            del hints["return"]
        for name, hint in hints.items():
            _check_type(task, name, hint)
        self.types = {parameter.name: hints.get(parameter.name, Any) for parameter in parameters}
        self.returns = hints.get("return", Any)
        self.may_have_sets = any(isinstance(part, _SETS) for hint in self.types.values() for part in _parts(hint))
        self.positional = [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
        fields = [(each.name, self.types[each.name], _default(each)) for each in parameters]
        arguments = msgspec.defstruct("Arguments", fields, kw_only=True, forbid_unknown_fields=extras is None)
        self._decode_named = values.decoder(arguments).decode
        self._decode_extra = values.decoder(hints.get(extras.name, Any)).decode if extras else None
        self._decode_result = values.decoder(self.returns).decode

    def write_arguments(self, args: tuple[Any, ...], kwargs: dict[str, Any], limit: int) -> tuple[bytes, bytes]:
        """Encode a call. Only what was given travels, so the worker's own defaults apply."""
        given = dict(zip(self.positional, args, strict=False), **kwargs)
        if len(given) != len(args) + len(kwargs):
            raise InvalidArguments(self._too_many(args, kwargs))
        written = values.encode_arguments(self._task, given, limit, values.encode)
        # msgspec checks nothing as it encodes, so read back what the worker will.
        try:
            arrived = self._decode(written)
        except values.CODEC_ERRORS as error:
            self._refuse_nan(given, limit)
            raise InvalidArguments(self._explain(error)) from None
        for name, value in given.items():
            if _differs(arrived[name], value):
                self._refuse_nan(given, limit)
                raise InvalidArguments(
                    f"Argument {name!r} of {self._task} would not arrive as it was given (this "
                    f"{type(value).__name__} would become a different {type(arrived[name]).__name__}). "
                    "Annotate the parameter with the value's exact type, or pass a JSON value."
                )
        return written, b""

    def read_arguments(self, written: bytes, hints: bytes = b"") -> dict[str, Any]:
        try:
            return self._decode(written)
        except values.CODEC_ERRORS as error:
            kind = OtherVersion if _MISMATCH.match(str(error)) else InvalidArguments
            raise kind(self._explain(error)) from None

    def with_sets_sorted(self, written: bytes) -> bytes:
        """A set is written in an order that differs from one process to the next."""
        try:
            return values.encode_sorted(self._decode(written))
        except values.CODEC_ERRORS:  # Its items have no order.
            return written

    def read_result(self, written: bytes, hints: bytes = b"") -> Any:
        return self._decode_result(written) if written else None

    def write_result(self, value: Any, limit: int) -> tuple[bytes, bytes]:
        try:
            written = values.encode_finite(value)
            if len(written) > limit:
                raise InvalidResult(values.too_large(f"The result of {self._task}", len(written), limit))
            if self.returns is not Any:
                self.read_result(written)
        except values.CODEC_ERRORS as error:
            raise InvalidResult(f"The result of {self._task} cannot be stored: {_discreet(error)}.") from None
        return written, b""

    def _decode(self, written: bytes) -> dict[str, Any]:
        arguments = msgspec.structs.asdict(self._decode_named(written))
        if self._decode_extra is not None:
            for name, raw in msgspec.json.decode(written, type=dict[str, msgspec.Raw]).items():
                try:
                    if name not in self.types:
                        arguments[name] = self._decode_extra(raw)
                except msgspec.ValidationError as error:
                    raise ValueError(f"{str(error).partition(' - at ')[0]} - at `$.{name}`") from None
        return arguments

    def _refuse_nan(self, given: dict[str, Any], limit: int) -> None:
        """NaN is written as null, so the error that it causes would not name it. Too slow to check every call for."""
        values.encode_arguments(self._task, given, limit, values.encode_finite)

    def _too_many(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str:
        for name in kwargs.keys() & self.positional[: len(args)]:
            return f"{self._task} got two values for {name!r}."
        return f"{self._task} takes {len(self.positional)} positional arguments {self.positional}, not {len(args)}."

    def _explain(self, error: BaseException) -> str:
        if mismatch := _MISMATCH.fullmatch(str(error)):
            name = mismatch["name"]
            if mismatch["unknown"]:
                return f"{self._task} has no parameter {name!r}. {suggest(name, self.types)}".strip()
            return f"{self._task} needs the argument {name!r}."
        cause = _discreet(error)
        if parameter := _PARAMETER.search(cause):
            return f"Argument {parameter[1]!r} of {self._task} is wrong: {cause}."
        return f"The arguments of {self._task} are wrong: {cause}."


def _differs(arrived: Any, given: Any) -> bool:
    try:
        return bool(arrived != given and arrived != _with_fixed_offsets(given))
    except (ArithmeticError, *values.CODEC_ERRORS):  # Decimal("sNaN") refuses to be compared.
        return True


def _with_fixed_offsets(value: Any) -> Any:
    """In the hour in which its zone's clocks change, a datetime equals none in another zone, not even its instant."""
    parts = values.leaves(msgspec.to_builtins(value, builtin_types=[datetime], enc_hook=vars))
    times = (part for _, part in parts if isinstance(part, datetime))
    return copy.deepcopy(value, {id(each): datetime.fromisoformat(each.isoformat()) for each in times})


def _discreet(error: BaseException) -> str:
    return _QUOTED.sub(r"\1", str(error))


def _default(parameter: inspect.Parameter) -> Any:
    if parameter.default is parameter.empty:
        return msgspec.NODEFAULT
    return msgspec.field(default_factory=lambda: parameter.default)  # msgspec refuses a mutable default.


def _check_type(task: str, name: str, hint: Any) -> None:
    try:
        values.decoder(hint)
        for custom in (part.cls for part in _parts(hint) if isinstance(part, msgspec.inspect.CustomType)):
            if not values.is_pydantic(custom) and custom is not object:
                raise TypeError(f"{getattr(custom, '__name__', custom)} has no JSON form")
    except TypeError as error:
        what = "The return type" if name == "return" else f"The type of parameter {name!r}"
        fix = "Use JSON types, a dataclass, a msgspec Struct or a Pydantic model."
        raise ConfigError(f"{what} of {task} cannot travel: {str(error).rstrip('.')}. {fix}") from None


def _parts(hint: Any) -> Iterator[Any]:
    """All that msgspec finds in a type, at any depth."""
    pending: list[Any] = [msgspec.inspect.type_info(hint)]
    seen = set()
    for info in pending:
        if id(info) not in seen:
            seen.add(id(info))
            yield info
            if isinstance(info, msgspec.inspect.Type | msgspec.inspect.Field):
                pending += msgspec.structs.astuple(info)
            elif isinstance(info, tuple):
                pending += info
