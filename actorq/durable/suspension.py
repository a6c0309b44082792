"""Ends an attempt that has nothing left to do but wait: once no step is running, in all its branches at once."""

import asyncio
import contextlib
import threading
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple, NoReturn

from actorq.durable.reply import pause
from actorq.link.tasks import resolve
from actorq.model.steps import Awaited
from actorq.sdk.attempt_state import AttemptState
from actorq.wire.messages import Outcome

# Other branches have this many rounds of the loop, and threads this many seconds, to reach their next step.
QUIET_ROUNDS = 20
QUIET_TIME = 0.01
# While other branches keep the job running, a wait looks this often at whether it is over.
RECHECK_INTERVAL = 1.0
REASONS_SHOWN = 3


class Suspended(BaseException):
    """Unwinds a durable function that will run again from the top. It passes `except Exception`."""


class Wait(NamedTuple):
    reason: str
    due_at: float = 0.0
    awaited: Awaited = Awaited()


class EarlyEnd(NamedTuple):
    """How the turn ends, whatever the function goes on to return or raise."""

    outcome: Outcome
    wait: Wait


def current_task() -> asyncio.Task[Any] | None:
    return asyncio.current_task(loop) if (loop := asyncio._get_running_loop()) else None


class Suspension:
    """Counts the durable calls that are at work, and holds those that wait. Any thread may call it."""

    def __init__(self, attempt: AttemptState) -> None:
        self.end: EarlyEnd | None = None
        self.has_branches = False
        # How many of the attempt's shields are those of running steps.
        self.step_shields = 0
        self._attempt = attempt
        self._lock = threading.Lock()
        self._is_closed = False
        # The asyncio task of each call, with None for those in threads.
        self._at_work: defaultdict[asyncio.Task[Any] | None, int] = defaultdict(int)
        self._calls = 0
        self._parked: dict[asyncio.Future[None], asyncio.Task[Any] | None] = {}
        self._waits: dict[object, Wait] = {}
        self._is_checking = False

    def check(self) -> None:
        """Keep the function from going on, if its turn is over."""
        self._attempt.raise_pending()
        # After a hand-over the function runs again, so the steps of its `finally` blocks must not be saved now.
        if self.end is not None or self._is_closed or (self._attempt.interruption == "shutdown" and self._is_unwinding):
            self._unwind()
        # An interruption waits for running steps, so a branch must not keep it waiting by starting another.
        attempt = self._attempt
        is_due = attempt.interruption and not self._is_unwinding and attempt.shields <= self.step_shields
        if is_due and current_task() not in (None, attempt.task):
            self._unwind()

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        self.check()
        self._enter(task := current_task())
        try:
            yield
        finally:
            self._leave(task)

    async def park(self, wait: Wait, *, blocking: bool) -> None:
        """Inside `working`. It returns if other branches keep the job running, for the caller to look again."""
        if blocking:
            return await self._park_thread(wait)
        loop, task = asyncio.get_running_loop(), asyncio.current_task()
        woken = loop.create_future()
        left = wait.due_at - self._attempt.host.now()
        timer = loop.call_later(min(left, RECHECK_INTERVAL) if left > 0 else RECHECK_INTERVAL, resolve, woken)
        self._parked[woken], self._waits[woken] = task, wait
        self._leave(task)
        try:
            await woken
        finally:
            timer.cancel()
            self._enter(task)
            del self._parked[woken], self._waits[woken]
        return self.check()

    def stop(self, outcome: Outcome, wait: Wait) -> NoReturn:
        """End the turn now."""
        self._end(EarlyEnd(outcome, wait))
        self._unwind()

    async def close(self, *, blocking: bool) -> None:
        """The function has ended. Steps that it left running may finish, so that they are saved and can be undone."""
        self._is_closed = True
        self._release_parked()
        while self._at_work or self._parked:
            if self._attempt.interruption and not self._attempt.is_shielded:
                for task in filter(None, list(self._at_work)):
                    if not task.cancelling():
                        _call_soon(task.get_loop(), task.cancel)
            with contextlib.suppress(asyncio.CancelledError):
                await pause(self._attempt, QUIET_TIME, blocking=blocking)
            if self._attempt.abandoned:
                break

    @property
    def _is_unwinding(self) -> bool:
        return self._attempt.raised or self._attempt.cancelled

    def _unwind(self) -> NoReturn:
        task = current_task()
        raise Suspended if task is None or task is self._attempt.task else asyncio.CancelledError

    def _enter(self, task: asyncio.Task[Any] | None) -> None:
        with self._lock:
            self._at_work[task] += 1

    def _leave(self, task: asyncio.Task[Any] | None) -> None:
        with self._lock:
            if count := self._at_work.pop(task) - 1:
                self._at_work[task] = count
            self._calls += 1
            if self._at_work or self._is_checking or not (parked := self._parked and list(self._parked)):
                return
            self._is_checking = True
        _call_soon(parked[0].get_loop(), self._suspend_when_quiet, -1, 0)

    def _suspend_when_quiet(self, calls: int, rounds: int) -> None:
        """On the loop. `calls` is the count when it last looked."""
        loop = asyncio.get_running_loop()
        with self._lock:
            if self._at_work or not self._parked or self._is_closed:
                self._is_checking = False
                return
        if calls != self._calls:
            loop.call_later(QUIET_TIME * self.has_branches, self._suspend_when_quiet, self._calls, QUIET_ROUNDS)
        elif rounds:
            loop.call_soon(self._suspend_when_quiet, calls, rounds - 1)
        else:
            self._end(EarlyEnd("suspended", _first_of(list(self._waits.values()))))

    async def _park_thread(self, wait: Wait) -> None:
        """It cannot wait for others if it blocks their loop, but `close` will."""
        key, task, calls = object(), current_task(), -1
        self._waits[key] = wait
        self._leave(task)
        try:
            for _ in range(int(RECHECK_INTERVAL / QUIET_TIME)):
                if task is not None or not self.has_branches or (calls == self._calls and not self._at_work):
                    self.stop("suspended", _first_of(list(self._waits.values())))
                calls = self._calls
                await pause(self._attempt, QUIET_TIME, blocking=True)
                self.check()
        finally:
            self._enter(task)
            del self._waits[key]

    def _end(self, end: EarlyEnd) -> None:
        if self.end is not None or self._is_closed:
            return
        self.end, main = end, self._attempt.task
        if main is not None and main is not current_task() and main not in self._parked.values():
            # Through `gather` and task groups, this also reaches branches that await something else.
            _call_soon(main.get_loop(), lambda: self._is_closed or self._attempt.thread or main.cancel())
        self._release_parked()

    def _release_parked(self) -> None:
        for woken in list(self._parked):
            _call_soon(woken.get_loop(), resolve, woken)


def _call_soon(loop: asyncio.AbstractEventLoop, callback: Any, *args: Any) -> None:
    with contextlib.suppress(RuntimeError):  # The loop is closed.
        loop.call_soon_threadsafe(callback, *args)


def _first_of(waits: list[Wait]) -> Wait:
    """A wait that is over when any of these is."""
    reasons = list(dict.fromkeys(wait.reason for wait in waits))
    more = [f"and {len(reasons) - REASONS_SHOWN:,} more"] if len(reasons) > REASONS_SHOWN else []
    signals = dict.fromkeys(name for wait in waits for name in wait.awaited.signals)
    groups = dict.fromkeys(group for wait in waits for group in wait.awaited.groups)
    due_at = min((wait.due_at for wait in waits if wait.due_at), default=0.0)
    return Wait("; ".join(reasons[:REASONS_SHOWN] + more), due_at, Awaited(tuple(signals), tuple(groups)))
