"""Why a value cannot be sent. No message quotes a value, which may be a secret."""

import io
import re
from collections.abc import Iterator, MappingView
from typing import Any, Self

from actorq.model.errors import ConfigError

# The one kind of msgspec message that quotes the value.
_QUOTED = re.compile(r"^(Invalid (?:enum )?value) .*?(?=(?: - at `\$[^`]*`| - at `key` in `\$[^`]*`)?$)", re.DOTALL)
_MAX_KEY_CHARS = 60


class UnknownType(ConfigError):
    """An annotation names a type with no JSON form. A codec that is registered later may give it one."""


class Refused(ValueError):
    """A value cannot be sent. Each container that the error passes through adds its step to `path`."""

    def __init__(self, problem: str, fix: str = "") -> None:
        super().__init__(problem)
        self.problem, self.fix = problem, fix
        self.path = ""

    def in_field(self, name: str) -> Self:
        self.path = f".{name.lstrip('+-')}{self.path}"
        return self

    def in_item(self, key: Any) -> Self:
        shown = repr(key)[:_MAX_KEY_CHARS] if type(key) in (str, int) else "..."
        self.path = f"[{shown}]{self.path}"
        return self

    def explain(self, name: str) -> str:
        """The message, for a value called `name`."""
        return f"{name}{self.path} {self.problem}. {self.fix}".rstrip()


class NoJsonForm(Refused):
    """A value is of a type that needs a codec."""


class BareSecret(Refused):
    """A value that its annotation calls a secret came unencrypted."""

    def __init__(self) -> None:
        super().__init__("has a secret that was not encrypted", "Wrap it in Secret(...), in a Python client.")


class Mismatch(Refused):
    """A value is not what its annotation says."""

    def __init__(self, error: BaseException) -> None:
        super().__init__(_QUOTED.sub(r"\1", str(error)).rstrip("."))

    def explain(self, name: str) -> str:
        cause = self.problem if "`$" in self.problem else f"{self.problem} - at `$`"
        return f"{cause.replace('`$', f'`$.{name}')}."


def class_key(cls: type) -> str:
    """A class's package and name, by which another library's type is known without importing that library."""
    return f"{str(cls.__module__).partition('.')[0]}.{cls.__name__}"


def advice(cls: type) -> str:
    """What to do about a class that has no JSON form."""
    bases = set(map(class_key, cls.__mro__))
    if bases & {"django.Model", "django.SimpleLazyObject"}:
        return "Pass its primary key, and load it where it is needed."
    if bases & {"django.QuerySet"}:
        return "Pass a list of plain values, such as list(queryset.values_list('pk', flat=True))."
    if bases & {"builtins.coroutine"}:
        return "Await it, in an `async def` function."
    if issubclass(cls, io.IOBase) or bases & {"django.File", "starlette.UploadFile"}:
        return "Store the file and pass its name, or pass its bytes if it is small."
    if issubclass(cls, Iterator | MappingView):
        return "Make it a list first."
    codec = f"app.codec({cls.__name__}, encode=..., decode=...)"
    for plain in (dict, list, str):
        if issubclass(cls, plain):
            return f"Convert it with {plain.__name__}(...), or register {codec}."
    return f"Use JSON types, a dataclass, a msgspec Struct or a Pydantic model, or register {codec}."


def unsupported(value: Any) -> Refused:
    cls = type(value)
    return NoJsonForm(f"is of type {cls.__name__}, which has no JSON form", advice(cls))
