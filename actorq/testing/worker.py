"""Drives the worker's own state machine and runner, one job at a time."""

import asyncio
import contextlib
import heapq
import math
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeVar

import msgspec

from actorq.model.steps import Awaited
from actorq.sdk.app import App
from actorq.sdk.attempt_state import AttemptState
from actorq.sdk.hooks import is_async
from actorq.testing.clock import real_seconds
from actorq.testing.world import World
from actorq.wire.addresses import COORDINATOR, DISPATCHER
from actorq.wire.codec import decode_message, job_of
from actorq.wire.gates import Acquire, Permit
from actorq.wire.messages import Announce, Claim, Gone, Heartbeat, Turn, Unreadable, Verdict
from actorq.wire.steps import OnPage, OnSaved, StepPage, TurnMessage
from actorq.worker.core import effects
from actorq.worker.core.job import REPORTING, LocalJob, Parcel, Start, local_job
from actorq.worker.core.machine import Limits, Machine
from actorq.worker.core.start_checks import StartChecks
from actorq.worker.run.interrupt import RETRY_INTERVAL, Interrupter
from actorq.worker.run.runner import Runner, for_callbacks, in_own_task
from actorq.worker.settings import QueuePlan

T = TypeVar("T")

NAME = "harness"
ENDLESS_LEASE = 1e12
# The machine gets one job at a time, from any queue, so it has just this one.
ANY_QUEUE = "any"


