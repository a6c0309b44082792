"""Whether one task's result can be the next one's argument, as far as annotations can tell."""

import types
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Union, get_args, get_origin, is_typeddict

from actorq.model.values.annotations import NO_SUBSTITUTES


def fits(given: Any, wanted: Any) -> bool:
    """Whether a `given` type fits a `wanted` one. False only for a clear mismatch: the worker checks the value."""
    given, wanted = _bare(given), _bare(wanted)
    if Any in (given, wanted) or given == wanted:
        return True
    if _is_union(given):
        return all(fits(member, wanted) for member in get_args(given))
    if get_origin(given) is Literal:
        return all(fits(type(value), wanted) for value in get_args(given))
    if _is_union(wanted):
        return any(fits(given, member) for member in get_args(wanted))
    if get_origin(wanted) is Literal:
        return any(fits(given, type(value)) for value in get_args(wanted))
    source, target = (dict if is_typeddict(kind) else get_origin(kind) or kind for kind in (given, wanted))
    if not (isinstance(source, type) and isinstance(target, type)) or (source, target) == (int, float):
        return True
    if (source, target) in NO_SUBSTITUTES:
        return False
    if not issubclass(source, target) and not (issubclass(source, Mapping) and target is dict):
        return False
    return all(map(fits, get_args(given), get_args(wanted)))


def describe(kind: Any) -> str:
    return "None" if kind is types.NoneType else kind.__name__ if type(kind) is type else str(kind)


def _bare(kind: Any) -> Any:
    if get_origin(kind) is Annotated:
        return _bare(get_args(kind)[0])
    return _bare(kind.__supertype__) if hasattr(kind, "__supertype__") else kind


def _is_union(kind: Any) -> bool:
    return get_origin(kind) in (Union, types.UnionType)
