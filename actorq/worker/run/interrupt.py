"""Stops an attempt's code from outside: an asyncio task is cancelled, and in a thread `Interrupted` is raised."""

import contextlib
import ctypes
import importlib
import logging
import os
import signal
import sys
import threading
import types
from collections.abc import Callable, Coroutine, Generator
from pathlib import Path
from types import FrameType
from typing import Any, TypeVar

from msgspec import Struct

from actorq.model.outcomes import Interrupted, Interruption
from actorq.sdk.attempt_state import AttemptState, interrupt_lock

T = TypeVar("T")

RETRY_INTERVAL = 0.005
# A task that has not let its loop deliver a cancel for this long is blocking it, and is treated as a thread.
BLOCKING_AFTER = 0.1
# It is ignored by default, and programs hardly use it.
SIGNAL = signal.SIGURG

_OURS = f"{Path(__file__).parents[2]}{os.sep}"
_CALLS_USER_CODE = f"{Path(__file__).parent}{os.sep}"
# Nothing that these call is interrupted either. A module that is half imported may never load in this process again.
_SHARED_WITH_OTHER_JOBS = (
    *(f"{_OURS}{package}{os.sep}" for package in ("client", "link", "broker")),
    *importlib.__path__,
    "<frozen importlib",
)
# An exception between taking a lock and entering its `try` would keep the lock from every other job.
_TAKES_LOCKS = (logging.__file__, threading.__file__, contextlib.__file__)
# The functions of those modules in which a job can spend most of its time. They are safe to interrupt.
_BLOCKS = frozenset(("emit", "flush", "wait", "join", "_wait_for_tstate_lock"))

_set_async_exception = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_ulong, ctypes.py_object)(
    ("PyThreadState_SetAsyncExc", ctypes.pythonapi)
)


def interruptible(attempt: AttemptState, work: Callable[..., T], /, **arguments: Any) -> T:
    """Call blocking user code, in which `Interrupted` may be raised."""
    try:
        attempt.thread = threading.get_ident()
        if attempt.interruption:
            attempt.raise_pending()
        return work(**arguments)
    finally:
        attempt.thread = 0
        if attempt.interruption:
            attempt.raise_pending()  # One that is on its way arrives here at the latest.


@types.coroutine
def interruptible_async(attempt: AttemptState, work: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
    """Await user code, in which `Interrupted` may be raised while it blocks the loop."""
    resume: Callable[[Any], Any] = work.send
    given, thread = None, threading.get_ident()
    while True:
        try:
            attempt.loop_thread = thread
            awaited = resume(given)
        except StopIteration as finished:
            result: T = finished.value
            return result
        finally:
            # A traceback holds this frame. If that held the error in turn, the job's locals would stay alive.
            attempt.loop_thread, given = 0, None
            if attempt.interruption:
                attempt.raise_pending()
        try:
            given, resume = (yield awaited), work.send
        except BaseException as error:
            given, resume = error, work.throw
        awaited = None


class _Pending(Struct):
    overdue_at: float
    cancel_sent_at: float = 0.0


class Interrupter:
    """Code is not always in a place where it can be interrupted, so call `retry` for as long as `pending` is not empty.

    With `by_signal` the code must run in the main thread. A signal also breaks off a call that blocks.
    """

    def __init__(self, *, by_signal: bool = False) -> None:
        self.pending: dict[AttemptState, _Pending] = {}
        self._by_signal = by_signal
        if by_signal:
            signal.signal(SIGNAL, self._on_signal)

    def interrupt(self, attempt: AttemptState, why: Interruption, cleanup: float, now: float) -> None:
        if attempt.interruption is None:
            attempt.interruption = why
            self.pending[attempt] = _Pending(now + cleanup)
            self._try(attempt, self.pending[attempt], now)

    def retry(self, now: float) -> None:
        for attempt, pending in list(self.pending.items()):
            self._try(attempt, pending, now)

    def forget(self, attempt: AttemptState) -> None:
        self.pending.pop(attempt, None)

    def _try(self, attempt: AttemptState, pending: _Pending, now: float) -> None:
        attempt.overdue, task = now > pending.overdue_at, attempt.task
        if attempt.raised or (attempt.cancelled and not attempt.thread):
            self.forget(attempt)
        elif attempt.is_shielded:
            pending.cancel_sent_at = 0.0
        elif attempt.thread or (pending.cancel_sent_at and now - pending.cancel_sent_at > BLOCKING_AFTER):
            self._raise_in_thread(attempt)
        if task is not None and not (attempt.thread or attempt.is_shielded):
            pending.cancel_sent_at = pending.cancel_sent_at or now
            with contextlib.suppress(RuntimeError):  # The loop is closed.
                task.get_loop().call_soon_threadsafe(_cancel, attempt)

    def _raise_in_thread(self, attempt: AttemptState) -> None:
        with interrupt_lock:
            thread = attempt.thread or attempt.loop_thread
            if not thread or attempt.raised or attempt.is_shielded:
                return
            if self._by_signal:
                signal.pthread_kill(thread, SIGNAL)
            # The second look is for a thread that got the GIL, and moved on, while its stack was being read.
            elif _is_user_code(frame := sys._current_frames().get(thread)) and frame is sys._current_frames()[thread]:
                attempt.raised = True
                _set_async_exception(thread, Interrupted)

    def _on_signal(self, _number: int, frame: FrameType | None) -> None:
        for attempt in list(self.pending):
            is_due = (attempt.thread or attempt.loop_thread) and not (attempt.raised or attempt.is_shielded)
            if is_due and _is_user_code(frame):
                attempt.raised = True
                raise Interrupted(attempt.interruption)


def _cancel(attempt: AttemptState) -> None:
    """On the attempt's loop."""
    if attempt.task is not None and not (attempt.cancelled or attempt.raised or attempt.thread or attempt.is_shielded):
        attempt.cancelled = True
        attempt.task.cancel()


def _is_user_code(frame: FrameType | None) -> bool:
    """Whether an exception in this frame can leave nothing broken that other jobs need."""
    if frame is None or frame.f_code.co_filename.startswith(_OURS):
        return False
    if frame.f_code.co_filename.startswith(_TAKES_LOCKS) and frame.f_code.co_name not in _BLOCKS:
        return False
    while frame is not None and not frame.f_code.co_filename.startswith(_CALLS_USER_CODE):
        # Python would swallow an exception in a finalizer.
        if frame.f_code.co_filename.startswith(_SHARED_WITH_OTHER_JOBS) or frame.f_code.co_name == "__del__":
            return False
        frame = frame.f_back
    return True
