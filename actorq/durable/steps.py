"""Steps: functions whose results are saved, so that they do not run again. Also `now()` and `uuid()`."""

import functools
import hashlib
import itertools
import sys
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, TypeVar, cast, overload
from uuid import UUID, uuid4
from weakref import WeakKeyDictionary

import msgspec

from actorq.client.sync import complete
from actorq.durable.run import Run, current_run, inside_step
from actorq.durable.saved import CallSite
from actorq.durable.suspension import Wait
from actorq.model.errors import ConfigError
from actorq.model.names import check_name
from actorq.model.tables import join_key
from actorq.model.times import as_datetime
from actorq.model.values import Codecs
from actorq.sdk.attempt_state import interrupt_lock
from actorq.sdk.fitting import describe, fits
from actorq.sdk.schema import InvalidResult, Schema
from actorq.sdk.signature import Signature
from actorq.sdk.task import Task
from actorq.telemetry import tracing
from actorq.wire.codec import encode

F = TypeVar("F", bound=Callable[..., Any])
AnyTask = Task[..., Any, Any]


@overload
def step(function: F, /) -> F: ...
@overload
def step(*, undo: AnyTask | None = None, name: str | None = None) -> Callable[[F], F]: ...
def step(function: F | None = None, /, *, undo: AnyTask | None = None, name: str | None = None) -> Any:
    """Save the function's result when a job calls it. Outside a job it is just the function.

    `undo` is a task that takes the result, and runs if the job ends in any way but done. Saved results are found by
    `name`, which is the function's own unless it is given.
    """
    if function is None:
        return functools.partial(step, undo=undo, name=name)
    definition = StepDefinition(function, undo, name)

    async def call_async(*args: Any, **kwargs: Any) -> Any:
        if inside_step.get() is not None or (run := current_run()) is None:
            return await definition.signature.call_directly(args, kwargs)
        return await definition.call(run, args, kwargs)

    def call_blocking(*args: Any, **kwargs: Any) -> Any:
        if inside_step.get() is not None or (run := current_run()) is None:
            return definition.signature.call_directly(args, kwargs)
        return complete(definition.call(run, args, kwargs))

    return functools.wraps(function)(call_async if definition.signature.is_async else call_blocking)


