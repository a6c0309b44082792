"""The backend for `django.tasks`, which came with Django 6."""

import dataclasses
import importlib
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.tasks import TaskResult, TaskResultStatus, base, signals
from django.tasks.backends.base import BaseTaskBackend
from django.tasks.exceptions import InvalidTask, InvalidTaskBackend, TaskResultDoesNotExist

from actorq.client.queries import find_job
from actorq.client.sync import run_blocking
from actorq.django.adapter import Adapter
from actorq.django.app import django_tasks, project_app
from actorq.django.results import local
from actorq.model.errors import ConfigError, JobNotFound, check_choice
from actorq.model.names import check_name, check_queue
from actorq.model.options import check_list
from actorq.model.times import as_datetime, seconds
from actorq.sdk.task import TaskOptions, check_retry, check_timeout

# Django's own `queue_name` and `priority` set two of the others, and a task's name is its dotted path.
TASK_OPTIONS = sorted(TaskOptions.__annotations__.keys() - {"name", "queue", "priority"})
_DJANGOS_OPTIONS = [field.name for field in dataclasses.fields(base.Task)]

# By a task's dotted path.
_adapters: dict[str, Adapter] = {}
# By a task's function: actorq's options from its decorator. They stay out of the task, which must be picklable.
_options_of: dict[Callable[..., Any], dict[str, Any]] = {}


def _check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise ConfigError(f"{name} must be True or False, not {value!r}.")


BACKEND_OPTIONS: dict[str, Callable[[Any], object]] = {
    "retry": check_retry,
    "timeout": check_timeout,
    "cleanup": partial(seconds, "cleanup"),
    **{name: partial(_check_flag, name) for name in ("process", "keep_result", "enqueue_on_commit")},
}


class Task(base.Task):
    """Django's `Task`, whose decorator also takes the options of `@app.task(...)`."""

    __slots__ = ()

    def __init__(self, **given: Any) -> None:
        if own := {name: given.pop(name) for name in list(given) if name not in _DJANGOS_OPTIONS}:
            _options_of[given["func"]] = own
        super().__init__(**given)


class Backend(BaseTaskBackend):
    """Its OPTIONS are defaults for its tasks. With `enqueue_on_commit`, jobs commit with the current transaction."""

    task_class = Task
    supports_defer = True
    supports_async_task = True
    supports_get_result = True
    supports_priority = True

    def __init__(self, alias: str, params: Mapping[str, Any]) -> None:
        try:
            for name in params:
                check_choice("key", name, ["BACKEND", "QUEUES", "OPTIONS"])
            django_tasks.queues.update([check_queue(name) for name in check_list("QUEUES", params.get("QUEUES", ()))])
            if not isinstance(options := params.get("OPTIONS", {}), Mapping):
                raise ConfigError('OPTIONS must be a dict, as in {"timeout": 60}.')
            for name, value in options.items():
                check_choice("option", name, BACKEND_OPTIONS)
                BACKEND_OPTIONS[name](value)
        except ConfigError as error:
            raise InvalidTaskBackend(f"In TASKS[{alias!r}]: {error}") from None
        super().__init__(alias, params)

    def validate_task(self, task: Any) -> None:
        """Django calls this for each task as it is defined, so this is also where actorq learns of it."""
        super().validate_task(task)
        if task.module_path not in _adapters:
            defaults = {name: value for name, value in self.options.items() if name in TASK_OPTIONS}
            own = _options_of.get(task.func, {})
            try:
                for name in own:
                    check_choice("option", name, [*_DJANGOS_OPTIONS, *TASK_OPTIONS])
                _adapters[task.module_path] = Adapter(task, defaults | own, type(self))
            except ConfigError as error:
                raise InvalidTask(f"In {task.module_path}: {error}") from None

    def find_actorq_tasks(self) -> None:
        """Learn of the tasks that views import, and of other backends' tasks, which `using()` may send here."""
        if urls := getattr(settings, "ROOT_URLCONF", None):
            importlib.import_module(urls)
        modules = filter(None, (sys.modules.get(f"{config.name}.tasks") for config in apps.get_app_configs()))
        for each in [each for module in modules for each in vars(module).values()]:
            if issubclass(type(each), base.Task) and (not self.queues or each.queue_name in self.queues):
                self.validate_task(each)

    def enqueue(self, task: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        app = project_app()
        self.validate_task(task)
        call = _adapters[task.module_path].bind(task, args, kwargs)
        enqueued_at = local(as_datetime(app.now()))
        if on_commit := self.options.get("enqueue_on_commit"):
            app.on_commit([job := app.make_job(call)], None, None)
        result = TaskResult(
            task=task,
            id=job.id if on_commit else call.enqueue_sync().id,
            status=TaskResultStatus.READY,
            enqueued_at=enqueued_at,
            started_at=None,
            last_attempted_at=None,
            finished_at=None,
            args=args,
            kwargs=kwargs,
            backend=self.alias,
            errors=[],
            worker_ids=[],
        )
        announce = partial(signals.task_enqueued.send, type(self), task_result=result)
        if on_commit:
            transaction.on_commit(announce)
        else:
            announce()
        return result

    def get_result(self, result_id: str) -> Any:
        transport = project_app().transport()
        try:
            record = run_blocking(find_job(transport, check_name("job id", result_id)))
        except (JobNotFound, ConfigError) as error:
            raise TaskResultDoesNotExist(str(error)) from None
        if (adapter := _adapters.get(record.status.task)) is None or record.status.reason == "purged":
            raise TaskResultDoesNotExist(f"Job {result_id!r} was purged, or is not of one of this project's tasks.")
        return adapter.result_of(record)
