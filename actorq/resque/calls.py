"""Turns a Resque payload into a call of one of the app's tasks."""

import inspect
import re
from typing import Any

import msgspec

from actorq.model import values
from actorq.model.errors import InvalidArguments, suggest
from actorq.resque import active_job
from actorq.resque.formats import LARGEST_SAFE_INTEGER, numbers, read_payload
from actorq.sdk.app import App
from actorq.sdk.task import Call, Task

_LONG_NUMBER = re.compile(rb"\d{%d}" % len(str(LARGEST_SAFE_INTEGER)))


class Calls:
    """Reads one queue's payloads. A class is a task's name or alias, and its arguments fill the parameters in order."""

    def __init__(self, app: App, queue: str) -> None:
        self._tasks: dict[str, Task[..., Any, Any]] = {
            name: Task(each, each.options).options(queue=queue) for name, each in app.definitions.items()
        }

    def read(self, payload: bytes) -> Call[Any]:
        try:
            name, args, keywords = self._unpack(payload)
        except values.CODEC_ERRORS as error:
            raise InvalidArguments(f"The payload is not a Resque job: {error}.") from None
        if name not in self._tasks:
            name = name[:200]
            fix = suggest(name, self._tasks, "Give a task that name, or list it in the task's aliases.")
            raise InvalidArguments(f"No task has the class name {name!r}. {fix}")
        task = self._tasks[name]
        parameters = task.definition.schema.positional
        if len(args) > len(parameters):
            raise InvalidArguments(f"{task.name} takes {len(parameters)} arguments {parameters}, not {len(args)}.")
        given = dict(zip(parameters, args, strict=False))
        if keywords:
            given |= _place_keywords(task, keywords, given)
        typed = task.definition.schema.read_arguments(values.encode(given))
        if _LONG_NUMBER.search(payload):
            for name, written in given.items():
                _refuse_rounding(task.name, name, written, task.definition.owner.known_codecs().write(typed[name]))
        return task.bind(**{name: typed[name] for name in given})

    def _unpack(self, payload: bytes) -> tuple[str, list[msgspec.Raw], dict[str, msgspec.Raw]]:
        job = read_payload(payload)
        if job.name == active_job.WRAPPER and job.name not in self._tasks:
            return active_job.unwrap(job.args or [])
        return job.name, job.args or [], {}


def _place_keywords(
    task: Task[..., Any, Any], keywords: dict[str, msgspec.Raw], given: dict[str, msgspec.Raw]
) -> dict[str, msgspec.Raw]:
    """Keywords go by name. As in Ruby, they become one hash for a required parameter that nothing else fills."""
    for name in keywords.keys() & given.keys():
        raise InvalidArguments(f"{task.name} got two values for {name!r}.")
    parameters = task.definition.signature.parameters
    for name in task.definition.schema.positional[len(given) :][:1]:
        if parameters[name].default is inspect.Parameter.empty and keywords.keys().isdisjoint(parameters):
            return {name: msgspec.Raw(msgspec.json.encode(keywords))}
    return keywords


def _refuse_rounding(task: str, name: str, written: msgspec.Raw, typed: bytes) -> None:
    """Refuse an integer that a `float` parameter would round, as msgspec would do in silence."""
    floats = {each for each in numbers(typed) if isinstance(each, float)}
    if floats and any(each not in floats and float(each) in floats for each in numbers(written)):
        raise InvalidArguments(
            f"Argument {name!r} of {task} holds an integer that a float would round. Annotate it as int or Decimal."
        )
