"""The types that JSON lacks and that are carried without a codec. To add a kind of leaf, add a `Leaf` to `_LEAVES`.

Other libraries' types are listed by name, so that nothing is imported until such a value is met.
"""

import collections
import datetime as dt
import functools
import http
import importlib
import ipaddress
import math
import pathlib
import re
import types
import zoneinfo
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from actorq.model.values.refusals import Refused, class_key
from actorq.model.values.zones import with_zone, zone_details

# An array's type comes from a message, and each item takes this many bytes however short its text is.
_MAX_ARRAY_ITEM_BYTES = 4096


class Leaf(NamedTuple):
    """A type that is written as one JSON value. `read(write(value), *details(value))` gives the value again.

    `name` and the details go in stored hints, so they never change. `read` must also work without details.
    """

    name: str
    write: Callable[[Any], Any]
    read: Callable[..., Any]
    details: Callable[[Any], list[Any]] = lambda _: []


def real_class(cls: type) -> Any:
    """While freezegun is active, `datetime.datetime` and `datetime.date` are subclasses of its own."""
    return cls.__bases__[0] if class_key(cls) in ("freezegun.FakeDatetime", "freezegun.FakeDate") else cls


def _native(cls: type) -> Leaf:
    return Leaf(cls.__name__, msgspec.to_builtins, functools.partial(msgspec.convert, type=cls))


def _as_text(cls: type) -> Leaf:
    return Leaf(cls.__name__, str, lambda text: cls(msgspec.convert(text, str)))


def _imported(module: str, name: str, write: Callable[[Any], Any] = str) -> Leaf:
    return Leaf(name, write, lambda text: getattr(importlib.import_module(module), name)(msgspec.convert(text, str)))


def _zoned(cls: type) -> Leaf:
    def read(text: Any, *details: Any) -> Any:
        return with_zone(msgspec.convert(text, cls), *details)

    return Leaf(cls.__name__, msgspec.to_builtins, read, zone_details)


def _spell_infinity(item: Any) -> Any:
    if isinstance(item, list):
        return list(map(_spell_infinity, item))
    return item if math.isfinite(item) else None if math.isnan(item) else str(item)


def _check_dtype(dtype: Any) -> Any:
    if dtype.kind not in "biufUMm" or dtype.itemsize > (_MAX_ARRAY_ITEM_BYTES if dtype.kind == "U" else 8):
        raise Refused(f"has the NumPy type {dtype.name}, which has no JSON form", "Convert it with .tolist().")
    return dtype


def _write_numpy(value: Any) -> Any:
    kind = _check_dtype(value.dtype).kind
    if kind in "Mm":
        return value.astype(str if kind == "M" else "int64").tolist()
    if kind == "f" and not importlib.import_module("numpy").isfinite(value).all():
        return _spell_infinity(value.tolist())
    return value.tolist()


def _read_array(items: Any, dtype: str | None = None, shape: list[int] | None = None) -> Any:
    numpy = importlib.import_module("numpy")
    array = numpy.array(items, dtype and _check_dtype(numpy.dtype(dtype)))
    _check_dtype(array.dtype)
    return array if shape is None else array.reshape(shape)


_NUMPY_SCALAR = Leaf("numpy", _write_numpy, lambda *parts: _read_array(*parts)[()], lambda value: [value.dtype.str])
_PATH = _as_text(pathlib.Path)
_PURE_PATH = _as_text(pathlib.PurePosixPath)
_ADDRESSES = [f"IPv{version}{what}" for version in (4, 6) for what in ("Address", "Network", "Interface")]
_URLS = ["AnyUrl", "AnyHttpUrl", "HttpUrl", "AnyWebsocketUrl", "WebsocketUrl", "FileUrl", "FtpUrl"]
_URLS += [f"{name}Dsn" for name in ("Postgres", "MySQL", "MariaDB", "Redis", "Mongo", "Amqp", "Kafka", "Nats")]

