"""A circuit breaker."""

import math

from msgspec import Struct

from actorq.model.gates import BreakerRule, BreakerState, GateStatus
from actorq.model.times import as_datetime

# A closed breaker limits nothing. This only sets how fast its waiting line is let go.
CLOSED_ROOM = 2000
FORGET_AFTER = 24 * 3600.0


class Breaker(Struct, array_like=True, tag=3):
    rule: BreakerRule
    # Failures in a row.
    streak: int = 0
    failed_at: float = 0.0
    open_until: float = 0.0
    probe: str = ""

    def state(self, now: float) -> BreakerState:
        if now < self.open_until:
            return "open"
        return "half-open" if self.open_until and self.rule.half_open else "closed"

    def record(self, job: str, healthy: bool, now: float) -> None:
        """Attempts that started before it opened say nothing new, so only the probe is heard until it closes."""
        state = self.state(now)
        if state != "closed" and job != self.probe:
            return
        if healthy or (state == "closed" and self.open_until):
            self.streak, self.open_until = 0, 0.0
        if not healthy:
            self.streak, self.failed_at = min(self.streak + 1, self.rule.failures), now
            if state == "half-open" or self.streak >= self.rule.failures:
                self.open_until = now + self.rule.cooldown

    def is_open_to_all(self, now: float) -> bool:
        return self.state(now) == "closed"

    def is_held_by(self, job: str) -> bool:
        return job == self.probe

    def room(self, now: float) -> int:
        return {"closed": CLOSED_ROOM, "open": 0, "half-open": int(not self.probe)}[self.state(now)]

    def take(self, job: str, start: float) -> None:
        if self.state(start) == "half-open":
            self.probe = job

    def release(self, job: str) -> None:
        if self.probe == job:
            self.probe = ""

    def more_room_at(self, now: float) -> float:
        return self.open_until if now < self.open_until else math.inf

    def idle_at(self) -> float:
        if self.probe:
            return math.inf
        if self.open_until and not self.rule.half_open:
            return self.open_until
        return max(self.failed_at, self.open_until) + FORGET_AFTER if self.streak else 0.0

    def status(self, now: float, waiting: int) -> GateStatus:
        rule, state = self.rule, self.state(now)
        return GateStatus(
            kind=rule.kind,
            name=rule.name,
            rule=f"{rule.failures} failures, cooldown {rule.cooldown:g} s",
            waiting=waiting,
            running=1 if self.probe else 0,
            state=state,
            failures=0 if state == "closed" and self.open_until else self.streak,
            open_until=as_datetime(self.open_until) if state == "open" else None,
        )
