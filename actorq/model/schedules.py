"""A task's schedule."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal, get_args

from msgspec import Struct

from actorq.model.cron import parse_schedule
from actorq.model.errors import ConfigError
from actorq.model.times import instant

Missed = Literal["once", "skip", "all"]


class CronRule(Struct, frozen=True, array_like=True):
    expression: str
    args: bytes = b"{}"
    missed: Missed = "once"
    overlap: bool = False
    max_runs: int = 0
    until: float = 0.0
    hints: bytes = b""


class Cron:
    """A cron expression with options.

    After an outage it runs `missed` ticks "once" for them all, or "all" of them, or none ("skip"). Without
    `overlap` it skips a tick while its last job has not ended. It stops after `max_runs` successes, or at `until`.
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
