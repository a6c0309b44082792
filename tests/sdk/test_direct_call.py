"""A job is compared with a direct call, over generated signatures, models and decorators."""

import collections
import dataclasses
import enum
import functools
import inspect
import itertools
import random
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple
from uuid import UUID
from zoneinfo import ZoneInfo

import msgspec
import numpy
import pydantic
import pytest
from django.utils.safestring import mark_safe
from typing_extensions import TypedDict

from actorq import App
from actorq.testing import Harness
from tests.sdk.likeness import likeness

numbers = itertools.count()


class Size(enum.IntEnum):
    SMALL = 1
    LARGE = 2


class Lenient(pydantic.BaseModel, arbitrary_types_allowed=True):
    pass


class Kind(NamedTuple):
    annotation: Any
    make: Callable[[], Any]


ZONES = [None, UTC, timezone(timedelta(hours=-3)), ZoneInfo("Europe/Oslo")]
KEYS = {
    int: [0, -1, 2**70, Size.SMALL],
    str: ["", "é", "1", "null", mark_safe("<b>")],
    UUID: [UUID(int=7)],
    date: [date(2030, 1, 1)],
    Size: list(Size),
}
LEAVES = KEYS | {
    bool: [True, False],
    float: [0.1, -0.0, 3, float("nan"), float("inf"), numpy.float64(1.5)],
    bytes: [b"", b"\xff"],
    Decimal: [Decimal("1.10"), Decimal("1E+3")],
    datetime: [datetime(2027, 10, 31, 2, 30, fold=fold, tzinfo=zone) for zone in ZONES for fold in (0, 1)],
    timedelta: [timedelta(hours=1, microseconds=1)],
    Path: [Path("a/b")],
}


def leaf(rng, choices):
    annotation = rng.choice(list(choices))
    return Kind(annotation, lambda: rng.choice(choices[annotation]))


def any_kind(rng, depth=3):
    if depth == 0 or rng.random() < 0.25:
        return leaf(rng, LEAVES)
    if rng.random() < 0.4:
        return rng.choice([model, model, record])(
            rng, {name: any_kind(rng, depth - 1) for name in "abc"[: rng.randint(1, 3)]}
        )
    one, other, key = any_kind(rng, depth - 1), any_kind(rng, depth - 1), leaf(rng, KEYS)

    def some(kind):
        return [kind.make() for _ in range(rng.randrange(4))]

    def mapping():
        return rng.choice([dict, dict, collections.OrderedDict])((key.make(), each) for each in some(one))

    return rng.choice(
        [
            Kind(Any, one.make),
            Kind(list[one.annotation], lambda: some(one)),
            Kind(Sequence[one.annotation], lambda: rng.choice([list, tuple])(some(one))),
            Kind(tuple[one.annotation, other.annotation], lambda: (one.make(), other.make())),
            Kind(set[key.annotation], lambda: set(some(key))),
            Kind(rng.choice([dict, Mapping])[key.annotation, one.annotation], mapping),
            Kind(one.annotation | None, lambda: rng.choice([one.make(), None])),
            Kind(one.annotation | other.annotation, lambda: rng.choice([one, other]).make()),
        ]
    )


def model(rng, kinds):
    options = [{}, {}, {"serialization_alias": "other"}, {"exclude": True}]
    fields = {
        name: (kind.annotation, pydantic.Field(None, **(rng.choice(options) if name == "a" else {})))
        for name, kind in kinds.items()
    }

    class Base(Lenient):
        model_config = pydantic.ConfigDict(extra=rng.choice(["allow", "ignore"]))
        checks: int = 0
        _private: Any = None

        @pydantic.field_validator("checks")
        @classmethod
        def count(cls, value):
            return value + 1

    base = rng.choice([Base, Lenient])
    cls = pydantic.create_model(f"Model{next(numbers)}", __base__=base, __module__=__name__, **fields)
    subclass = pydantic.create_model(f"Model{next(numbers)}", __base__=cls, __module__=__name__, more=(int, 1))

    def make():
        given = {name: kind.make() for name, kind in kinds.items() if rng.random() < 0.7}
        value = rng.choice([cls, cls, subclass]).model_construct(**given, **rng.choice([{}, {"checks": 1, "z": (1,)}]))
        if base is Base and rng.random() < 0.3:
            value._private = leaf(rng, LEAVES).make()
        return value

    return Kind(cls, make)


def record(rng, kinds):
    name, fields = f"Record{next(numbers)}", [(name, kind.annotation) for name, kind in kinds.items()]

    def count(self):
        self.runs += 1

    hook = {"__post_init__": count}
    cls = rng.choice(
        [
            lambda: dataclasses.make_dataclass(name, [*fields, ("runs", int, 0)], namespace=hook),
            lambda: msgspec.defstruct(name, [*fields, ("runs", int, 0)], namespace=hook, array_like=rng.random() < 0.5),
            lambda: msgspec.defstruct(name, fields, rename="upper", tag=True),
            lambda: NamedTuple(name, fields),
            lambda: TypedDict(name, dict(fields)),
        ]
    )()
    cls.__module__ = __name__
    return Kind(cls, lambda: cls(**{name: kind.make() for name, kind in kinds.items()}))


def passing_on(function):
    return functools.wraps(function)(lambda *args, **kwargs: function(*args, **kwargs))


def reporting_the_call(function):
    return functools.wraps(function)(lambda *args, **kwargs: (len(args), sorted(kwargs), function(*args, **kwargs)))


def any_call(rng):
    """A function that returns its arguments, and arguments for it."""
    kinds = {name: any_kind(rng) for name in "pqr"[: rng.randint(1, 3)]}
    required = rng.randint(0, len(kinds))
    parameters = [name if index < required else f"{name}='default'" for index, name in enumerate(kinds)]
    exec(f"def function({', '.join(parameters)}): return ({', '.join(kinds)},)", scope := {"__name__": __name__})
    function = scope["function"]
    function.__annotations__ = {name: kind.annotation for name, kind in kinds.items() if rng.random() < 0.8}
    names = list(kinds)[: rng.randint(required, len(kinds))]
    if len(names) == len(kinds) and rng.random() < 0.7:
        function.__annotations__["return"] = tuple[*(kind.annotation for kind in kinds.values())]
    for decorator in rng.choices([passing_on, reporting_the_call], k=rng.choice([0, 0, 1, 2])):
        function = decorator(function)
    by_position = rng.randint(0, len(names))
    args = [kinds[name].make() for name in names[:by_position]]
    return function, args, {name: kinds[name].make() for name in names[by_position:]}


@pytest.mark.parametrize("seed", range(4))
def test_a_job_gets_what_a_direct_call_gets_and_its_caller_what_the_function_returned(seed):
    rng, app = random.Random(seed), App()
    calls = [any_call(rng) for _ in range(60)]
    tasks = [app.task(function, name=f"task{index}") for index, (function, _, _) in enumerate(calls)]
    next_step = app.task(lambda value: value, name="next")
    with Harness(app) as harness:
        jobs = [
            task.bind(*args, **kwargs).then(next_step).enqueue_sync()
            for task, (_, args, kwargs) in zip(tasks, calls, strict=True)
        ]
        harness.drain_sync()
        for job, (function, args, kwargs) in zip(jobs, calls, strict=True):
            results = [likeness(step.result_sync()) for step in job.steps.values()]
            assert results == [likeness(function(*args, **kwargs))] * 2, inspect.signature(function)
