"""Text with fields that are filled from a job's arguments, such as `user:{user_id}` or `shop:{order.shop}`.

They are filled from the arguments' JSON, so a job gives the same text in any process, with or without its code.
"""

import functools
import string
from collections.abc import Collection, Mapping
from typing import Any

import msgspec

from actorq.model.errors import ConfigError, InvalidArguments, suggest
from actorq.model.secret import PLACEHOLDER

_canonical = msgspec.json.Encoder(order="sorted").encode


class Template:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            pieces = list(string.Formatter().parse(text))
        except (ValueError, TypeError) as error:
            raise ConfigError(f"{text!r} is not a template: {error}. Write it like 'user:{{user_id}}'.") from None
        self.paths = [
            field.replace("[", ".").replace("]", "").split(".") for _, field, _, _ in pieces if field is not None
        ]
        if not text or not all(map(all, self.paths)) or any(spec or conversion for _, _, spec, conversion in pieces):
            raise ConfigError(f"{text!r} is not a template. Put only a name in braces, as in 'user:{{user_id}}'.")
        self.shape = "".join(text.replace("%", "%%") + ("" if field is None else "%s") for text, field, _, _ in pieces)
        self.parameters = {path[0] for path in self.paths}

    def check(self, task: str, parameters: Collection[str]) -> None:
        for name in self.parameters - set(parameters):
            fix = suggest(name, parameters, f"Its parameters are {list(parameters)}.")
            raise ConfigError(f"The template {self.text!r} names {name!r}, which is not a parameter of {task}. {fix}")

    def fill(self, arguments: Mapping[str, Any]) -> tuple[str, ...]:
        """The text of each field, in order."""
        texts = []
        for path in self.paths:
            value: Any = arguments
            try:
                for part in path:
                    value = value[int(part)] if isinstance(value, list) else value[part]
            except (LookupError, TypeError, ValueError):
                raise InvalidArguments(
                    f"The template {self.text!r} needs {'.'.join(path)!r} in the arguments."
                ) from None
            texts.append(value if isinstance(value, str) else canonical(value))
        return tuple(texts)

    def refuse_secrets(self, arguments: Mapping[str, Any]) -> None:
        """Refuse a call if a field names one of its secrets, whose placeholder would give every call the same text."""
        for path, text in zip(self.paths, self.fill(arguments), strict=True):
            if PLACEHOLDER in text:
                raise InvalidArguments(self.secret_refusal(path))

    def secret_refusal(self, path: list[str]) -> str:
        return (
            f"The template {self.text!r} names {'.'.join(path)!r}, which is or holds a secret. "
            "Name something that may be shown, such as a user's id."
        )

    def render(self, arguments: Mapping[str, Any]) -> str:
        return self.shape % self.fill(arguments)


def canonical(value: Any) -> str:
    return _canonical(value).decode()


template = functools.lru_cache(maxsize=4096)(Template)
