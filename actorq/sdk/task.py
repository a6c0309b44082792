"""A registered function, and calls of it."""

import contextlib
import functools
from collections.abc import Callable, Coroutine, Iterable
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, Self, TypedDict, TypeVar, Unpack

import msgspec

from actorq.client.job import Job
from actorq.client.request import Request
from actorq.client.sync import blocking, mark_async, needs_loop
from actorq.model.errors import ConfigError, InvalidArguments
from actorq.model.gates import BreakerRule, Gate
from actorq.model.keys import Keys, Unique, UniqueKey, check_tags, digest
from actorq.model.names import DEFAULT_QUEUE, check_name
from actorq.model.options import CallOptions, Options, check_keywords, check_list
from actorq.model.placement import OrderBy
from actorq.model.retry import Retry
from actorq.model.schedules import Cron, CronRule
from actorq.model.templates import Template, template
from actorq.model.times import Duration, seconds
from actorq.model.values import DEFAULT_MAX_BYTES, NoJsonForm, Refused, UnknownType
from actorq.model.values.encryption import is_encrypted, repeatable
from actorq.sdk import secrets
from actorq.sdk.fitting import describe, fits
from actorq.sdk.foreign_names import raise_missing
from actorq.sdk.hooks import Callbacks, EventName, Hook, skipping
from actorq.sdk.keyed import check_call_weight, check_gates, check_placement, describe_keys
from actorq.sdk.owner import Owner
from actorq.sdk.schema import Schema
from actorq.sdk.secret_paths import secret_paths
from actorq.sdk.signature import Signature
from actorq.sdk.workflow import Pipeline, Step
from actorq.wire.messages import TaskInfo

P = ParamSpec("P")
S = TypeVar("S")
R_co = TypeVar("R_co", covariant=True)
Returned_co = TypeVar("Returned_co", covariant=True)

# Seconds that an interrupted attempt has for its `finally` blocks, before force is used.
DEFAULT_CLEANUP = 2.0
# The same for a durable function that is cancelled. A step that is cut off may have taken effect, and is never undone.
DEFAULT_DURABLE_CLEANUP = 60.0


class TaskOptions(TypedDict, total=False):
    """The keywords of `@app.task(...)`."""

    name: str
    aliases: list[str] | tuple[str, ...]
    queue: str
    retry: Retry | None
    timeout: Duration | None
    cleanup: Duration
    keep_result: bool
    process: bool
    tags: Iterable[str]
    unique: Unique | None
    gates: Iterable[Gate]
    skip_if: Callable[..., Any] | None
    cron: str | Cron | None
    order_by: str | OrderBy | None
    fair_by: str | None
    weight: int | None
    priority: int | None


