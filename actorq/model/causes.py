"""The cause of a failure: its error without the ids and numbers that differ from job to job."""

import re
from http import HTTPStatus

ELIDED = "…"
CAUSE_CHARS = 400

_TYPE = re.compile(r"[A-Za-z_][\w.<>]*(?:: |$)")
# Pydantic quotes the value that it refused, and links to its manual.
_PYDANTIC_DETAIL = re.compile(r" \[type=\w+, input_value=.*|^\s*For further information visit .*", re.MULTILINE)
_STATUSES = "|".join(str(status.value) for status in HTTPStatus if status >= 300)
_WITH_PHRASE = "|".join(re.escape(f"{status.value} {status.phrase}") for status in HTTPStatus)
# Numbers that are kept, since they say what went wrong: statuses, error codes and signals.
_CODE = rf"""
    (?i:\b(?:errno|status|status_code|code|signal|http(?:/\d(?:\.\d)?)?))[ :='"(]{{0,4}}-?\d{{1,3}}\b
  | (?i:\b(?:error|returned|answered|responded|response|with|got))[ :='"(\[]{{1,4}}(?:{_STATUSES})\b
  | \b(?:{_WITH_PHRASE})
  | ^(?:{_STATUSES})\b
  | \b\d+\ validation\ errors?\b
"""
# Email addresses and words with a digit. Only ASCII counts, since Chinese and Japanese put no space around a number.
_IDENTIFIER = r"(?<![\w.+-])[\w.+-]+@[\w.-]*\w | (?<![\w-])[\w-]*\d[\w-]*(?:[.,:]\d[\w-]*)*"
_PART = re.compile(rf"(?P<code>{_CODE}) | {_IDENTIFIER}", re.ASCII | re.VERBOSE)


def one_line(error: str) -> str:
    """The error as it is shown in a list."""
    return " ".join(_PYDANTIC_DETAIL.sub("", error).split())[:CAUSE_CHARS]


def pattern_of(error: str) -> str:
    """The error with its ids and numbers elided. The exception's type, HTTP statuses and error codes are kept."""
    line = one_line(error)
    kind = found[0] if (found := _TYPE.match(line)) else ""
    if kind == "KeyError: " and line.removeprefix(kind).isdigit():  # A key, even if it looks like a status.
        return kind + ELIDED
    return kind + _PART.sub(lambda part: part["code"] or ELIDED, line.removeprefix(kind))