class HarnessWorker:
    """Plays a worker process, for as long as one drain lasts."""

    longest_pause = 0.0

    def __init__(self, world: World, app: App) -> None:
        self.state: Any = None
        self.stopping = False
        self.restarts_steps = False
        self.is_working = False
        self._world = world
        self.app = app
        self._runner: Runner
        self._machine: Machine | None = None
        self._checks = StartChecks(world.cancels.values, world.breakers.values)
        self._interrupter = Interrupter()
        self._attempt: AttemptState | None = None
        # A task's own code lives on the real clock, so either clock can time it out. A thread watches the real one.
        self._real_timeout_at = math.inf
        self._watcher: threading.Thread | None = None
        self._drain_ended = threading.Event()
        self._last_verdict: Verdict | None = None
        self._now, self._seen_wall = 1.0, world.clock.now()
        self._polling = False
        self._announced = 0
        # When each durable sleep ends, with the job and its next turn.
        self._sleeps: list[tuple[float, str, int]] = []
        world.on_settled = self._follow_world

    def lend_slot(self, attempt: AttemptState, *, lent: bool) -> None:
        pass

    def now(self) -> float:
        return self._world.clock.now()

    def load_steps(self, attempt: AttemptState, after: int, seed: bytes, done: OnPage) -> None:
        pages = list[StepPage | None]()
        with self._world.lock:
            if self._machine is not None and self._machine.load_steps(attempt.slot, after, seed, pages.append):
                self._poll(self._machine)
        done(pages[0] if pages else None)

    def save_steps(self, attempt: AttemptState, messages: list[TurnMessage], done: OnSaved) -> None:
        with self._world.lock:
            if self._machine is not None:
                self._machine.save_steps(attempt.slot, messages, done)
                self._poll(self._machine)

    def skip_sleep(self) -> bool:
        """Move the clock to the end of the first durable sleep. Returns False if no job only sleeps."""
        with self._world.lock:
            while self._sleeps:
                due_at, job_id, turn = heapq.heappop(self._sleeps)
                if self._world.is_delayed(job_id, turn):
                    self._world.advance(max(due_at - self.now(), 0.0) + 1e-6, jump=True)
                    return True
        return False

    def announce(self) -> None:
        """Announce the app's tasks. Outside a drain it then leaves, since a live worker costs a tick each second."""
        self._announced = self._count_tasks()
        self._world.send(DISPATCHER, Announce(NAME, self.app.queues, self.app.catalogue()))
        stay = Heartbeat([NAME], ENDLESS_LEASE) if self.is_working else Gone(NAME, crashed=False)
        self._world.send(DISPATCHER, stay)

    def catch_up(self) -> None:
        """Before a question: tell the dispatcher of new tasks and callbacks, and of the running job."""
        if self._announced != self._count_tasks():
            self.announce()
        if self._machine is not None and (attempt := self._attempt) is not None:
            self._machine.progressed(attempt.slot, attempt.progress)
            self._machine.report_running(self._now)
            self._poll(self._machine)

    @contextlib.asynccontextmanager
    async def working(self, only_thread: Executor | None) -> AsyncIterator[None]:
        world = self._world
        async with self.app.running() as self.state:
            self._runner = Runner(self.app, NAME, world.clock.now, only_thread)
            limits = Limits(concurrency=1, lease=ENDLESS_LEASE, measured=True)
            with world.lock:
                self._machine = Machine(
                    NAME, self._runner.specs, QueuePlan({ANY_QUEUE: 1}), limits, self._checks, self._now
                )
                self.is_working, self.stopping = True, False
                self.announce()
            try:
                yield
            finally:
                with world.lock:
                    self._machine, self.is_working = None, False
                    world.send(DISPATCHER, Gone(NAME, crashed=False))
                if (watcher := self._watcher) is not None:
                    self._drain_ended.set()
                    watcher.join()
                    self._drain_ended.clear()
                self._runner.close()

    def next_job(self) -> Start | Verdict | None:
        """The oldest job that is ready: started, or else the verdict that keeps it from starting."""
        world, machine = self._world, self._machine
        assert machine is not None
        with world.lock:
            if machine.running.overran:
                return machine.take("thread", self._now, world.clock.now())
            if machine.closed:
                return None
            if self._runner.learn_tasks():
                self.announce()
            while (local := self._receive(machine)) is not None:
                if (outcome := self._start(machine, local)) is not None:
                    return outcome
            return None

    def needs_loop(self, start: Start) -> bool:
        """Whether the job has any async code, in its task or around it."""
        if (task := self._runner.tasks.get(start.job.task)) is None or task.needs_loop:
            return True
        return any(is_async(hook) for hooks in task.callbacks.values() for hook in hooks)

    async def in_thread(self, work: Callable[[Start], T], start: Start) -> T:
        return await asyncio.wrap_future(self._runner.threads.submit(work, start))

    async def run(self, start: Start, *, twice: bool, on_loop: bool) -> tuple[Verdict, BaseException | None]:
        """Run the attempt and its callbacks, and give its verdict and its error. It suspends only if `on_loop`."""
        machine, runner = self._machine, self._runner
        assert machine is not None
        for _ in range(1 + twice):
            attempt = AttemptState(start.job, start.turn, start.queue, self, start.slot, start.started_at, start.permit)
            self._begin(machine, attempt)
            verdict = await runner.run_apart(start, attempt) if on_loop else runner.run_blocking(start, attempt)
            with self._world.lock:
                self._end(attempt)
                hooks = runner.callbacks(verdict)
                is_in_time = hooks and machine.calling_back(start.slot, verdict, self._now)
            if hooks and is_in_time:
                self._begin(machine, fresh := for_callbacks(attempt, verdict))
                if on_loop:
                    await in_own_task(fresh, partial(runner.call_back_async, fresh, verdict, hooks))
                else:
                    runner.call_back_blocking(fresh, verdict, hooks)
                with self._world.lock:
                    self._end(fresh)
            if verdict.outcome != "done":
                break
            if twice and attempt.steps is not None:
                start = msgspec.structs.replace(start, turn=msgspec.structs.replace(start.turn, has_steps=True))
        with self._world.lock:
            if verdict.outcome == "suspended" and verdict.awaited == Awaited():
                heapq.heappush(self._sleeps, (verdict.due_at, verdict.id, verdict.turn + 1))
            machine.finished(start.slot, verdict, self._now)
            others_wait = start.exclusive or start.job.membership is not None or start.turn.placement is not None
            self._world.has_news |= verdict.outcome != "done" or others_wait or start.turn.has_parent
            self._poll(machine)
        error, attempt.error = attempt.error, None
        return verdict, error

    def stop(self) -> None:
        """Stop as a worker does with `--grace 0`."""
        with self._world.lock:
            if self._machine is not None:
                self.stopping = True
                self._machine.stop(0, self._now)
                if self._attempt is not None:
                    self._poll(self._machine)

    def _count_tasks(self) -> int:
        """Tasks and the events that have callbacks. A test can add either at any time, and remove neither."""
        tasks = self.app.definitions.values()
        return len(self.app.callbacks.by_event) + sum(1 + len(task.callbacks.by_event) for task in tasks)

    def _receive(self, machine: Machine) -> LocalJob | None:
        world, paused = self._world, self._checks.paused_queues
        while True:
            taken = None if world.has_news or world.clock.now() != self._seen_wall else world.take_next(paused)
            if taken is None:
                world.settle()
                if (taken := world.take_next(paused)) is None:
                    return None
            turn, queue = taken
            if isinstance(job := job_of(turn, queue), Unreadable):
                world.send(DISPATCHER, job)
            elif isinstance(turn, Turn):
                local = local_job(machine.tasks, turn, job, queue)
                machine.delivered(Parcel(None, ANY_QUEUE, self._now), [local], [], len(turn.job), redelivered=False)
                return local

    def _start(self, machine: Machine, local: LocalJob) -> Start | Verdict | None:
        self._last_verdict, clock = None, self._world.clock
        while (start := machine.take(local.place, self._now, clock.now())) is None:
            self._poll(machine)
            if local.state is REPORTING:
                return self._last_verdict
            if local.permit is not None and local.permit.opens_at > self._now:
                self._world.advance(local.permit.opens_at - self._now + 1e-6)
        return machine.child_ready(start.slot, self._now, clock.now()) or start if start.place == "child" else start

    def _begin(self, machine: Machine, attempt: AttemptState) -> None:
        with self._world.lock:
            self._attempt = attempt
            if (local := machine.running.by_slot.get(attempt.slot)) is not None and local.timeout_at:
                self._real_timeout_at = real_seconds() + local.timeout_at - self._now
                self._start_watching()
            if machine.closed:
                self._poll(machine)

    def _end(self, attempt: AttemptState) -> None:
        self._attempt, self._real_timeout_at = None, math.inf
        self._interrupter.forget(attempt)

    def _start_watching(self) -> None:
        if self._watcher is None:
            self._watcher = threading.Thread(target=self._watch, name="actorq-harness", daemon=True)
            self._watcher.start()

    def _watch(self) -> None:
        """Time the attempt out and interrupt it, for as long as there is any need."""
        while True:
            self._drain_ended.wait(RETRY_INTERVAL)
            with self._world.lock:
                if self._machine and self._attempt and real_seconds() > self._real_timeout_at:
                    self._real_timeout_at = math.inf
                    self._machine.time_out([self._attempt.slot], self._now)
                    self._poll(self._machine)
                self._interrupter.retry(real_seconds())
                if self._drain_ended.is_set() or not (self._interrupter.pending or self._real_timeout_at < math.inf):
                    self._watcher = None
                    return

    def _follow_world(self) -> None:
        """The clock may have moved, and the feeds may have changed."""
        wall = self._world.clock.now()
        self._now, self._seen_wall = self._now + max(wall - self._seen_wall, 0.0), wall
        if (machine := self._machine) is not None:
            machine.cancels_changed(self._now, wall, up_to_date=True)
            machine.breakers_changed(up_to_date=True)
            if self._attempt is not None:
                self._poll(machine)

    def _poll(self, machine: Machine) -> None:
        """Carry out effects until there are none. Questions to the actors lead back here, and need not poll again."""
        if not self._polling:
            self._polling = True
            try:
                while due := machine.poll(self._now, self._world.clock.now(), self._now, flush=True):
                    for effect in due:
                        self._carry_out(machine, effect)
                    if machine.closed:
                        break
            finally:
                self._polling = False

    def _carry_out(self, machine: Machine, effect: effects.Effect) -> None:
        world = self._world
        match effect:
            case effects.Report(messages, _, ended):
                for message in messages:
                    world.send(DISPATCHER, decode_message(message), is_news=False)
                self._last_verdict = ended[-1].verdict if ended else self._last_verdict
                machine.reported()
                for save in effect.saves:
                    save.done("")
            case effects.RequestSteps():
                effect.done(world.ask(DISPATCHER, effect.question, StepPage | None))
            case effects.RequestLeases():
                granted = world.ask(DISPATCHER, partial(Claim, leases=effect.leases), list[bool])
                machine.leases_answered(effect, granted, self._now, world.clock.now())
            case effects.RequestPermits():
                permits = world.ask(COORDINATOR, partial(Acquire, requests=effect.requests), list[Permit])
                machine.permits_answered(effect, permits, self._now, world.clock.now())
            case effects.InterruptSlot(_, why, cleanup) if self._attempt is not None:
                self._interrupter.interrupt(self._attempt, why, cleanup, real_seconds())
                self._start_watching()
