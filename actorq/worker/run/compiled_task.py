"""A task with all that its app puts around it: middleware, callbacks, a retry policy and gates."""

from collections.abc import Callable
from typing import Any

from actorq.model.envelope import Envelope
from actorq.model.gates import Breaker
from actorq.model.templates import template
from actorq.sdk.app import App
from actorq.sdk.hooks import JobEvent, is_async
from actorq.sdk.task import Definition
from actorq.worker.core.job import Gates, Place, TaskSpec

Callback = Callable[[JobEvent], Any]


class CompiledTask:
    def __init__(self, app: App, definition: Definition) -> None:
        self.definition = definition
        self.function = definition.function
        self.schema = definition.schema
        self.is_async = definition.is_async
        self.retry = definition.retry or app.retry
        groups = (definition.callbacks.by_event, app.callbacks.by_event)
        self.callbacks: dict[str, list[Callback]] = {
            event: [hook for group in groups for hook in group.get(event, ())] for group in groups for event in group
        }
        self.on_start = self.callbacks.pop("start", [])
        # From the outside in. Around a `def` task, those up to the last async one stay on the loop.
        self.layers = [*app.layers, *([definition.skip] if definition.skip else [])]
        self.loop_layers = max((index + 1 for index, each in enumerate(self.layers) if each.needs_loop), default=0)
        self.needs_loop = bool(self.is_async or self.loop_layers or any(map(is_async, self.on_start)))
        self.is_bare = not (self.layers or self.on_start or app.scope)
        keyed = any(template(gate.rule.name).parameters for gate in definition.gates)
        self._fixed_gates = None if keyed else {gate.rule_for({}): gate for gate in definition.gates}
        place: Place = "child" if definition.in_process else "loop" if self.needs_loop else "thread"
        self.spec = TaskSpec(
            place,
            definition.timeout or app.timeout,
            definition.cleanup,
            limited=not all(isinstance(gate, Breaker) for gate in definition.gates),
            gates=self.gates_of if definition.gates else None,
            durable_cleanup=definition.durable_cleanup,
            order=keys.place if (keys := definition.keys).placement and keys.placement.order_key else None,
        )

    def gates_of(self, job: Envelope, queue: str) -> Gates:
        """A breaker does not apply in the queue that is its fallback."""
        gates = self._fixed_gates
        if gates is None:
            arguments = self.definition.keys.arguments(job.args)
            gates = {gate.rule_for(arguments): gate for gate in self.definition.gates}
        if any(gate.fallback_queue == queue for gate in self.definition.gates):
            return {rule: gate for rule, gate in gates.items() if gate.fallback_queue != queue}
        return gates
