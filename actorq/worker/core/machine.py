"""The worker's state machine. Its methods are the events, and `poll` gives the effects that follow from them.

`now` is always monotonic time, and `wall` the time of day. Only one call may run at a time.
"""

import math
from collections.abc import Callable, Mapping

import msgspec
from msgspec import Struct

from actorq.model.errors import InvalidArguments, suggest
from actorq.model.gates import held_by
from actorq.wire.addresses import Address
from actorq.wire.codec import encode
from actorq.wire.feed import NO_CANCEL
from actorq.wire.gates import Permit
from actorq.wire.messages import Outcome, Unreadable, Verdict
from actorq.wire.steps import OnPage, OnSaved, SaveStep, StepPage, TurnMessage
from actorq.worker.core import attempts
from actorq.worker.core.effects import (
    CheckBacklog,
    Effect,
    Exit,
    RequestLeases,
    RequestLeasesAhead,
    RequestPermits,
    RequestSteps,
    Requeue,
    Retire,
    Save,
)
from actorq.worker.core.health import ConnectionState, Health
from actorq.worker.core.job import (
    AWAITING_PERMIT,
    LEASING,
    QUEUED,
    REPORTING,
    RUNNING,
    STARTABLE,
    STOPPING,
    LocalJob,
    Parcel,
    Place,
    Refusal,
    Start,
    TaskSpec,
    new_lease,
    new_verdict,
)
from actorq.worker.core.prefetch import IDLE_DELAY, MOST_BYTES, STALE, Prefetch
from actorq.worker.core.ready import ReadyQueues
from actorq.worker.core.reports import Reports
from actorq.worker.core.requests import UNUSED_PERMIT_TIMEOUT, LeaseRequests, PermitRequests
from actorq.worker.core.running import RunningJobs
from actorq.worker.core.start_checks import PRECAUTION_TIMEOUT, START, Answer, StartChecks
from actorq.worker.core.waiting import WaitingJobs
from actorq.worker.settings import QueuePlan

BUSY_TICK = 0.05
IDLE_TICK = 0.5
# A job that outlives these gets a lease and its parcel is acked, so the broker's ack timeout never applies.
RUNNING_LEASE_AFTER = 0.25
WAITING_LEASE_AFTER = 1.0
# After an outage, other workers have this long to report what they did with the jobs that the broker hands out again.
OUTAGE_CLAIM_DELAY = 2.0
# With a slow coordinator every permit can come too late, and jobs that asked for ever would fill all the slots.
MOST_PERMIT_REQUESTS = 4
FLUSH_TIMEOUT = 3.0

STILL_RUNNING = "it was interrupted, but its code has not ended, so it keeps its unique key and permits"
NO_PERMIT_YET = "its worker has asked for a permit, and the coordinator has not answered"


class Limits(Struct, frozen=True, kw_only=True):
    concurrency: int
    lease: float
    max_jobs: int = 0
    # Whether reports also list their verdicts for the metrics.
    measured: bool = False


