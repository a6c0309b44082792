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
from actorq.wire.gates import Acquire, Permit, Wish
from actorq.wire.messages import Claim, Lease, Verdict
from actorq.worker.asker import Asked, Asker
from actorq.worker.cancels import Cancels
from actorq.worker.foresight import PATIENCE
from actorq.worker.held import Held
from actorq.worker.timing import Timing
from actorq.worker.verdict import Judge, is_too_late

# A delivery is leased well before this. If not, the process was frozen or cut off, and it may have gone to another.
UNLEASED_LIMIT = 5.0
# The shortest lease period. A lease that was taken ahead is surely still good for this long.
LEASE_TRUST = 2.0
# With a slow coordinator every permit can come too late, and turns that asked for ever would fill all the slots.
MOST_WISHES = 4


class Clearance:
    def __init__(self, link: Link, judge: Judge, on_cancel: Callable[[], None], on_wish: Callable[[], None]) -> None:
        self.cancels = Cancels(link, on_cancel)
        self.breakers = Feed(link, COORDINATOR, lambda: None)
        self._tripped = self.breakers.values["breaker"]
        self._on_wish = on_wish
        self._timing = Timing()
        self._judge = judge
        self._now = link.now
        self._leases = Asker(link, DISPATCHER, Claim, list[bool], _note_lease)
        self._permits = Asker(link, COORDINATOR, Acquire, list[Permit], self._note_permit)

    def is_needed(self, held: Held) -> bool:
        """From any thread, for every job."""
        if held.guarded:
            routine = held.routine
            if routine is None or (routine.breakers and self._breakers_in_doubt()):
                return True
            if routine.limited and not (held.start_at <= self._now() < held.start_by and self._is_leased(held)):
                return True
            if held.turn.unique and not self._is_leased(held):
                return True
        return self._must_claim(held)

    def lease_ahead(self, held: Held) -> None:
        """A whole parcel's leases in one question, so that no slot has to wait for its own."""
        if not held.must_claim and (held.turn.unique or (held.routine is not None and held.routine.limited)):
            held.lease_ahead = self._lease(held, 0.0)

    def wish_ahead(self, held: Held) -> None:
        """For a turn that is about to start. Only a lease makes sure that its permit will be ended."""
        if held.routine is None or not held.routine.limited:
            return
        if self._must_claim(held) or is_too_late(held, self._now()):
            return
        if self._is_leased(held):
            with contextlib.suppress(InvalidArguments):  # Its slot will say so.
                held.wish_ahead = self._wish(held, list(held.routine.gates_of(held)), ahead=True)
        elif held.lease_ahead is not None and held.lease_ahead.reply:
            self.lease_ahead(held)

    async def ask(self, held: Held) -> Verdict | bool:
        """Whether the attempt may start, or a verdict to report instead."""
        try:
            gates = self._gates_to_ask(held)
        except InvalidArguments as error:
            return self._judge.unfit(held, self._now(), error)
        if held.lease_ahead is not None and not self._is_leased(held):
            await held.lease_ahead.answered.wait()
        exclusive = gates or held.turn.unique
        if self._must_claim(held) or (exclusive and not self._is_leased(held)):
            claim = self._lease(held, self._now() if held.must_claim else 0.0)
            await claim.answered.wait()
            if not claim.reply:
                return False if claim.reply is not None else self._judge.other(held, "returned", self._now())
            held.must_claim = False
        return await self._pass_gates(held, gates) if gates else True

    def close(self) -> None:
        self._leases.close()
        self._permits.close()

    def _must_claim(self, held: Held) -> bool:
        return (
            held.must_claim
            or (held.parcel is not None and time.monotonic() - held.received_at > UNLEASED_LIMIT)
            or (self.cancels.alert and self.cancels.in_doubt(held))
        )

    def _is_leased(self, held: Held) -> bool:
        return bool(held.leased_at) and time.monotonic() - held.leased_at < LEASE_TRUST

    def _breakers_in_doubt(self) -> bool:
        return bool(self._tripped) or not self.breakers.synced.is_set()

    def _lease(self, held: Held, started_at: float) -> Asked[bool]:
        held.told = "held"
        # A unique job came through the dispatcher, which has it already.
        lease = self._judge.lease(held, started_at, with_job=held.parcel is not None and not held.turn.unique)
        lease.repeat = held.repeat
        lease.gated = held.routine is not None and bool(held.routine.definition.gates)
        return self._leases.ask(held, lease, time.monotonic(), len(lease.job))

    def _gates_to_ask(self, held: Held) -> dict[Rule, Gate]:
        """None if all that the job has are breakers, and the feed says that they are closed."""
        gates = held.routine.gates_of(held) if held.routine is not None and held.guarded else {}
        known = self.breakers.synced.is_set()
        closed = all(isinstance(rule, BreakerRule) and known and rule.name not in self._tripped for rule in gates)
        return {} if closed else gates

    async def _pass_gates(self, held: Held, gates: dict[Rule, Gate]) -> Verdict | bool:
        if is_too_late(held, self._now()):  # It must not use up a token, or a place in line.
            return self._judge.expired(held, self._now())
        held.wishes += 1
        if held.wishes > MOST_WISHES:
            return self._wait(held, gates, "its permits came too late")
        wish, held.wish_ahead = held.wish_ahead, None
        # A breaker may have opened since the permit was given.
        if wish is None or any(rule.name in self._tripped for rule in gates):
            wish = self._wish(held, list(gates))
        self._on_wish()
        await wish.answered.wait()
        if (permit := wish.reply) is None:
            return self._wait(held, gates, "the coordinator did not answer")
        if permit.refused_by:
            return self._refused(held, gates, permit.refused_by)
        if (early := min(held.start_at - self._now(), permit.delay)) > 0:
            await asyncio.sleep(early)
        return True

    def _wish(self, held: Held, rules: list[Rule], *, ahead: bool = False) -> Asked[Permit]:
        now, lead = self._now(), 0.0
        tolerance, headroom = _leeway(*rules)
        if tolerance < math.inf:
            lead = max(self._timing.lag(now) - tolerance / 2, 0.0) + (headroom if ahead else 0.0)
        held.start_at = held.start_by = math.inf
        return self._permits.ask(held, Wish(held.job.id, held.turn.number, rules, lead), now)

    def _note_permit(self, held: Held, wish: Wish, asked: Asked[Permit]) -> None:
        if (permit := asked.reply) and permit.token:
            decided_at = self._timing.decided_at(permit, asked.at, self._now())
            tolerance, _ = _leeway(*wish.rules)
            held.permit, held.start_by = permit.token, decided_at + max(permit.delay, wish.lead) + tolerance
            held.start_at = decided_at + permit.delay  # Last, since another thread goes by it.

    def _refused(self, held: Held, gates: dict[Rule, Gate], keys: tuple[str, ...]) -> Verdict:
        for rule, gate in gates.items():
            if rule.key in keys and not gate.waits and held.routine is not None:
                reason = f"breaker {rule.name!r} is open"
                if gate.fallback_queue:
                    verdict = self._judge.other(held, "rerouted", self._now(), reason)
                    verdict.to_queue = gate.fallback_queue
                    return verdict
                held.started_at = self._now()
                return self._judge.failed(held, held.routine.retry, self._now(), BreakerOpen(reason))
        names = (f"{rule.kind} {rule.name!r}" for rule in gates if rule.key in keys)
        return self._wait(held, gates, f"held by {' and '.join(names)}")

    def _wait(self, held: Held, gates: dict[Rule, Gate], reason: str) -> Verdict:
        verdict = self._judge.other(held, "gated", self._now(), reason)
        verdict.gates = tuple(rule for rule, gate in gates.items() if gate.waits)
        return verdict


def _note_lease(held: Held, _: Lease, asked: Asked[bool]) -> None:
    if asked.reply:
        held.leased_at = asked.at


@functools.lru_cache(maxsize=1024)
def _leeway(*rules: Rule) -> tuple[float, float]:
    """How late a start may be, and the lead for a turn with others before it, which ties up half a burst at most."""
    rates = [rule for rule in rules if isinstance(rule, RateRule)]
    headroom = min([PATIENCE, *((rule.burst - 1) * rule.interval / 2 for rule in rates)])
    return min((rule.tolerance for rule in rates), default=math.inf), headroom
