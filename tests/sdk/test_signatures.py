import asyncio
import functools
import sys
from typing import Annotated
from unittest import mock

import pytest
from asgiref.sync import async_to_sync, sync_to_async
from pydantic import Field, PositiveInt, validate_call

from actorq import App, Breaker, Concurrency, ConfigError, Cron, InvalidArguments, Unique
from actorq.testing import Harness


def run(task, *args, **kwargs):
    with Harness(task.definition.owner) as harness:
        job = task.enqueue_sync(*args, **kwargs)
        harness.drain_sync()
        return job.result_sync()


@pytest.mark.parametrize("inner", [classmethod, lambda function: function, functools.cache])
def test_a_method_is_refused_where_it_is_defined(inner):
    with pytest.raises(ConfigError, match=r"Archive\.prune is a method.*@staticmethod"):

        class Archive:
            @App().task
            @inner
            def prune(cls, days: int = 30): ...


def test_a_static_or_bound_method_is_a_task():
    class Archive:
        @staticmethod
        @App().task
        def above(days: int = 30):
            return days

        @App().task
        @staticmethod
        def below(days: int = 30):
            return days

        def bound(self, days: int = 30):
            return days

    assert [run(task, 365) for task in (Archive.above, Archive.below, App().task(Archive().bound))] == [365] * 3


@pytest.mark.parametrize("decorator", [lambda function: function, validate_call])
def test_pydantics_constraints_and_field_defaults_apply(decorator):
    @App().task
    @decorator
    def refund(cents: PositiveInt, limit: int = Field(10, gt=0), note: Annotated[str, Field(max_length=2)] = ""):
        return [cents, limit]

    assert run(refund, 5) == refund(5) == [5, 10]
    for wrong in ({"cents": -5}, {"cents": "5"}, {"limit": 0}, {"note": "long"}):
        with pytest.raises(InvalidArguments, match=next(iter(wrong))):
            refund.bind(**{"cents": 1, **wrong})


async def awaited(number: int) -> int:
    await asyncio.sleep(0)
    return number + 1


def blocking(number: int) -> int:
    return number + 1


def in_new_loop(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return asyncio.run(function(*args, **kwargs))

    return wrapper


def cached(function):
    return functools.wraps(function)(lambda *args, **kwargs: 2)


def positional_only(function):
    return functools.wraps(function)(lambda *args: function(*args))


@pytest.mark.parametrize(
    "function",
    [async_to_sync(awaited), sync_to_async(blocking), in_new_loop(awaited), cached(awaited), functools.cache(blocking)],
)
def test_a_wrapper_may_change_whether_a_function_is_awaited(function):
    assert run(App().task(function), 1) == 2


def test_a_wrapper_that_takes_no_keywords_gets_arguments_by_position():
    assert run(App().task(positional_only(blocking)), number=1) == 2


def test_a_decorator_may_supply_an_argument_take_one_of_its_own_and_change_the_result():
    def with_database(function):
        @functools.wraps(function)
        def wrapper(*args, replica=False, **kwargs):
            return {"rows": function(*args, database="replica" if replica else "primary", **kwargs)}

        return wrapper

    @App().task
    @with_database
    def count(table: str, database=None) -> str:
        return f"{table} in {database}"

    assert run(count, "users", replica=True) == {"rows": "users in replica"}


def test_an_annotation_may_name_a_class_that_is_defined_further_down():
    app = App()
    quote = "" if sys.version_info >= (3, 14) else '"'  # From Python 3.14 on, it needs no quotes.
    source = (
        f"@app.task\ndef open_(file: {quote}Later{quote}) -> str: return file.name\nfrom pathlib import Path as Later"
    )
    exec(source, module := {"app": app})
    assert run(module["open_"], module["Later"]("/a/b")) == "b"


def test_a_patched_enqueue_can_be_awaited():
    task = App().task(blocking)

    async def enqueue():
        await task.enqueue(1)

    for options in ({}, {"autospec": True}):
        with mock.patch.object(task, "enqueue", **options) as patched:
            asyncio.run(enqueue())
        patched.assert_awaited_once_with(1)


@pytest.mark.parametrize(
    "options",
    [
        {"gates": [Breaker("host:{urls[0]}")]},
        {"gates": [Concurrency("host:{urls[0]}", limit=1)]},
        {"tags": ["host:{urls[0]}"]},
        {"unique": Unique("{urls[0]}")},
    ],
)
def test_a_template_that_cannot_be_filled_is_refused_at_enqueue(options):
    def fetch(before: int = 0, urls: list[str] = ()): ...

    app = App()
    first, task = app.task(blocking), app.task(fetch, **options)
    assert task.bind(urls=["a"]) and first.bind(1).then(task, urls=["a"])
    for call in (lambda: task.bind(urls=[]), task.bind, lambda: first.bind(1).then(task, urls=[])):
        with pytest.raises(InvalidArguments, match=r"needs 'urls\.0'"):
            call()
    with pytest.raises(ConfigError, match=r"needs 'urls\.0'"):
        App().task(fetch, cron=Cron("0 0 * * *", args={"urls": []}), **options)
