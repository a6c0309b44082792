"""A step's error as JSON, and back with the same type. Reading one imports nothing, and runs no user's code."""

import contextlib
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from actorq.model.masking import mask_revealed
from actorq.model.values import Refused, ValueType

# The most that is kept of one argument or attribute, and of nested errors.
MOST_BYTES = 16 << 10
MOST_MEMBERS = 10
MOST_DEPTH = 3

Written = tuple[msgspec.Raw, msgspec.Raw]


class StoredError(Struct):
    # Its class, then the bases, each as "module:name".
    classes: list[str]
    args: list[Written]
    attributes: dict[str, Written]
    members: list["StoredError"]
    cause: "StoredError | None"


def write_error(error: BaseException, values: ValueType) -> bytes:
    return msgspec.json.encode(_store(error, values, MOST_DEPTH))


def read_error(written: bytes, values: ValueType) -> BaseException:
    known = {_name(cls): cls for cls in _subclasses(BaseException)}
    return _restore(msgspec.json.decode(written, type=StoredError), values, known)


def linked_errors(error: BaseException) -> set[int]:
    """The ids of the error, and of all that led to it: causes, errors that were being handled, members of groups."""
    found, pending = set[int](), [error]
    while pending:
        if id(link := pending.pop()) not in found:
            found.add(id(link))
            members = link.exceptions if isinstance(link, BaseExceptionGroup) else ()
            pending += [each for each in (link.__cause__, link.__context__, *members) if each is not None]
    return found


def text_of(value: object) -> str:
    try:
        return mask_revealed(str(value))[:MOST_BYTES].encode(errors="backslashreplace").decode()
    except Exception:
        return type(value).__name__


def _store(error: BaseException, values: ValueType, depth: int) -> StoredError:
    args, members = error.args, list[BaseException]()
    if isinstance(error, BaseExceptionGroup):
        args, members = (error.message,), list(error.exceptions[:MOST_MEMBERS]) if depth else []
    elif isinstance(error, OSError) and error.filename is not None:
        args = (error.errno, error.strerror, error.filename)
    return StoredError(
        [_name(cls) for cls in type(error).__mro__ if issubclass(cls, BaseException)],
        [_write(each, values) or _write_text(each) for each in args or filter(None, [text_of(error)])],
        {name: written for name, each in vars(error).items() if (written := _write(each, values))},
        [_store(member, values, depth - 1) for member in members],
        _store(error.__cause__, values, depth - 1) if error.__cause__ is not None and depth else None,
    )


def _write(value: object, values: ValueType) -> Written | None:
    with contextlib.suppress(Refused):
        written, hints = values.write(value)
        text = (written + hints).decode()
        if len(text) <= MOST_BYTES and mask_revealed(text) == text:
            return msgspec.Raw(written), msgspec.Raw(hints or b"null")
    return None


def _write_text(value: object) -> Written:
    return msgspec.Raw(msgspec.json.encode(text_of(value))), msgspec.Raw(b"null")


def _read(stored: Written, values: ValueType) -> Any:
    written, hints = map(bytes, stored)
    try:
        return values.read(written, b"" if hints == b"null" else hints)
    except Refused:
        return msgspec.json.decode(written)


def _restore(stored: StoredError, values: ValueType, known: dict[str, type[BaseException]]) -> BaseException:
    """If its class is gone or cannot be made, the nearest base stands in for it."""
    args = [_read(each, values) for each in stored.args]
    if stored.members:
        args.append([_restore(member, values, known) for member in stored.members])
    error: BaseException = Exception(*args)
    for cls in filter(None, map(known.get, stored.classes)):
        with contextlib.suppress(Exception):
            error = _instantiate(cls, args)
            break
    vars(error).update({name: _read(each, values) for name, each in stored.attributes.items()})
    if stored.cause is not None:
        BaseException.__setattr__(error, "__cause__", _restore(stored.cause, values, known))
    return error


def _instantiate(cls: type[BaseException], args: list[Any]) -> BaseException:
    if _name(cls).endswith("pydantic_core:ValidationError"):  # It has no other constructor.
        made: BaseException = cls.from_exception_data(*args, [])  # type: ignore[attr-defined]
        return made
    builtin: Any = next(base for base in cls.__mro__ if base.__module__ == "builtins")
    error: BaseException = builtin.__new__(cls, *args)
    builtin.__init__(error, *args)
    return error


def _name(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _subclasses(cls: type[BaseException]) -> Iterator[type[BaseException]]:
    yield cls
    for subclass in type.__subclasses__(cls):
        yield from _subclasses(subclass)
