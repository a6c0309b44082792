"""Formats counts, rates and exit statuses for messages."""

import signal

PAST = {
    "ack": "acked",
    "bury": "buried",
    "cancel": "cancelled",
    "delay": "delayed",
    "delete": "deleted",
    "kick": "kicked",
}
UNITS = {"a second": 1, "a minute": 60, "an hour": 3600, "a day": 86400}


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe_rate(interval: float) -> str:
    """Write one event every `interval` seconds as, say, "10 an hour", in a unit that gives a whole number if any."""
    rates = [(round(seconds / interval, 6), unit) for unit, seconds in UNITS.items()]
    enough = [each for each in rates if each[0] >= 1] or rates[-1:]
    rate, unit = next((each for each in enough if each[0].is_integer()), enough[0])
    return f"{rate:,.0f} {unit}" if rate >= 1000 else f"{rate:.4g} {unit}"


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with code {status}"
