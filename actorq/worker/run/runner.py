"""Runs one attempt, and then its callbacks. The same code serves a worker, a child process and the test harness."""

import asyncio
import contextlib
import contextvars
import logging
import types
from collections.abc import Awaitable, Callable, Coroutine, Generator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import cached_property, partial
from typing import Any, TypeVar

import anyio
import msgspec

from actorq.client.running import running
from actorq.client.sync import complete
from actorq.durable.run import Run
from actorq.durable.suspension import EarlyEnd
from actorq.link.topology import Topology
from actorq.model.endings import CALLBACK_TASK, EndedJob
from actorq.model.envelope import Envelope
from actorq.model.errors import InvalidArguments, RemoteError
from actorq.model.gates import BreakerOpen
from actorq.model.masking import revealed
from actorq.sdk.app import App
from actorq.sdk.attempt_state import AttemptState, worker_name
from actorq.sdk.current import Attempt
from actorq.sdk.hooks import JobEvent, Layer, Next, is_async, resolved
from actorq.sdk.schema import OtherVersion
from actorq.sdk.task import DEFAULT_CLEANUP
from actorq.telemetry import tracing, trackers
from actorq.wire.addresses import work_queue
from actorq.wire.messages import Turn, Verdict
from actorq.worker.core.job import Refusal, Start, TaskSpec
from actorq.worker.run.compiled_task import Callback, CompiledTask
from actorq.worker.run.errors import format_traceback, unmasked
from actorq.worker.run.interrupt import interruptible, interruptible_async
from actorq.worker.run.secrets import lacking_key
from actorq.worker.run.tracking import job_scope, report_unseen, report_verdict
from actorq.worker.run.verdicts import VerdictWriter, breakers
from actorq.worker.settings import MAX_CONCURRENCY

T = TypeVar("T")

log = logging.getLogger("actorq.worker")


