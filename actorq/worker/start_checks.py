"""What must be asked before an attempt may start: a lease from the dispatcher, and a permit for its gates."""

import asyncio
import contextlib
import functools
import math
import time
from collections.abc import Callable

from actorq.link.feed import Feed
from actorq.link.link import Link
from actorq.model.errors import InvalidArguments
from actorq.model.gates import BreakerOpen, BreakerRule, Gate, RateRule, Rule
from actorq.wire.addresses import COORDINATOR, DISPATCHER
from actorq.wire.gates import Acquire, Permit, PermitRequest
from actorq.wire.messages import Claim, Lease, Verdict
from actorq.worker.cancels import Cancels
from actorq.worker.local_job import LocalJob
from actorq.worker.permit_prefetcher import UNUSED_PERMIT_TIMEOUT
from actorq.worker.request_batcher import Asked, RequestBatcher
from actorq.worker.timing import Timing
from actorq.worker.verdict import Judge, is_too_late

# A delivery is leased well before this. If not, the process was frozen or cut off, and it may have gone to another.
UNLEASED_LIMIT = 5.0
# The shortest lease period. A lease that was taken ahead is surely still good for this long.
LEASE_TRUST = 2.0
# With a slow coordinator every permit can come too late, and turns that asked for ever would fill all the slots.
MOST_WISHES = 4


