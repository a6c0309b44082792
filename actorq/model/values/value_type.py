"""The rule for one value with one annotation: it arrives as it was given, or it is refused."""

import contextlib
from collections.abc import Callable
from typing import Any

import msgspec

from actorq.model.errors import ActorqError
from actorq.model.masking import note_revealed
from actorq.model.secret import PLACEHOLDER, Secret, reveal
from actorq.model.values.annotations import Readers, msgspec_parts
from actorq.model.values.classes import Classes, UnknownClass, parts_of
from actorq.model.values.encoding import CODEC_ERRORS, MAX_DEPTH, check_depth, encode
from actorq.model.values.encryption import decrypted, encrypt, is_encrypted
from actorq.model.values.hints import SECRET, Differ, Hint, Restorer, has_secret
from actorq.model.values.plain import SCALARS, equal, is_plain, levels_of
from actorq.model.values.records import parts_in, record_of
from actorq.model.values.refusals import BareSecret, Mismatch, Refused
from actorq.model.values.secrets import blanked, holds_secret, names_secret, secrets_in, unwrapped
from actorq.model.values.unset import mark_unset
from actorq.model.values.writing import Codecs

# What a hint starts from: the JSON as the annotation reads it, or the JSON as it is.
_TYPED, _UNTYPED = "typed", "untyped"
# In a call by name, the JSON is validated as if it had no hint, and the hint lists the fields that were not set.
UNSET = "unset"
# Used when a result without hints is passed to a parameter: its JSON is taken as the value, if it fits.
AS_WRITTEN = encode([_UNTYPED, None])
_decode = msgspec.json.Decoder().decode
_BAD_HINTS = (*CODEC_ERRORS, LookupError, AttributeError, ArithmeticError)
_NO_CODECS = Codecs()
_OUR_SECRET = [SECRET, "actorq.Secret"]
_PLACEHOLDER_JSON = encode(PLACEHOLDER)
_TOO_DEEP = f"holds itself, or with its hints is nested over {MAX_DEPTH} levels deep, which risks a recursion error"
# A custom type is a Pydantic model, which msgspec cannot see into.
_SETS = (msgspec.inspect.SetType, msgspec.inspect.FrozenSetType, msgspec.inspect.CustomType)


