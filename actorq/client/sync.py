"""Makes the async and the blocking form of a method from one coroutine function.

A blocking call runs the coroutine without an event loop. That works because it awaits only a transport, which blocks
where it would otherwise suspend.
"""

import asyncio
import functools
import inspect
import sys
from collections.abc import Callable, Coroutine
from contextvars import ContextVar
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from actorq.client.running import running

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Work = Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]

# True inside a blocking call. Unlike a thread's local, a context variable also keeps green threads apart.
must_block: ContextVar[bool] = ContextVar("actorq_must_block", default=False)


def complete(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that never suspends."""
    try:
        work.send(None)
    except StopIteration as finished:
        result: T = finished.value
        return result
    work.close()
    raise RuntimeError("A blocking call was given something to await. Use its async version, in an event loop.")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    if (attempt := running.get(None)) is not None:
        try:
            attempt.raise_pending()  # A job that does little but enqueue could not be interrupted otherwise.
        except BaseException:
            work.close()
            raise
    token = must_block.set(True)
    try:
        return complete(work)
    finally:
        must_block.reset(token)


def blocking(method: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """The blocking twin of one of the client's coroutine functions. It runs in the caller's thread."""

    @functools.wraps(method)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(method(*args, **kwargs))

    return twin


def needs_loop(method: Callable[P, Coroutine[Any, Any, T]], name: str) -> Callable[P, Coroutine[Any, Any, T]]:
    """Refuse a call outside an event loop. Nothing would await it, and its jobs would vanish in silence."""

    @functools.wraps(method)
    def checked(*args: P.args, **kwargs: P.kwargs) -> Coroutine[Any, Any, T]:
        if asyncio._get_running_loop() is None:
            raise RuntimeError(f"{name}() must be awaited, and no event loop is running. Call {name}_sync() instead.")
        return method(*args, **kwargs)

    return mark_async(checked)


def mark_async(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Let `unittest.mock` see that a plain function returns a coroutine, so that its mock can be awaited."""
    if sys.version_info >= (3, 12):
        inspect.markcoroutinefunction(function)
    else:
        vars(function)["_is_coroutine"] = vars(asyncio.coroutines)["_is_coroutine"]
    return function


class Blocking:
    """In a class with this base, `name` is the inherited `name_sync`, unless the class defines it."""

    __slots__ = ()

    def __init_subclass__(cls) -> None:
        if Blocking in cls.__bases__:
            for name in {each.removesuffix("_sync") for each in dir(cls) if each.endswith("_sync")} - set(vars(cls)):
                setattr(cls, name, getattr(cls, f"{name}_sync"))


class Method(Protocol[P, T_co]):
    """How a type checker learns that the plain name is awaited, except on a `Blocking` class."""

    @overload
    def __get__(self, client: Blocking, owner: type, /) -> Callable[P, T_co]: ...
    @overload
    def __get__(self, client: object, owner: type, /) -> Callable[P, Coroutine[Any, Any, T_co]]: ...


def twins(method: Work[P, T], *, enqueues: bool = False) -> tuple[Method[P, T], Callable[Concatenate[Any, P], T]]:
    """`name` and `name_sync`, from a method that awaits nothing but a transport."""
    awaited = needs_loop(method, method.__name__.lstrip("_")) if enqueues else method
    return cast(Method[P, T], awaited), blocking(method)