class Runner:
    """Each attempt gets a copy of the context that this was made in, so none sees what another has set.

    Blocking code that an event loop hands off runs in a pool of threads, or all of it in `only_thread`.
    """

    def __init__(self, app: App, worker: str, now: Callable[[], float], only_thread: Executor | None = None) -> None:
        self.app = app
        self.worker = worker
        self.tasks: dict[str, CompiledTask] = {}
        self.specs = {CALLBACK_TASK: TaskSpec("loop", app.timeout, DEFAULT_CLEANUP)}
        self.has_callbacks = False
        self._now = now
        self._only_thread = only_thread
        self._context = contextvars.copy_context()
        self._context.run(worker_name.set, worker)
        self.learn_tasks()

    def learn_tasks(self) -> bool:
        """Returns whether the app has got new ones."""
        if len(self.tasks) == len(definitions := self.app.definitions):
            return False
        for name in definitions.keys() - self.tasks.keys():
            self.tasks[name] = CompiledTask(self.app, definitions[name])
            self.specs[name] = self.tasks[name].spec
            self.has_callbacks |= bool(self.tasks[name].callbacks)
        return True

    def is_blocking(self, start: Start) -> bool:
        """Whether the attempt has no async code, and so can run in `run_blocking`."""
        return start.refusal is None and start.job.task in self.tasks and not self.tasks[start.job.task].needs_loop

    async def run_apart(self, start: Start, attempt: AttemptState) -> Verdict:
        """Run an attempt of any kind from an event loop: in a new asyncio task, or else in a thread."""
        if self.is_blocking(start):
            return await asyncio.wrap_future(self.threads.submit(self.run_blocking, start, attempt))
        return await in_own_task(attempt, partial(self.run_async, start, attempt))

    def run_blocking(self, start: Start, attempt: AttemptState) -> Verdict:
        """For an attempt that needs no loop."""
        run = self._run_observed if trackers.installed or tracing.is_on() else self._run
        return self._context.copy().run(complete, run(start, attempt))

    def run_async(
        self, start: Start, attempt: AttemptState, on_suspend: Callable[[], None] | None = None
    ) -> Awaitable[Verdict]:
        """`on_suspend` is called when the attempt first awaits something that is not ready."""
        run = self._run_observed if trackers.installed or tracing.is_on() else self._run
        return _in_context(self._context.copy(), run(start, attempt), on_suspend)

    def verdicts(self, start: Start, attempt: AttemptState) -> VerdictWriter:
        task = self.tasks.get(start.job.task)
        return VerdictWriter(self.worker, start, attempt, task.retry if task else self.app.retry, self._now())

    def callbacks(self, verdict: Verdict) -> list[Callback] | None:
        task = self.tasks.get(verdict.task)
        ran = task is not None and task.callbacks and (verdict.started_at or verdict.outcome == "buried")
        return task.callbacks.get(verdict.outcome) if task and ran else None

    def call_back_blocking(self, attempt: AttemptState, verdict: Verdict, hooks: list[Callback]) -> None:
        """For hooks of which none is async."""
        self._context.copy().run(complete, self._call_back(attempt, verdict, hooks, on_loop=False))

    def call_back_async(self, attempt: AttemptState, verdict: Verdict, hooks: list[Callback]) -> Awaitable[None]:
        return _in_context(self._context.copy(), self._call_back(attempt, verdict, hooks, on_loop=True), None)

    @cached_property
    def threads(self) -> Executor:
        return self._only_thread or ThreadPoolExecutor(2 * MAX_CONCURRENCY, "actorq-job")

    @cached_property
    def _topology(self) -> Topology:
        return Topology(self.app.settings.namespace)

    def close(self) -> None:
        if self._only_thread is None and "threads" in vars(self):
            self.threads.shutdown()

    # The attempt

    async def _run_observed(self, start: Start, attempt: AttemptState) -> Verdict:
        run = self._run_traced if tracing.is_on() else self._run
        with job_scope(attempt):
            verdict = await run(start, attempt)
            report_verdict(attempt, verdict)
        return verdict

    async def _run_traced(self, start: Start, attempt: AttemptState) -> Verdict:
        broker_queue = self._topology.name(work_queue(start.queue))
        with tracing.processing(start.job, start.queue, broker_queue, start.turn.attempt) as span:
            verdict = await self._run(start, attempt)
            tracing.describe_verdict(span, verdict, attempt.error)
        return verdict

    async def _run(self, start: Start, attempt: AttemptState) -> Verdict:
        job, turn = start.job, start.turn
        _enter(attempt)
        if start.refusal is not None:
            return self._refuse(start, attempt, start.refusal)
        task = self.tasks.get(job.task)
        returns_secret = task is not None and task.schema.returns_secret
        if (job.hints or turn.inputs or returns_secret) and (
            reason := lacking_key(start, returns_secret=returns_secret)
        ):
            attempt.started_at = 0.0
            return self.verdicts(start, attempt).ended("unknown", reason)
        if task is None:
            return await self._run_callback_job(start, attempt)
        try:
            arguments = attempt.arguments = task.schema.read_arguments(job.args, job.hints)
        except OtherVersion as error:
            attempt.started_at = 0.0
            return self.verdicts(start, attempt).ended("unknown", "no worker takes its arguments", error)
        except BaseException as error:  # A type's own checks may raise anything.
            verdict = self.verdicts(start, attempt).buried("its arguments do not fit the task", error)
            verdict.erase = task.schema.exposed(job.args, job.hints) if job.by_name else ()
            return verdict
        try:
            if turn.has_steps:
                await _load_steps(attempt, blocking=not task.needs_loop)
            if not task.is_bare:
                value = await self._call_through_layers(task, attempt, arguments)
            elif task.is_async:
                value = await interruptible_async(attempt, task.function(**arguments))
            else:
                value = interruptible(attempt, task.function, **arguments)
        except BaseException as error:  # Even SystemExit: one job must not end the worker.
            if attempt.steps is not None and (early := await self._finish_steps(start, attempt, task, error)):
                return early
            verdicts = self.verdicts(start, attempt)
            return verdicts.interrupted(error) if attempt.interruption else verdicts.failed(unmasked(error))
        if attempt.steps is not None and (early := await self._finish_steps(start, attempt, task, None)):
            return early
        if attempt.interruption == "timeout":
            return self.verdicts(start, attempt).interrupted()
        if attempt.release is not None:
            return self.verdicts(start, attempt).released(attempt.release)
        verdict = Verdict(
            job.id, turn.number, turn.attempt, job.task, start.queue, self.worker, "done", start.started_at, self._now()
        )
        if value is not None and task.definition.keep_result:
            try:
                verdict.result, verdict.result_hints = task.schema.write_result(value, self.app.max_bytes)
            except BaseException as error:
                # Its work is done, so another attempt would only do it again.
                return self.verdicts(start, attempt).buried("it ran, but its result cannot be stored", error)
        verdict.progress = attempt.progress
        if attempt.skipped:
            verdict.reason = "skipped"
        elif start.gates:
            verdict.signals = tuple((rule, True) for rule, _ in breakers(start))
        return verdict

    async def _finish_steps(
        self, start: Start, attempt: AttemptState, task: CompiledTask, error: BaseException | None
    ) -> Verdict | None:
        """The verdict on a durable function that was stopped by one of its durable calls, if it was."""
        end: EarlyEnd | None = None
        with contextlib.suppress(asyncio.CancelledError):
            end = await attempt.steps.finish(error, blocking=not task.needs_loop)
        if end is None:
            return None
        verdicts = self.verdicts(start, attempt)
        if attempt.interruption == "cancel":
            return verdicts.interrupted()
        if end.outcome == "buried":
            return verdicts.buried(end.wait.reason)
        verdict = verdicts.ended(end.outcome, end.wait.reason)
        verdict.due_at, verdict.awaited = end.wait.due_at, end.wait.awaited
        return verdict

    def _refuse(self, start: Start, attempt: AttemptState, refusal: Refusal) -> Verdict:
        verdicts = self.verdicts(start, attempt)
        if refusal.kind == "overran":
            return verdicts.timed_out()
        if refusal.kind == "breaker":
            return verdicts.failed(BreakerOpen(refusal.detail))
        attempt.started_at = 0.0
        if refusal.kind == "expired":
            return verdicts.buried("its deadline passed before it could start")
        return verdicts.buried("its arguments do not fit the task", InvalidArguments(refusal.detail))

    async def _call_through_layers(self, task: CompiledTask, attempt: AttemptState, arguments: dict[str, Any]) -> Any:
        async def innermost() -> Any:
            value = task.function(**arguments)
            return await value if task.is_async else value

        def blocking_layers() -> Any:
            return complete(_through(task.layers[task.loop_layers :], attempt, innermost))

        async def outermost() -> Any:
            for hook in task.on_start:
                await self._call_hook(hook, JobEvent("start", Attempt(attempt)), attempt, on_loop=task.needs_loop)
            if task.is_async or not task.needs_loop:
                return await _through(task.layers, attempt, innermost)
            in_thread = partial(self._in_thread, attempt, blocking_layers)
            return await _through(task.layers[: task.loop_layers], attempt, in_thread)

        return await self._in_scope(attempt, outermost, on_loop=task.needs_loop)

    # Callbacks

    async def _run_callback_job(self, start: Start, attempt: AttemptState) -> Verdict:
        """Run the callbacks for a job whose ending no worker saw. To them, `current()` is that job."""
        try:
            ended = msgspec.json.decode(start.job.args, type=EndedJob)
        except msgspec.MsgspecError as error:
            return self.verdicts(start, attempt).buried("its arguments do not fit the task", error)
        if ended.for_trackers:
            report_unseen(ended, start.queue)
            return self.verdicts(start, attempt).ended("done")
        if (task := self.tasks.get(ended.task)) is None:
            return self.verdicts(start, attempt).ended("unknown", f"no worker of its queue has a task {ended.task!r}")
        attempt.job = Envelope(ended.id, ended.task, start.queue, bytes(ended.args), ended.enqueued_at, start.job.trace)
        attempt.job.meta, attempt.job.hints = start.job.meta, start.job.hints
        attempt.turn, attempt.tags = Turn(b"", attempt=max(ended.attempt, 1)), ended.tags
        verdict = Verdict(ended.id, 1, ended.attempt, ended.task, start.queue, self.worker, ended.state, 0.0, 0.0)
        verdict.reason, verdict.error = ended.reason, ended.error
        await self._call_back(attempt, verdict, task.callbacks.get(ended.state, []), on_loop=True)
        attempt.turn, verdicts = start.turn, self.verdicts(start, attempt)
        return verdicts.ended("done") if verdict.called_back else verdicts.interrupted()

    async def _call_back(
        self, attempt: AttemptState, verdict: Verdict, hooks: list[Callback], *, on_loop: bool
    ) -> None:
        """Sets `verdict.called_back`, unless an interruption cut the hooks short."""
        attempt.may_save_steps = False
        _enter(attempt)
        schema, job, result = self.tasks[verdict.task].schema, attempt.job, None
        with contextlib.suppress(Exception):
            if attempt.arguments is None:  # It ran in a child process, or never started.
                attempt.arguments = schema.read_arguments(job.args, job.hints)
            result = schema.read_result(verdict.result, verdict.result_hints)
        name: Any = verdict.outcome
        duration = verdict.ended_at - (verdict.started_at or verdict.ended_at)
        error = RemoteError(verdict.error) if attempt.error is None and verdict.error else attempt.error
        delay = max(verdict.due_at - verdict.ended_at, 0)
        event = JobEvent(name, Attempt(attempt), duration, result, error, verdict.reason, delay)

        async def call_each() -> None:
            for hook in hooks:
                await self._call_hook(hook, event, attempt, on_loop=on_loop)

        try:
            with job_scope(attempt), tracing.calling_back(job, attempt.queue, name):
                await self._in_scope(attempt, call_each, on_loop=on_loop)
            verdict.called_back = True
        except BaseException as failure:
            verdict.called_back = not attempt.interruption
            cause = f"were interrupted ({attempt.interruption})" if attempt.interruption else "failed"
            log.error("The %r callbacks of job %s %s.\n%s", name, job.id, cause, format_traceback(failure))

    async def _call_hook(self, hook: Callback, event: JobEvent, attempt: AttemptState, *, on_loop: bool) -> None:
        """A callback that fails is logged, and changes nothing about the job."""
        try:
            if on_loop and not is_async(hook):
                await resolved(await self._in_thread(attempt, partial(hook, event)))
            else:
                await resolved(hook(event))
        except BaseException as error:
            if attempt.interruption:
                raise
            name = getattr(hook, "__name__", "")
            log.error(
                "The %r callback %s failed for job %s.\n%s", event.name, name, event.job.id, format_traceback(error)
            )

    # Where user code runs

    async def _in_scope(self, attempt: AttemptState, work: Callable[[], Coroutine[Any, Any, T]], *, on_loop: bool) -> T:
        """The framework's scope lies outside the part that can be interrupted, so that it always cleans up."""
        scope = self.app.scope
        if not on_loop:
            with scope.in_thread() if scope else contextlib.nullcontext():
                return interruptible(attempt, lambda: complete(work()))
        async with scope.on_loop(self._only_thread) if scope else contextlib.nullcontext():
            return await interruptible_async(attempt, work())

    async def _in_thread(self, attempt: AttemptState, work: Callable[[], T]) -> T:
        """A cancel cannot stop a thread, so it takes effect only once the thread is done."""
        scope, outcome = self.app.scope, list[Any]()

        def in_scope() -> None:
            try:
                with scope.in_thread() if scope else contextlib.nullcontext():
                    outcome.extend((interruptible(attempt, work), None))
            except BaseException as error:  # A future would change some, such as StopIteration.
                outcome[:] = (None, error)

        done = asyncio.wrap_future(self.threads.submit(contextvars.copy_context().run, in_scope))
        try:
            await asyncio.shield(done)
        finally:
            while not done.done():
                with contextlib.suppress(asyncio.CancelledError), anyio.CancelScope(shield=True):
                    await asyncio.wait([done])
        if outcome[1] is not None:
            raise outcome.pop()
        result: T = outcome[0]
        return result


