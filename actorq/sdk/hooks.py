"""Code that runs around attempts: middleware, and callbacks on what happens to them."""

import contextlib
import inspect
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, get_args

from msgspec import Struct

from actorq.model.errors import ConfigError, check_choice, suggest
from actorq.sdk.attempt_state import AttemptState
from actorq.sdk.current import Attempt

Hook = TypeVar("Hook", bound=Callable[..., Any])
Next = Callable[[], Awaitable[Any]]
EventName = Literal["start", "done", "retry", "released", "buried", "discarded", "cancelled"]


class JobEvent(Struct, frozen=True):
    """What a callback is told. `duration` is the attempt's, and `delay` the wait before the job runs again."""

    name: EventName
    job: Attempt
    duration: float = 0.0
    result: Any = None
    error: BaseException | None = None
    reason: str = ""
    delay: float = 0.0


class Layer(NamedTuple):
    """One middleware. Unless it `needs_loop`, `wrap` suspends only where what it wraps does."""

    wrap: Callable[[AttemptState, Next], Awaitable[Any]]
    needs_loop: bool


class Scope(Protocol):
    """What a framework puts around all of a job's code, hooks included, in each place where that runs."""

    def in_thread(self) -> contextlib.AbstractContextManager[None]: ...

    def on_loop(self, only_thread: Executor | None) -> contextlib.AbstractAsyncContextManager[None]:
        """If the process has an `only_thread` for blocking calls, the framework must send its own there too."""


class Callbacks:
    def __init__(self) -> None:
        self.by_event: defaultdict[str, list[Callable[[JobEvent], Any]]] = defaultdict(list)

    def on(self, events: tuple[EventName, ...]) -> Callable[[Hook], Hook]:
        for event in events or [""]:
            check_choice("event", event, get_args(EventName))

        def register(hook: Hook) -> Hook:
            if not _takes(hook, 1):
                raise ConfigError("A callback takes one argument, as in `def hook(event)`.")
            for event in dict.fromkeys(events):
                self.by_event[event].append(hook)
            return hook

        return register


def as_layer(hook: Callable[..., Any]) -> Layer:
    if is_async(hook) and _takes(hook, 2):
        return Layer(lambda attempt, call_next: hook(Attempt(attempt), call_next), needs_loop=True)
    takes_job = _takes(hook, 1)
    if not (yields(inspect.unwrap(hook)) and (takes_job or _takes(hook, 0))):
        raise ConfigError("Middleware is `async def (job, call_next)`, or a function of the job that yields once.")
    manager = as_context_manager("middleware", hook)

    async def wrap(attempt: AttemptState, call_next: Next) -> Any:
        async with contextlib.AsyncExitStack() as stack:
            await enter(stack, manager(Attempt(attempt)) if takes_job else manager())
            return await call_next()

    return Layer(wrap, needs_loop=inspect.isasyncgenfunction(inspect.unwrap(hook)))


def skipping(task: str, predicate: Callable[..., Any], parameters: list[str]) -> Layer:
    """The middleware for `skip_if`. The predicate takes whichever of the task's arguments it names."""
    if not callable(predicate):
        raise ConfigError(f"skip_if of {task} must be a function, not {predicate!r}.")
    own = inspect.signature(predicate).parameters.values()
    wanted = [each.name for each in own if each.name in parameters or each.default is each.empty]
    for name in set(wanted) - set(parameters):
        raise ConfigError(
            f"skip_if takes {name!r}, which is not a parameter of {task}. {suggest(name, parameters)}".strip()
        )

    async def wrap(attempt: AttemptState, call_next: Next) -> Any:
        arguments = attempt.arguments or {}
        attempt.skipped = bool(await resolved(predicate(**{name: arguments[name] for name in wanted})))
        return None if attempt.skipped else await call_next()

    return Layer(wrap, needs_loop=is_async(predicate))


async def resolved(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def is_async(hook: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(hook) or inspect.iscoroutinefunction(type(hook).__call__)


def _takes(hook: Callable[..., Any], count: int) -> bool:
    try:
        inspect.signature(hook).bind(*[None] * count)
    except TypeError:
        return False
    except ValueError:
        pass  # A built-in that does not say.
    return True


def yields(function: Callable[..., Any]) -> bool:
    return inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)


def as_context_manager(what: str, hook: Callable[..., Any]) -> Callable[..., Any]:
    if inspect.isasyncgenfunction(hook):
        return contextlib.asynccontextmanager(hook)
    if inspect.isgeneratorfunction(hook):
        return contextlib.contextmanager(hook)
    if yields(inspect.unwrap(hook)):
        return hook  # It came through contextlib already.
    raise ConfigError(f"A {what} must yield once, between its set-up and its clean-up.")


async def enter(stack: contextlib.AsyncExitStack, manager: Any) -> Any:
    if isinstance(manager, contextlib.AbstractAsyncContextManager):
        return await stack.enter_async_context(manager)
    return stack.enter_context(manager)