_LEAVES: dict[str, Leaf] = {
    "datetime.datetime": _zoned(real_class(dt.datetime)),
    "datetime.time": _zoned(dt.time),
    "datetime.date": _native(real_class(dt.date)),
    **{class_key(cls): _native(cls) for cls in (dt.timedelta, Decimal, UUID, bytes, bytearray, memoryview)},
    **{class_key(cls): _native(cls) for cls in (http.HTTPStatus, http.HTTPMethod)},
    **{f"ipaddress.{name}": _as_text(getattr(ipaddress, name)) for name in _ADDRESSES},
    **{f"pydantic.{name}": _imported("pydantic", name) for name in _URLS},
    **dict.fromkeys(["pathlib.Path", "pathlib.PosixPath", "os.PathLike"], _PATH),
    **dict.fromkeys(["pathlib.PurePath", "pathlib.PurePosixPath"], _PURE_PATH),
    "pathlib.PureWindowsPath": _as_text(pathlib.PureWindowsPath),
    "zoneinfo.ZoneInfo": _as_text(zoneinfo.ZoneInfo),
    "builtins.complex": _as_text(complex),
    "builtins.range": Leaf("range", lambda value: [value.start, value.stop, value.step], lambda parts: range(*parts)),
    "fractions.Fraction": Leaf("Fraction", str, lambda text: Fraction(*map(int, text.split("/")))),
    "re.Pattern": Leaf("Pattern", lambda value: value.pattern, re.compile, lambda value: [value.flags]),
    "msgspec.UnsetType": Leaf("unset", lambda _: None, lambda _: msgspec.UNSET),
    "django.SafeString": _imported("django.utils.safestring", "SafeString", str.__str__),
    "markupsafe.Markup": _imported("markupsafe", "Markup", str.__str__),
    "numpy.ndarray": Leaf("ndarray", _write_numpy, _read_array, lambda value: [value.dtype.str, list(value.shape)]),
    "numpy.generic": _NUMPY_SCALAR,
}
LEAVES_BY_NAME = {leaf.name: leaf for leaf in _LEAVES.values()}

SEQUENCES: dict[type, str] = {each: each.__name__ for each in (list, tuple, set, frozenset, collections.deque)}
MAPPINGS: dict[type, str] = {
    each: each.__name__
    for each in (dict, collections.OrderedDict, collections.Counter, collections.defaultdict, types.MappingProxyType)
}
# The factories that a defaultdict may have.
FACTORIES: dict[Any, str] = {each: each.__name__ for each in (int, float, str, bool, Decimal, *SEQUENCES, *MAPPINGS)}


def _real_time(value: Any) -> Any:
    real = real_class(type(value))
    return real.combine(value, value.timetz()) if hasattr(real, "combine") else real.fromordinal(value.toordinal())


def _evaluate(lazy: Any) -> str:
    if not hasattr(lazy, "casefold"):
        raise Refused("is a lazy value that is not text", "Evaluate it first.")
    return str.__str__(str(lazy))


# Proxy objects, and how to get the value behind each, which is sent in its place.
_PROXIES: dict[str, Callable[[Any], Any]] = {
    "django.__proxy__": _evaluate,
    "rest_framework.ReturnDict": dict,
    "rest_framework.ReturnList": list,
    "freezegun.FakeDatetime": _real_time,
    "freezegun.FakeDate": _real_time,
}


def _builtin_leaf(cls: type) -> Leaf | None:
    if cls.__module__ == "numpy" and "numpy.generic" in map(class_key, cls.__mro__):
        return _NUMPY_SCALAR
    return _LEAVES.get(class_key(cls))


builtin_leaf: Callable[[Any], Leaf | None] = functools.lru_cache(maxsize=1024)(_builtin_leaf)


def unproxied(value: Any) -> Any:
    """The value that a proxy stands for. Any other value is returned as it is."""
    convert = _PROXIES.get(class_key(type(value)))
    return value if convert is None else convert(value)
