"""A run goes on when a deploy changes the class of a step's argument."""

import dataclasses

import msgspec
import pydantic
import pytest

from actorq import durable


def as_dataclass(**defaults):
    fields = [(name, type(each), dataclasses.field(**how(each))) for name, each in defaults.items()]
    return dataclasses.make_dataclass("Order", [("id", int), *fields])


def as_struct(**defaults):
    fields = [(name, type(each), msgspec.field(**how(each))) for name, each in defaults.items()]
    return msgspec.defstruct("Order", [("id", int), *fields], rename="upper")


def as_model(**defaults):
    fields = {name: (type(each), pydantic.Field(**how(each))) for name, each in defaults.items()}
    return pydantic.create_model("Order", id=(int, ...), **fields)


def how(default):
    return {"default_factory": list} if default == [] else {"default": default}


@pytest.mark.parametrize("make", [as_dataclass, as_struct, as_model])
@pytest.mark.parametrize(
    ("defaults", "given", "state"),
    [
        ({"currency": "EUR", "gift": False, "notes": []}, {}, "done"),
        ({"currency": "USD"}, {"currency": "EUR"}, "done"),
        ({"currency": "EUR", "gift": False}, {"gift": True}, "buried"),
        ({"currency": "EUR"}, {"currency": "USD"}, "buried"),
    ],
    ids=["new fields", "new default", "new field that is set", "other value"],
)
def test_only_other_values_count_as_changed_arguments(app, harness, ran, make, defaults, given, state):
    def version(cls, **given):
        @durable.step
        def charge(orders: dict[str, list[cls]]) -> None:
            ran.append("charged")

        return lambda: charge({"all": [cls(id=1, **given)]})

    versions = [version(make(currency="EUR"))]
    job = app.task(lambda: [versions[-1](), durable.wait_for_sync("go")], name="deployed").enqueue_sync()
    harness.drain_sync()
    versions.append(version(make(**defaults), **given))
    job.signal_sync("go", True)
    harness.drain_sync(raise_errors=False)

    assert (job.status_sync().state, ran) == (state, ["charged"])


def test_a_step_may_gain_a_parameter_with_a_default(app, harness, ran):
    cls = as_model()

    @durable.step(name="charge")
    def old(order: cls) -> None:
        ran.append("old")

    @durable.step(name="charge")
    def new(order: cls, capture: bool = True) -> None:
        ran.append("new")

    versions = [old]
    job = app.task(lambda: [versions[-1](cls(id=1)), durable.wait_for_sync("go")], name="deployed").enqueue_sync()
    harness.drain_sync()
    versions.append(new)
    job.signal_sync("go", True)
    harness.drain_sync()

    assert (job.status_sync().state, ran) == ("done", ["old"])
