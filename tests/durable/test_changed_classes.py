"""A run goes on when a deploy changes the class of a step's argument."""

import dataclasses
from uuid import UUID, uuid4

import msgspec
import pydantic
import pytest

from actorq import App, durable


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
    if isinstance(default, UUID):
        return {"default_factory": uuid4}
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


def resume_twice(harness, job):
    for _ in range(2):
        job.signal_sync("go", True)
        harness.drain_sync(raise_errors=False)
        if (state := job.status_sync().state) != "waiting":
            break
    return state


@pytest.mark.parametrize("make", [as_dataclass, as_struct, as_model])
@pytest.mark.parametrize(
    ("source", "state", "stages"), [("made", "done", [1, 2]), ("saved", "done", [2]), ("random", "buried", [1])]
)
def test_of_the_fields_with_a_computed_default_only_new_ones_are_ignored(
    app, harness, ran, make, source, state, stages
):
    def version(cls):
        @durable.step
        def load() -> cls:
            return cls(id=1)

        @durable.step
        def handle(order: cls, stage: int) -> None:
            ran.append(stage)

        def fulfil():
            order = load() if source == "saved" else cls(id=1, **({"old": UUID(int=0)} if source == "made" else {}))
            for stage in (1, 2):
                if stage == 2 or source != "saved":
                    handle(order, stage)
                durable.wait_for_sync("go")

        return fulfil

    versions = [version(make(old=uuid4()))]
    job = app.task(lambda: versions[-1](), name="deployed").enqueue_sync()
    harness.drain_sync()
    versions.append(version(make(old=uuid4(), new=uuid4())))

    assert (resume_twice(harness, job), ran) == (state, stages)


@pytest.mark.parametrize("make", [as_dataclass, as_struct, as_model])
def test_a_job_from_an_older_producer_may_lack_a_field_with_a_computed_default(app, harness, ran, make):
    def version(app, cls):
        @durable.step
        def charge(order: cls) -> None:
            ran.append("charged")

        @app.task
        def fulfil(order: cls) -> None:
            charge(order)
            durable.wait_for_sync("go")

        return lambda: fulfil.enqueue_sync(cls(id=1))

    version(app, make(created=uuid4()))
    harness.attach(producer := App())
    job = version(producer, make())()
    harness.drain_sync()

    assert (resume_twice(harness, job), ran) == ("done", ["charged"])
