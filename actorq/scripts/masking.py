"""Keeps a script's secrets out of results, errors and logs, all of which leave the worker."""

import re
import traceback
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from actorq.model.masking import SHORTEST, mask
from actorq.model.outcomes import find_outcome
from actorq.model.values import leaves
from actorq.scripts.errors import ScriptFailed
from actorq.scripts.header import Header

# A value that is shorter than SHORTEST is masked only if its name ends like this.
_SURELY_SECRET = re.compile(r"(?:key|token|secret|pass|password|passwd|_pwd|(?<![a-z])pin)$", re.IGNORECASE)
# Masking the value of a switch such as USE_AUTH would garble ordinary output.
_SWITCHES = ("", "true", "false", "yes", "no", "on", "off", "0", "1")
# A short word or number, such as a city or a port: too common in output to mask, unless its name says so.
_ORDINARY = re.compile(r"[^\W\d_]{1,7}|\d{1,5}")
_SECRET_NAME = re.compile(r"key|token|secret|pass|(?<=.)(?<!old)pwd|credential|auth|private|salt|webhook|dsn", re.I)
_PASSWORD = re.compile(r"://[^:/@\s]*:(\S+)@|password\s*=\s*(?:'([^']*)'|([^\s&;]+))", re.IGNORECASE)


def header_secrets(header: Header) -> set[str]:
    """Every value of `env` and `metadata` that is not `public`, since a name is no sure sign of a secret."""
    found = set()
    for path, leaf in [*leaves(header.env), *leaves(header.metadata)]:
        name, value = ".".join(map(str, path)), "" if leaf is None else str(leaf)
        found |= _passwords(value)
        if path[0] not in (*header.public, "driver"):
            found |= named_secrets({name: value}) | (set() if _ORDINARY.fullmatch(value) else _lines(value))
    return found


def named_secrets(values: Mapping[str, str]) -> set[str]:
    """Values with names such as API_KEY, and the passwords inside any others."""
    found = set()
    for name, value in values.items():
        found |= _passwords(value) | (_lines(value) if _SECRET_NAME.search(name) else set())
        if _SURELY_SECRET.search(name) and "\n" not in value and value.strip().lower() not in _SWITCHES:
            found.add(value.strip())
    return found


def mask_value(value: Any, secrets: set[str]) -> Any:
    if isinstance(value, dict):
        return {mask_value(key, secrets): mask_value(item, secrets) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_value(item, secrets) for item in value]
    return mask(value, secrets) if isinstance(value, str) else value


def mask_error(error: Exception, secrets: set[str]) -> Exception | None:
    """What to raise instead, if the error or one of its causes quotes a secret. It asks for the same outcome."""
    text = "".join(traceback.format_exception(error))
    if mask(text, secrets) == text:
        return None
    if outcome := find_outcome(error):
        outcome.args = (mask(str(outcome), secrets),)
        return outcome.with_traceback(None)
    kind = "" if isinstance(error, ScriptFailed) else f"{type(error).__name__}: "
    return ScriptFailed(mask(f"{kind}{error}", secrets))


def _lines(value: str) -> set[str]:
    """Each line of each value, because a shell or JSON rewrites the line breaks in a key."""
    lines = map(str.strip, value.splitlines())
    return {line for line in lines if len(line) >= SHORTEST and line.lower() not in _SWITCHES}


def _passwords(value: str) -> set[str]:
    written = map("".join, _PASSWORD.findall(value))
    return {form for password in written for form in (password, unquote(password)) if form}
