import functools
import json
from typing import TYPE_CHECKING

from django.tasks import task

from actorq import Retry, Unique

if TYPE_CHECKING:
    from decimal import Decimal


@task
def echo(first: "Decimal", /, second=2, *more, flag=False, **others):
    return first, second, more, flag, others


@task
async def double(number):
    return 2 * number


@task(takes_context=True, retry=Retry(attempts=3, backoff=0))
def flaky(context, failures):
    if context.attempt <= failures:
        raise KeyError(context.attempt) if context.attempt == 1 else json.JSONDecodeError("bad", "", 0)
    result = context.task_result
    return result.id, result.status, result.worker_ids, [error.exception_class_path for error in result.errors]


@task(retry=Retry(attempts=3, backoff=0))
def returns_a_set():
    return {1}


@task(tags=["user:{user_id}"], unique=Unique("{user_id}"), process=True)
def digest(user_id):
    return 1 / user_id


@task(backend="dummy")
def elsewhere():
    return "here"


def with_session(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function("session", *args, **kwargs)

    return wrapper


@task
@with_session
def decorated(session, number):
    return session, number
