"""What a task's function takes and how to call it, seen through any decorators around it."""

import inspect
import sys
import types
import typing
from collections.abc import Callable
from inspect import Parameter
from typing import Annotated, Any

from actorq.model.errors import ConfigError
from actorq.model.values import UnknownType
from actorq.sdk.hooks import yields

# Since 3.14 annotations are evaluated when they are read, which fails for a name that is defined further down.
_LAZILY: dict[str, Any] = {}
if sys.version_info >= (3, 14):
    import annotationlib

    _LAZILY = {"annotation_format": annotationlib.Format.FORWARDREF}

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class UndefinedAnnotation(UnknownType):
    """An annotation uses a name that is not defined, or not yet."""


# A decorator can tell how each argument was passed. The keys of a job's arguments record that, and are still text.
class ByPosition(str):
    """The name of an argument that the caller passed by position."""


class Omitted(str):
    """The name of an argument that the caller left to its default."""


class Signature:
    """`function` is what was registered, `innermost` the function under its decorators, and `call` runs a job."""

    def __init__(self, function: Any) -> None:
        layers = _layers(function)
        self.function, self.innermost = function, layers[-1]
        if isinstance(function, classmethod) or _is_method(layers):
            raise ConfigError(
                f"{self.innermost.__qualname__} is a method, and a job has no object or class to call it on. "
                "Make it a plain function, or put @staticmethod above its decorator and drop its first parameter."
            )
        if not inspect.isroutine(self.innermost) or not callable(function) or yields(function):
            raise ConfigError(f"A task must be a function that returns, not {function!r}. Give options by keyword.")
        self.name: str = getattr(function, "__name__", self.innermost.__name__)
        self.is_decorated = len(layers) > 1
        self.is_async = _is_async(layers)
        self._layers = layers
        self.parameters = self._read()[0]
        self.fields = {name: each.default for name, each in self.parameters.items() if _is_field(each.default)}
        self._keywords_fail = self.is_decorated and any(map(_takes_no_keywords, layers))
        self.call: Callable[..., Any] = function
        if self.is_decorated:
            self.call = self._await_as_given if self.is_async else self._call_as_given

    def default(self, name: str) -> Any:
        """A parameter's default, or `Parameter.empty`. For a Pydantic `Field(...)`, it is the one inside."""
        if (field := self.fields.get(name)) is None:
            return self.parameters[name].default
        return Parameter.empty if field.is_required() else field.get_default(call_default_factory=True)

    def annotations(self, task: str, *, with_return: bool) -> dict[str, Any]:
        """Evaluated, by parameter name and under "return". A `Field(...)` default adds its constraints."""
        parameters, returns = self._read()
        written = {name: each.annotation for name, each in parameters.items()}
        written["return"] = returns if with_return else Parameter.empty
        holder = types.SimpleNamespace(
            __annotations__={name: each for name, each in written.items() if each is not Parameter.empty}
        )
        generics = {each.__name__: each for each in getattr(self.innermost, "__type_params__", ())}
        try:
            found = typing.get_type_hints(holder, getattr(self.innermost, "__globals__", {}), generics, True)
        except NameError as error:
            fix = "Annotations are read at run time, so import it outside `if TYPE_CHECKING`."
            raise UndefinedAnnotation(f"In the signature of {task}, {error}. {fix}") from None
        for name, field in self.fields.items():
            if field.metadata:
                found[name] = Annotated[found.get(name, Any), *field.metadata]
        for name in found.keys() & parameters.keys():
            if parameters[name].default is None and not _allows_none(found[name]):  # As in `cc: str = None`.
                found[name] = typing.Optional[found[name]]  # noqa: UP045  (Not every annotation supports `|`.)
        return found

    def call_directly(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if self.fields:
            left_out = self.fields.keys() - kwargs.keys() - set(list(self.parameters)[: len(args)])
            kwargs |= {name: each for name in left_out if (each := self.default(name)) is not Parameter.empty}
        return self.function(*args, **kwargs)

    def _read(self) -> tuple[dict[str, Parameter], Any]:
        """The parameters of the outermost layer that names them all, with the keywords that layers above it add."""
        added: dict[str, Parameter] = {}
        for layer in self._layers:
            if layer is not self.innermost and not hasattr(layer, "__code__"):
                continue
            signature = inspect.signature(layer, follow_wrapped=False, **_LAZILY)
            if layer is self.innermost or not any(each.kind in _VARIADIC for each in signature.parameters.values()):
                break
            added |= {name: each for name, each in signature.parameters.items() if each.kind is each.KEYWORD_ONLY}
        parameters = sorted((added | signature.parameters).values(), key=lambda each: each.kind)
        return {each.name: each for each in parameters}, signature.return_annotation

    def _call_as_given(self, /, **arguments: Any) -> Any:
        if self._keywords_fail:
            names = [name for name, each in self.parameters.items() if each.kind is each.POSITIONAL_OR_KEYWORD]
            arguments = {ByPosition(name): arguments.pop(name) for name in names} | arguments
        args = [each for name, each in arguments.items() if type(name) is ByPosition]
        return self.function(*args, **{name: each for name, each in arguments.items() if type(name) is str})

    async def _await_as_given(self, /, **arguments: Any) -> Any:
        returned = self._call_as_given(**arguments)
        return await returned if inspect.isawaitable(returned) else returned  # A cache may answer without the call.


def _layers(function: Any) -> list[Any]:
    """A function and those that it wraps, from the outside in."""
    layers = [function]
    while True:
        outer = layers[-1]
        is_asgiref = type(outer).__name__ == "AsyncToSync"
        inner = outer.awaitable if is_asgiref else getattr(outer, "__wrapped__", None)
        if inner is None or inner in layers:
            return layers
        layers.append(types.MethodType(inner, outer.__self__) if inspect.ismethod(outer) else inner)


def _is_method(layers: list[Any]) -> bool:
    """Whether it was defined in a class, and still lacks the object or class that it is called on."""
    function = layers[-1]
    if not inspect.isfunction(function) or not function.__code__.co_argcount:
        return False
    in_class = function.__qualname__.rpartition(".")[0].rpartition(".")[2] not in ("", "<locals>")
    return in_class and function.__code__.co_varnames[0] in ("self", "cls", "klass")


def _is_async(layers: list[Any]) -> bool:
    """Whether a call must be awaited. A `def` around an `async def` must, unless it runs an event loop itself."""
    for layer in layers:
        if inspect.iscoroutinefunction(layer) or inspect.iscoroutinefunction(type(layer).__call__):
            return True
        names = {type(layer).__name__, *getattr(getattr(layer, "__code__", None), "co_names", ())}
        runs_loop = "run" in names and names & {"asyncio", "anyio", "uvloop"}
        if runs_loop or names & {"AsyncToSync", "async_to_sync", "run_until_complete"}:
            return False
    return False


def _takes_no_keywords(layer: Any) -> bool:
    flags = layer.__code__.co_flags if inspect.isfunction(layer) else 0
    return bool(flags & inspect.CO_VARARGS and not flags & inspect.CO_VARKEYWORDS)


def _allows_none(annotation: Any) -> bool:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _allows_none(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return any(map(_allows_none, arguments))
    return any(annotation is each for each in (Any, object, types.NoneType))


def _is_field(default: Any) -> bool:
    return any(base.__name__ == "FieldInfo" for base in type(default).__mro__)