class Machine:
    def __init__(
        self, name: str, tasks: Mapping[str, TaskSpec], plan: QueuePlan, limits: Limits, checks: StartChecks, now: float
    ) -> None:
        self.name = name
        self.tasks = tasks
        self.ready = ReadyQueues(plan)
        self.running = RunningJobs(limits.concurrency)
        self.health = Health(limits.lease, now)
        self.closed = False
        self.last_start = 0.0
        # When to call `poll` next. An event that cannot wait for that sets `needs_poll`.
        self.poll_at = now
        self.needs_poll = False
        self._checks = checks
        self._effects: list[Effect] = []
        self._reports = Reports(measured=limits.measured)
        self._leases = LeaseRequests(RequestLeases)
        self._leases_ahead = LeaseRequests(RequestLeasesAhead)
        # The tasks whose latest job here made a durable call.
        self._durable_tasks: set[str] = set()
        self._permits = PermitRequests()
        self._prefetch: Prefetch | None = None
        self._connections = 0
        # Each job by its id until it is reporting, so that a second copy of its turn is not run too.
        self._jobs: dict[str, LocalJob] = {}
        self._waiting = WaitingJobs(self.ready)
        # Verdicts on exclusive jobs whose code has not ended.
        self._held_back: dict[LocalJob, Verdict] = {}
        self._jobs_left = limits.max_jobs or math.inf
        self._retiring = False
        self._retune = True
        self._tick_at = self._ticked_at = self._free_at = now
        self._claims_from = 0.0
        # A lease that was asked for before this time may have lapsed, however late its answer comes.
        self._trusts_leases_from = 0.0
        self._interrupt_at = self._exit_by = math.inf

    @property
    def connection_state(self) -> ConnectionState:
        if self.health.cut_off:
            return ConnectionState.CUT_OFF
        return ConnectionState.NO_CONSUMER if self._prefetch is None else ConnectionState.WORKING

    @property
    def is_idle(self) -> bool:
        """Whether it holds no job, and has nothing left to report."""
        return not self._jobs and self._reports.is_empty

    @property
    def wanted(self) -> Place | None:
        """Where the next job runs, if one could start now."""
        if self.running.overran:
            return "thread"
        if self._waiting.startable and self.running.free > 0 and not (self.closed or self.health.cut_off):
            return self._waiting.startable[0].place
        return None

    @property
    def has_more(self) -> bool:
        """Whether another slot might find a job to start."""
        free, waiting = self.running.free, self._waiting
        return free > 0 and bool(
            waiting.startable or waiting.suspects or (self.ready.count and free > waiting.reserved)
        )

    # Events from the broker

    def connected(self, now: float) -> None:
        """The queues are declared, and the cancels are known or known to be none."""
        self._prefetch, self._retune = Prefetch(self.ready), True
        if self._connections:
            self._claims_from = now + OUTAGE_CLAIM_DELAY
        self._connections += 1

    def queue_in_use(self, address: Address) -> None:
        """A ranked or a low queue has been declared."""
        if (queue := self.ready.include(address)) is not None and self._prefetch is not None:
            self._prefetch.include(queue)
            self._retune = True

    def disconnected(self, now: float) -> None:
        """The broker gives the open parcels to others. What has started, or was reported, stays ours."""
        self._prefetch = None
        for local in self._waiting.remove(lambda local: local.parcel is not None and local.lease == "none"):
            self._forget(local)
        for parcel in self._reports.parcels:
            for local in parcel.jobs:
                local.must_claim |= local.parcel is not None
        self._reports.close_parcels(list(self._reports.parcels))
        for queue in self.ready.by_name.values():
            self.ready.expect(queue, False)
        self._tick_at = now

    def delivered(
        self, parcel: Parcel, jobs: list[LocalJob], unreadable: list[Unreadable], size: int, *, redelivered: bool
    ) -> None:
        queue, now, reports = self.ready.by_name[parcel.queue], parcel.received_at, self._reports
        is_probably_new = False
        if self._prefetch is not None:
            subscription, open_parcels = self._prefetch.subscriptions[parcel.queue], reports.open[parcel.queue] + 1
            subscription.note(open_parcels, len(jobs), size, now)
            is_probably_new = now < subscription.expects_returns_until and not parcel.sent_twice
            subscription.last_was_new = not redelivered
            if subscription.overflow or (queue.jobs and self.ready.size + size > MOST_BYTES):
                subscription.overflow.append(parcel.receipt)
                self._retune = True
                return
            self._retune |= subscription.is_crowded(open_parcels)
            if open_parcels >= subscription.window or self.ready.strict:
                self.ready.expect(queue, True)
        parcel.jobs, parcel.unreported = jobs, len(jobs) + len(unreadable)
        reports.open_parcel(parcel)
        for message in unreadable:
            reports.add(message, parcel)
        known, fresh = self._jobs, []
        for local in jobs:
            local.parcel, local.received_at = parcel, now
            if redelivered:
                if reports.has_unconfirmed_verdict(local):  # A spare copy, whose claim could overtake that verdict.
                    reports.add(None, parcel)
                    local.state, local.parcel = REPORTING, None
                    continue
                local.redelivered = True
                local.must_claim |= not (local.plain and is_probably_new)
            if (twin := known.setdefault(local.job.id, local)) is not local:
                if twin.turn.number == local.turn.number:
                    # The twin runs. This copy may be acked once the ledger has the job.
                    self._report_lease(local)
                    local.state, twin.lease = REPORTING, "reported" if twin.lease == "none" else twin.lease
                    continue
                if twin.turn.number < local.turn.number:
                    self._distrust_leases(now)  # The dispatcher has taken a job back, and perhaps all of them.
                    known[local.job.id] = local
            if not local.plain:
                if local.turn.start_mode == "isolate" and not local.turn.side_by_side:
                    self._waiting.suspects.append(local)
                    continue
                if local.exclusive and not local.must_claim:  # Now, so that no slot has to wait for it.
                    self._request_lease(local, 0.0)
                if local.turn.after:
                    self._waiting.followers.add(local, known.get(local.turn.after))
                    continue
            fresh.append(local)
        if queue.address.name in self._checks.cancelled_queues:
            for local in fresh:  # All at once. Asking from their slots would cost a round trip each.
                if local.lease == "none" and not (local.must_claim or local.redelivered):
                    self._request_lease(local, 0.0)
        elif self._durable_tasks and not redelivered:
            self._lease_ahead(fresh[max(self.running.free - self.ready.count, 0) :])
        self.ready.add(queue, fresh)
        self._tick_at = min(self._tick_at, now + BUSY_TICK)

    def subscribed(self, queue: str) -> None:
        if self._prefetch is not None:
            subscription = self._prefetch.subscriptions[queue]
            subscription.changing, self._retune = False, True
            if subscription.overflow and not subscription.window:
                self._effects.append(Requeue(subscription.overflow))
                subscription.overflow = []

    def backlog_checked(self, check: CheckBacklog, now: float, wall: float, *, empty: bool) -> None:
        if self._prefetch is None:
            return
        subscription = self._prefetch.subscriptions[check.queue]
        subscription.checking_backlog = False
        if empty and check.for_peer:
            self._prefetch.gave_up_at = now
            for local in self._waiting.remove(lambda local: self._waiting.movable_from(local) == check.queue):
                self._end(local, "returned", wall)
        elif empty and not subscription.ready.jobs and subscription.window:
            self.ready.expect(subscription.ready, False)

    def peer_idle(self, queues: list[str], now: float) -> None:
        if self._prefetch is not None:
            heads = self._waiting.heads()
            stale = [local for local in heads if now - local.received_at > STALE and local.queue in queues]
            self._prefetch.peer_idle(self._effects, sorted(set(filter(None, map(self._waiting.movable_from, stale)))))

    def reported(self) -> None:
        self._reports.confirmed(self._effects)
        self._retune |= self._reports.crowded
        for local in self._waiting.followers.confirmed(self._reports.sent):
            local.received_at = self._reports.confirmed_until  # Its wait so far was not for a slot.
            self.ready.add(self.ready.source_of(local), [local])

    # Events from the actors

    def cancels_changed(self, now: float, wall: float, *, up_to_date: bool) -> None:
        self._retune = True  # Pauses come the same way.
        if self._checks.cancels_changed(up_to_date=up_to_date):
            is_cancelled = self._checks.is_cancelled
            for local in self._waiting.remove(is_cancelled):
                self._end(local, "cancelled", wall)
            self.running.interrupt(
                self._effects,
                "cancel",
                now,
                lambda local: is_cancelled(local) and not (local.verdict and local.verdict.outcome == "cancelled"),
            )

    def breakers_changed(self, *, up_to_date: bool) -> None:
        self._checks.knows_breakers = up_to_date
        for local in self._waiting.startable:
            if self._checks.breakers_open(local):  # Perhaps since it got its permit.
                local.permit = None

    def leases_answered(self, request: RequestLeases, granted: list[bool] | None, now: float, wall: float) -> None:
        """None means that the dispatcher is away."""
        self._leases.answered(now)
        self._waiting.slow.difference_update(request.jobs)
        if granted is None:
            self._skip_precautions(now, wall)
        refused: dict[LocalJob, None] = {}
        for index, (local, lease) in enumerate(zip(request.jobs, request.leases, strict=True)):
            if local.lease != "requested" or local.state not in (QUEUED, LEASING, STARTABLE):
                continue
            if granted is None and local.state is LEASING:
                self._end(local, "returned", wall)
            elif granted is None:
                local.lease = "reported"  # The request may be in the dispatcher's mailbox, as a report would be.
                local.must_claim |= not local.plain
            elif granted[index] and request.asked_at < self._trusts_leases_from:
                local.lease = "reported"  # The grant may have lapsed on its way here, so it does not let the job start.
                if local.state is LEASING:
                    self._request_lease(local, wall)
            elif granted[index]:
                local.lease = "claimed" if lease.started_at or local.state is LEASING else "granted"
                if local.state is LEASING:
                    self._waiting.make_startable(local)
            else:
                refused[local] = None
        if any(local.state is not LEASING for local in refused):
            self._waiting.remove(refused.__contains__)
        for local in refused:
            self._reports.add(None, local.parcel)
            self._forget(local)

    def leased_ahead(self, request: RequestLeases, seeds: list[bytes] | None, now: float) -> None:
        """None means that the dispatcher is away. A job without a seed asks again at its first step."""
        self._leases_ahead.answered(now)
        for local, seed in zip(request.jobs, seeds or (), strict=False):
            if local.leases_ahead and not local.must_claim:  # Otherwise it was cut off since it asked.
                local.seed = seed

    def permits_answered(self, request: RequestPermits, permits: list[Permit] | None, now: float, wall: float) -> None:
        """None means that the coordinator is away."""
        self._permits.in_flight -= 1
        self._waiting.slow.difference_update(request.jobs)
        for index, (local, asked) in enumerate(zip(request.jobs, request.requests, strict=True)):
            if local.state is not AWAITING_PERMIT:
                continue
            if permits is None:
                self._send_to_gates(local, "the coordinator did not answer", wall)
            elif permits[index].refused_by:
                self._permits.note_duration(0.0)  # So that a crowd at a gate is turned away in batches.
                self._refuse_at_gates(local, permits[index].refused_by, wall)
            else:
                local.permit = self._permits.window(permits[index], asked, request.asked_at, now, wall)

    # Events from the slots

    def take(self, place: Place | None, now: float, wall: float) -> Start | None:
        """Start the next job, if it may start and `place` is where it runs. A thread also serves child processes."""
        running, waiting = self.running, self._waiting
        if running.overran and place == "thread" and running.unused:
            return self._start(running.overran.popleft(), Refusal("overran"), now, wall)
        while running.free > 0 and now <= self.health.safe_until and running.unused and not self.closed:
            if waiting.startable:
                local = waiting.startable.popleft()
                del waiting.pending[local]
            elif waiting.pending and running.free <= waiting.reserved:
                break
            else:
                local = (waiting.suspects and waiting.take_suspect()) or self.ready.take()  # type: ignore[assignment]
                if local is None:
                    break
            answer = self._checks.check(local, now, wall)
            if answer is not START and not isinstance(answer, Refusal):
                self._prepare(local, answer, now, wall, ahead=False)
            elif (place == "loop") != (local.place == "loop") or place is None:
                waiting.make_startable(local, first=True)
                break
            else:
                return self._start(local, None if answer is START else answer, now, wall)  # type: ignore[arg-type]
        return None

    def child_ready(self, slot: int, now: float, wall: float) -> Start | None:
        """A child's start-up does not count toward the timeout. None means that a permit or a lease has lapsed."""
        local = self.running.by_slot[slot]
        assert local.start is not None
        has_lease = local.began >= self._trusts_leases_from and now <= self.health.safe_until
        if not has_lease or (local.permit is not None and now > local.permit.closes_at):
            return None
        return attempts.begin(local, slot, None, now, wall)

    def progressed(self, slot: int, progress: tuple[int, int] | None) -> None:
        if (local := self.running.by_slot.get(slot)) is not None:
            local.progress = progress

    def begin_steps(self, slot: int, now: float) -> StepPage | None:
        """For a job that wants its steps: the answer, if it was leased ahead. Otherwise call `load_steps`."""
        local = self.running.by_slot.get(slot)
        if local is None or not local.seed or local.is_durable or now > self.health.safe_until:
            return None
        local.exclusive = local.is_durable = True
        return StepPage([], False, [], 0, local.seed)

    def load_steps(self, slot: int, after: int, seed: bytes, done: OnPage) -> bool:
        """From now on the job is exclusive, so that no step runs twice. Returns False if it has been abandoned."""
        if (local := self.running.by_slot.get(slot)) is None or local.start is None:
            return False
        local.exclusive = local.is_durable = True
        self._durable_tasks.add(local.job.task)
        lease = new_lease(local, self.name, local.start.started_at)
        lease.job = b"" if local.turn.has_steps else lease.job
        self._effects.append(RequestSteps(lease, after, seed, done))
        return True

    def save_steps(self, slot: int, messages: list[TurnMessage], done: OnSaved) -> None:
        """They take the same way as the verdict, and so stay ahead of it. An abandoned attempt may save too."""
        local = self.running.by_slot.get(slot)
        for message in messages:
            message.worker = self.name
            if local and local.turn.attempt > 1 and isinstance(message, SaveStep) and message.step.is_progress:
                local.turn = msgspec.structs.replace(local.turn, attempt=1)
        self._reports.add_save(Save(list(map(encode, messages)), done))
        self.needs_poll = self.needs_poll or self._reports.due_at < self.poll_at

    def calling_back(self, slot: int, verdict: Verdict, now: float) -> bool:
        """The attempt has ended, and its callbacks are to run in its slot. Returns False if it is too late for that."""
        if (local := self.running.by_slot.get(slot)) is None or local.task is None or local.start is None:
            return False
        attempts.begin_callbacks(local, verdict, now)
        return True

    def finished(self, slot: int, verdict: Verdict, now: float) -> None:
        running = self.running
        running.unused.append(slot)
        if slot in running.by_slot:
            local = running.remove(slot)
            if local.permit is not None:
                self._permits.note_duration(now - local.began)
            if local.leases_ahead and not local.is_durable:
                self._durable_tasks.discard(local.job.task)
            self._report(local, verdict)
        elif (stuck := running.abandoned.pop(slot)) is not None and stuck in self._held_back:
            self._report(stuck, self._held_back.pop(stuck))
        if not self.needs_poll:
            self.needs_poll = self.closed or self._reports.due_at < self.poll_at

    def ran_dry(self) -> None:
        """A slot found nothing to start, so a prefetch window may be too small, or a queue's turn be over."""
        if self._reports.crowded or self.ready.count:
            self._retune = self.needs_poll = True

    # Events from the supervisor and the clock

    def stop(self, grace: float, now: float) -> None:
        """Start nothing more, and interrupt what still runs after `grace` seconds."""
        self.closed = self._retune = self.needs_poll = True
        self._interrupt_at, self._tick_at = min(self._interrupt_at, now + grace), now

    def retire(self, reason: str, now: float) -> None:
        """Finish the running jobs, however long they take, and make way for a new process."""
        if not self.closed:
            self._effects.append(Retire(reason, stopped=True))
            self.stop(math.inf, now)

    def time_out(self, slots: list[int], now: float) -> None:
        """For attempts that must stop though their own timeout has not passed."""
        chosen = [self.running.by_slot.get(slot) for slot in slots]
        self.running.interrupt(self._effects, "timeout", now, chosen.__contains__)

    def report_running(self, now: float, after: float = 0.0) -> None:
        """Tell the dispatcher of attempts that have run for `after` seconds, and of their progress."""
        for local in self.running.by_slot.values():
            if local.last_lease is None:
                due = now - local.began >= after
            else:
                # Progress waits for the last lease's confirm, or leases would pile up while the broker is away.
                lease, at = local.last_lease
                due = local.progress != lease.progress and now - at >= after and at <= self._reports.confirmed_until
            if due and local.start is not None:
                self._report_lease(local, local.start.started_at, now)

    def poll(self, now: float, wall: float, renewed_at: float, *, flush: bool = False) -> list[Effect]:
        """`renewed_at` is when the supervisor sent the last heartbeat that the broker has confirmed.

        With `flush`, a report does not wait for more to gather.
        """
        effects, reports = self._effects, self._reports
        if now >= self._tick_at:
            self._tick(now, wall, renewed_at)
        next_permit = self._advance_gated(now, wall) if self._waiting.pending or self._permits.lookahead else math.inf
        self.take(None, now, wall)
        while self._waiting.followers.stranded:
            self._end(self._waiting.followers.stranded.pop(), "returned", wall)
        if self._retune:
            self._tune(now, wall)
        if now >= self._claims_from:
            self._leases.send(effects, now)
        self._leases_ahead.send(effects, now)
        self._permits.send(effects, wall)
        reports.send(effects, now, at_once=flush or self.closed)
        if self.closed:
            self._exit_when_done(now, wall)
        self.poll_at, self.needs_poll, self._effects = min(self._tick_at, reports.due_at, next_permit), False, []
        return effects

    # From waiting to running

    def _prepare(self, local: LocalJob, answer: Answer, now: float, wall: float, *, ahead: bool) -> None:
        """Act on a reason why the job cannot start yet."""
        self.needs_poll = True
        match answer:
            case Answer.CANCELLED:
                self._end(local, "cancelled", wall)
            case Answer.UNKNOWN_TASK:
                task = local.job.task
                reason = f"no worker of its queue has a task {task!r}. {suggest(task, self.tasks)}"
                self._end(local, "unknown", wall, reason.rstrip(". "))
            case Answer.NEEDS_LINE:
                self._send_to_line(local, wall)
            case Answer.NEEDS_CLAIM | Answer.NEEDS_LEASE:
                local.state, local.began, self._waiting.pending[local] = LEASING, now, None
                if local.lease != "requested":
                    # It counts as running from now on, in case it takes the worker down before any report.
                    self._request_lease(local, wall if local.must_claim or local.redelivered else 0.0)
            case Answer.NEEDS_PERMIT if local.permit_requests >= MOST_PERMIT_REQUESTS:
                self._send_to_gates(local, "its permits came too late", wall)
            case Answer.NEEDS_PERMIT:
                local.state, local.permit, self._waiting.pending[local] = AWAITING_PERMIT, None, None
                local.began, local.permit_requests = now, local.permit_requests + 1
                self._permits.add(local, now, ahead=ahead)

    def _request_lease(self, local: LocalJob, started_at: float) -> None:
        lease = new_lease(local, self.name, started_at)
        lease.repeat, lease.gated = local.redelivered, local.task is not None and local.task.gates is not None
        local.lease, local.known_cancel = "requested", self._checks.cancelled_queues.get(local.queue, NO_CANCEL)
        self._leases.waiting.append((local, lease))

    def _skip_precautions(self, now: float, wall: float) -> None:
        """The dispatcher does not answer, so the jobs that asked it only as a precaution go on without it."""
        self._checks.skips_precautions_until = now + PRECAUTION_TIMEOUT
        for local in self._waiting.pending:
            if local.state is LEASING and self._checks.check(local, now, wall) is START:
                self._waiting.slow.discard(local)
                self._waiting.make_startable(local)

    def _lease_ahead(self, jobs: list[LocalJob]) -> None:
        """These must wait for slots. Those that are likely to save steps get their leases meanwhile, all at once."""
        for local in jobs:
            if local.job.task in self._durable_tasks and local.plain and not (local.must_claim or local.turn.has_steps):
                local.lease, local.leases_ahead = "reported", True
                self._leases_ahead.waiting.append((local, new_lease(local, self.name, 0.0)))

    def _advance_gated(self, now: float, wall: float) -> float:
        """Let jobs go whose permits have opened, and ask ahead for more. Gives the time at which the next opens."""
        next_at = math.inf
        for local in self._waiting.pending:
            if local.state is AWAITING_PERMIT and local.permit is not None:
                if local.permit.opens_at <= now:
                    self._waiting.make_startable(local)
                else:
                    next_at = min(next_at, local.permit.opens_at)
        room = 0 if self.closed or self.health.cut_off else self._permits.lookahead
        while len(self._waiting.pending) < room and (ahead := self.ready.peek()) and ahead.task and ahead.task.limited:
            answer = self._checks.check(ahead, now, wall)
            if answer is not Answer.NEEDS_PERMIT:
                break
            self.ready.take()
            self._prepare(ahead, answer, now, wall, ahead=True)
        return next_at

    def _refuse_at_gates(self, local: LocalJob, keys: tuple[str, ...], wall: float) -> None:
        refusing = {rule: gate for rule, gate in (local.gates or {}).items() if rule.key in keys}
        for rule, gate in refusing.items():
            reason = f"breaker {rule.name!r} is open"
            if gate.fallback_queue:
                verdict = new_verdict(local, self.name, "rerouted", 0.0, wall, reason)
                verdict.to_queue = gate.fallback_queue
                return self._report(local, verdict)
            if not gate.waits:
                local.refusal = Refusal("breaker", reason)
                return self._waiting.make_startable(local)
        return self._send_to_gates(local, held_by(refusing), wall)

    def _send_to_line(self, local: LocalJob, wall: float) -> None:
        """Hand the dispatcher a job that came without its task's order key, together with that key."""
        assert local.task is not None and local.task.order is not None
        verdict = new_verdict(local, self.name, "rerouted", 0.0, wall, "its task has an order key")
        try:
            verdict.to_queue, verdict.placement = local.queue, local.task.order(local.job.args, local.turn.placement)
        except InvalidArguments as error:
            local.refusal = Refusal("unfit", str(error))
            return self._waiting.make_startable(local)
        return self._report(local, verdict)

    def _send_to_gates(self, local: LocalJob, reason: str, wall: float) -> None:
        """The job goes back to the ledger, and waits in the line of its gates."""
        verdict = new_verdict(local, self.name, "gated", 0.0, wall, reason)
        verdict.gates = tuple(rule for rule, gate in (local.gates or {}).items() if gate.waits)
        self._report(local, verdict)

    def _start(self, local: LocalJob, refusal: Refusal | None, now: float, wall: float) -> Start:
        running = self.running
        slot = running.unused.pop()
        running.by_slot[slot] = local
        running.free -= 1
        self.last_start, local.state = now, RUNNING
        if refusal is not None:
            local.interrupt, local.place = None, "loop" if local.place == "loop" and not local.start else "thread"
        elif local.place != "child":
            self._jobs_left -= 1
            if not self._jobs_left:
                self.retire("it has run as many jobs as --max-jobs allows", now)
        start = attempts.begin(local, slot, refusal, now, local.start.started_at if local.start else wall)
        if local.place == "child":
            local.timeout_at = 0.0  # Until the child is ready.
        return start

    # Reporting

    def _end(self, local: LocalJob, outcome: Outcome, wall: float, reason: str = "") -> None:
        """End a turn that never started."""
        self._report(local, new_verdict(local, self.name, outcome, 0.0, wall, reason))

    def _report(self, local: LocalJob, verdict: Verdict) -> None:
        if self.running.abandoned and local in self.running.abandoned.values():
            local.state, self._held_back[local] = STOPPING, verdict
            self._report_lease(local, verdict.started_at, note=STILL_RUNNING)
        else:
            if local.exclusive:
                verdict.followed = verdict.outcome == "done" and local in self._waiting.followers.by_leader
            self._reports.add_verdict(verdict, local)
            self._forget(local, verdict)

    def _report_lease(self, local: LocalJob, started_at: float = 0.0, now: float = 0.0, note: str = "") -> None:
        lease = new_lease(local, self.name, started_at)
        lease.note = note
        self._reports.add(lease, local.parcel)
        self._reports.hurry()
        local.parcel, lease.job = None, b""
        if local.lease == "none":
            local.lease = "reported"
        if started_at:
            local.last_lease = (lease, now)

    def _forget(self, local: LocalJob, verdict: Verdict | None = None) -> None:
        if local.exclusive:
            self._waiting.followers.leader_left(local, verdict, self._reports.sent + 1)
        local.state, local.parcel, local.start = REPORTING, None, None
        if self._waiting.pending:
            self._waiting.pending.pop(local, None)
        if (other := self._jobs.pop(local.job.id, local)) is not local:
            self._jobs[local.job.id] = other

    def _give_back(self, of_queue: Callable[[str], bool], wall: float) -> None:
        """Parcels that are untouched keep their place in the broker. Other jobs go back through the dispatcher."""
        untouched = {
            parcel: None
            for parcel in self._reports.parcels
            if of_queue(self.ready.by_name[parcel.queue].address.name)
            and 0 < parcel.unreported == len(parcel.jobs)
            and all(local.state in (QUEUED, STARTABLE) and local.lease == "none" for local in parcel.jobs)
        }
        for local in self._waiting.remove(lambda local: of_queue(local.queue)):
            if local.parcel in untouched:
                self._forget(local)
            else:
                self._end(local, "returned", wall)
        if untouched:
            self._effects.append(Requeue([parcel.receipt for parcel in self._reports.close_parcels(list(untouched))]))

    # Periodic checks

    def _tick(self, now: float, wall: float, renewed_at: float) -> None:
        if self.health.update(now, renewed_at, listened=max(self._tick_at - self._ticked_at, 0.0)):
            self._distrust_leases(now)
            # Contact is back. A reconnect starts this delay itself, but a broker alarm ends without one.
            if not self.health.cut_off and now > self._claims_from:
                self._claims_from = now + OUTAGE_CLAIM_DELAY
        self._stop_attempts(now, wall)
        self.report_running(now, RUNNING_LEASE_AFTER if self._prefetch is not None else 0.0)
        for parcel in self._reports.parcels:
            if now - parcel.received_at < WAITING_LEASE_AFTER or self.closed:
                break
            for local in parcel.jobs:
                if local.parcel is not None and local.start is None:
                    self._report_lease(local)
        if self._leases.unanswered_for(now) > PRECAUTION_TIMEOUT:
            self._skip_precautions(now, wall)
        for local in self._waiting.find_slow(now):
            if local.state is AWAITING_PERMIT and local.turn.placement is not None:
                self._report_lease(local, note=NO_PERMIT_YET)  # The dispatcher then sends another job in its place.
        if any(_permit_is_unused(local, now) for local in self._waiting.startable):
            for local in self._waiting.remove(lambda local: _permit_is_unused(local, now)):
                self._end(local, "returned", wall)
        free = self.running.free > self._waiting.reserved
        if free:
            self._free_at = now
        if self._prefetch is not None:
            # In a steady stream some job has always just arrived, and the worker still has room for more.
            heads = self._waiting.heads()
            behind = any(now - local.received_at > IDLE_DELAY for local in heads)
            self._prefetch.share(self._effects, now, idle=free and not (behind or self.closed), busy=bool(heads))
        busy = self._jobs or self.closed or not self._reports.is_empty or now - self.last_start < IDLE_TICK
        self._ticked_at, self._tick_at, self._retune = now, now + (BUSY_TICK if busy else IDLE_TICK), True

    def _distrust_leases(self, now: float) -> None:
        if self._trusts_leases_from < now:  # Once for a parcel, however many of its jobs call for it.
            self._trusts_leases_from = now
            for local in self._jobs.values():
                local.distrust_lease()

    def _stop_attempts(self, now: float, wall: float) -> None:
        running, health, effects = self.running, self.health, self._effects
        running.interrupt(effects, "timeout", now, lambda local: 0 < local.timeout_at <= now)
        if now >= self._interrupt_at or health.deaf:
            running.interrupt(effects, "shutdown", now, lambda local: True)
        elif health.cut_off:
            running.interrupt(effects, "shutdown", now, attempts.stops_when_cut_off)
        for local in running.force(effects, now, exclusive_at_once=health.must_force):
            assert local.start is not None and local.interrupt is not None
            if local.verdict is None and local.interrupt.why == "timeout" and local.start.refusal is None:
                running.overran.append(local)
            else:
                self._report(local, attempts.forced_verdict(local, self.name, wall))
            if not self._retiring and not self.closed:
                self._retiring = True
                effects.append(Retire(f"job {local.job.id} ({local.job.task}) does not stop", stopped=False))
        if health.must_force and any(running.abandoned.values()):
            self.closed, self._exit_by = True, now  # Nothing else stops a thread before its job runs elsewhere.

    def _tune(self, now: float, wall: float) -> None:
        self._retune, prefetch, reports = False, self._prefetch, self._reports
        if prefetch is None:
            if self.closed:
                self._give_back(lambda queue: True, wall)
            return
        free, paused = self.running.free > self._waiting.reserved, self._checks.paused_queues
        # Resuming costs two calls to the broker for each queue, so a worker with many waits longer.
        stands_still = now - max(self.last_start, self._free_at) > max(STALE, len(self.ready.by_name) * BUSY_TICK)
        # Or it would take again the jobs that it has just given up for an idle worker.
        full = not free and (stands_still or now - prefetch.gave_up_at < 2 * STALE)
        blocked = any(local.plain and now - local.received_at > STALE for local in self._waiting.startable)
        stalled = full or blocked or self.closed or self.health.cut_off
        prefetch.tune(self._effects, now, reports.open, paused, free_slots=free, stalled=stalled)
        subscriptions = prefetch.subscriptions
        reports.crowded = any(subscriptions[queue].is_crowded(count) for queue, count in reports.open.items())
        if (self.closed or paused) and self._jobs:
            # Only once a queue's consumer has gone, or the broker would deliver its parcels here again.
            consumed = {each.ready.address.name for each in subscriptions.values() if each.window or each.changing}
            gone = self.ready.served.keys() - consumed
            if stopped := gone if self.closed else gone & paused.keys():
                self._give_back(stopped.__contains__, wall)

    def _exit_when_done(self, now: float, wall: float) -> None:
        running = self.running
        if not (running.by_slot or running.overran):
            self._exit_by = min(self._exit_by, now + FLUSH_TIMEOUT)
        consuming = self._prefetch is not None and any(
            each.window or each.changing for each in self._prefetch.subscriptions.values()
        )
        if now < self._exit_by and (consuming or len(self._jobs) > len(self._held_back) or not self._reports.is_empty):
            return
        force = bool(running.abandoned or running.by_slot)
        running.abandoned.clear()  # The supervisor sends these verdicts only when the process is dead.
        for local in (*running.by_slot.values(), *running.overran):
            self._report(local, attempts.forced_verdict(local, self.name, wall))
        for local, verdict in self._held_back.items():
            self._report(local, verdict)
        self._effects.append(Exit(self._reports.not_backed_up(), force))


def _permit_is_unused(local: LocalJob, now: float) -> bool:
    permit = local.permit
    return local.state is STARTABLE and permit is not None and now > permit.opens_at + UNUSED_PERMIT_TIMEOUT
