import dataclasses
import functools
import traceback
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any, Literal, NoReturn
from zoneinfo import ZoneInfo

import msgspec
import pydantic
import pytest

from actorq import App, ConfigError, InvalidArguments
from actorq.sdk.schema import InvalidResult, Schema
from actorq.testing import Harness

SECRET = "hunter2"
NOON = datetime(2030, 1, 1, 12, 0, 0, 1, tzinfo=UTC)


class Line(msgspec.Struct):
    count: int


@dataclasses.dataclass
class Order:
    lines: list[Line]


class User(pydantic.BaseModel):
    age: int
    seen: datetime | None = None


def schema_of(kind):
    def echo(value): ...

    echo.__annotations__ = {"value": kind, "return": kind}
    return Schema("echo", echo)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (Order, Order([Line(1)])),
        (list[User], [User(age=3, seen=NOON)]),
        (User | None, None),
        (msgspec.Raw, msgspec.Raw(b"[null]")),
        (datetime, NOON),
        (Decimal, Decimal("0.10000000000000000000001")),
        (bytes, b"\x00\xff"),
        (int, 2**200 + 1),
        (dict[int, tuple[str, float]], {1: ("é", 0.1)}),
        (Any, {"n": [2**64 + 1, None]}),
    ],
)
def test_arguments_and_results_arrive_equal(kind, value):
    schema = schema_of(kind)
    assert schema.read_arguments(*schema.write_arguments((value,), {}, 1000)) == {"value": value}
    assert schema.read_result(*schema.write_result(value, 1000)) == value


@pytest.mark.parametrize("fold", [0, 1])
def test_a_time_in_the_hour_that_repeats_arrives_as_its_instant(fold):
    at = datetime(2027, 10, 31, 2, 30, fold=fold, tzinfo=ZoneInfo("Europe/Oslo"))
    schema = schema_of(tuple[datetime, list[User]])
    bare, [user] = schema.read_arguments(*schema.write_arguments(((at, [User(age=3, seen=at)]),), {}, 1000))["value"]
    assert bare.timestamp() == user.seen.timestamp() == at.timestamp()


REFUSALS = {
    "a wrong type": (int, SECRET, "Expected `int`"),
    "a wrong choice": (Literal["a"], SECRET, "Invalid enum value"),
    "a wrong key": (dict[Literal["a"], int], {SECRET: 1}, "Invalid enum value"),
    "a wrong field": (Order, Order([Line(SECRET)]), "count"),
    "a wrong model": (User, {"age": SECRET}, "User.age"),
    "no JSON form": (Any, [SECRET, object()], "object"),
    "a dict for a model": (Order, Order([{"count": 1, SECRET: 2}]), r"value.lines\[0\] is of type dict, .* says Line"),
    "a secret": (Any, [pydantic.SecretStr(SECRET)], "value holds a secret"),
    "half a character": (str, f"{SECRET}\ud800", "surrogate"),
    "too large": (str, SECRET * 200_000, "over the limit"),
    "too deep": (Any, functools.reduce(lambda inner, _: [inner], range(100_000), []), "recursion"),
}


@pytest.mark.parametrize("case", REFUSALS)
def test_a_refusal_names_the_parameter_and_never_shows_its_value(case):
    kind, value, hint = REFUSALS[case]
    with pytest.raises(InvalidArguments, match=f"'value'.*{hint}") as caught:
        schema_of(kind).write_arguments((value,), {}, 1 << 20)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


def test_a_refused_result_is_not_shown_either():
    with pytest.raises(InvalidResult) as caught:
        schema_of(Literal["a"]).write_result(SECRET, 1000)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("args", "kwargs", "hint"),
    [((), {}, "needs"), ((1, 2), {}, "not 2"), ((1,), {"value": 1}, "two"), ((), {"valeu": 1}, "mean 'value'")],
)
def test_a_call_must_fit_the_signature(args, kwargs, hint):
    with pytest.raises(InvalidArguments, match=hint):
        schema_of(int).write_arguments(args, kwargs, 1000)


def test_a_signature_that_cannot_travel_is_refused_where_it_is_defined():
    with pytest.raises(ConfigError, match=r"'value'.*no JSON form"):
        schema_of(list[App])
    with pytest.raises(ConfigError, match="'rest'"):
        Schema("spread", lambda *rest: None)


def test_a_task_may_say_that_it_never_returns():
    def fail() -> NoReturn: ...

    assert Schema("fail", fail).write_arguments((), {}, 1000) == (b"{}", b"")


def test_the_deepest_value_that_is_accepted_can_be_read_further_down_a_stack():
    schema, value = schema_of(Any), []
    with pytest.raises(InvalidArguments, match=r"'value'.*recursion"):
        while True:
            deepest, _ = schema.write_arguments((value,), {}, 1 << 20)
            value = functools.reduce(lambda inner, _: [inner], range(20), value)

    def read(frames):
        return read(frames - 1) if frames else schema.read_arguments(deepest)

    assert list(read(100)) == ["value"]


def test_an_app_sets_the_size_of_arguments_and_results_and_extra_keywords_are_typed():
    app = App(max_bytes=2000)

    @app.task
    def repeat(text: str, **times: int) -> str:
        return text * sum(times.values())

    with Harness(app) as harness:
        for text, times in [("x" * 2000, 1), ("x", "twice")]:
            with pytest.raises(InvalidArguments):
                repeat.enqueue_sync(text, a=times)
        fits, too_large = repeat.enqueue_sync("x", a=1, b=2), repeat.enqueue_sync("x", a=2000)
        harness.drain_sync(raise_errors=False)
        assert fits.result_sync() == "xxx"
        assert "over the limit" in too_large.status_sync().explanation
