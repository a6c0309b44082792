"""Arguments, results and meta as JSON, with Pydantic models and limits on size."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from actorq.model.errors import InvalidArguments

DEFAULT_MAX_BYTES = 1 << 20
# A status carries arguments and result together, and must fit RabbitMQ's 16 MiB.
HIGHEST_MAX_BYTES = 4 << 20
MAX_META_BYTES = 64 << 10
# A reader recurses, on a stack that may be deeper than the writer's.
MAX_DEPTH = 200
_AS_SQUARE = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))

# What msgspec and Pydantic raise for a value that they cannot write or read.
CODEC_ERRORS = (msgspec.MsgspecError, TypeError, ValueError, OverflowError, RecursionError)


def is_pydantic(kind: Any) -> bool:
    return hasattr(kind, "model_validate_json")


def _write_model(value: Any) -> msgspec.Raw:
    if not is_pydantic(type(value)):
        raise TypeError(f"{type(value).__name__} cannot be written as JSON")
    return msgspec.Raw(value.model_dump_json(by_alias=True, round_trip=True))


def _read_model(kind: Any, value: Any) -> Any:
    if not is_pydantic(kind):
        return value
    try:
        return kind.model_validate_json(encode(value))
    except ValueError as error:
        # Pydantic's own message quotes the value, which may be a secret.
        first = error.errors()[0]  # type: ignore[attr-defined]
        raise ValueError(f"{'.'.join(map(str, (kind.__name__, *first['loc'])))}: {first['msg']}") from None


def _write_model_sorted(model: Any) -> Any:
    written = msgspec.json.decode(_write_model(model))
    return _sort_sets(model.model_dump(by_alias=True, round_trip=True), written)


def _sort_sets(value: Any, written: Any) -> Any:
    """`written` is `value` as JSON, which no longer shows what was a set."""
    if isinstance(written, list) and isinstance(value, set | frozenset):
        return sorted(written, key=encode)
    if isinstance(written, list) and isinstance(value, list | tuple):
        return [_sort_sets(*pair) for pair in zip(value, written, strict=True)]
    if isinstance(written, dict) and isinstance(value, dict):
        return {key: _sort_sets(each, written[key]) for each, key in zip(value.values(), written, strict=True)}
    return written


encode = msgspec.json.Encoder(enc_hook=_write_model).encode
encode_sorted = msgspec.json.Encoder(enc_hook=_write_model_sorted, order="deterministic").encode


def read_untyped(written: bytes, hints: bytes) -> Any:
    """A result, for a caller that does not have the task's code."""
    return msgspec.json.decode(written) if written else None


def decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, dec_hook=_read_model)


def encode_finite(value: Any) -> bytes:
    """Encode, but refuse NaN and infinity, which JSON would turn into null."""
    written = check_depth(encode(value))
    if b"null" in written:
        _refuse_nan(msgspec.to_builtins(value, enc_hook=_look_inside, str_keys=True))
    return written


def _look_inside(value: Any) -> Any:
    return None if isinstance(value, msgspec.Raw) else value.model_dump(mode="json")  # Raw is JSON already.


def _refuse_nan(value: Any) -> None:
    if isinstance(value, float) and value - value != 0:
        raise ValueError("JSON has no NaN or infinity")
    if isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            _refuse_nan(item)


def leaves(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Each value that holds no others, with the keys and indexes that lead to it."""
    if isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def check_depth(written: bytes) -> bytes:
    """For valid JSON. It works on whole runs of bytes, since a walk in Python would cost more than the encoding."""
    if len(written) <= 2 * MAX_DEPTH or written.count(b"[") + written.count(b"{") <= MAX_DEPTH:
        return written
    unescaped = written.replace(b"\\\\", b"").replace(b'\\"', b"") if b"\\" in written else written
    brackets = b"".join(unescaped.translate(_AS_SQUARE, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')[::2])
    for _ in range(MAX_DEPTH):
        if not (brackets := brackets.replace(b"[]", b"")):  # Each pass takes off the innermost level.
            return written
    raise ValueError(f"it is nested over {MAX_DEPTH} levels deep, which risks a recursion error in its reader")


def too_large(what: str, size: int, limit: int) -> str:
    return f"{what} takes {size:,} bytes, over the limit of {limit:,}. Store it elsewhere and pass a reference."


def encode_arguments(task: str, arguments: dict[str, Any], limit: int, write: Callable[[Any], bytes]) -> bytes:
    """Encode a call's arguments, or raise an error that names the one at fault."""
    try:
        written = check_depth(write(arguments))
    except CODEC_ERRORS as whole:
        for name, value in arguments.items():
            try:
                check_depth(write({name: value}))
            except CODEC_ERRORS as error:
                raise InvalidArguments(f"Argument {name!r} of {task} cannot be sent: {error}.") from None
        raise InvalidArguments(f"The arguments of {task} cannot be sent: {whole}.") from None
    if len(written) > limit:
        largest = max(arguments, key=lambda name: len(write(arguments[name])))
        raise InvalidArguments(too_large(f"With argument {largest!r}, the call of {task}", len(written), limit))
    return written
