"""The one answer to "may this job start now?"."""

from collections.abc import Mapping
from enum import Enum, auto

from actorq.model.errors import InvalidArguments
from actorq.model.gates import BreakerRule
from actorq.wire.feed import NO_CANCEL, Kind
from actorq.worker.core.job import LocalJob, Refusal

# A waiting job is leased well before this. If not, the process was frozen, and the broker may have given it to another.
UNLEASED_LIMIT = 5.0
# A job that has very probably not run yet claims only as a precaution, and waits this long for the dispatcher's answer.
PRECAUTION_TIMEOUT = 1.0

FeedValues = Mapping[Kind, Mapping[str, int]]


class Answer(Enum):
    START = auto()
    CANCELLED = auto()
    UNKNOWN_TASK = auto()
    # Its task has an order key, of which its producer knew nothing.
    NEEDS_LINE = auto()
    # A claim is a lease that is asked for at the last moment.
    NEEDS_CLAIM = auto()
    NEEDS_LEASE = auto()
    NEEDS_PERMIT = auto()


START = Answer.START


class StartChecks:
    """It reads the driver's copies of two feeds: the cancels and pauses, and the breakers that are not closed."""

    def __init__(self, cancels: FeedValues, breakers: FeedValues) -> None:
        self.paused_queues = cancels["pause"]
        self.cancelled_queues = cancels["queue"]
        self.knows_breakers = False
        self.skips_precautions_until = 0.0
        self._tags, self._jobs, self._turns = cancels["tag"], cancels["job"], cancels["turn"]
        self._open_breakers = breakers["breaker"]
        self._knows_cancels = False
        self._any_cancel = False

    def cancels_changed(self, *, up_to_date: bool) -> bool:
        """Returns whether anything is cancelled."""
        self._knows_cancels = up_to_date
        self._any_cancel = any((self._tags, self._jobs, self._turns, self.cancelled_queues))
        return self._any_cancel

    def check(self, local: LocalJob, now: float, wall: float) -> Answer | Refusal:
        turn, task = local.turn, local.task
        if self._any_cancel and (self.is_cancelled(local) or self._turns.get(local.job.id, 0) >= turn.number):
            return Answer.CANCELLED
        if local.must_claim or (local.parcel is not None and now - local.received_at > UNLEASED_LIMIT):
            if local.lease != "claimed":
                return Answer.NEEDS_CLAIM
        elif (self._any_cancel or turn.stamps or local.redelivered) and self._needs_claim(local, now):
            return Answer.NEEDS_CLAIM
        if local.plain:
            return START
        if task is None:
            return Answer.UNKNOWN_TASK
        if 0 < local.job.deadline <= wall:
            return Refusal("expired")
        if turn.start_mode == "overran":
            return Refusal("overran")
        if local.refusal is not None:
            return local.refusal
        if task.order is not None and not (turn.placement and turn.placement.order_key):
            return Answer.NEEDS_LINE
        if task.gates is not None and local.gates is None:
            try:
                local.gates = task.gates(local.job, local.queue)
            except InvalidArguments as error:
                return Refusal("unfit", str(error))
        needs_permit = self._needs_permit(local)
        # Only a lease makes sure that a key or a permit is freed, whatever becomes of this process.
        if (needs_permit or turn.unique) and local.lease not in ("granted", "claimed"):
            return Answer.NEEDS_LEASE
        # Late starts could bunch up under a rate limit, so they ask again.
        if needs_permit and (local.permit is None or now > local.permit.closes_at):
            return Answer.NEEDS_PERMIT
        return START

    def is_cancelled(self, local: LocalJob) -> bool:
        """Whether a cancel covers the job even once it has started."""
        turn, tags = local.turn, self._tags
        if self._jobs.get(local.job.id, 0) >= turn.number:
            return True
        return bool(tags and turn.stamps and any(stamp <= tags.get(tag, -1) for tag, stamp in turn.stamps.items()))

    def breakers_open(self, local: LocalJob) -> set[str]:
        return {rule.name for rule in local.gates or () if rule.name in self._open_breakers}

    def _needs_claim(self, local: LocalJob, now: float) -> bool:
        """Whether it may be cancelled, or be a second copy, and only the dispatcher can tell."""
        if local.lease == "claimed":
            return False
        if local.turn.stamps and not self._knows_cancels:
            return True
        cancel, is_granted = self.cancelled_queues.get(local.queue), local.lease == "granted"
        if cancel is not None and cancel > (local.known_cancel if is_granted else NO_CANCEL):
            return True
        may_be_second_copy = not is_granted and (local.redelivered or cancel == NO_CANCEL)
        return may_be_second_copy and now >= self.skips_precautions_until

    def _needs_permit(self, local: LocalJob) -> bool:
        """Breakers that are known to be closed need none."""
        return any(
            not (isinstance(rule, BreakerRule) and self.knows_breakers) or rule.name in self._open_breakers
            for rule in local.gates or ()
        )
