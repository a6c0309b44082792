"""A concurrency limit, as the set of jobs that hold a permit."""

import math

from msgspec import Struct

from actorq.model.gates import ConcurrencyRule, GateStatus


class Concurrency(Struct, array_like=True, tag=2):
    rule: ConcurrencyRule
    holders: set[str] = set()

    def is_open_to_all(self, now: float) -> bool:
        return False

    def is_held_by(self, job: str) -> bool:
        return job in self.holders

    def room(self, now: float) -> int:
        return max(self.rule.limit - len(self.holders), 0)

    def take(self, job: str, start: float) -> None:
        self.holders.add(job)

    def release(self, job: str) -> None:
        self.holders.discard(job)

    def more_room_at(self, now: float) -> float:
        return math.inf

    def idle_at(self) -> float:
        return math.inf if self.holders else 0.0

    def status(self, now: float, waiting: int) -> GateStatus:
        rule = self.rule
        return GateStatus(
            kind=rule.kind, name=rule.name, rule=f"{rule.limit} at a time", waiting=waiting, running=len(self.holders)
        )
