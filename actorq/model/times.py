"""Durations and instants as users give them. Inside actorq both are seconds, as floats."""

import contextlib
import re
from datetime import UTC, datetime, timedelta
from fractions import Fraction

from actorq.model.errors import ConfigError

Duration = float | timedelta

LONGEST = 100 * 365 * 86400.0

_NANOSECONDS = {"ms": 10**6, "s": 10**9, "m": 60 * 10**9, "h": 3600 * 10**9}
_OUR_UNITS = _NANOSECONDS | {"d": 86400 * 10**9}
_GO_UNITS = _NANOSECONDS | {"ns": 1, "us": 1000, "µs": 1000, "μs": 1000}
_NUMBER = r"[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}"


def seconds(option: str, value: Duration, *, positive: bool = False) -> float:
    """A duration in seconds. A negative one means "now", unless it has to be `positive`."""
    number = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(number, bool) or not isinstance(number, int | float) or not number <= LONGEST:
        raise ConfigError(f"{option} must be seconds or a timedelta, up to 100 years, not {value!r}.")
    if positive and number <= 0:
        raise ConfigError(f"{option} must be more than zero, not {value!r}.")
    return float(max(number, 0))


def parse_duration(option: str, text: str) -> float:
    """Read `90`, `1.5s`, `5m` or `1h30m`."""
    written = text.strip().lower()
    terms = f"{written}s" if re.fullmatch(_NUMBER, written) else written
    return _add_up(option, text, terms, _OUR_UNITS, "90, 90s, 5m or 2h")


def parse_go_duration(option: str, text: str) -> float:
    """Read a duration in Go's syntax, such as `250ms`, `1.5h` or `-2m10s`, for `@every` and script headers."""
    terms = text[1:] if text.startswith(("+", "-")) else text
    length = _add_up(option, text, "0s" if terms == "0" else terms, _GO_UNITS, "250ms, 90s, 2m10s or 24h")
    return -length if text.startswith("-") else length


def _add_up(option: str, text: str, terms: str, units: dict[str, int], examples: str) -> float:
    term = f"({_NUMBER})({'|'.join(units)})"
    if not re.fullmatch(f"(?:{term})+", terms):
        raise ConfigError(f"{option} must be a duration such as {examples}, not {text!r}.")
    length = sum(Fraction(number) * units[unit] for number, unit in re.findall(term, terms)) / 10**9
    if length > LONGEST:
        raise ConfigError(f"{option} must be at most 100 years, not {text!r}.")
    return float(length)


def parse_instant(option: str, text: str, years: range = range(10_000)) -> datetime:
    with contextlib.suppress(ValueError):
        if (read := datetime.fromisoformat(text.upper())).tzinfo and read.year in years:
            return read
    raise ConfigError(f"{option} must be an instant with its offset, such as 2027-03-12T09:00:00Z, not {text!r}.")


def instant(option: str, value: datetime) -> float:
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise ConfigError(f"{option} must be a datetime with a time zone, such as UTC, not {value!r}.")
    if value.year > 9000:
        raise ConfigError(f"{option} is too far ahead: {value!r}.")
    # 0 stands for "not set", so any time before 1970 becomes 1.
    return max(value.timestamp(), 1.0)


# Looked up once, since a library that freezes time puts a subclass in `datetime`'s place, which cannot be encoded.
_from_timestamp = datetime.fromtimestamp


def as_datetime(at: float) -> datetime:
    return _from_timestamp(at, UTC)
