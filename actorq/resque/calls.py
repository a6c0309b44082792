"""Turns a Resque payload into a call of one of the app's tasks."""

import re
from typing import Any

import msgspec

from actorq.model import values
from actorq.model.errors import InvalidArguments, suggest
from actorq.resque.formats import LARGEST_SAFE_INTEGER, numbers, read_payload
from actorq.sdk.app import App
from actorq.sdk.task import Call, Task

_LONG_NUMBER = re.compile(rb"\d{%d}" % len(str(LARGEST_SAFE_INTEGER)))


class Calls:
    """For one queue. A class is a task's name or alias, and its arguments fill the parameters in order."""

    def __init__(self, app: App, queue: str) -> None:
        self._tasks: dict[str, Task[..., Any, Any]] = {
            name: Task(each, each.options).options(queue=queue) for name, each in app.definitions.items()
        }

    def read(self, payload: bytes) -> Call[Any]:
        try:
            job = read_payload(payload)
        except values.CODEC_ERRORS as error:
            raise InvalidArguments(f"The payload is not a Resque job: {error}.") from None
        if job.name not in self._tasks:
            name = job.name[:200]
            fix = suggest(name, self._tasks, "Give a task that name, or list it in the task's aliases.")
            raise InvalidArguments(f"No task has the class name {name!r}. {fix}")
        task, args = self._tasks[job.name], job.args or ()
        parameters = task.definition.schema.positional
        if len(args) > len(parameters):
            raise InvalidArguments(f"{task.name} takes {len(parameters)} arguments {parameters}, not {len(args)}.")
        given = dict(zip(parameters, args, strict=False))
        typed = task.definition.schema.read_arguments(values.encode(given))
        if _LONG_NUMBER.search(payload):
            for name, written in given.items():
                _refuse_rounding(task.name, name, written, typed[name])
        return task.bind(**{name: typed[name] for name in given})


def _refuse_rounding(task: str, name: str, written: msgspec.Raw, typed: Any) -> None:
    """Where the task says `float`, msgspec takes an integer of any size for the nearest one."""
    floats = {each for each in numbers(values.encode(typed)) if isinstance(each, float)}
    if floats and any(each not in floats and float(each) in floats for each in numbers(written)):
        raise InvalidArguments(
            f"Argument {name!r} of {task} holds an integer that a float would round. Annotate it as int or Decimal."
        )
