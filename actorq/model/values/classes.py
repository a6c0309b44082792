"""Which of the classes that are already loaded a hint may name. Nothing is ever imported to find one."""

import enum
import inspect
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

from actorq.model.values.encoding import is_pydantic
from actorq.model.values.records import record_of
from actorq.model.values.refusals import NoJsonForm, Refused


class UnknownClass(Refused):
    """A hint names a class that this process lacks, or has with other fields."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"was sent as a {name[:200]}, which is not known here in that form",
            "Name that class in the annotation, and run the same version of it on both sides.",
        )


class Classes:
    """The classes that a hint may name: those in `annotation`, their subclasses, and those of `function`'s package.

    With `anywhere`, any loaded class may be named. That is for results, which only workers write.
    """

    def __init__(self, annotation: Any, function: Callable[..., Any] | None, *, anywhere: bool) -> None:
        self._annotation, self._anywhere = annotation, anywhere
        self._globals: dict[str, Any] = getattr(function, "__globals__", {})
        self._found: dict[str, type] = {}

    def name(self, cls: type) -> str:
        name = f"{cls.__module__}:{cls.__qualname__}"
        if self._found.get(name) is not cls:
            if hasattr(cls, "__del__") or not (self._anywhere or cls in self._near() or self._is_own(cls)):
                raise NoJsonForm(
                    f"is of type {cls.__name__}, which the annotation does not mention",
                    f"Annotate it as {cls.__name__}, or register app.codec({cls.__name__}, encode=..., decode=...).",
                )
            self._found[name] = cls
        return name

    def find(self, name: str) -> type:
        if name not in self._found:
            self._found[name] = self._search(name)
        return self._found[name]

    def _search(self, name: str) -> type:
        module, _, qualname = name.partition(":")
        near = [cls for cls in self._near() if cls.__qualname__ == qualname]
        found = [cls for cls in near if cls.__module__ == module]
        if not found:
            loaded = (cls for cls in _subclasses(object) if (cls.__qualname__, cls.__module__) == (qualname, module))
            found = [cls for cls in loaded if self._anywhere or self._is_own(cls)][::-1]
        # A class may have moved, and a script's `__main__` has another name in a worker.
        for cls in found or near:
            if not hasattr(cls, "__del__"):
                return cls
        raise UnknownClass(qualname)

    def _is_own(self, cls: type) -> bool:
        return bool(cls.__module__.partition(".")[0] == self._globals.get("__name__", "").partition(".")[0])

    def _near(self) -> dict[type, None]:
        named: list[Any] = [each for each in parts_of(self._annotation) if inspect.isclass(each)]
        families = [each for cls in named if record_of(cls) or issubclass(cls, enum.Enum) for each in _subclasses(cls)]
        in_module = [each for each in list(self._globals.values()) if issubclass(type(each), type)]
        found = parts_of(*named, *families, *in_module, types.SimpleNamespace)
        return dict.fromkeys(each for each in found if inspect.isclass(each))


def _subclasses(root: type) -> list[type]:
    found: list[Any] = [root]
    seen = {id(root)}
    for cls in found:
        direct: list[type] = type.__subclasses__(cls)
        for each in direct:
            if id(each) not in seen:
                seen.add(id(each))
                found.append(each)
    return found


def field_types(cls: Any) -> dict[str, Any]:
    """The annotations of the fields of a record or a TypedDict. Empty for any other class."""
    if is_pydantic(cls):
        return {name: field.annotation for name, field in cls.model_fields.items()}
    record = record_of(cls)
    if record is None and not is_typed_dict(cls):
        return {}
    found = typing.get_type_hints(cls, localns={cls.__name__: cls}, include_extras=True)
    return found if record is None else {name: found.get(name, Any) for name in record.keys}


def is_typed_dict(cls: Any) -> bool:
    return hasattr(cls, "__required_keys__")  # Also true of the one in typing_extensions.


def parts_of(*annotations: Any, into_models: bool = True) -> Iterator[Any]:
    """Each annotation, and all that it is made of at any depth, including the types of fields."""
    pending, seen = list(annotations), set()
    for part in pending:
        if id(part) in seen:
            continue
        seen.add(id(part))
        yield part
        if (origin := typing.get_origin(part)) is not None:
            arguments = typing.get_args(part)
            pending += map(type, arguments) if origin is typing.Literal else (origin, *arguments)
        elif inspect.isclass(part):
            try:
                pending += field_types(part).values() if into_models or not is_pydantic(part) else ()
            except (NameError, TypeError):
                continue  # Its own annotations cannot be evaluated, so its fields are skipped.
        elif (inner := unaliased(part)) is not part:
            pending.append(inner)


def unaliased(annotation: Any) -> Any:
    """What a NewType, a TypeVar, a `type` alias or a qualifier such as `Required[...]` stands for."""
    origin = typing.get_origin(annotation)
    if annotation is None:
        return type(None)
    if isinstance(annotation, typing.NewType):
        return unaliased(annotation.__supertype__)
    if isinstance(annotation, typing.TypeVar):
        return unaliased(annotation.__bound__ or Any)
    if type(origin or annotation).__name__ == "TypeAliasType":
        value = (origin or annotation).__value__
        return unaliased(value[typing.get_args(annotation)] if origin else value)
    if getattr(origin, "_name", "") in ("Required", "NotRequired", "ReadOnly", "Final"):
        return unaliased(typing.get_args(annotation)[0])
    return str if annotation is typing.LiteralString else annotation
