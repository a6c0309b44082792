"""Graphs of steps. A chain is a graph in a line, and a pipeline a chain that passes each result on."""

import graphlib
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Concatenate, Generic, NamedTuple, ParamSpec, Protocol, TypeVar

from actorq.client.admin import cancel_jobs
from actorq.client.batch import Batch, finish_group, group_id, make_seal, place
from actorq.client.client import BaseClient
from actorq.client.job import Job
from actorq.client.request import Request
from actorq.client.sync import blocking, needs_loop
from actorq.client.transport import Transport
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError, suggest
from actorq.model.groups import CALLBACK, Membership, member_id
from actorq.model.names import check_name
from actorq.model.options import check_list
from actorq.sdk.owner import Owner
from actorq.sdk.schema import Schema
from actorq.telemetry import tracing

P = ParamSpec("P")
S = TypeVar("S")
R_co = TypeVar("R_co", covariant=True)

MAX_STEPS = 10_000
MAX_EDGES = 100_000
# Beyond the steps that it waits for, a step can read the results of this many before those.
MAX_SEEN = 100


class StepDefinition(Protocol):
    """What a graph needs to know of a step's task."""

    @property
    def owner(self) -> Owner: ...
    @property
    def schema(self) -> Schema: ...


class Step(Request[R_co]):
    """A call of a task whose code is at hand, which is what a graph is made of. `Call` is its one subclass."""

    __slots__ = ("definition",)

    definition: StepDefinition

    def link_to(self, task: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "tuple[Step[Any], str]":
        raise NotImplementedError


class Bindable(Protocol[P, R_co]):
    """A task, as far as a type checker needs to know it to check `then`."""

    def bind(self, /, *args: P.args, **kwargs: P.kwargs) -> Step[R_co]: ...


class Node(NamedTuple):
    name: str
    call: Step[Any]
    needs: tuple[int, ...] = ()
    into: str = ""


class GraphJob(Job[R_co]):
    """The job of a graph's last step. `steps` has them all, `batch` counts them, and `cancel` covers them all."""

    __slots__ = ("batch", "steps")

    batch: Batch
    steps: dict[str, Job[Any]]

    async def _cancel_in(self, transport: Transport, wait: bool) -> int:
        return await cancel_jobs(transport, "id", [job.id for job in self.steps.values()], wait=wait)


class Graph(Generic[R_co]):
    """Steps in an order in which each comes after those that it needs."""

    def __init__(self, nodes: list[Node], edges: int = 0) -> None:
        if not 1 <= len(nodes) <= MAX_STEPS or edges > MAX_EDGES:
            raise ConfigError(
                f"A graph has 1 to {MAX_STEPS:,} steps and up to {MAX_EDGES:,} links. For more jobs, use a batch."
            )
        self._nodes = nodes

    def enqueue_on_commit(
        self, *, id: str | None = None, on_failure: Request[Any] | None = None, using: str | None = None
    ) -> None:
        """With `actorq.django`: enqueue once the transaction on database `using` commits, or now if there is none."""
        owner, group = self._nodes[0].call.definition.owner, group_id(id)
        jobs = self._make_jobs(owner.client(), group, on_failure)
        owner.on_commit(jobs, make_seal(group, len(self._nodes), jobs), using)

    def _make_jobs(self, client: BaseClient, group: str, on_failure: Request[Any] | None) -> list[Envelope]:
        """The steps in order, then the `on_failure` call."""
        nodes, maker, now, jobs = self._nodes, client.job_maker(), client.now(), []
        followed = {index for node in nodes for index in node.needs}
        for index, (node, sees) in enumerate(zip(nodes, _earlier(nodes), strict=True)):
            delay = node.call.options.delay if node.needs else 0.0
            membership = Membership(
                group, index, node.name, node.needs, sees, index in followed, node.into, delay=delay
            )
            jobs.append(place(maker, node.call, now, member_id(group, index), membership))
        if not isinstance(on_failure, Request | None):
            raise ConfigError(f"on_failure must be a call, as in task.bind(...), not {type(on_failure).__name__}.")
        if on_failure is not None:
            membership = Membership(group, CALLBACK, after=len(nodes), on_failure=True)
            jobs.append(job := place(maker, on_failure, now, member_id(group, "failure"), membership))
            job.inherited = job.placement = None
        return jobs

    async def _enqueue(self, *, id: str | None = None, on_failure: Request[Any] | None = None) -> GraphJob[R_co]:
        """Enqueue every step. With `id`, enqueueing again adds no step twice.

        `on_failure` runs once all steps have ended, unless they are all done.
        """
        with tracing.sending():
            nodes, group = self._nodes, group_id(id)
            client = nodes[0].call.definition.owner.client()
            transport = client.transport()
            jobs = self._make_jobs(client, group, on_failure)
            await finish_group(transport, group, len(nodes), jobs)
        del jobs[len(nodes) :]
        last: GraphJob[R_co] = GraphJob(jobs[-1].id, client.transport, nodes[-1].call.definition.schema.read_result)
        last.batch = Batch(group, client.transport, client.read_result)
        last.steps = {
            node.name: Job(job.id, client.transport, node.call.definition.schema.read_result)
            for node, job in zip(nodes, jobs, strict=True)
        }
        return last

    enqueue = needs_loop(_enqueue, "enqueue")
    enqueue_sync = blocking(_enqueue)


class Pipeline(Graph[R_co]):
    def __init__(self, links: list[tuple[Step[Any], str]], before: "Pipeline[Any] | None" = None) -> None:
        """Each link is a call, and the parameter of it that takes the result before, if any."""
        self._seen: Counter[str] = Counter(before._seen if before else ())
        nodes = list(before._nodes if before else ())
        for call, into in links:
            count = self._seen[call.name] = self._seen[call.name] + 1
            name = call.name if count == 1 else f"{call.name}#{count}"
            nodes.append(Node(name, call, (len(nodes) - 1,) if nodes else (), into))
        super().__init__(nodes)

    def then(self, task: Bindable[Concatenate[R_co, P], S], /, *args: P.args, **kwargs: P.kwargs) -> "Pipeline[S]":
        """Add a step whose first parameter takes this one's result. Give its other arguments here."""
        return Pipeline([self._nodes[-1].call.link_to(task, args, kwargs)], self)


def chain(*steps: Step[Any] | Pipeline[Any]) -> Pipeline[Any]:
    """Run calls one after the other. The first that does not end as done cancels the rest."""
    nodes = (step._nodes if isinstance(step, Pipeline) else [Node("", _call(step))] for step in steps)
    return Pipeline([(node.call, node.into) for node in itertools.chain.from_iterable(nodes)])


def graph(steps: Mapping[str, Step[Any]], *, after: Mapping[str, Iterable[str]] | None = None) -> Graph[Any]:
    """Named steps, each run once those in `after[name]` are done. It reads their results in `current().results`."""
    needs = {check_name("step name", name): list[str]() for name in steps}
    for name, earlier in (after or {}).items():
        needs[name] = list(dict.fromkeys(check_list(f"after[{name!r}]", earlier)))
        for unknown in {name, *needs[name]} - steps.keys():
            raise ConfigError(f"The graph has no step {unknown!r}. {suggest(unknown, steps, 'Add it to the steps.')}")
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError as error:
        raise ConfigError(
            f"The graph has a cycle, {' -> '.join(error.args[1])}. Take one of these out of `after`."
        ) from None
    position = {name: index for index, name in enumerate(order)}
    nodes = [Node(name, _call(steps[name]), tuple(position[each] for each in needs[name])) for name in order]
    return Graph(nodes, sum(map(len, needs.values())))


def _call(step: Any) -> Step[Any]:
    if not isinstance(step, Step):
        raise ConfigError(f"A step must be a call, as in task.bind(...), not {type(step).__name__}.")
    return step


def _earlier(nodes: list[Node]) -> list[tuple[int, ...]]:
    """For each step, the nearest of those that come before the ones that it needs."""
    seen: list[tuple[int, ...]] = []
    for node in nodes:
        before = (itertools.chain(nodes[index].needs[:MAX_SEEN], seen[index]) for index in node.needs)
        further = set(itertools.chain.from_iterable(before)).difference(node.needs)
        seen.append(tuple(sorted(further, reverse=True)[:MAX_SEEN]))
    return seen
