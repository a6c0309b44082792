"""Django passes arguments by position and by keyword, and actorq by name. This turns each into the other."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from inspect import Parameter
from typing import Any

from actorq.model.errors import InvalidArguments
from actorq.sdk.signature import Signature

_BY_POSITION = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


class Parameters:
    """The parameters of a Django task, without its `context`. Arguments get names so that templates can use them."""

    def __init__(self, task: str, function: Callable[..., Any], *, takes_context: bool) -> None:
        self._task = task
        parameters = list(Signature(function).parameters.values())[takes_context:]
        if hasattr(function, "__wrapped__"):  # Its decorator may fill some in.
            parameters = [_optional(each) for each in parameters]
        self._own = inspect.Signature(parameters)
        self._positional = [each.name for each in parameters if each.kind in _BY_POSITION]
        self._only_positional = sum(each.kind is each.POSITIONAL_ONLY for each in parameters)
        self._rest = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), None)
        # Annotations are dropped: Django gives a task JSON values, whatever they say.
        self.by_name = inspect.Signature([_as_keyword(each) for each in parameters])

    def name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments by name. Those for `*args` are a list under that name."""
        try:
            self._own.bind(*args, **kwargs)
        except TypeError as error:
            raise InvalidArguments(f"The arguments do not fit {self._task}: {error}.") from None
        named = dict(zip(self._positional, args, strict=False))
        if self._rest and (rest := args[len(named) :]):
            named[self._rest] = list(rest)
        for name in kwargs.keys() & {*named, self._rest}:
            raise InvalidArguments(f"{self._task} has a parameter {name!r}, so no other keyword can have that name.")
        return {**named, **kwargs}

    def split(self, named: Mapping[str, Any], by_position: int) -> tuple[list[Any], dict[str, Any]]:
        """Undo `name`: give the positional and the keyword arguments. The first `by_position` had no keyword."""
        kwargs = dict(named)
        rest = kwargs.pop(self._rest, []) if self._rest else []
        count = len(self._positional) if rest else max(by_position, self._only_positional)
        args = [kwargs.pop(name) for name in itertools.takewhile(kwargs.__contains__, self._positional[:count])]
        return [*args, *rest], kwargs


def _optional(parameter: Parameter) -> Parameter:
    is_variadic = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    return parameter.replace(default=None) if parameter.default is Parameter.empty and not is_variadic else parameter


def _as_keyword(parameter: Parameter) -> Parameter:
    if parameter.kind is Parameter.VAR_KEYWORD:
        return Parameter(parameter.name, Parameter.VAR_KEYWORD)
    default = [] if parameter.kind is Parameter.VAR_POSITIONAL else parameter.default
    return Parameter(parameter.name, Parameter.KEYWORD_ONLY, default=default)
