"""Cron expressions, and the instants that they name. Instants are seconds since the epoch."""

import bisect
import calendar
import math
import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Struct

from actorq.model.errors import ConfigError, suggest
from actorq.model.times import parse_go_duration

_WORDS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}
_TERM = re.compile(r"(?:[*?]|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d{1,9}))?", re.ASCII)
# The longest wait for any date: from 29 February 2096 to 29 February 2104.
_SEARCH_DAYS = 8 * 366
_LEAP_YEAR = 2000


class Schedule(Struct, frozen=True):
    """A parsed cron expression. `zone` is the time zone that it names, or else the default."""

    expression: str
    zone: tzinfo

    def next_after(self, instant: float) -> float:
        """The first tick strictly later than `instant`. Ticks fall on whole seconds."""
        raise NotImplementedError


class Interval(Schedule, frozen=True):
    """`@every`. It counts from the instant that it is given, so pass the last tick to keep the interval steady."""

    seconds: int

    def next_after(self, instant: float) -> float:
        return float(math.floor(instant) + self.seconds)


class Calendar(Schedule, frozen=True):
    """A schedule of local times. When daylight saving time starts or ends, it behaves as Debian's cron does.

    A job at a `fixed_hour` runs once: right after a gap, or in the first of a repeated hour.
    Any other follows real time.
    """

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]
    months: tuple[int, ...]
    weekdays: tuple[int, ...]
    either_day: bool
    fixed_hour: bool

    def next_after(self, instant: float) -> float:
        after = math.floor(instant)
        clock = datetime.fromtimestamp(after, self.zone)
        # In the first pass of a repeated hour, earlier times on the clock are still to come.
        setback = timedelta(seconds=clock.replace(fold=1).timestamp() - after)
        return min(self._first_tick(start.replace(fold=0), after) for start in {clock, clock - setback})

    def _first_tick(self, start: datetime, after: int) -> float:
        for clock in self._clock_times(start):
            for tick in self._instants(clock):
                if tick > after:
                    return tick
        raise ConfigError(f"The schedule {self.expression!r} has no tick in the years after {start.date()}.")

    def _clock_times(self, start: datetime) -> Iterator[datetime]:
        earliest = (start.hour, start.minute, start.second)
        for number in range(start.toordinal(), min(start.toordinal() + _SEARCH_DAYS, date.max.toordinal())):
            if self._covers(day := date.fromordinal(number)):
                for time_of_day in self._times_from(*earliest):
                    yield datetime.combine(day, time_of_day, self.zone)
            earliest = (0, 0, 0)

    def _covers(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any(matches) if self.either_day else all(matches))

    def _times_from(self, first_hour: int, first_minute: int, first_second: int) -> Iterator[time]:
        for hour in _from(self.hours, first_hour):
            for minute in _from(self.minutes, first_minute if hour == first_hour else 0):
                for second in _from(self.seconds, first_second if (hour, minute) == (first_hour, first_minute) else 0):
                    yield time(hour, minute, second)

    def _instants(self, clock: datetime) -> list[float]:
        first, second = clock.timestamp(), clock.replace(fold=1).timestamp()
        if first <= second:
            return [first] if self.fixed_hour else [first, second]
        if not self.fixed_hour:
            return []
        # The clock skips this time, and jumps somewhere between its two readings.
        around = range(int(second), int(first) + 1)
        jump = bisect.bisect(around, clock, key=lambda instant: datetime.fromtimestamp(instant, self.zone))
        return [float(around[jump])]


def _from(values: tuple[int, ...], lowest: int) -> tuple[int, ...]:
    return values[bisect.bisect_left(values, lowest) :]


