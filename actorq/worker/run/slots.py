"""Takes jobs from the state machine and runs them, each on the event loop, in a thread or in a child process."""

import asyncio
import logging
import sys
import threading
import time
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from actorq.sdk.attempt_state import LONGEST_PAUSE, AttemptState
from actorq.sdk.hooks import is_async
from actorq.wire.messages import Verdict
from actorq.wire.steps import OnPage, OnSaved, TurnMessage
from actorq.worker.core.effects import AbandonSlot, InterruptSlot
from actorq.worker.core.job import Place, Start
from actorq.worker.core.machine import Machine
from actorq.worker.run.children import Children
from actorq.worker.run.compiled_task import Callback
from actorq.worker.run.interrupt import Interrupter
from actorq.worker.run.runner import Runner, for_callbacks
from actorq.worker.shared_status import SharedStatus

# Jobs that never await would keep the loop from all others, so a run of them ends after this long.
YIELD_AFTER = 0.002
LOOP_CHECK_INTERVAL = 5.0
LONGEST_BLOCK = 600.0
# A thread ends when it has had no job for this long.
IDLE_THREAD_TIMEOUT = 10.0

Taken = tuple[Start, AttemptState]

log = logging.getLogger("actorq.worker")


class Clock(NamedTuple):
    monotonic: Callable[[], float] = time.monotonic
    wall: Callable[[], float] = time.time