class Definition:
    """What a worker needs to know of a task. `retry` and `timeout` are None where the app's apply.

    The worker calls `function` with the arguments as `schema` reads them, and awaits it if `is_async`.
    """

    def __init__(self, function: Callable[..., Any], owner: Owner, prefix: str, options: TaskOptions) -> None:
        check_keywords(options, TaskOptions)
        self.signature = signature = Signature(function)
        self.function = signature.call
        self.owner = owner
        self.name = check_name("task name", prefix + check_name("task name", options.get("name", signature.name)))
        self.aliases = [check_name("task name", alias) for alias in check_list("aliases", options.get("aliases", ()))]
        self.is_async = signature.is_async
        self.in_process = options.get("process", False)
        self.retry = check_retry(options.get("retry"))
        self.timeout = check_timeout(options.get("timeout"))
        self.cleanup = seconds("cleanup", options.get("cleanup", DEFAULT_CLEANUP))
        self.durable_cleanup = self.cleanup if "cleanup" in options else DEFAULT_DURABLE_CLEANUP
        self.keep_result = bool(options.get("keep_result", True))
        self.options = Options().updated({"queue": options.get("queue", DEFAULT_QUEUE)})
        self.callbacks = Callbacks()
        skip_if = options.get("skip_if")
        self.skip = None if skip_if is None else skipping(self.name, skip_if, list(signature.parameters))
        self.gates = check_gates(self.name, options.get("gates", ()))
        self._waits_at = tuple(gate.rule for gate in self.gates) if all(gate.waits for gate in self.gates) else ()
        if not all(isinstance(rule, BreakerRule) for rule in self._waits_at):
            self.options = msgspec.structs.replace(self.options, limited=True)
        self._gate_names = [name for gate in self.gates if (name := template(gate.rule.name)).parameters]
        placement = check_placement(
            options.get("order_by"), options.get("fair_by"), options.get("weight"), options.get("priority")
        )
        self._keys, self._key_defaults = describe_keys(
            self.name, signature, options.get("tags", ()), options.get("unique"), self.gates, placement
        )
        self._has_keys = bool(self._keys.tags or self._keys.unique or placement)
        cron = options.get("cron")
        self._cron = cron if isinstance(cron, Cron | None) else Cron(cron)
        with contextlib.suppress(UnknownType):  # The type's definition or its codec may come further down the module.
            _ = self.schema, self.keys, self.cron

    def codecs_changed(self) -> None:
        """Forget all that was worked out with the codecs as they were."""
        for name in ("schema", "piped_schema", "keys", "cron"):
            vars(self).pop(name, None)

    @functools.cached_property
    def schema(self) -> Schema:
        schema = Schema(self.name, self.signature, codecs=self.owner.known_codecs(), keep_result=self.keep_result)
        secrets.check_templates(self._keys, self._gate_names, schema.types)
        return schema

    @functools.cached_property
    def piped_schema(self) -> Schema:
        codecs = self.owner.known_codecs()
        return Schema(self.name, self.signature, codecs=codecs, keep_result=self.keep_result, piped=True)

    @functools.cached_property
    def keys(self) -> Keys:
        try:
            return msgspec.structs.replace(self._keys, defaults=self.owner.known_codecs().write(self._key_defaults))
        except Refused as refused:
            kind = UnknownType if isinstance(refused, NoJsonForm) else ConfigError
            raise kind(f"A template of {self.name} needs a default as JSON: {refused.explain('defaults')}") from None

    @functools.cached_property
    def cron(self) -> CronRule | None:
        if self._cron is None:
            return None
        try:
            args, hints = self.schema.write_arguments((), self._cron.args, DEFAULT_MAX_BYTES)
            self._refuse_secrets(args, hints)
            self._check_gates(args)
            self.keys.resolve(args)
            self.keys.place(args, None)
        except InvalidArguments as error:
            kind = UnknownType if isinstance(error.__context__, NoJsonForm) else ConfigError
            raise kind(f"{error} A schedule's arguments go in cron=Cron(..., args={{...}}).") from None
        # Every worker must announce the same rule, or each would count as a new version of the app.
        return msgspec.structs.replace(self._cron.rule, args=args, hints=repeatable(hints))

    def info(self, name: str, app_events: Iterable[str] = ()) -> TaskInfo:
        """The task's entry in the catalogue, under its name or an alias. `app_events` have callbacks in its app."""
        keys, cron = self.keys, self.cron if name == self.name else None
        events = tuple(sorted({*self.callbacks.by_event, *app_events}))
        needs_keys = self._has_keys or self._waits_at
        paths = secret_paths(self.schema.types, self.schema.codecs)
        return TaskInfo(name, self.options.queue, keys if needs_keys else None, cron, events, self._waits_at, paths)

    def bind(self, options: Options, args: tuple[Any, ...], kwargs: dict[str, Any], piped: str = "") -> "Call[Any]":
        """`piped` names the first parameter if that is left for the step before to fill."""
        if options.placement is not None:
            check_call_weight(options.placement, self._keys.placement)
        limit = self.owner.client().max_bytes
        schema = self.piped_schema if piped else self.schema
        encoded, hints = schema.write_arguments(args, kwargs, limit)
        if hints and (self._has_keys or self._gate_names):
            self._refuse_secrets(encoded, hints, piped)
        if self._gate_names:
            self._check_gates(encoded, piped)
        if not self._has_keys:
            return Call(self, encoded, hints, options)
        tags, unique = self.keys.resolve(encoded, piped)
        if unique is not None:
            unique = self._unique_key(unique, encoded, hints)
        elif piped and self.keys.unique and self.keys.unique.key is not None:
            _check_templates([template(self.keys.unique.key)], self.keys.arguments(encoded), piped)
        merged = check_tags([*tags, *options.tags]) if options.tags else tuple(tags)
        placement = options.placement if piped else self.keys.place(encoded, options.placement)
        options = msgspec.structs.replace(options, tags=merged, unique=unique, placement=placement)
        call: Call[Any] = Call(self, encoded, hints, options)
        call.by_name = bool(piped)  # The dispatcher fills in the rest, once it has that argument.
        return call

    def _refuse_secrets(self, encoded: bytes, hints: bytes, piped: str = "") -> None:
        if is_encrypted(hints):
            self.keys.refuse_secrets(encoded, piped, self._gate_names)

    def _check_gates(self, encoded: bytes, piped: str = "") -> None:
        _check_templates(self._gate_names, self.keys.arguments(encoded), piped)

    def _unique_key(self, unique: UniqueKey, encoded: bytes, hints: bytes) -> UniqueKey:
        """The key that the JSON gives, corrected for the order of sets and for what the JSON does not show."""
        if (in_order := self.schema.with_sets_sorted(encoded, hints)) is not encoded:
            unique = self.keys.resolve(in_order)[1] or unique
        if self.keys.unique is None or self.keys.unique.key is not None:
            return unique
        if unwritten := self.schema.unwritten(encoded, hints) + self.schema.set_to_default(encoded, hints):
            return msgspec.structs.replace(unique, key=digest(f"{unique.key} ".encode() + unwritten))
        return unique


def _check_templates(templates: Iterable[Template], arguments: dict[str, Any], piped: str) -> None:
    """Refuse a call that cannot fill them, but for those that need the `piped` argument, which has no value yet."""
    for each in templates:
        if piped not in each.parameters:
            each.fill(arguments)


