"""A task with all that its app puts around it."""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from actorq.client.sync import complete
from actorq.model.gates import Breaker, BreakerRule, Gate, Rule
from actorq.model.outcomes import Interrupted, Permanent, causes, find_outcome
from actorq.model.templates import template
from actorq.sdk.app import App
from actorq.sdk.current import Attempt
from actorq.sdk.hooks import JobEvent, Layer, Next, Scope, is_async, resolved
from actorq.sdk.task import Definition
from actorq.wire.messages import Verdict

InThread = Callable[[Callable[[], Any]], Awaitable[Any]]

log = logging.getLogger("actorq.worker")


class CompiledTask:
    def __init__(self, app: App, definition: Definition) -> None:
        self.definition = definition
        self.function = definition.function
        self.schema = definition.schema
        self.is_async = definition.is_async
        self.retry = definition.retry or app.retry
        self.timeout = definition.timeout or app.timeout
        self.breakers = [gate for gate in definition.gates if isinstance(gate, Breaker)]
        self.limited = len(definition.gates) > len(self.breakers)
        keyed = any(template(gate.rule.name).parameters for gate in definition.gates)
        self._fixed_gates = None if keyed else {gate.rule_for({}): gate for gate in definition.gates}
        groups = (definition.callbacks.by_event, app.callbacks.by_event)
        self.callbacks = {
            event: [hook for group in groups for hook in group.get(event, ())] for group in groups for event in group
        }
        self.layers = [*app.layers, *([definition.skip] if definition.skip else [])]  # From the outside in.
        self._starting = self.callbacks.pop("start", [])
        self._scope = app.scope
        self._loop_layers = max((index + 1 for index, each in enumerate(self.layers) if each.needs_loop), default=0)
        self.on_loop = bool(self.is_async or self._loop_layers or any(map(is_async, self._starting)))
        self.is_bare = not (self.layers or self._starting or self._scope)

    def gates_of(self, attempt: Attempt) -> dict[Rule, Gate]:
        """A breaker does not apply in the queue that is its fallback."""
        gates = self._fixed_gates
        if gates is not None and not self.breakers:
            return gates
        if gates is None:
            arguments = self.definition.keys.arguments(attempt.job.args)
            gates = {gate.rule_for(arguments): gate for gate in self.definition.gates}
        return {rule: gate for rule, gate in gates.items() if gate.fallback_queue != attempt.queue}

    def add_signals(self, attempt: Attempt, verdict: Verdict) -> Verdict:
        """Say what the attempt shows about each breaker. Most endings that are not successes show nothing."""
        error = attempt.error
        healthy = verdict.outcome == "done" and not attempt.skipped
        blameless = error is None or isinstance(find_outcome(error), Permanent)
        if self.breakers and (healthy or (verdict.outcome in ("retry", "buried") and not blameless)):
            verdict.signals = tuple(
                (rule, healthy)
                for rule, gate in self.gates_of(attempt).items()
                if isinstance(rule, BreakerRule)
                and isinstance(gate, Breaker)
                and (error is None or _counts(gate, error))
            )
        return verdict

    async def call(self, attempt: Attempt, in_thread: InThread) -> Any:
        """Call the function through its layers.

        Async layers around a `def` task stay on the loop. What is inside the last of them moves to a thread.
        """

        async def innermost() -> Any:
            value = self.function(**attempt.arguments)
            return await value if self.is_async else value

        split = self._loop_layers

        def inner() -> Awaitable[Any]:
            context = contextvars.copy_context()
            return in_thread(partial(context.run, complete, _through(self.layers[split:], attempt, innermost)))

        async with scoped(self._scope, on_loop=self.on_loop):
            for hook in self._starting:
                await tell(hook, JobEvent("start", attempt), in_thread if self.on_loop else None)
            if self.is_async or not self.on_loop:
                return await _through(self.layers, attempt, innermost)
            return await _through(self.layers[:split], attempt, inner)


def scoped(scope: Scope | None, *, on_loop: bool) -> contextlib.AbstractAsyncContextManager[object]:
    if scope is None:
        return contextlib.nullcontext()
    if on_loop:
        return scope.on_loop()
    stack = contextlib.AsyncExitStack()
    stack.enter_context(scope.in_thread())
    return stack


def _counts(breaker: Breaker, error: BaseException) -> bool:
    try:
        return any(map(breaker.counts, causes(error)))
    except Exception:
        log.exception("The `on` of breaker %r failed, so the error counts.", breaker.rule.name)
        return True


async def _through(layers: Sequence[Layer], attempt: Attempt, innermost: Next) -> Any:
    if not layers:
        return await innermost()
    return await layers[0].wrap(attempt, partial(_through, layers[1:], attempt, innermost))


async def tell(hook: Callable[[JobEvent], Any], event: JobEvent, in_thread: InThread | None = None) -> None:
    """A callback that fails is logged, and changes nothing about the job."""
    try:
        if in_thread is None or is_async(hook):
            await resolved(hook(event))
        else:
            await resolved(await in_thread(partial(contextvars.copy_context().run, hook, event)))
    except (Exception, SystemExit, Interrupted, asyncio.CancelledError) as error:
        if isinstance(error, asyncio.CancelledError) and _is_cancelling():
            raise
        log.exception("The %r callback %s failed for job %s.", event.name, getattr(hook, "__name__", ""), event.job.id)


def _is_cancelling() -> bool:
    task = asyncio.current_task() if asyncio._get_running_loop() else None
    return task is not None and task.cancelling() > 0


async def wait_out(running: asyncio.Future[Any]) -> Any:
    """Await a thread's work. A cancel cannot stop it, so it takes effect only once the thread is done."""
    try:
        return await asyncio.shield(running)
    finally:
        while not running.done():
            await asyncio.wait([running])
