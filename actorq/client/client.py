"""Enqueue by name and look up jobs, with nothing but the broker's URL."""

import contextlib
import functools
import inspect
import multiprocessing.util
import os
import time
from collections.abc import Callable, Coroutine, Iterator, Mapping, Sequence
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack
from weakref import WeakKeyDictionary

from actorq.client import admin, doctor, queries, work_queues
from actorq.client.batch import Batch, J, SyncBatch, enqueue_batch
from actorq.client.broker_transport import BrokerTransport
from actorq.client.enqueue import Admissions, Bulk, Calls
from actorq.client.job import Job, SyncJob
from actorq.client.portal import process_lock, process_portal
from actorq.client.request import EnqueueHook, JobMaker, Request
from actorq.client.schedules import put_schedule, remove_schedule
from actorq.client.sync import Blocking, Work, twins
from actorq.client.transport import OutgoingJobs, Transport, destination
from actorq.link.link import Link
from actorq.model import values
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError, InvalidArguments, check_count
from actorq.model.ids import new_id
from actorq.model.listings import RAW_TASK
from actorq.model.names import check_name, check_queue
from actorq.model.options import CallOptions, Options
from actorq.model.schedules import Cron, names_a_task
from actorq.model.settings import Settings
from actorq.model.times import Duration, seconds
from actorq.telemetry import tracing

P = ParamSpec("P")
T = TypeVar("T")
B = TypeVar("B", Batch, SyncBatch)
Hook = TypeVar("Hook", bound=EnqueueHook)
Arguments = Mapping[str, Any] | None


