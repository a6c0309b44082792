"""Prints for people and for programs. Users' text is never taken for markup or terminal codes."""

import os
import shutil
import sys
import time
from collections.abc import Iterable, Sequence, Sized
from datetime import datetime
from json import dumps

import msgspec

from actorq.broker.urls import without_passwords
from actorq.telemetry.logs import printable

LONGEST_ERROR = 1000
# With less room than this, a table's last column goes on a line of its own.
SHORTEST_DETAIL = 40
STYLES = {"bold": 1, "red": 31, "green": 32}


def with_notes(error: BaseException) -> str:
    return " ".join([str(error), *getattr(error, "__notes__", ())])


def print_error(text: str) -> None:
    """Print one line on stderr, even if the message quotes an error of many lines."""
    line = printable(" ".join(without_passwords(text).split()))
    print(line if len(line) <= LONGEST_ERROR else f"{line[:LONGEST_ERROR]}...", file=sys.stderr)


def as_json(value: object) -> str:
    text = msgspec.json.encode(value).decode()
    # JSON escapes only the lowest control characters by itself.
    return text if text.isprintable() else "".join(each if each.isprintable() else dumps(each)[1:-1] for each in text)


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone().isoformat(" ", "milliseconds")
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else printable(str(value)).replace("\n", " ").replace("\t", " ")


def print_list(
    found: Sized, header: Sequence[str], rows: Iterable[Sequence[object]], *, json: bool, empty: str, limit: int = 0
) -> None:
    """Print what was `found` as JSON, or else its `rows` as a table."""
    if json:
        print(as_json(found))
    elif not found:
        print(empty)
    else:
        print_table(rows, header)
        if len(found) == limit:
            print_error(f"These are the first {limit:,}. For more, raise --limit.")


def print_table(rows: Iterable[Sequence[object]], header: Sequence[str] = (), indent: str = "") -> None:
    """Print a table, with numbers aligned right. Under a header, the last column is cut to fit a terminal."""
    rows = list(rows)
    lines = [list(map(cell, row)) for row in ([header] if header else []) + rows]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    numeric = [all(isinstance(value, int) for value in column) for column in zip(*rows, strict=True)]
    screen = terminal_width() if header else None
    for line in lines:
        *cells, last = (
            text.rjust(width) if right else text.ljust(width)
            for text, width, right in zip(line, widths, numeric, strict=True)
        )
        start, last = indent + "".join(f"{each}  " for each in cells), last.rstrip()
        text = (_fitted(start, last, screen) if screen and not numeric[-1] else start + last).rstrip()
        print(styled(text, "bold") if header and line is lines[0] else text)


def _fitted(start: str, last: str, screen: int) -> str:
    room = max(screen - len(start), 0)
    if len(last) > room and room < SHORTEST_DETAIL:
        start, room = f"{start.rstrip()}\n    ", screen - 4
    return start + (last if len(last) <= room else f"{last[: room - 1]}…")


def terminal_width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def styled(text: str, style: str) -> str:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    return text if plain else f"\x1b[{STYLES[style]}m{text}\x1b[0m"


def relative(instant: datetime) -> str:
    ahead = instant.timestamp() - time.time()
    return f"in {span(ahead)}" if ahead > 0 else f"{span(-ahead)} ago"


def span(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f}{unit}"
    return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