class StartChecks:
    def __init__(self, link: Link, judge: Judge, on_cancel: Callable[[], None], on_wish: Callable[[], None]) -> None:
        self.cancels = Cancels(link, on_cancel)
        self.breakers = Feed(link, COORDINATOR, lambda: None)
        self._tripped = self.breakers.values["breaker"]
        self._on_wish = on_wish
        self._timing = Timing()
        self._judge = judge
        self._now = link.now
        self._leases = RequestBatcher(link, DISPATCHER, Claim, list[bool], _note_lease)
        self._permits = RequestBatcher(link, COORDINATOR, Acquire, list[Permit], self._note_permit)

    def is_needed(self, local: LocalJob) -> bool:
        """From any thread, for every job."""
        if local.guarded:
            compiled = local.compiled
            if compiled is None or (compiled.breakers and self._breakers_in_doubt()):
                return True
            if compiled.limited and not (local.start_at <= self._now() < local.start_by and self._is_leased(local)):
                return True
            if local.turn.unique and not self._is_leased(local):
                return True
        return self._must_claim(local)

    def lease_ahead(self, local: LocalJob) -> None:
        """A whole parcel's leases in one question, so that no slot has to wait for its own."""
        if not local.must_claim and (local.turn.unique or (local.compiled is not None and local.compiled.limited)):
            local.lease_ahead = self._lease(local, 0.0)

    def wish_ahead(self, local: LocalJob) -> None:
        """For a turn that is about to start. Only a lease makes sure that its permit will be ended."""
        if local.compiled is None or not local.compiled.limited:
            return
        if self._must_claim(local) or is_too_late(local, self._now()):
            return
        if self._is_leased(local):
            with contextlib.suppress(InvalidArguments):  # Its slot will say so.
                local.wish_ahead = self._wish(local, list(local.compiled.gates_of(local)), ahead=True)
        elif local.lease_ahead is not None and local.lease_ahead.reply:
            self.lease_ahead(local)

    async def ask(self, local: LocalJob) -> Verdict | bool:
        """Whether the attempt may start, or a verdict to report instead."""
        try:
            gates = self._gates_to_ask(local)
        except InvalidArguments as error:
            return self._judge.unfit(local, self._now(), error)
        if local.lease_ahead is not None and not self._is_leased(local):
            await local.lease_ahead.answered.wait()
        exclusive = gates or local.turn.unique
        if self._must_claim(local) or (exclusive and not self._is_leased(local)):
            claim = self._lease(local, self._now() if local.must_claim else 0.0)
            await claim.answered.wait()
            if not claim.reply:
                return False if claim.reply is not None else self._judge.other(local, "returned", self._now())
            local.must_claim = False
        return await self._pass_gates(local, gates) if gates else True

    def close(self) -> None:
        self._leases.close()
        self._permits.close()

    def _must_claim(self, local: LocalJob) -> bool:
        return (
            local.must_claim
            or (local.parcel is not None and time.monotonic() - local.received_at > UNLEASED_LIMIT)
            or (self.cancels.alert and self.cancels.in_doubt(local))
        )

    def _is_leased(self, local: LocalJob) -> bool:
        return bool(local.leased_at) and time.monotonic() - local.leased_at < LEASE_TRUST

    def _breakers_in_doubt(self) -> bool:
        return bool(self._tripped) or not self.breakers.synced.is_set()

    def _lease(self, local: LocalJob, started_at: float) -> Asked[bool]:
        local.told = "held"
        # A unique job came through the dispatcher, which has it already.
        lease = self._judge.lease(local, started_at, with_job=local.parcel is not None and not local.turn.unique)
        lease.repeat = local.repeat
        lease.gated = local.compiled is not None and bool(local.compiled.definition.gates)
        return self._leases.ask(local, lease, time.monotonic(), len(lease.job))

    def _gates_to_ask(self, local: LocalJob) -> dict[Rule, Gate]:
        """None if all that the job has are breakers, and the feed says that they are closed."""
        gates = local.compiled.gates_of(local) if local.compiled is not None and local.guarded else {}
        known = self.breakers.synced.is_set()
        closed = all(isinstance(rule, BreakerRule) and known and rule.name not in self._tripped for rule in gates)
        return {} if closed else gates

    async def _pass_gates(self, local: LocalJob, gates: dict[Rule, Gate]) -> Verdict | bool:
        if is_too_late(local, self._now()):  # It must not use up a token, or a place in line.
            return self._judge.expired(local, self._now())
        local.requests += 1
        if local.requests > MOST_WISHES:
            return self._wait(local, gates, "its permits came too late")
        wish, local.wish_ahead = local.wish_ahead, None
        # A breaker may have opened since the permit was given.
        if wish is None or any(rule.name in self._tripped for rule in gates):
            wish = self._wish(local, list(gates))
        self._on_wish()
        await wish.answered.wait()
        if (permit := wish.reply) is None:
            return self._wait(local, gates, "the coordinator did not answer")
        if permit.refused_by:
            return self._refused(local, gates, permit.refused_by)
        if (early := min(local.start_at - self._now(), permit.delay)) > 0:
            await asyncio.sleep(early)
        return True

    def _wish(self, local: LocalJob, rules: list[Rule], *, ahead: bool = False) -> Asked[Permit]:
        now, lead = self._now(), 0.0
        tolerance, headroom = _leeway(*rules)
        if tolerance < math.inf:
            lead = max(self._timing.lag(now) - tolerance / 2, 0.0) + (headroom if ahead else 0.0)
        local.start_at = local.start_by = math.inf
        return self._permits.ask(local, PermitRequest(local.job.id, local.turn.number, rules, lead), now)

    def _note_permit(self, local: LocalJob, wish: PermitRequest, asked: Asked[Permit]) -> None:
        if (permit := asked.reply) and permit.token:
            decided_at = self._timing.decided_at(permit, asked.at, self._now())
            tolerance, _ = _leeway(*wish.rules)
            local.permit, local.start_by = permit.token, decided_at + max(permit.delay, wish.lead) + tolerance
            local.start_at = decided_at + permit.delay  # Last, since another thread goes by it.

    def _refused(self, local: LocalJob, gates: dict[Rule, Gate], keys: tuple[str, ...]) -> Verdict:
        for rule, gate in gates.items():
            if rule.key in keys and not gate.waits and local.compiled is not None:
                reason = f"breaker {rule.name!r} is open"
                if gate.fallback_queue:
                    verdict = self._judge.other(local, "rerouted", self._now(), reason)
                    verdict.to_queue = gate.fallback_queue
                    return verdict
                local.started_at = self._now()
                return self._judge.failed(local, local.compiled.retry, self._now(), BreakerOpen(reason))
        names = (f"{rule.kind} {rule.name!r}" for rule in gates if rule.key in keys)
        return self._wait(local, gates, f"held by {' and '.join(names)}")

    def _wait(self, local: LocalJob, gates: dict[Rule, Gate], reason: str) -> Verdict:
        verdict = self._judge.other(local, "gated", self._now(), reason)
        verdict.gates = tuple(rule for rule, gate in gates.items() if gate.waits)
        return verdict


def _note_lease(local: LocalJob, _: Lease, asked: Asked[bool]) -> None:
    if asked.reply:
        local.leased_at = asked.at


@functools.lru_cache(maxsize=1024)
def _leeway(*rules: Rule) -> tuple[float, float]:
    """How late a start may be, and the lead for a turn with others before it, which ties up half a burst at most."""
    rates = [rule for rule in rules if isinstance(rule, RateRule)]
    headroom = min([UNUSED_PERMIT_TIMEOUT, *((rule.burst - 1) * rule.interval / 2 for rule in rates)])
    return min((rule.tolerance for rule in rates), default=math.inf), headroom
