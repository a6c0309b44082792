"""Runs one attempt. The same code serves slots, threads, child processes and the test harness."""

import asyncio
import contextlib
import contextvars
import functools
import time
import types
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

from actorq.client.running import running
from actorq.client.sync import complete
from actorq.link.topology import Topology
from actorq.model.errors import RemoteError, suggest
from actorq.sdk.app import App
from actorq.sdk.current import Attempt
from actorq.sdk.hooks import JobEvent
from actorq.sdk.schema import OtherVersion
from actorq.telemetry import tracing
from actorq.wire.addresses import work_queue
from actorq.wire.messages import Verdict
from actorq.worker.compiled_task import CompiledTask, scoped, tell, wait_out
from actorq.worker.settings import MAX_CONCURRENCY
from actorq.worker.verdict import Judge

T = TypeVar("T")


class Runner:
    """Each attempt gets a copy of the context that this was made in, so none sees what another has set."""

    def __init__(
        self, app: App, judge: Judge, state: Any, now: Callable[[], float] = time.time, threads: Executor | None = None
    ) -> None:
        self.app = app
        self.judge = judge
        self.now = now
        self.compiled_tasks = {name: CompiledTask(app, definition) for name, definition in app.definitions.items()}
        # Threads start only as they are needed. There is room for each slot, and for callbacks besides.
        self.threads = threads or ThreadPoolExecutor(2 * MAX_CONCURRENCY, "actorq-job")
        self._state = state
        self._context = contextvars.copy_context()

    async def in_thread(self, work: Callable[[], T]) -> T:
        def in_scope() -> T:
            with self.app.scope.in_thread() if self.app.scope else contextlib.nullcontext():
                return work()

        result: T = await wait_out(asyncio.wrap_future(self.threads.submit(in_scope)))
        return result

    def refuse(self, attempt: Attempt, compiled: CompiledTask | None, now: float) -> Verdict | None:
        """The verdict on a job that must not start."""
        job = attempt.job
        if job.deadline and job.deadline <= now:
            return self.judge.expired(attempt, now)
        if compiled is None:
            reason = f"no worker of its queue has a task {job.task!r}. {suggest(job.task, self.compiled_tasks)}"
            return self.judge.other(attempt, "unknown", now, reason.rstrip(". "))
        if attempt.turn.start_mode == "overran" and not attempt.interruption:
            attempt.interruption, attempt.started_at = "timeout", now
        return self.interrupted(attempt, compiled) if attempt.interruption else None

    def time_allowed(self, attempt: Attempt, compiled: CompiledTask, now: float) -> float | None:
        timeout = attempt.job.timeout or compiled.timeout
        return min(attempt.job.deadline - now, timeout or float("inf")) if attempt.job.deadline else timeout

    def interrupted(self, attempt: Attempt, compiled: CompiledTask, error: BaseException | None = None) -> Verdict:
        return compiled.add_signals(attempt, self.judge.interrupted(attempt, compiled.retry, self.now(), error))

    def run_async(self, attempt: Attempt, compiled: CompiledTask) -> Coroutine[Any, Any, Verdict]:
        perform = self._perform_traced if tracing.is_on() else self._perform
        return _in_context(self._context.copy(), perform(attempt, compiled))

    def run_blocking(self, attempt: Attempt, compiled: CompiledTask) -> Verdict:
        perform = self._perform_traced if tracing.is_on() else self._perform
        return self._context.copy().run(complete, perform(attempt, compiled))

    async def call_back(self, attempt: Attempt, compiled: CompiledTask, verdict: Verdict) -> None:
        """Tell the task's callbacks how the attempt ended."""
        hooks = compiled.callbacks.get(verdict.outcome)
        if hooks and (verdict.started_at or verdict.outcome == "buried"):
            await _in_context(self._context.copy(), self._call_back(attempt, compiled, verdict, hooks))

    async def _call_back(self, attempt: Attempt, compiled: CompiledTask, verdict: Verdict, hooks: list[Any]) -> None:
        self._enter(attempt)
        if attempt.arguments is None:  # It ran in a child process, or never started.
            with contextlib.suppress(Exception):
                attempt.arguments = compiled.schema.read_arguments(attempt.job.args, attempt.job.hints)
        name: Any = verdict.outcome
        duration = verdict.ended_at - (verdict.started_at or verdict.ended_at)
        result = compiled.schema.read_result(verdict.result, verdict.result_hints)
        error = attempt.error or (RemoteError(verdict.error) if verdict.error else None)
        event = JobEvent(
            name, attempt, duration, result, error, verdict.reason, max(verdict.due_at - verdict.ended_at, 0)
        )
        with tracing.calling_back(attempt.job, attempt.queue, name):
            async with scoped(self.app.scope, on_loop=True):
                for hook in hooks:
                    await tell(hook, event, self.in_thread)

    def _enter(self, attempt: Attempt) -> None:
        attempt.state = self._state
        running.set(attempt)
        if attempt.turn.inputs is not None:
            attempt.definitions = self.app.definitions
        if attempt.job.trace and not tracing.is_on():  # With no span of its own, it still passes the trace on.
            tracing.resume(attempt.job.trace)

    @functools.cached_property
    def _topology(self) -> Topology:
        return Topology(self.app.settings.namespace)

    async def _perform_traced(self, attempt: Attempt, compiled: CompiledTask) -> Verdict:
        broker_queue = self._topology.name(work_queue(attempt.queue))
        with tracing.processing(attempt.job, attempt.queue, broker_queue, attempt.attempt) as span:
            verdict = await self._perform(attempt, compiled)
            tracing.describe_verdict(span, verdict, attempt.error)
        return verdict

    async def _perform(self, attempt: Attempt, compiled: CompiledTask) -> Verdict:
        judge = self.judge
        try:
            arguments = attempt.arguments = compiled.schema.read_arguments(attempt.job.args, attempt.job.hints)
        except OtherVersion as error:
            attempt.started_at = 0.0
            reason = "no worker takes its arguments"
            return judge.other(attempt, "unknown", self.now(), reason, error.with_traceback(None))
        except Exception as error:  # A type's own checks may raise anything.
            return judge.unfit(attempt, self.now(), error)
        self._enter(attempt)
        try:
            if not compiled.is_bare:
                value = await compiled.call(attempt, self.in_thread)
            elif compiled.is_async:
                value = await compiled.function(**arguments)
            else:
                value = compiled.function(**arguments)
        except BaseException as error:  # Even SystemExit: one job must not end the worker.
            if attempt.interruption:
                return self.interrupted(attempt, compiled, error)
            return compiled.add_signals(attempt, judge.failed(attempt, compiled.retry, self.now(), error))
        if attempt.interruption == "timeout":
            return self.interrupted(attempt, compiled)
        if attempt.asked_release:
            return judge.released(attempt, attempt.asked_release, self.now())
        try:
            ignored = value is None or not compiled.definition.keep_result
            result, hints = (b"", b"") if ignored else compiled.schema.write_result(value, self.app.max_bytes)
        except Exception as error:
            # Its work is done, so another attempt would only do it again.
            return judge.buried(attempt, self.now(), "it ran, but its result cannot be stored", error)
        verdict = judge.done(attempt, result, self.now())
        verdict.result_hints = hints
        if attempt.skipped:
            verdict.reason = "skipped"
        return compiled.add_signals(attempt, verdict) if compiled.breakers else verdict


@types.coroutine
def _in_context(context: contextvars.Context, work: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
    """Await `work` with other context variables. A task of its own would do that too, at several times the cost."""
    resume: Callable[[Any], Any] = work.send
    given = None
    while True:
        try:
            awaited = context.run(resume, given)
        except StopIteration as finished:
            # An error's traceback holds this frame. Holding the error in turn would keep the job's locals alive.
            given = awaited = None
            result: T = finished.value
            return result
        try:
            given, resume = (yield awaited), work.send
        except BaseException as error:
            given, resume = error, work.throw