class _Field(Struct, frozen=True):
    name: str
    lowest: int
    highest: int
    words: tuple[str, ...] = ()
    wraps: bool = False  # One past the highest is the lowest again, as 7 is Sunday.

    def read(self, text: str) -> tuple[int, ...]:
        values = {value for term in text.split(",") for value in self._term(term)}
        return tuple(sorted({self.lowest if value > self.highest else value for value in values}))

    def _term(self, text: str) -> range:
        if not (term := _TERM.fullmatch(text)):
            raise ConfigError(f"{text!r} cannot be a {self.name}. Write *, a, a-b, */n, a-b/n or a/n, or a comma list.")
        first = self._value(term["first"]) if term["first"] else self.lowest
        if term["last"]:
            last = self._value(term["last"])
        else:
            last = first if term["first"] and not term["step"] else max(first, self.highest)
        if first > last:
            fix = f"{first}-{max(first, self.highest)},{self.lowest}-{last}"
            raise ConfigError(f"the {self.name} range {text!r} runs backwards. Split it, as in {fix}.")
        if not (step := int(term["step"] or 1)):
            raise ConfigError(f"the {self.name} {text!r} has a step of 0. Use 1 or more.")
        return range(first, last + 1, step)

    def _value(self, text: str) -> int:
        if text in self.words:
            return self.lowest + self.words.index(text)
        if text.isdigit() and len(text) < 10 and self.lowest <= int(text) <= self.highest + self.wraps:
            return int(text)
        words = f", or {self.words[0]} to {self.words[-1]}" if self.words else ""
        raise ConfigError(f"there is no {self.name} {text!r}. Use {self.lowest} to {self.highest + self.wraps}{words}.")


_FIELDS = (
    _Field("second", 0, 59),
    _Field("minute", 0, 59),
    _Field("hour", 0, 23),
    _Field("day", 1, 31),
    _Field("month", 1, 12, ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")),
    _Field("weekday", 0, 6, ("sun", "mon", "tue", "wed", "thu", "fri", "sat"), wraps=True),
)


def parse_schedule(expression: str, zone: tzinfo = UTC) -> Schedule:
    """Parse five fields, six with seconds first, or a word. A leading `CRON_TZ=` or `TZ=` overrides `zone`."""
    if not isinstance(expression, str):
        raise ConfigError(f"A cron expression is text, such as '0 9 * * mon-fri', not {expression!r}.")
    parts = expression.split()
    written = " ".join(parts)
    try:
        if parts and parts[0].startswith(("CRON_TZ=", "TZ=")):
            zone = find_zone(parts.pop(0).partition("=")[2])
        if parts and parts[0].lower() == "@every":
            return Interval(written, zone, _whole_seconds(" ".join(parts[1:])))
        return _calendar(written, zone, _six_fields(" ".join(parts).lower()))
    except ConfigError as error:
        raise ConfigError(f"In the cron expression {written!r:.200}, {error}") from None


def find_zone(name: str) -> tzinfo:
    if name == "UTC":
        return UTC  # Needs no zone database.
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        known = available_timezones()
        fix = suggest(name, known, "Use a name such as Europe/Oslo.") if known else "Install the tzdata package."
        raise ConfigError(f"{name!r} is not a known time zone. {fix}") from None


def _whole_seconds(duration: str) -> int:
    if (length := parse_go_duration("what follows @every", duration)) <= 0:
        raise ConfigError("the interval must be more than zero, as in '@every 90s'.")
    return max(int(length), 1)


def _six_fields(text: str) -> list[str]:
    if text.startswith("@") and text not in _WORDS:
        words = [*_WORDS, "@every"]
        raise ConfigError(f"{text!r} is not a known word. {suggest(text, words, f'Use one of {words}.')}")
    fields = _WORDS.get(text, text).split()
    if len(fields) not in (5, 6):
        raise ConfigError(
            f"there must be five fields, not {len(fields)}: minute, hour, day, month and weekday, "
            "as in '0 9 * * mon-fri'. A sixth, for seconds, may come first."
        )
    return fields if len(fields) == 6 else ["0", *fields]


def _calendar(expression: str, zone: tzinfo, fields: list[str]) -> Calendar:
    seconds, minutes, hours, days, months, weekdays = map(_Field.read, _FIELDS, fields)
    either_day = _restricts(fields[3]) and _restricts(fields[5])
    if not either_day and all(days[0] > calendar.monthrange(_LEAP_YEAR, month)[1] for month in months):
        raise ConfigError(f"no month that it names has a day {days[0]}, so it would never run. Name an earlier day.")
    fixed_hour = not fields[2].startswith(("*", "?"))
    return Calendar(expression, zone, seconds, minutes, hours, days, months, weekdays, either_day, fixed_hour)


def _restricts(field: str) -> bool:
    return {"*", "?", "*/1", "?/1"}.isdisjoint(field.split(","))
