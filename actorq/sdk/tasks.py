"""A group of tasks, so that modules can define theirs without importing the app."""

from collections.abc import Callable, Coroutine, Iterable, Sequence
from typing import Any, ParamSpec, Protocol, TypeVar, Unpack, overload

from actorq.client.client import BaseClient
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError
from actorq.model.gates import Gate
from actorq.model.options import check_list
from actorq.model.values import Codecs
from actorq.sdk.keyed import check_agreement
from actorq.sdk.task import Definition, Task, TaskOptions
from actorq.wire.groups import Seal

P = ParamSpec("P")
R = TypeVar("R")


class Decorator(Protocol):
    @overload
    def __call__(self, function: Callable[P, Coroutine[Any, Any, R]], /) -> Task[P, R, Coroutine[Any, Any, R]]: ...
    @overload
    def __call__(self, function: Callable[P, R], /) -> Task[P, R, R]: ...


class Tasks:
    """A group of tasks, for `App(include=[...])`. With `prefix="mail"`, the function `send` becomes `mail.send`."""

    def __init__(self, *, prefix: str = "", include: Iterable["Tasks"] = ()) -> None:
        self.definitions: dict[str, Definition] = {}
        self._prefix = f"{prefix}." if prefix[-1:].isalnum() else prefix
        self._known_gates: dict[str, tuple[str, Gate]] = {}
        self._parent: Tasks | None = None
        for group in check_list("include", include):
            self.include(group)

    @overload
    def task(
        self, function: Callable[P, Coroutine[Any, Any, R]], /, **options: Unpack[TaskOptions]
    ) -> Task[P, R, Coroutine[Any, Any, R]]: ...
    @overload
    def task(self, function: Callable[P, R], /, **options: Unpack[TaskOptions]) -> Task[P, R, R]: ...
    @overload
    def task(self, /, **options: Unpack[TaskOptions]) -> Decorator: ...

    def task(self, function: Any = None, /, **options: Unpack[TaskOptions]) -> Any:
        """Register a function as a task. Works bare, or with options."""
        if function is None:
            return lambda function: self.task(function, **options)
        definition = Definition(function, self, self._prefix, options)
        self._register(dict.fromkeys([definition.name, *definition.aliases], definition))
        return Task(definition, definition.options)

    def include(self, group: "Tasks") -> None:
        """Take in a group's tasks, and any that it gets later."""
        if not isinstance(group, Tasks):
            raise ConfigError(f"include takes Tasks objects, not {group!r}.")
        self._register(group.definitions)
        group._parent = self
        group.codecs_changed()

    def known_codecs(self) -> Codecs:
        """The codecs of the app that these tasks belong to."""
        return Codecs() if self._parent is None else self._parent.known_codecs()

    def codecs_changed(self) -> None:
        for definition in self.definitions.values():
            definition.codecs_changed()

    def on_commit(self, jobs: Sequence[Envelope], seal: Seal | None, using: str | None) -> None:
        if self._parent is None:
            raise ConfigError("enqueue_on_commit() needs Django. Make the app with `from actorq.django import App`.")
        self._parent.on_commit(jobs, seal, using)

    def client(self) -> BaseClient:
        if self._parent is None:
            raise ConfigError("These tasks belong to no app. Pass their Tasks to App(include=[...]).")
        return self._parent.client()

    def _register(self, definitions: dict[str, Definition]) -> None:
        for name in definitions.keys() & self.definitions.keys():
            first = self.definitions[name].signature.innermost
            raise ConfigError(
                f"There is already a task {name!r}, in {first.__module__}. Rename one, or give it name= or a prefix."
            )
        for definition in definitions.values():
            check_agreement(self._known_gates, definition.name, definition.gates)
        if self._parent is not None:
            self._parent._register(definitions)
        self.definitions.update(definitions)
