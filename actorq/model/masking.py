"""Takes secrets out of text that leaves the process, such as an error or a log line."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextvars import ContextVar
from typing import Any
from urllib.parse import quote, quote_plus

MASK = "***"
# Anything shorter is masked only as a word of its own.
SHORTEST = 4
# An attempt that meets more secrets than this, as one that fans out may, has only the first ones masked.
MOST_REVEALED = 10_000
# A shell's trace and JSON add quotes and backslashes to those in a value.
_QUOTING = r"""[\\'"]{1,16}"""

# The text of the secrets that the running attempt has decrypted or read. Unset outside an attempt.
revealed: ContextVar[set[str]] = ContextVar("actorq_revealed")


def mask(text: str, secrets: Collection[str]) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        parts = re.split(_QUOTING, secret)
        if max(parts, key=len) in text:  # Most are not there, and need no pattern.
            pattern = _QUOTING.join(map(re.escape, parts))
            text = re.sub(rf"(?<!\w){pattern}(?!\w)" if len(secret) < SHORTEST else pattern, MASK, text)
    return text


def note_revealed(value: Any) -> None:
    """Remember what a secret holds, so that the running attempt's errors and logs can be masked."""
    if (known := revealed.get(None)) is None or len(known) >= MOST_REVEALED:
        return
    if isinstance(value, str):
        known.add(value)
    elif isinstance(value, bytes):
        known.update((value.decode(errors="replace"), repr(value)[2:-1]))
    elif isinstance(value, Mapping | list | tuple):
        for each in value.values() if isinstance(value, Mapping) else value:
            note_revealed(each)
    elif value is not None and not isinstance(value, bool):
        known.add(str(value))


def mask_revealed(text: str) -> str:
    """Mask the running attempt's secrets."""
    if not (known := revealed.get(None)):
        return text
    return mask(text, {form for secret in tuple(known) for form in _forms(secret) if form.strip() and form in text})


def _forms(secret: str) -> Iterator[str]:
    """The ways in which a secret is commonly written: as it is, in a URL, in a repr, in JSON, and line by line."""
    yield secret
    if not (secret.isascii() and secret.isalnum()):
        encoded = secret.encode(errors="replace")
        yield from (quote(encoded), quote(encoded, safe=""), quote_plus(encoded))
        yield from (repr(secret)[1:-1], json.dumps(secret)[1:-1])
        yield from (line for line in map(str.strip, secret.splitlines()) if len(line) >= SHORTEST)
