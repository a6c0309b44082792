"""Runs a task of `django.tasks` as an actorq task, with Django's context and signals."""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import Any, cast

import msgspec
from django.tasks import TaskContext, TaskResult, TaskResultStatus, signals
from django.utils import timezone
from django.utils.json import normalize_json
from msgspec import Struct

from actorq.client.queries import find_job
from actorq.client.running import running
from actorq.client.sync import run_blocking
from actorq.django.app import django_tasks
from actorq.django.calls import Parameters
from actorq.django.results import ending_error, failed_attempts, local, progress_of, task_error
from actorq.model.errors import ActorqError, RemoteError
from actorq.model.outcomes import Permanent
from actorq.model.times import as_datetime
from actorq.sdk.attempt_state import worker_name
from actorq.sdk.current import Attempt, current
from actorq.sdk.hooks import JobEvent
from actorq.sdk.task import Call, TaskOptions
from actorq.wire.record import Record
from actorq.worker.run.errors import describe, format_traceback

META_KEY = "django.tasks"


class EnqueueInfo(Struct, omit_defaults=True):
    """The details of an enqueue that a `TaskResult` needs and a job has no field for. They go in the job's meta."""

    task: str
    backend: str
    priority: int = 0
    run_after: datetime | None = None
    by_position: int = 0


class Adapter:
    """Registers one Django task with actorq, and makes its calls and results. Its signals come from `sender`."""

    def __init__(self, task: Any, options: Mapping[str, Any], sender: type) -> None:
        self._task = task
        self._sender = sender
        self._parameters = Parameters(task.module_path, task.func, takes_context=task.takes_context)
        own = {"name": task.module_path, "queue": task.queue_name, "priority": int(task.priority) or None}
        self._registered = django_tasks.task(self._make_function(), **cast(TaskOptions, {**options, **own}))
        self._registered.on("done", "buried", "discarded", "cancelled")(self._send_finished)

    def bind(self, task: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Call[Any]:
        """Make the call for an enqueue. `task` is this adapter's, or a copy of it from `using(...)`."""
        priority, at = int(task.priority), task.run_after
        given = EnqueueInfo(task.module_path, task.backend, priority, at, len(args))
        return self._registered.options(
            queue=task.queue_name,
            at=timezone.make_aware(at, timezone.get_default_timezone()) if at and timezone.is_naive(at) else at,
            priority=None if priority == self._task.priority else priority,
            meta={META_KEY: given},
        ).bind(**self._parameters.name(normalize_json(args), normalize_json(kwargs)))

    def result_of(self, record: Record) -> Any:
        job = record.to_status()
        result = self._result(job.id, job.queue, job.args or {}, job.meta, progress_of(record))
        value = self._registered.definition.schema.read_result(record.result, record.result_hints)
        object.__setattr__(result, "_return_value", value)  # Django has no other way for a backend to set it.
        return result

    def _result(
        self, job_id: str, queue: str, named: Mapping[str, Any], meta: Mapping[str, Any], progress: dict[str, Any]
    ) -> Any:
        task = self._task
        given = msgspec.convert(meta.get(META_KEY), EnqueueInfo | None)
        if given is None or given.task != task.module_path:  # It came by name or by cron, or has its parent's meta.
            given = EnqueueInfo(task.module_path, task.backend, task.priority)
        allowed = task.get_backend().queues
        task = dataclasses.replace(
            task,
            queue_name=queue if not allowed or queue in allowed else task.queue_name,
            backend=given.backend,
            priority=given.priority,
            run_after=given.run_after,
        )
        args, kwargs = self._parameters.split(named, given.by_position)
        return TaskResult(task=task, id=job_id, args=args, kwargs=kwargs, backend=task.backend, **progress)

    # In a worker

    def _make_function(self) -> Callable[..., Any]:
        def run(**_: Any) -> Any:
            signals.task_started.send(self._sender, task_result=(result := run_blocking(self._running(current()))))
            return self._as_json(self._call(result))

        async def run_async(**_: Any) -> Any:
            await signals.task_started.asend(self._sender, task_result=(result := await self._running(current())))
            return self._as_json(await self._call(result))

        function = run_async if inspect.iscoroutinefunction(self._task.func) else run
        vars(function)["__signature__"] = self._parameters.by_name
        return function

    def _call(self, result: Any) -> Any:
        context = [TaskContext(task_result=result)] if self._task.takes_context else []
        return self._task.func(*context, *result.args, **result.kwargs)

    def _as_json(self, value: Any) -> Any:
        try:
            return normalize_json(value) if self._registered.definition.keep_result else None
        except (TypeError, ValueError) as error:
            raise error from Permanent("It ran, so another attempt would only do its work again.")

    async def _running(self, job: Attempt) -> Any:
        """The `TaskResult` of a job whose attempt is running."""
        earlier = []
        if job.attempt > 1:
            with contextlib.suppress(ActorqError):  # The attempt can run without the earlier ones' errors.
                record = await find_job(django_tasks.client().transport(), job.id)
                earlier = failed_attempts(record.status)[1 - job.attempt :]
        started_at = as_datetime(job.started_at) if job.started_at else None
        workers = [""] * (job.attempt - 1 - len(earlier)) + [event.worker or "" for event in earlier]
        progress = {
            "status": TaskResultStatus.RUNNING,
            "enqueued_at": local(job.enqueued_at),
            "started_at": local(earlier[0].at) if earlier else started_at and local(started_at),
            "last_attempted_at": started_at and local(started_at),
            "finished_at": None,
            "errors": [task_error(event.detail or "") for event in earlier],
            "worker_ids": [*workers, worker_name.get()],
        }
        sent = msgspec.json.decode(running.get().job.args or b"{}", type=dict[str, msgspec.Raw])
        named = {name: value for name, value in job.args.items() if name in sent}  # Without the defaults.
        return self._result(job.id, job.queue, named, job.meta, progress)

    def _send_finished(self, event: JobEvent) -> None:
        result, error = run_blocking(self._running(event.job)), event.error
        status = TaskResultStatus.SUCCESSFUL if event.name == "done" else TaskResultStatus.FAILED
        result = dataclasses.replace(result, status=status, finished_at=timezone.now())
        object.__setattr__(result, "_return_value", event.result)
        if error is None or event.name != "buried":
            result.errors.extend([] if event.name == "done" else [ending_error(event.name, event.reason)])
            signals.task_finished.send(self._sender, task_result=result)
            return
        text = str(error) if isinstance(error, RemoteError) else describe(error)
        result.errors.append(task_error(text, format_traceback(error)))
        traceback = error.__traceback__
        try:
            raise error  # Receivers read it from `sys.exc_info()`.
        except BaseException:
            error.with_traceback(traceback)
            signals.task_finished.send(self._sender, task_result=result)
