"""A rate limit, as the time at which its bucket will be full again."""

import math

from msgspec import Struct

from actorq.model.gates import RATE_SLACK, GateStatus, RateRule
from actorq.model.words import describe_rate

# A permit may be for a moment ahead, so that no token goes unused while the next job is being woken.
# The job spends what is left of that time in its slot, which is why the horizon is no longer than it must be.
SHORTEST_HORIZON = 0.1
LONGEST_HORIZON = 0.5
LAG_HALF_LIFE = 2.0
# A slower limit loses little by keeping a token for a woken job that is late.
PERISHABLE_INTERVAL = 1.0
SHORTEST_TIMER = 0.01


class Rate(Struct, array_like=True, tag=1):
    rule: RateRule
    full_at: float = 0.0
    # The longest that a woken job has lately taken to be ready to start.
    lag: float = 0.0

    def note_lag(self, lag: float) -> None:
        self.lag = max(min(lag, LONGEST_HORIZON), self.lag * 0.5 ** (self._interval / LAG_HALF_LIFE))

    def is_open_to_all(self, now: float) -> bool:
        """Tokens are about to be lost, since the jobs that were woken for them are behind a backlog."""
        return self.rule.interval < PERISHABLE_INTERVAL and self.full_at < now + self._horizon / 2

    def is_held_by(self, job: str) -> bool:
        return False

    def room(self, now: float) -> int:
        return max(math.floor((now + self._horizon - self._next_token(now)) / self._interval) + 1, 0)

    def earliest_start(self, now: float) -> float:
        return max(self._next_token(now), now)

    def take(self, job: str, start: float) -> None:
        self.full_at = max(self.full_at, start) + self._interval

    def release(self, job: str) -> None:
        """A token is never given back."""

    def more_room_at(self, now: float) -> float:
        return max(self._next_token(now) + self.room(now) * self._interval - self._horizon, now + SHORTEST_TIMER)

    def idle_at(self) -> float:
        return self.full_at

    def status(self, now: float, waiting: int) -> GateStatus:
        rule = f"{describe_rate(self.rule.interval)}, burst {self.rule.burst}"
        return GateStatus(kind=self.rule.kind, name=self.rule.name, rule=rule, waiting=waiting)

    @property
    def _interval(self) -> float:
        return self.rule.interval * (1 + RATE_SLACK)

    @property
    def _horizon(self) -> float:
        return min(max(2 * self.lag, SHORTEST_HORIZON), LONGEST_HORIZON)

    def _next_token(self, now: float) -> float:
        return max(self.full_at, now) - (self.rule.burst - 1) * self._interval