class ValueType:
    """Writes and reads the values of one annotation, as JSON and hints. Both raise `Refused`.

    An argument is read by the same annotation that wrote it, so its hints say only what that reading gets wrong.
    A result may be piped to a parameter with another annotation, so its hints say all that its JSON leaves out.
    `function` is the one that has the annotation. A value that is not `checked` need not fit its annotation.
    """

    def __init__(
        self,
        annotation: Any,
        codecs: Codecs = _NO_CODECS,
        function: Callable[..., Any] | None = None,
        *,
        is_result: bool = False,
        checked: bool = True,
    ) -> None:
        self.annotation = annotation
        self.levels = levels_of(annotation)
        self._codecs, self._is_result, self._checked = codecs, is_result, checked
        self._readers = Readers(codecs)
        self._read_typed = self._readers.reader(annotation)
        # The JSON scalars that fit as they are.
        self.scalars = frozenset() if self.levels is None else (self.levels or (SCALARS,))[0] & SCALARS
        self.names_secret = names_secret(annotation)
        # The usual secret, which is written and read by a short cut.
        self._is_secret_text = annotation == Secret[str]
        # Whether `decoder` reads it too, as part of a larger type.
        self.is_native = self._readers.readable(annotation) is annotation and not self.names_secret
        self.may_have_sets = not self.is_native or any(isinstance(each, _SETS) for each in msgspec_parts(annotation))
        classes = Classes(annotation, function, anywhere=is_result)
        self._diff = Differ(codecs, classes, reads_bytes=any(map(_is_buffer, parts_of(annotation)))).diff
        self._restore = Restorer(codecs, classes).restore

    def write(self, value: Any) -> tuple[bytes, bytes]:
        try:
            if self._is_secret_text and type(value) is Secret and type(text := reveal(value)) is str and text.isascii():
                return _PLACEHOLDER_JSON, encrypt(encode([_UNTYPED, [*_OUR_SECRET, text, None]]))
            written = self._codecs.write(blanked(value) if self.names_secret else value)
            if self.levels is not None and is_plain(value, self.levels, written):
                return written, b""
            if len(written) >= 2 * MAX_DEPTH:
                _check_depth(written if self._is_result else b"[%b]" % written)  # The arguments' object is a level too.
            if self.names_secret:
                self._check_wrapped(value, written)
            hints = self._hints(value, written)
            if not has_secret(hints):
                return written, hints
            if not self.names_secret and (blank := self._codecs.write(blanked(value))) != written:
                written, hints = blank, self._hints(value, blank)
            return written, encrypt(hints)
        except (Refused, ActorqError):
            raise
        except RecursionError:
            raise Refused(_TOO_DEEP, "Flatten it.") from None
        except Exception as error:  # A serializer or a property may raise anything.
            raise Refused(f"cannot be written as JSON ({type(error).__name__})", "Pass a simpler value.") from None

    def read(self, written: bytes | msgspec.Raw, hints: bytes | msgspec.Raw = b"") -> Any:
        """Rebuild a value from its JSON and hints. Without hints, the JSON is validated against the annotation."""
        if not hints:
            return self._validate_bare(written)
        is_secret = is_encrypted(hints := bytes(hints))
        try:
            start, hint = _decode(decrypted(hints) if is_secret else hints)
            if start == UNSET:
                mark_unset(value := self._validate_bare(written), hint)
                return value
            if self._is_secret_text and hint and hint[:2] == _OUR_SECRET and type(hint[2]) is str and hint[3] is None:
                note_revealed(hint[2])
                return Secret(hint[2])
            if start == _TYPED and self.annotation is Any and not self._is_result:
                raise Refused("holds a type that only its annotation can read", "Annotate the parameter.")
            if start == _TYPED:
                read = self._validate if is_secret else self._validate_bare
                return self._restore(hint, read(written))
            value = self._restore(hint, _decode(written))
        except UnknownClass:
            # The class belongs to another service, or has changed since. The annotation says what to read instead.
            if start == _TYPED or (self.annotation is Any and not self._is_result):
                raise
            if is_secret:
                return self._convert_secrets(Restorer(self._codecs, None).restore(hint, _decode(written)))
            return self._validate_bare(written)
        except (Refused, ActorqError):
            raise
        except _BAD_HINTS:
            raise Refused("does not match the hints that came with it", "Enqueue it again.") from None
        if self._is_result or self._readers.conforms(value, self.annotation):
            return value
        return self._convert_secrets(value) if is_secret else self._validate_bare(written)

    def needs_hints(self, written: bytes | msgspec.Raw, hints: bytes | msgspec.Raw) -> bool:
        """Whether the JSON alone gives a value that is not even equal to the one that was written."""
        try:
            return not equal(self.read(written), self.read(written, hints))
        except Mismatch:
            return True

    def _validate(self, written: bytes | msgspec.Raw) -> Any:
        try:
            return self._read_typed(written)
        except Refused:
            raise
        except Exception as error:  # A validator may raise anything.
            known = isinstance(error, CODEC_ERRORS)
            raise Mismatch(error if known else ValueError(f"Reading it raised {type(error).__name__}")) from None

    def _validate_bare(self, written: bytes | msgspec.Raw) -> Any:
        """Validate JSON that came with no encrypted hints, and so must give no secret."""
        value = self._validate(written)
        if self.names_secret and not self._is_result and holds_secret(value, _decode(written)):
            raise BareSecret
        return value

    def _check_wrapped(self, value: Any, written: bytes) -> None:
        """Refuse a bare value where the annotation has a secret, as in a model that was not validated."""
        with contextlib.suppress(Mismatch):
            if len(list(secrets_in(self._validate(written), _decode(written)))) > len(list(secrets_in(value))):
                raise Refused("has a bare value where its annotation has a secret", "Wrap that in the secret's type.")

    def _convert_secrets(self, value: Any) -> Any:
        """Read a value with secrets as the annotation's types. What was secret must stay so, and nothing else be."""
        if self.annotation is Any:
            return value
        bare = self._codecs.write(unwrapped(value))
        converted = self._validate(bare)
        given, found = list(secrets_in(value)), list(secrets_in(converted, _decode(bare)))
        if len(found) > len(given):
            raise BareSecret
        if len(found) < len(given) or any(reveal(each) in (PLACEHOLDER, PLACEHOLDER.encode()) for each in found):
            raise Refused("has a secret where its annotation has none", "Annotate that part with Secret[...].")
        return converted

    def _hints(self, value: Any, written: bytes) -> bytes:
        hints = self._result_hints(value, written) if self._is_result else self._argument_hints(value, written)
        return b"" if hints is None else _check_depth(encode(hints))

    def _argument_hints(self, value: Any, written: bytes) -> Hint:
        try:
            base = self._validate(written)
        except Mismatch:
            if not self._readers.conforms(value, self.annotation):
                raise
            return [_UNTYPED, self._diff(value, _decode(written))]
        hint = self._diff(value, base)
        if hint is None:
            return None
        fits = self._readers.conforms(value, self.annotation) or equal(value, base)
        # A UUID may be given for a str, as in a direct call. A dict for a model would only fail later, in the job.
        if not fits and (is_plain(value) or not is_plain(base) or has_secret(encode(hint))):
            raise _converted(value, base)
        return [_UNTYPED if self.annotation is Any else _TYPED, hint]

    def _result_hints(self, value: Any, written: bytes) -> Hint:
        try:
            hint = self._diff(value, _decode(written))
        except Refused as refused:
            try:  # It may hold a type that only its annotation knows how to read.
                return [_TYPED, self._diff(value, self._validate(written))]
            except Mismatch:
                raise refused from None
        try:
            base = self._validate(written)
        except Mismatch:
            if self._checked and not self._readers.conforms(value, self.annotation):
                raise
        else:
            if hint is None and self._diff(value, base) is None:
                return None
        return [_UNTYPED, hint]


