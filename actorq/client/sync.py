"""Makes the methods of clients and handles, awaited and blocking, from coroutine functions that are written once."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

from actorq.client.portal import blocking, needs_loop
from actorq.client.session import Session

P = ParamSpec("P")
T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
Work = Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]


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
    """`name` and `name_sync`, from a method that awaits nothing but the portal."""
    awaited = needs_loop(method, method.__name__.lstrip("_")) if enqueues else method
    return cast(Method[P, T], awaited), blocking(method)


def in_portal(work: Callable[Concatenate[Session, P], Coroutine[Any, Any, T]]) -> Work[P, T]:
    """A client's method that runs `work` in the portal, on that client's session."""

    @functools.wraps(work)
    async def method(client: Any, /, *args: P.args, **kwargs: P.kwargs) -> T:
        session: Session = client.session()
        return await session.portal.call(work(session, *args, **kwargs))

    return method
