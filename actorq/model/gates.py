"""Fleet-wide limits on when attempts start. A gate's name is a template, and each text it gives is one gate."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, ClassVar, Literal, Self

import msgspec
from msgspec import Struct

from actorq.model.errors import ActorqError, ConfigError, check_count
from actorq.model.keys import shorten
from actorq.model.names import check_queue
from actorq.model.retry import ErrorFilter, error_filter
from actorq.model.templates import template
from actorq.model.times import Duration, seconds

GateKind = Literal["rate limit", "concurrency limit", "breaker"]
BreakerState = Literal["closed", "open", "half-open"]

MAX_LIMIT = 100_000
# Starts are never quite punctual. A rate limit runs this much under its rate, and a start may be late by as much
# of a second, so that no second holds more than the rate and the burst.
RATE_SLACK = 0.025


class BaseRule(Struct, frozen=True, array_like=True):
    """A gate's settings, as sent to the coordinator. Every request carries them, so a deploy can change them.

    Each kind ends with `from_arguments`: whether the name holds a job's arguments, which a purge must erase.
    """

    kind: ClassVar[GateKind]
    name: str

    @property
    def key(self) -> str:
        return gate_key(self.kind, self.name)

    def for_arguments(self, arguments: Mapping[str, Any]) -> Self:
        """The gate of one job, from a rule whose name is a template."""
        name = template(self.name)
        text = shorten(name.render(arguments))
        return msgspec.structs.replace(self, name=text, from_arguments=bool(name.parameters))


class RateRule(BaseRule, frozen=True, tag=1):
    kind = "rate limit"
    interval: float
    burst: int
    from_arguments: bool = False

    @property
    def tolerance(self) -> float:
        """How late a start may be."""
        return RATE_SLACK * max(self.interval, 1)


class ConcurrencyRule(BaseRule, frozen=True, tag=2):
    kind = "concurrency limit"
    limit: int
    from_arguments: bool = False


class BreakerRule(BaseRule, frozen=True, tag=3):
    kind = "breaker"
    failures: int
    cooldown: float
    half_open: bool
    from_arguments: bool = False


Rule = RateRule | ConcurrencyRule | BreakerRule


def gate_key(kind: GateKind, name: str) -> str:
    return f"{kind} {name}"


def held_by(rules: Iterable[Rule]) -> str:
    """Why a job waits at these gates."""
    return "held by " + " and ".join(f"{rule.kind} {rule.name!r}" for rule in rules)


class GateStatus(Struct, frozen=True, kw_only=True):
    """A gate as operators see it. `running` counts the permits that are held. Only a breaker has a `state`."""

    kind: GateKind
    name: str
    rule: str
    waiting: int
    running: int = 0
    state: BreakerState | None = None
    failures: int = 0
    open_until: datetime | None = None


class BreakerOpen(ActorqError):
    """Fails an attempt, without running it, when its breaker is open and `when_open` is "fail"."""


class Gate:
    rule: Rule
    waits = True
    fallback_queue: str | None = None

    def rule_for(self, arguments: Mapping[str, Any]) -> Rule:
        return self.rule.for_arguments(arguments)


class RateLimit(Gate):
    """At most `rate` starts every `per` seconds, evenly spaced. After a quiet spell, `burst` may start at once."""

    def __init__(self, name: str, *, rate: float, per: Duration = 1, burst: int = 1) -> None:
        if isinstance(rate, bool) or not isinstance(rate, int | float) or not 0 < rate < float("inf"):
            raise ConfigError(
                f"The rate of {name!r} must be more than zero, not {rate!r}. To stop all work, pause the queue."
            )
        interval = seconds("per", per, positive=True) / rate
        self.rule = RateRule(template(name).text, interval, check_count(f"The burst of {name!r}", burst, MAX_LIMIT))


class Concurrency(Gate):
    """At most `limit` attempts at a time."""

    def __init__(self, name: str, *, limit: int) -> None:
        self.rule = ConcurrencyRule(template(name).text, check_count(f"The limit of {name!r}", limit, MAX_LIMIT))


class Breaker(Gate):
    """Opens after `failures` errors in a row, of those that `on` covers. After `cooldown`, one probe decides.

    While it is open a job waits, or fails its attempt (`when_open="fail"`), or moves to `fallback_queue`,
    where this breaker does not apply. Without `half_open` it simply closes after the cooldown.
    """

    def __init__(
        self,
        name: str,
        *,
        failures: int = 5,
        cooldown: Duration = 30,
        on: ErrorFilter = BaseException,
        half_open: bool = True,
        when_open: Literal["wait", "fail"] = "wait",
        fallback_queue: str | None = None,
    ) -> None:
        if when_open not in ("wait", "fail") or (when_open == "fail" and fallback_queue):
            raise ConfigError(
                f"when_open of {name!r} must be 'wait' or 'fail'. For another queue, give only fallback_queue=."
            )
        pause = seconds("cooldown", cooldown, positive=True)
        self.rule = BreakerRule(
            template(name).text, check_count(f"The failures of {name!r}", failures, MAX_LIMIT), pause, half_open
        )
        self.counts = error_filter(on)
        self.waits = when_open == "wait" and not fallback_queue
        self.fallback_queue = fallback_queue and check_queue(fallback_queue)
