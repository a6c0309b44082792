"""Questions that must be answered before a job starts, put together for many jobs: leases and permits."""

import functools
import math
from collections import deque

from actorq.model.gates import RateRule, Rule
from actorq.wire.gates import Permit, PermitRequest
from actorq.wire.messages import Lease
from actorq.worker.core.effects import Effect, RequestLeases, RequestPermits
from actorq.worker.core.job import REPORTING, LocalJob, PermitWindow

MOST_IN_FLIGHT = 2
MOST_JOBS = 512
MOST_BYTES = 256 << 10
# Jobs that should start within this long ask for their permits ahead, since a round trip takes longer than a short job.
LOOKAHEAD_TIME = 0.02
MOST_AHEAD = 1024
# A job that has not started this long after its permit let it is handed back, since the permit keeps others out.
UNUSED_PERMIT_TIMEOUT = 0.25
LONGEST_LAG = 1.0
LAG_HALF_LIFE = 1.0


class LeaseRequests:
    def __init__(self, kind: type[RequestLeases]) -> None:
        self._kind = kind
        self.waiting: deque[tuple[LocalJob, Lease]] = deque()
        self._in_flight = 0
        self._silent_since = 0.0

    def answered(self, now: float) -> None:
        self._in_flight -= 1
        self._silent_since = now

    def unanswered_for(self, now: float) -> float:
        return now - self._silent_since if self._in_flight else 0.0

    def send(self, effects: list[Effect], now: float) -> None:
        # Jobs start in their order, so those that have ended meanwhile are at the front.
        while self.waiting and self.waiting[0][0].state is REPORTING:
            self.waiting.popleft()
        while self.waiting and self._in_flight < MOST_IN_FLIGHT:
            request, size = self._kind([], [], now), 0
            while self.waiting and len(request.jobs) < MOST_JOBS:
                size += len(self.waiting[0][1].job)
                if size > MOST_BYTES and request.jobs:
                    break
                local, lease = self.waiting.popleft()
                request.jobs.append(local)
                request.leases.append(lease)
            if not self._in_flight:
                self._silent_since = now
            self._in_flight += 1
            effects.append(request)


class PermitRequests:
    """It learns how long gated jobs take, and how long answers take to arrive."""

    def __init__(self) -> None:
        self.in_flight = 0
        self.waiting: deque[tuple[LocalJob, PermitRequest]] = deque()
        self._usual_duration = 1.0
        self._lag = 0.0
        self._lag_seen_at = 0.0

    @property
    def lookahead(self) -> int:
        """How many jobs may have a permit, or be asking for one, before there is a slot for them."""
        return int(LOOKAHEAD_TIME / max(self._usual_duration, LOOKAHEAD_TIME / MOST_AHEAD))

    def note_duration(self, seconds: float) -> None:
        self._usual_duration += (seconds - self._usual_duration) / 8

    def add(self, local: LocalJob, now: float, *, ahead: bool) -> None:
        rules, lead = list(local.gates or ()), 0.0
        tolerance, headroom = _leeway(*rules)
        if tolerance < math.inf:
            lead = max(self.lag(now) - tolerance / 2, 0.0) + (headroom if ahead else 0.0)
        self.waiting.append((local, PermitRequest(local.job.id, local.turn.number, rules, lead)))

    def send(self, effects: list[Effect], wall: float) -> None:
        while self.waiting and self.in_flight < MOST_IN_FLIGHT:
            batch = [self.waiting.popleft() for _ in range(min(len(self.waiting), MOST_JOBS))]
            self.in_flight += 1
            effects.append(RequestPermits([local for local, _ in batch], [request for _, request in batch], wall))

    def window(self, permit: Permit, request: PermitRequest, asked_at: float, now: float, wall: float) -> PermitWindow:
        """Go by the coordinator's clock if it fits ours. Timed from arrival, slow answers would bunch starts."""
        age = wall - permit.decided_at if asked_at <= permit.decided_at <= wall else 0.0
        if (lag := min(age, LONGEST_LAG)) > self.lag(now):
            self._lag, self._lag_seen_at = lag, now
        tolerance, _ = _leeway(*request.rules)
        decided_at = now - age
        return PermitWindow(
            permit.token, decided_at + permit.delay, decided_at + max(permit.delay, request.lead) + tolerance
        )

    def lag(self, now: float) -> float:
        """The longest that an answer has lately been on its way."""
        return float(self._lag * 0.5 ** (max(now - self._lag_seen_at, 0) / LAG_HALF_LIFE))


@functools.lru_cache(maxsize=1024)
def _leeway(*rules: Rule) -> tuple[float, float]:
    """How late a start may be, and the extra time for a job that asks ahead, which ties up half a burst at most."""
    rates = [rule for rule in rules if isinstance(rule, RateRule)]
    headroom = min([UNUSED_PERMIT_TIMEOUT, *((rule.burst - 1) * rule.interval / 2 for rule in rates)])
    return min((rule.tolerance for rule in rates), default=math.inf), headroom
