"""Whatever a task raises, its attempt fails with that error, and the retry policy and breakers see it."""

import asyncio
import contextlib
from dataclasses import dataclass

import pytest

from actorq import App, Breaker, Discard, Release, Retry, Retryable
from actorq.testing import Harness

pytestmark = pytest.mark.timeout(60)


def refuse(*_):
    raise KeyError("broken")


@dataclass(frozen=True)
class Frozen(Exception):
    code: int = 7


def broken(*methods, base=Exception):
    return type(f"Broken{''.join(methods)}", (base,), dict.fromkeys(methods, refuse))


ODD = [
    Frozen,
    StopIteration,
    StopAsyncIteration,
    GeneratorExit,
    asyncio.CancelledError,
    broken("__str__", "__repr__"),
    broken("__bool__", "__len__"),
    broken("__eq__", "__hash__"),
    broken("__getattr__"),
    broken("__setattr__"),
]


class PassingScope:
    """It is made as Django's is."""

    @contextlib.contextmanager
    def in_thread(self):
        yield

    @contextlib.asynccontextmanager
    async def on_loop(self, only_thread):
        yield


def generator(job):
    yield


async def async_generator(job):
    yield


async def function(job, call_next):
    return await call_next()


def failing(app, make_error, kind="def", **options):
    def fail():
        raise make_error()

    async def fail_async():
        fail()

    return app.task(fail if kind == "def" else fail_async, **options)


@pytest.mark.parametrize("error", ODD, ids=lambda error: error.__name__)
@pytest.mark.parametrize("kind", ["def", "async"])
@pytest.mark.parametrize("layers", [(), (generator, generator), (async_generator, function, generator)], ids=len)
def test_an_odd_error_is_retried_counted_and_named(error, kind, layers):
    app, seen = App(), []
    for layer in layers:
        app.middleware(layer)
        app.scope = PassingScope()
    gate = Breaker("api", failures=2, on=error)
    task = failing(app, error, kind, retry=Retry(attempts=2, backoff=0, on=error), gates=[gate])
    task.on("retry", "buried")(lambda event: seen.append((event.name, type(event.error))))

    with Harness(app) as harness:
        job = task.enqueue_sync()
        harness.drain_sync(raise_errors=False)

        assert seen == [("retry", error), ("buried", error)]
        assert error.__name__ in job.status_sync().error
        assert app.breaker_state_sync("api") == "open"


@pytest.mark.parametrize(("other", "attempts"), [(ConnectionError, 2), (KeyError, 1)])
def test_a_nested_group_is_retried_if_all_its_members_are_covered_and_counts_if_any_is(other, attempts):
    def group():
        return ExceptionGroup("outer", [other("one"), ExceptionGroup("inner", [ConnectionResetError("two")])])

    app, gate = App(), Breaker("api", failures=attempts, on=ConnectionResetError)
    task = failing(app, group, retry=Retry(attempts=2, backoff=0, on=ConnectionError), gates=[gate])
    with Harness(app) as harness:
        job = task.enqueue_sync()
        assert harness.drain_sync(raise_errors=False) == attempts
        assert "ConnectionResetError: two" in job.status_sync().error
        assert app.breaker_state_sync("api") == "open"


@pytest.mark.parametrize(("base", "state"), [(Discard, "discarded"), (Release, "ready"), (Retryable, "delayed")])
def test_an_outcome_counts_though_its_class_has_its_own_init_and_no_text(base, state):
    app = App()
    task = failing(app, dataclass(broken("__str__", base=base)), retry=Retry(backoff=10))
    with Harness(app) as harness:
        job = task.enqueue_sync()
        harness.drain_sync(raise_errors=False, limit=1)
        assert job.status_sync().state == state