def as_method(work: Callable[Concatenate[Transport, P], Coroutine[Any, Any, T]]) -> Work[P, T]:
    """A client's method that calls `work` with that client's transport."""

    @functools.wraps(work)
    async def method(client: "BaseClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await work(client.transport(), *args, **kwargs)

    return method


class BaseClient:
    """What `Client`, `SyncClient` and `App` share. It connects on first use, once in each process."""

    def __init__(
        self,
        url: str | None = None,
        *,
        namespace: str | None = None,
        timeout: Duration = 10,
        max_bytes: int = values.DEFAULT_MAX_BYTES,
    ) -> None:
        self._url = url
        self._namespace = namespace
        self._timeout = seconds("timeout", timeout, positive=True)
        self.max_bytes = check_count("max_bytes", max_bytes, values.HIGHEST_MAX_BYTES)
        self.codecs = values.Codecs()
        self._enqueue_hooks: list[EnqueueHook] = []
        self._transports: dict[int, Transport] = {}
        self._own: BrokerTransport | None = None
        self._admissions: WeakKeyDictionary[Transport, Admissions] = WeakKeyDictionary()
        self._at_exit: multiprocessing.util.Finalize[Any] | None = None

    @property
    def settings(self) -> Settings:
        return Settings.load(self._url, self._namespace)

    @settings.setter
    def settings(self, settings: Settings) -> None:
        self._url, self._namespace = settings.url, settings.namespace

    def bind(self, task: str, args: Arguments = None, **options: Unpack[CallOptions]) -> Request[Any]:
        """A call by name, for `enqueue_many`."""
        check_name("task name", task)
        if not isinstance(args, Mapping | None):
            raise InvalidArguments(f"The arguments of {task} must map names to values; got {type(args).__name__}.")
        encoded, hints = values.encode_arguments(task, dict(args or {}), self.max_bytes, self.codecs)
        return Request(task, encoded, Options().updated(options), by_name=True, hints=hints)

    def codec(self, cls: type[T], *, encode: Callable[[T], Any], decode: Callable[[Any], T]) -> None:
        """Carry instances of `cls`, wherever they are nested. `encode` gives a JSON value, and `decode` takes it."""
        self.codecs.add(cls, encode, decode)

    def read_result(self, written: bytes, hints: bytes) -> Any:
        """The result of a job whose task is not at hand."""
        try:
            return values.read_untyped(written, hints, self.codecs)
        except values.Refused as refused:
            raise ConfigError(f"The result cannot be read: {refused.explain('it')}") from None

    def transport(self) -> Transport:
        """This process's transport, which is made on first use."""
        if (transport := self._transports.get(os.getpid())) is None:
            with process_lock():
                if os.getpid() not in self._transports:
                    self._open_transport()
            transport = self._transports[os.getpid()]
        return transport

    def _open_transport(self) -> None:
        from actorq.broker.rabbit import RabbitBroker  # Only now, since aio-pika is slow to import.

        settings = self.settings
        link = Link(RabbitBroker(settings.url), settings.namespace)
        self._transports[os.getpid()] = self._own = BrokerTransport(process_portal().loop, link, self._timeout)
        # Unlike atexit, this also runs when a child of multiprocessing ends.
        self._at_exit = multiprocessing.util.Finalize(None, self.close_sync, exitpriority=0)

    @contextlib.contextmanager
    def using(self, transport: Transport, *hooks: EnqueueHook) -> Iterator[None]:
        """Use another transport, and more `on_enqueue` hooks, inside the block. The caller closes that transport."""
        before, self._transports = self._transports, {os.getpid(): transport}
        self._enqueue_hooks += hooks
        try:
            yield
        finally:
            self._transports = before
            for hook in hooks:
                self._enqueue_hooks.remove(hook)

    def job_maker(self) -> JobMaker:
        return JobMaker(self._enqueue_hooks)

    def make_job(self, request: Request[Any]) -> Envelope:
        """The job that a call becomes here and now. It needs no connection."""
        return self.job_maker().make_job(request, self.now())

    def now(self) -> float:
        """Seconds since the epoch, by a harness's clock inside one. It needs no connection."""
        transport = self._transports.get(os.getpid())
        return transport.now() if transport else time.time()

    def on_enqueue(self, hook: Hook) -> Hook:
        """Call `hook(job)` for each job before it is sent, in the caller's own context, to fill in `job.meta`."""
        if inspect.iscoroutinefunction(hook) or len(inspect.signature(hook).parameters) != 1:
            raise ConfigError("An on_enqueue hook is a plain `def hook(job)`: blocking enqueues call it too.")
        self._enqueue_hooks.append(hook)
        return hook

    async def submit(self, request: Request[Any]) -> tuple[str, bool | None]:
        """Enqueue one call. Gives the id of the job that will do the work, and whether it is a duplicate."""
        transport = self.transport()
        with tracing.sending() as span:
            job, jobs = self.job_maker().make_job(request, transport.now()), OutgoingJobs()
            if request.options.id and job.task != RAW_TASK:
                job.nonce = new_id()
            job.reply_to = transport.expect_result(job.id)
            jobs.add(job, plain=request.is_plain(job))
            if span:
                tracing.describe_send(span, job, transport.topology.name(destination(*jobs.by_queue)))
            if job.unique is None and not job.by_name and not job.nonce:
                await transport.send_jobs(jobs)
                return job.id, False
            admission = await self._admissions.setdefault(transport, Admissions()).send(transport, jobs, job)
        return (admission.id, admission.duplicate) if admission else (job.id, None)

    async def _enqueue_many(self, calls: Calls) -> int:
        """Enqueue any number of calls, in order and in bounded memory. Returns how many there were."""
        with tracing.sending():
            count = await Bulk(self.transport()).enqueue(calls, self.job_maker().make_job)
            tracing.describe_batch(count)
        return count

    async def _put(
        self,
        queue: str,
        body: Any,
        *,
        delay: Duration | None = None,
        id: str | None = None,
        tags: Sequence[str] | None = None,
    ) -> str:
        """Store any JSON value as a job with no task, for someone to `take`. Gives its id."""
        try:
            encoded = values.encode_finite(body)
        except values.CODEC_ERRORS as error:
            raise InvalidArguments(f"The body cannot be sent: {error}.") from None
        if len(encoded) > self.max_bytes:
            raise InvalidArguments(values.too_large("The body", len(encoded), self.max_bytes))
        id = new_id() if id is None else id
        options = Options().updated({"queue": check_queue(queue), "delay": delay, "id": id, "tags": tags})
        job_id, _ = await self.submit(Request(RAW_TASK, encoded, options, by_name=False))
        return job_id

    async def _schedule(self, id: str, call: Request[Any], *, cron: str | Cron) -> None:
        """Enqueue `call` at each tick of `cron`. It replaces the schedule with this id, if there is one."""
        if isinstance(id, str) and self._has_task(id):
            raise ConfigError(names_a_task(id))
        await put_schedule(self.transport(), self.job_maker(), id, call, cron)

    def _has_task(self, name: str) -> bool:
        return False

    async def _close(self) -> None:
        """Send what is left and disconnect. Harmless to repeat; the next use connects again."""
        if self._transports.get(os.getpid()) is not self._own or self._own is None:
            return
        del self._transports[os.getpid()]
        if self._at_exit is not None:
            self._at_exit.cancel()
        await self._own.close()

    enqueue_many, enqueue_many_sync = twins(_enqueue_many, enqueues=True)
    close, close_sync = twins(_close)
    put, put_sync = twins(_put, enqueues=True)
    kickall, kickall_sync = twins(as_method(admin.kickall))
    apply_to_all, apply_to_all_sync = twins(as_method(admin.apply_to_all))
    take, take_sync = twins(as_method(work_queues.take))
    ack, ack_sync = twins(as_method(admin.ack))
    delete, delete_sync = twins(as_method(admin.delete))
    delay, delay_sync = twins(as_method(admin.delay))
    bury, bury_sync = twins(as_method(admin.bury))
    kick, kick_sync = twins(as_method(admin.kick))
    cancel_tag, cancel_tag_sync = twins(as_method(admin.cancel_tag))
    purge_tag, purge_tag_sync = twins(as_method(admin.purge_tag))
    cancel_queue, cancel_queue_sync = twins(as_method(work_queues.cancel_queue))
    pause, pause_sync = twins(as_method(admin.pause))
    resume, resume_sync = twins(as_method(admin.resume))
    schedule, schedule_sync = twins(_schedule)
    unschedule, unschedule_sync = twins(as_method(remove_schedule))
    pause_schedule, pause_schedule_sync = twins(as_method(admin.pause_schedule))
    resume_schedule, resume_schedule_sync = twins(as_method(admin.resume_schedule))
    jobs, jobs_sync = twins(as_method(queries.jobs))
    lines, lines_sync = twins(as_method(queries.lines))
    tenants, tenants_sync = twins(as_method(queries.tenants))
    failures, failures_sync = twins(as_method(queries.failures))
    summaries, summaries_sync = twins(as_method(queries.summaries))
    list_queues, list_queues_sync = twins(as_method(queries.list_queues))
    workers, workers_sync = twins(as_method(queries.workers))
    batches, batches_sync = twins(as_method(queries.batches))
    schedules, schedules_sync = twins(as_method(queries.schedules))
    tags, tags_sync = twins(as_method(queries.tags))
    count_tag, count_tag_sync = twins(as_method(queries.count_tag))
    list_tag, list_tag_sync = twins(as_method(queries.list_tag))
    gates, gates_sync = twins(as_method(queries.gates))
    breaker_state, breaker_state_sync = twins(as_method(queries.breaker_state))
    stats, stats_sync = twins(as_method(queries.stats))
    health, health_sync = twins(as_method(doctor.health))
    doctor, doctor_sync = twins(as_method(doctor.doctor))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close_sync()


class ClientWithHandles(BaseClient, Generic[J, B]):
    """The methods that give handles, which block if their client does."""

    _job_handle: type[J]
    _batch_handle: type[B]

    async def _enqueue(self, task: str, args: Arguments = None, **options: Unpack[CallOptions]) -> J:
        """Enqueue a job by its task's name. The task's own queue applies, unless `queue` is given."""
        job_id, duplicate = await self.submit(self.bind(task, args, **options))
        return self._job_handle(job_id, self.transport, self.read_result, duplicate)

    async def _batch(
        self,
        calls: Calls,
        *,
        on_complete: Request[Any] | None = None,
        on_progress: Request[Any] | None = None,
        id: str | None = None,
    ) -> B:
        """Enqueue calls as a batch. `on_complete` runs once, when every member has ended in any way."""
        with tracing.sending():
            group = await enqueue_batch(self.transport(), self.job_maker(), calls, on_complete, on_progress, id)
        return self._batch_handle(group, self.transport, self.read_result)

    enqueue, enqueue_sync = twins(_enqueue, enqueues=True)
    batch, batch_sync = twins(_batch, enqueues=True)

    def get_batch(self, batch_id: str) -> B:
        return self._batch_handle(check_name("batch id", batch_id), self.transport, self.read_result)

    def job(self, job_id: str) -> J:
        return self._job_handle(check_name("job id", job_id), self.transport, self.read_result)


class Client(ClientWithHandles[Job[Any], Batch]):
    """For a service that has no task code. `timeout` bounds each enqueue and each question."""

    _job_handle, _batch_handle = Job, Batch

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class SyncClient(ClientWithHandles[SyncJob, SyncBatch], Blocking):
    """`Client` for code without an event loop. Safe across threads and `fork`."""

    _job_handle, _batch_handle = SyncJob, SyncBatch
