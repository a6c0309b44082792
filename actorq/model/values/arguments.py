"""A call's arguments as one JSON object, within the limit on its size."""

from collections.abc import Mapping
from typing import Any

import msgspec

from actorq.model.errors import InvalidArguments
from actorq.model.values.encoding import CODEC_ERRORS, check_depth, encode, too_large
from actorq.model.values.plain import is_plain
from actorq.model.values.records import parts_in, record_of
from actorq.model.values.refusals import Mismatch, Refused
from actorq.model.values.secrets import holds_secret
from actorq.model.values.unset import unset_fields
from actorq.model.values.value_type import UNSET, ValueType
from actorq.model.values.writing import Codecs


def refuse_argument(task: str, name: str, refused: Refused, verb: str = "cannot be sent") -> InvalidArguments:
    verb = "is wrong" if isinstance(refused, Mismatch) else verb
    return InvalidArguments(f"Argument {name!r} of {task} {verb}: {refused.explain(name)}")


def join_arguments(task: str, parts: dict[str, Any], hinted: dict[str, Any], limit: int) -> tuple[bytes, bytes]:
    """A call's JSON and hints, from those of each argument."""
    written, hints = encode(parts), encode(hinted) if hinted else b""
    if (size := len(written) + len(hints)) > limit:
        largest = max(parts, key=lambda name: len(encode([parts[name], hinted.get(name)])), default="")
        raise InvalidArguments(too_large(f"With argument {largest!r}, the call of {task}", size, limit))
    return written, hints


def encode_arguments(task: str, arguments: Mapping[str, Any], limit: int, codecs: Codecs) -> tuple[bytes, bytes]:
    """Encode the arguments of a call by name, which only the worker can validate.

    Only secrets and the unset fields of models get hints.
    """
    try:
        written = check_depth(codecs.write(arguments))
        if b"null" in written:
            _refuse_lost(arguments, codecs)
        needs_hints = not is_plain(arguments, (), written) and (holds_secret(arguments) or unset_fields(arguments))
        if len(written) <= limit and not needs_hints:
            return written, b""
    except CODEC_ERRORS:
        pass  # Go through them one by one, to name the argument at fault.
    parts, hinted = {}, {}
    for name, value in arguments.items():
        try:
            parts[name] = msgspec.Raw(codecs.write(value))
            if holds_secret(value):
                parts[name], hinted[name] = map(msgspec.Raw, ValueType(Any, codecs, is_result=True).write(value))
                continue
            check_depth(encode([parts[name]]))
            _refuse_lost(value, codecs)
            if unset := unset_fields(value):
                hinted[name] = msgspec.Raw(encode([UNSET, unset]))
        except Refused as refused:
            raise refuse_argument(task, name, refused) from None
        except CODEC_ERRORS as error:
            raise InvalidArguments(f"Argument {name!r} of {task} cannot be sent: {error}.") from None
    return join_arguments(task, parts, hinted, limit)


def _refuse_lost(value: Any, codecs: Codecs) -> None:
    """Refuse what JSON alone would lose: NaN and infinity, which become null."""
    cls = type(value)
    if cls is str or cls is int or value is None or codecs.codec_of(cls):
        return
    if cls.__module__ == "numpy":
        value = value.tolist()
    if isinstance(value, float) and value - value != 0:
        raise Refused("is NaN or infinity, which JSON lacks", "Pass None, or enqueue through the task itself.")
    record = record_of(cls)
    for key, each in parts_in(value).items():
        if record and key[0] == "-":
            continue  # A private attribute, which is no part of the JSON.
        try:
            _refuse_lost(each, codecs)
        except Refused as refused:
            raise refused.in_field(key) if record else refused.in_item(key) from None
