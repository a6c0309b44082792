"""JSON text, with Pydantic models and limits on its size and depth."""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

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


def write_model(value: Any) -> msgspec.Raw:
    if not is_pydantic(type(value)):
        raise TypeError(f"{type(value).__name__} cannot be written as JSON")
    return msgspec.Raw(value.model_dump_json(by_alias=True, round_trip=True, warnings=False))


def validate(name: str, validate_json: Callable[[bytes], Any], written: bytes) -> Any:
    """Read JSON with Pydantic, but keep the value out of any error, since it may be a secret."""
    try:
        return validate_json(bytes(written))
    except ValueError as error:
        first = error.errors()[0]  # type: ignore[attr-defined]
        place = ".".join(map(str, filter(lambda part: part != "", (name, *first["loc"]))))
        raise ValueError(f"{place}: {first['msg']}" if place else first["msg"]) from None


def _read_model(kind: Any, value: Any) -> Any:
    return validate(kind.__name__, kind.model_validate_json, encode(value)) if is_pydantic(kind) else value


encode = msgspec.json.Encoder(enc_hook=write_model).encode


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
    """Refuse valid JSON that is nested too deeply. It scans bytes, since a walk in Python would be far slower."""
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
