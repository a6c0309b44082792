"""A schedule's rule and options."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, get_args

from msgspec import Struct, structs

from actorq.model.cron import parse_schedule
from actorq.model.errors import ConfigError
from actorq.model.names import check_name
from actorq.model.times import instant

Missed = Literal["once", "skip", "all"]

# A tick's job id has the schedule's id in it.
MAX_ID_BYTES = 170
_LONG_AGO = 1.0


class CronRule(Struct, frozen=True, array_like=True):
    expression: str
    args: bytes = b"{}"
    missed: Missed = "once"
    overlap: bool = False
    max_runs: int = 0
    until: float = 0.0
    hints: bytes = b""

    def finished(self) -> "CronRule":
        """The same rule with no more ticks, for a schedule that stays listed after its last run."""
        return structs.replace(self, until=_LONG_AGO)


class Cron:
    """A cron expression with options.

    `missed` says what to do with the ticks of an outage: run "once", run "all" of them, or "skip" them. Unless
    `overlap` is set, a tick is skipped while the last job has not ended. It stops after `max_runs` successes, or at
    `until`.
    """

    def __init__(
        self,
        expression: str,
        *,
        args: Mapping[str, Any] | None = None,
        missed: Missed = "once",
        overlap: bool = False,
        max_runs: int = 0,
        until: datetime | None = None,
    ) -> None:
        if not isinstance(expression, str):
            raise ConfigError(f"cron must be an expression such as '0 9 * * *', or a Cron, not {expression!r}.")
        parse_schedule(expression)
        if missed not in get_args(Missed):
            raise ConfigError(f"missed must be one of {list(get_args(Missed))}, not {missed!r}.")
        if missed == "all" and not overlap:
            raise ConfigError("missed='all' enqueues the missed ticks together, so it needs overlap=True.")
        if not isinstance(max_runs, int) or not 0 <= max_runs < 2**63 or (max_runs and overlap):
            raise ConfigError(f"max_runs must be a count, and cannot go with overlap=True; got {max_runs!r}.")
        self.args = dict(args or {})
        self.rule = CronRule(expression, b"{}", missed, overlap, max_runs, instant("until", until) if until else 0.0)


def check_schedule_id(id: str) -> str:
    if (size := len(check_name("schedule id", id).encode())) > MAX_ID_BYTES:
        raise ConfigError(f"A schedule id may have {MAX_ID_BYTES} bytes, not {size}. Shorten it.")
    return id


def names_a_task(id: str) -> str:
    return f"The schedule id {id!r} is the name of a task, which is kept for its cron=. Use one such as '{id}:1'."