def for_callbacks(attempt: AttemptState, verdict: Verdict) -> AttemptState:
    """A state that has not been interrupted. Jobs enqueued on a cancel inherit no tags, or it would cancel them too."""
    fresh = AttemptState(
        attempt.job, attempt.turn, attempt.queue, attempt.host, attempt.slot, attempt.started_at, attempt.permit
    )
    fresh.arguments, fresh.error, fresh.progress = attempt.arguments, attempt.error, attempt.progress
    fresh.secrets = attempt.secrets
    if verdict.outcome == "cancelled":
        fresh.tags, fresh.turn = tuple(attempt.turn.stamps or ()), msgspec.structs.replace(attempt.turn, stamps=None)
    return fresh


async def in_own_task(attempt: AttemptState, work: Callable[[], Awaitable[T]]) -> T:
    """The result comes by another future, since the job may cancel its own task just before it returns."""
    result: asyncio.Future[T] = asyncio.get_running_loop().create_future()

    async def run() -> None:
        attempt.task = asyncio.current_task()
        try:
            result.set_result(await work())
        except Exception as error:
            result.set_exception(error)
        attempt.task = None

    task = asyncio.create_task(run())
    await asyncio.wait([task])
    return result.result()


async def _load_steps(attempt: AttemptState, *, blocking: bool) -> None:
    """The dispatcher may be away, so this wait can be interrupted as the task's own code can."""
    attempt.steps = run = Run(attempt)
    if blocking:
        interruptible(attempt, lambda: complete(run.start(blocking=True)))
    else:
        await run.start(blocking=False)


def _enter(attempt: AttemptState) -> None:
    running.set(attempt)
    revealed.set(attempt.secrets)
    if attempt.job.trace and not tracing.is_on():  # With no span of its own, it still passes the trace on.
        tracing.resume(attempt.job.trace)


async def _through(layers: Sequence[Layer], attempt: AttemptState, innermost: Next) -> Any:
    if not layers:
        return await innermost()
    return await layers[0].wrap(attempt, partial(_through, layers[1:], attempt, innermost))


@types.coroutine
def _in_context(
    context: contextvars.Context, work: Coroutine[Any, Any, T], on_suspend: Callable[[], None] | None
) -> Generator[Any, Any, T]:
    """Await `work` with other context variables than those of the task that awaits it."""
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
        if on_suspend is not None:
            on_suspend()
            on_suspend = None
        try:
            given, resume = (yield awaited), work.send
        except BaseException as error:
            given, resume = error, work.throw