class Slots:
    """The jobs' loop, the job threads and the broker's thread all call the machine, each while it holds `lock`.

    `request_poll` asks the broker's thread to poll the machine.
    """

    longest_pause = LONGEST_PAUSE
    restarts_steps = False

    def __init__(
        self,
        machine: Machine,
        runner: Runner,
        children: Children,
        status: SharedStatus,
        *,
        state: Any,
        loop: asyncio.AbstractEventLoop,
        clock: Clock,
        request_poll: Callable[[], None],
    ) -> None:
        self.lock = threading.Lock()
        self.interrupter = Interrupter()
        # A fault in actorq's own code, which must end the process.
        self.failure: BaseException | None = None
        self.state = state
        self.stopping = False
        self.app = runner.app
        self._machine = machine
        self._runner = runner
        self._children = children
        self._status = status
        self._loop = loop
        self._now, self._wall = clock
        self._request_poll = request_poll
        self._attempts: dict[int, AttemptState] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._idle_threads: list[threading.Lock] = []
        # Whether a task, or a thread, is on its way to take a job. One at a time is enough, since it wakes the next.
        self._loop_is_taking = False
        self._thread_is_taking = False
        self._loop_checked_at = self._loop_answered_at = self._now()
        self._warned_of_waits = False

    # For the broker's thread, which holds the lock

    def wake(self) -> None:
        """Have the job that is next taken, if there is one."""
        if (place := self._machine.wanted) is not None:
            self._wake(place)

    def carry_out(self, effect: InterruptSlot | AbandonSlot) -> None:
        if (attempt := self._attempts.get(effect.slot)) is None:
            return
        in_child = self._children.has(attempt)
        if isinstance(effect, InterruptSlot) and in_child:
            self._children.interrupt(attempt, effect.why, effect.cleanup)
        elif isinstance(effect, InterruptSlot):
            self.interrupter.interrupt(attempt, effect.why, effect.cleanup, self._now())
        elif in_child:
            self._children.kill(attempt)
        else:
            attempt.abandoned = attempt.overdue = True
            self._status.clear(effect.slot)
            if (task := attempt.task) is not None:
                self._loop.call_soon_threadsafe(task.cancel)

    def watch(self, now: float) -> None:
        """Pass on the jobs' progress and waits, and find a job that has blocked the loop for too long."""
        self._status.header.jobs_waiting = self._machine.running.waiting
        for slot, attempt in self._attempts.items():
            if attempt.progress is not None:
                self._machine.progressed(slot, attempt.progress)
        if self._loop_answered_at < self._loop_checked_at < now - LONGEST_BLOCK:
            on_loop = [slot for slot, attempt in self._attempts.items() if attempt.task is not None]
            self._machine.time_out([slot for slot in on_loop if self._attempts[slot].loop_thread] or on_loop, now)
            self._machine.retire(f"its event loop has been blocked for {LONGEST_BLOCK:g} s", now)
        elif self._loop_checked_at <= self._loop_answered_at < now - LOOP_CHECK_INTERVAL:
            self._loop_checked_at = now
            self._loop.call_soon_threadsafe(setattr, self, "_loop_answered_at", now)

    def announce_stop(self) -> None:
        self.stopping = True
        self._children.announce_stop()

    # For a job's own code

    def lend_slot(self, attempt: AttemptState, *, lent: bool) -> None:
        with self.lock:
            is_current = self._attempts.get(attempt.slot) is attempt
            refused = is_current and not self._machine.running.lend(attempt.slot, lent=lent)
        self._request_poll()
        if refused and not self._warned_of_waits:
            self._warned_of_waits = True
            log.warning(
                "So many jobs wait for other jobs that job %s keeps its slot. If all slots do, nothing can finish. "
                "Run the jobs that they wait for in a queue of their own, or use a batch or a pipeline.",
                attempt.job.id,
            )

    def now(self) -> float:
        return self._wall()

    def load_steps(self, attempt: AttemptState, after: int, seed: bytes, done: OnPage) -> None:
        with self.lock:
            page = self._machine.begin_steps(attempt.slot, self._now())
            has_asked = page is None and self._machine.load_steps(attempt.slot, after, seed, done)
        return self._request_poll() if has_asked else done(page)

    def save_steps(self, attempt: AttemptState, messages: list[TurnMessage], done: OnSaved) -> None:
        with self.lock:
            self._machine.save_steps(attempt.slot, messages, done)
            if local := self._machine.running.by_slot.get(attempt.slot):
                attempt.turn = local.turn  # For the verdict if its child process dies.
            needs_poll = self._machine.needs_poll
        if needs_poll:
            self._request_poll()

    # Taking and finishing

    def _next(self, place: Place | None, ended: tuple[AttemptState, Verdict] | None = None) -> Taken | None:
        """Report the attempt that has `ended`, and take the next job for this place. The caller holds the lock."""
        machine, now = self._machine, self._now()
        if ended is not None:
            attempt, verdict = ended
            del self._attempts[attempt.slot]
            attempt.error = None  # Its traceback holds the job's locals, and leads back here.
            if attempt.interruption:
                self.interrupter.forget(attempt)
            self._status.clear(attempt.slot)
            machine.finished(attempt.slot, verdict, now)
        taken = None
        if (start := machine.take(place, now, self._wall())) is not None:
            attempt = AttemptState(start.job, start.turn, start.queue, self, start.slot, start.started_at, start.permit)
            self._attempts[start.slot] = attempt
            if start.place == "child":
                self._children.expect(attempt)
            else:
                self._status.set(start, self._runner.specs[start.job.task].cleanup)
            taken = start, attempt
        else:
            machine.ran_dry()
            self._loop_is_taking &= place != "loop"
            self.wake()
        if machine.needs_poll:
            self._request_poll()
        return taken

    def _begin_callbacks(self, attempt: AttemptState, verdict: Verdict) -> AttemptState | None:
        """Call this as soon as the attempt ends. While its callbacks wait for the loop, its timeout could pass."""
        with self.lock:
            if not self._machine.calling_back(attempt.slot, verdict, self._now()):
                return None
            self.interrupter.forget(attempt)
            self._status.clear_timeout(attempt.slot)  # If a callback kills the process, its job is to blame.
            fresh = self._attempts[attempt.slot] = for_callbacks(attempt, verdict)
            attempt.error = None
            return fresh

    def _wake(self, place: Place) -> None:
        if place == "loop":
            if not self._loop_is_taking:
                self._loop_is_taking = True
                self._loop.call_soon_threadsafe(self._spawn, self._serve_loop())
        elif not self._thread_is_taking:
            self._thread_is_taking = True
            self._wake_thread()

    def _fail(self, error: BaseException) -> None:
        self.failure = error
        self._request_poll()

    # On the jobs' loop

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := self._loop.create_task(work))
        task.add_done_callback(self._task_done)

    def _task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) is not None:
            self._fail(error)

    async def _serve_loop(self) -> None:
        """Each attempt has an asyncio task of its own, as far as it can tell.

        A task costs as much as a short job. So this one goes on to the next attempt if the last has neither suspended
        nor kept any reference to it.
        """
        task, runner, ended = asyncio.current_task(), self._runner, None
        assert task is not None
        yield_at, is_taking = self._now() + YIELD_AFTER, True

        def hand_over() -> None:
            nonlocal is_taking
            is_taking = False
            with self.lock:
                if more := self._machine.has_more:
                    self._spawn(self._serve_loop())
                self._loop_is_taking = more

        references = sys.getrefcount(task), weakref.getweakrefcount(task)
        while is_taking:
            with self.lock:
                taken = self._next("loop", ended)
            if taken is None:
                return
            start, attempt = taken
            attempt.task = task
            verdict = await runner.run_async(start, attempt, hand_over)
            attempt.task, ended = None, (attempt, verdict)
            hooks = runner.has_callbacks and runner.callbacks(verdict)
            if hooks and (fresh := self._begin_callbacks(attempt, verdict)):
                self._spawn(self._call_back_on_loop(fresh, verdict, hooks))
                ended = None
            if is_taking and (
                self._machine.last_start > yield_at
                or task.cancelling()
                or references != (sys.getrefcount(task), weakref.getweakrefcount(task))
            ):
                hand_over()
        with self.lock:
            self._next(None, ended)

    async def _call_back_on_loop(self, attempt: AttemptState, verdict: Verdict, hooks: list[Callback]) -> None:
        attempt.task = asyncio.current_task()
        await self._runner.call_back_async(attempt, verdict, hooks)
        attempt.task = None
        with self.lock:
            self._next(None, (attempt, verdict))

    # In the job threads

    def _wake_thread(self) -> None:
        if self._idle_threads:
            self._idle_threads.pop().release()
        else:
            threading.Thread(target=self._serve_thread, name="actorq-job", daemon=True).start()

    def _serve_thread(self) -> None:
        lock, idle, ended, was_woken = self.lock, threading.Lock(), None, True
        idle.acquire()
        try:
            while True:
                # A thread that sleeps on the lock gets it while it lacks the GIL. Then all the others queue up behind
                # it, for good, and each job costs a context switch.
                while not lock.acquire(blocking=False):
                    time.sleep(0)
                try:
                    self._thread_is_taking &= not was_woken
                    if (taken := self._next("thread", ended)) is None:
                        self._idle_threads.append(idle)
                    elif not self._thread_is_taking and self._machine.has_more:
                        self._wake("thread")
                finally:
                    lock.release()
                ended, was_woken = None, taken is None
                if taken is not None:
                    ended = self._run_in_thread(*taken)
                    taken = None  # An idle thread must not keep a job's arguments.
                elif not self._wait_for_job(idle):
                    return
        except BaseException as error:
            self._fail(error)

    def _wait_for_job(self, idle: threading.Lock) -> bool:
        """Returns False if this thread is not needed. The one that would be woken next always stays."""
        while not idle.acquire(timeout=IDLE_THREAD_TIMEOUT):
            with self.lock:
                if idle in self._idle_threads[:-1]:
                    self._idle_threads.remove(idle)
                    return False
        return True

    def _run_in_thread(self, start: Start, attempt: AttemptState) -> tuple[AttemptState, Verdict] | None:
        """Gives None if the attempt's callbacks have moved it to the loop."""
        runner = self._runner
        if start.place == "child":
            verdict = self._children.run(start, attempt, self._child_ready)
        else:
            verdict = runner.run_blocking(start, attempt)
        hooks = runner.has_callbacks and runner.callbacks(verdict)
        if hooks and (fresh := self._begin_callbacks(attempt, verdict)):
            if any(map(is_async, hooks)):
                self._loop.call_soon_threadsafe(self._spawn, self._call_back_on_loop(fresh, verdict, hooks))
                return None
            runner.call_back_blocking(attempt := fresh, verdict, hooks)
        return attempt, verdict

    def _child_ready(self, slot: int) -> Start | None:
        with self.lock:
            if (start := self._machine.child_ready(slot, self._now(), self._wall())) is not None:
                self._status.set(start, self._runner.specs[start.job.task].cleanup)
            return start
