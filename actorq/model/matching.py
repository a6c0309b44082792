"""The `match` filter, which searches a job's arguments. It matches whole words and values, unless given a `*`."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator

Matcher = Callable[[bytes], bool]

# A position inside a word: after a letter or digit that does not end an escape, or after a decimal point.
_AFTER_WORD = re.compile(rb"(?<=[A-Za-z0-9])(?<!\\[bfnrt])(?<!\\u[0-9a-fA-F]{4})|(?<=\d\.)")
_WORD_END = rb"(?![A-Za-z0-9]|\.\d)"


def matcher(text: str) -> Matcher:
    """Make a test of arguments' JSON from words, KEY=VALUE, or a piece of JSON such as `"order": 7`."""
    text = text.strip() or text
    if pairs := [_pair(key, value) for key, value in _pasted_pairs(text)]:
        return lambda args: all(pair.search(args) for pair in pairs)
    words, (key, equals, value) = _words(text), map(str.strip, text.partition("="))
    if not equals:
        return words
    pair = _pair(key, value[1:-1] if len(value) > 1 and value[0] == value[-1] == '"' else value)
    return lambda args: bool(pair.search(args)) or words(args)


def _pasted_pairs(text: str) -> list[tuple[str, str]]:
    with contextlib.suppress(ValueError, RecursionError):
        whole = text if text.startswith("{") else "{" + text.rstrip(",") + "}"
        return list(_leaves(json.loads(whole, parse_float=str, parse_int=str)))
    return []


def _leaves(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _leaves(each, name)
    elif isinstance(value, list):
        raise ValueError("A list is looked for as text.")
    else:
        yield key, value if isinstance(value, str) else json.dumps(value)


def _pair(key: str, value: str) -> re.Pattern[bytes]:
    """A pattern for a key with exactly this value, so that deleting user=7 does not delete user 70 too."""
    start = value.removesuffix("*")
    whole = b'"?%s' if start != value else rb'(?:"%s"|%s(?=\s*[,}]))'
    return re.compile(rb'"%s"\s*:\s*' % _spellings(key) + whole.replace(b"%s", _spellings(start)))


def _words(text: str) -> Matcher:
    core = text.strip("*") or text
    starts_word, ends_word = (end.isascii() and end.isalnum() for end in (text[0], text[-1]))
    pattern = re.compile(_spellings(core) + (_WORD_END if ends_word else b""))
    return lambda args: any(not (starts_word and _AFTER_WORD.match(args, at.start())) for at in pattern.finditer(args))


def _spellings(text: str) -> bytes:
    """A pattern for each way to write `text` in JSON, since many producers escape all that is not ASCII."""
    forms = {text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]}
    return b"(?:%s)" % b"|".join(re.escape(form.encode(errors="backslashreplace")) for form in sorted(forms))