class StepDefinition:
    def __init__(self, function: Callable[..., Any], undo: AnyTask | None, name: str | None) -> None:
        if isinstance(function, Task):
            raise ConfigError(f"{function.name} is a task, and cannot be a step too. Run it with durable.call().")
        if not isinstance(undo, Task | None):
            raise ConfigError(f"undo must be a task that takes the step's result, not {type(undo).__name__}.")
        if undo is not None and not undo.definition.signature.parameters:
            raise ConfigError(f"{undo.name} cannot undo a step, since it has no parameter for the step's result.")
        self.signature = Signature(function)
        self.name = check_name("step name", self.signature.name if name is None else name)
        self._undo = undo
        self._blocking = not self.signature.is_async
        self._schemas: WeakKeyDictionary[Codecs, Schema] = WeakKeyDictionary()

    async def call(self, run: Run, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        schema, blocking, host = self._schema(run.app.codecs), self._blocking, run.attempt.host
        written, hints = schema.write_arguments(args, kwargs, sys.maxsize)
        with run.suspension.working():
            await run.start(blocking=blocking)
            arguments = run.saved.describe("step", self.name, written, hints, schema)
            call, saved = run.find("step", self.name, arguments)
            uuids, run.fresh_uuids = run.fresh_uuids, []
            run.occurrences[self.name, arguments.digest] += 1
            occurrence = run.occurrences[self.name, arguments.digest]
            if saved is not None:
                return run.raise_saved(saved) if saved.state == "failed" else run.saved.read_result(saved, schema)
            if host.stopping:
                await _hand_over(run, blocking)
            await run.flush_before_step(blocking=blocking)
            first_uuid = next((number for number, text in uuids if text.encode() in written.replace(b"-", b"")), 0)
            work = functools.partial(self.signature.call_directly, args, kwargs)
            value = await self._run(run, call, occurrence, first_uuid, work)
            if host.restarts_steps:
                await _hand_over(run, blocking)
            return value

    async def _run(self, run: Run, call: CallSite, occurrence: int, first_uuid: int, work: Callable[[], Any]) -> Any:
        """Once the function has returned, its result is saved, whatever interrupts the attempt."""
        attempt, undo, returned = run.attempt, self._undo_job(run), list[Any]()
        # If an interruption broke off a step that has taken effect, nothing would undo it.
        is_shielded = int(self._undo is not None)
        run.suspension.check()
        token = inside_step.set((call, occurrence, []))
        attempt.shields += is_shielded
        run.suspension.step_shields += is_shielded
        try:
            with tracing.stepping(attempt.job, attempt.queue, self.name):
                if self._blocking:
                    _call_and_keep(self.signature, work, returned)
                else:
                    returned.append(await work())
        except Exception as error:
            run.fail(call, error)
            raise
        finally:
            inside_step.reset(token)
            attempt.shields += 1 - is_shielded
            run.suspension.step_shields -= is_shielded
            try:
                if returned:
                    self._save(run, call, returned[0], undo, first_uuid)
            finally:
                attempt.shields -= 1
        await run.flush(blocking=self._blocking)
        attempt.raise_due()
        return returned[0]

    def _save(self, run: Run, call: CallSite, value: Any, undo: tuple[bytes, str], first_uuid: int) -> None:
        try:
            written = self._schema(run.app.codecs).write_result(value, run.app.max_bytes)
        except InvalidResult as error:  # Its work is done, so another attempt would only do it again.
            cause = str(error).partition(" If nothing reads")[0].rstrip(".")
            run.bury(f"step {self.name!r} ran, but was not saved. {cause}")
        with run.lock:
            saved = run.new_step(call)
            (saved.value, saved.hints), (saved.undo, saved.undo_into), saved.first_uuid = written, undo, first_uuid
            run.save(saved)

    def _schema(self, codecs: Codecs) -> Schema:
        if (schema := self._schemas.get(codecs)) is None:
            schema = Schema(self.name, self.signature, codecs=codecs)
            if self._undo is not None:
                into, wanted = next(iter(self._undo.definition.schema.types.items()))
                if not fits(schema.returns, wanted):
                    raise ConfigError(
                        f"Step {self.name} returns {describe(schema.returns)}, but {into!r} of its undo task "
                        f"{self._undo.name} takes {describe(wanted)}. Change an annotation."
                    )
            self._schemas[codecs] = schema
        return schema

    def _undo_job(self, run: Run) -> tuple[bytes, str]:
        """Its envelope and the parameter for the result. It is made before the step runs, in case it is refused."""
        if self._undo is None:
            return b"", ""
        into = next(iter(self._undo.definition.schema.types))
        request = self._undo.definition.bind(self._undo.bound_options, (), {}, into)
        request.options = msgspec.structs.replace(request.options, id="", inherit_tags=False)
        job = run.app.job_maker().make_job(request, run.now())
        # It must not be delayed, expire or merge away. If its task has an order key, a worker sends it to that line.
        job.by_name, job.unique, job.placement, job.due_at, job.deadline = False, None, None, 0.0, 0.0
        return encode(job), into


def _call_and_keep(signature: Signature, work: Any, returned: list[Any]) -> None:
    """Call a blocking step. C code stores its result, so that no `Interrupted` can come between the two."""
    args, kwargs = work.args
    function = work if signature.fields else functools.partial(signature.function, *args, **kwargs)
    try:
        returned.extend(itertools.starmap(function, [()]))
    finally:
        with interrupt_lock:  # One that is on its way arrives here at the latest.
            pass


async def _hand_over(run: Run, blocking: bool) -> None:
    while True:
        await run.suspension.park(Wait("its worker handed it over", run.now()), blocking=blocking)


def now() -> datetime:
    """The time in UTC when the job first got here. Inside a step, or outside a job, it is the present time."""
    if (run := current_run()) is None:
        return datetime.now(UTC)
    if inside_step.get() is not None:
        return as_datetime(run.now())
    return as_datetime(float(_value(run, "now", lambda: repr(run.now()))[1]))


def uuid() -> UUID:
    """A random UUID that is the same each time the job gets here, also inside a step that runs again."""
    if (run := current_run()) is None:
        return uuid4()
    if (inside := inside_step.get()) is not None:
        call, occurrence, made = inside
        made.append(None)
        place = join_key(call.name, call.digest, occurrence, len(made)).encode()
        return UUID(bytes=hashlib.blake2b(place, digest_size=16, key=run.seed).digest(), version=4)
    number, text = _value(run, "uuid", lambda: str(uuid4()))
    run.fresh_uuids.append((number, text.replace("-", "")))
    return UUID(text)


def _value(run: Run, name: str, make: Callable[[], str]) -> tuple[int, str]:
    """It is not awaited, so it is saved with whatever is saved next, and before the next step begins."""
    call, saved = run.find("value", name)
    if saved is None:
        with run.lock:
            saved = run.new_step(call)
            saved.value = msgspec.json.encode(make())
            run.save(saved)
    return saved.number, cast(str, msgspec.json.decode(saved.value))
