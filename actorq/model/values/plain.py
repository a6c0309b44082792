"""A quick test for the common value: plain JSON that fits its annotation, and so needs no hints and no reading back."""

import gc
import math
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin

from actorq.model.values.encoding import MAX_DEPTH

SCALARS = frozenset({str, int, float, bool, NoneType})
JSON_TYPES = SCALARS | {list, dict}
# Below this many bytes of JSON, a loop over the items is quicker than setting up a pass over each level.
_SMALL_BYTES = 160

# The exact types that an annotation allows at each level of nesting. Below the last, any JSON is allowed.
Levels = tuple[frozenset[type], ...]


def levels_of(annotation: Any) -> Levels | None:
    """The types that an annotation allows at each level. None if it also needs other checks."""
    if annotation is Any or annotation is object:
        return ()
    members = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    kinds = [NoneType if each is None else get_origin(each) or each for each in members]
    if not all(type(kind) is type and kind in JSON_TYPES for kind in kinds):
        return None
    containers = [get_args(each) for each, kind in zip(members, kinds, strict=True) if kind not in SCALARS]
    if not any(containers):
        return (frozenset(kinds),)
    *keys, item = containers[0] or (Any,)
    below = levels_of(item) if len(containers) == 1 and keys in ([], [str], [Any]) else None
    return None if below is None else (frozenset(kinds), *below)


def is_plain(value: Any, levels: Levels = (), written: bytes | None = None) -> bool:
    """Whether JSON gives `value` back exactly. It has already been encoded, in `written`, so it has no cycle."""
    if written is not None and len(written) < _SMALL_BYTES:
        return _is_small_plain(value, levels)
    level = [value]
    for depth in range(MAX_DEPTH - 1):
        kinds = set(map(type, level))
        if not kinds <= (levels[depth] if depth < len(levels) else JSON_TYPES):
            return False
        may_hide_nan = float in kinds and (written is None or b"null" in written)
        if may_hide_nan and not math.isfinite(sum([each for each in level if type(each) is float])):
            return False
        if kinds <= SCALARS:
            return True
        containers = level if kinds.isdisjoint(SCALARS) else [each for each in level if type(each) not in SCALARS]
        # All their items in one call, several times faster than a loop. It includes a dict's keys unless all are str.
        level = gc.get_referents(*containers)
        if len(level) != sum(map(len, containers)):
            return False
    return False


def equal(one: Any, other: Any) -> bool | None:
    """Whether two values are equal. None if they cannot be compared, as with arrays and a signalling NaN."""
    try:
        return bool(one == other)
    except (ArithmeticError, TypeError, ValueError):
        return None


def _is_small_plain(value: Any, levels: Levels) -> bool:
    kind = type(value)
    if kind not in (levels[0] if levels else JSON_TYPES):
        return False
    if kind is dict:
        for key in value:
            if type(key) is not str:
                return False
        value = value.values()
    elif kind is not list:
        return kind is not float or math.isfinite(value)
    below = levels[1:]
    allowed = below[0] if below else JSON_TYPES
    for item in value:
        kind = type(item)
        if not ((kind is str or kind is int) and kind in allowed) and not _is_small_plain(item, below):
            return False
    return True