def _check_depth(written: bytes) -> bytes:
    try:
        return check_depth(written)
    except ValueError:
        raise Refused(_TOO_DEEP, "Flatten it.") from None


def _converted(value: Any, base: Any) -> Refused:
    """The refusal of the first part of `value` that its annotation reads as something else."""
    record = record_of(type(value))
    if type(value) is type(base) and not isinstance(value, set | frozenset):
        theirs = parts_in(base)
        for key, each in parts_in(value).items():
            if key in theirs and not equal(each, theirs[key]):
                refused = _converted(each, theirs[key])
                return refused.in_field(key) if record else refused.in_item(key)
    return Refused(
        f"is of type {type(value).__name__}, but its annotation reads it as another {type(base).__name__}"
        if type(value) is type(base)
        else f"is of type {type(value).__name__}, but its annotation says {type(base).__name__}",
        "Pass the type that the annotation names, or change the annotation.",
    )


def _is_buffer(part: Any) -> bool:
    return any(part is each for each in (bytes, bytearray, memoryview)) or getattr(part, "__module__", "") == "numpy"


def read_untyped(written: bytes, hints: bytes, codecs: Codecs = _NO_CODECS) -> Any:
    """Read a result without the task's code. Instances of the task's own classes stay JSON."""
    if hints:
        hints = decrypted(hints)
        with contextlib.suppress(*_BAD_HINTS):  # As for a time zone that this machine lacks.
            start, hint = _decode(hints)
            if start == _UNTYPED:
                return Restorer(codecs, None).restore(hint, _decode(written))
    return _decode(written) if written else None