class Call(Step[R_co]):
    """A task with arguments and options, checked and ready to be enqueued."""

    __slots__ = ()

    definition: Definition

    def __init__(self, definition: Definition, args: bytes, hints: bytes, options: Options) -> None:
        self.name = definition.name
        self.args = args
        self.hints = hints
        self.options = options
        self.by_name = False
        self.definition = definition

    def as_by_name(self) -> Request[Any]:
        definition, options = self.definition, self.options
        placed_by_task = options.placement == definition.keys.place(self.args, None)
        options = msgspec.structs.replace(
            options,
            queue="" if options.queue == definition.options.queue else options.queue,
            placement=None if placed_by_task else options.placement,
            unique=None,
        )
        return Request(self.name, self.args, options, by_name=True, hints=self.hints)

    def enqueue_on_commit(self, *, using: str | None = None) -> None:
        """With `actorq.django`: enqueue once the transaction on database `using` commits, or now if there is none."""
        owner = self.definition.owner
        owner.on_commit([owner.client().make_job(self)], None, using)

    async def _enqueue(self) -> Job[R_co]:
        client = self.definition.owner.client()
        job_id, duplicate = await client.submit(self)
        return Job(job_id, client.transport, self.definition.schema.read_result, duplicate)

    enqueue = needs_loop(_enqueue, "enqueue")
    enqueue_sync = blocking(_enqueue)

    def then(self, task: "Task[Concatenate[R_co, P], S, Any]", /, *args: P.args, **kwargs: P.kwargs) -> Pipeline[S]:
        """Start a pipeline: this call's result is the task's first argument. Give its others here."""
        return Pipeline([(self, ""), self.link_to(task, args, kwargs)])

    def link_to(self, task: object, args: tuple[Any, ...], kwargs: dict[str, Any]) -> "tuple[Call[Any], str]":
        """A call of `task` that follows this one, and its parameter that takes this one's result."""
        if not isinstance(task, Task):
            raise ConfigError(f"then() takes a task and its other arguments, not a {type(task).__name__}.")
        returns = self.definition.schema.returns
        into, wanted = next(iter(task.definition.schema.types.items()), ("", Any))
        if not into:
            raise ConfigError(
                f"{task.name} has no parameter for the result of {self.name}. To pass nothing, use chain()."
            )
        if not fits(returns, wanted):
            raise ConfigError(
                f"{self.name} returns {describe(returns)}, but {into!r} of {task.name} takes {describe(wanted)}. "
                "Change an annotation, or put a step between them."
            )
        return task.definition.bind(task._options, args, kwargs, into), into


class Task(Generic[P, R_co, Returned_co]):
    """Still the function, with ways to run it as a job. Its result is `R_co`; calling it gives `Returned_co`."""

    def __init__(self, definition: Definition, options: Options) -> None:
        function = definition.signature.function
        functools.update_wrapper(
            self, function if hasattr(function, "__name__") else definition.signature.innermost, updated=()
        )
        self.definition = definition
        self.name = definition.name
        self._options = options

    def __repr__(self) -> str:
        return f"<task {self.name}>"

    if not TYPE_CHECKING:  # A type checker would otherwise accept any attribute.

        def __getattr__(self, attribute):
            raise_missing(vars(self).get("__name__", "task"), attribute)

    def __reduce__(self) -> str:
        """Copied and pickled by name, as the function would be."""
        return str(vars(self)["__qualname__"])

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> Returned_co:
        returned: Returned_co = self.definition.signature.call_directly(args, kwargs)
        return returned

    def options(self, **options: Unpack[CallOptions]) -> Self:
        """This task with other options for the calls made through it."""
        return type(self)(self.definition, self._options.updated(options))

    @property
    def bound_options(self) -> Options:
        return self._options

    def bind(self, /, *args: P.args, **kwargs: P.kwargs) -> Call[R_co]:
        return self.definition.bind(self._options, args, kwargs)

    def on(self, *events: EventName) -> Callable[[Hook], Hook]:
        """Call `hook(event)` in the worker when one of these happens to an attempt of this task."""
        return self.definition.callbacks.on(events)

    @mark_async
    def enqueue(self, /, *args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, Job[R_co]]:
        """Returns once the broker has confirmed the job."""
        return self.bind(*args, **kwargs).enqueue()

    def enqueue_sync(self, /, *args: P.args, **kwargs: P.kwargs) -> Job[R_co]:
        return self.bind(*args, **kwargs).enqueue_sync()

    def enqueue_on_commit(self, /, *args: P.args, **kwargs: P.kwargs) -> None:
        """With `actorq.django`: check the arguments now, and enqueue once the current transaction commits."""
        self.bind(*args, **kwargs).enqueue_on_commit()


def check_retry(retry: Retry | None) -> Retry | None:
    if not isinstance(retry, Retry | None):
        raise ConfigError(f"retry must be a Retry, as in retry=Retry(attempts=3), not {retry!r}.")
    return retry


def check_timeout(timeout: Duration | None) -> float | None:
    return None if timeout is None else seconds("timeout", timeout, positive=True)
