"""Enqueue by name and look up jobs, with nothing but the broker's URL."""

import contextlib
import inspect
import multiprocessing.util
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, Generic, Self, TypeVar, Unpack

from actorq.client import admin, clearing, doctor, manual, queries
from actorq.client.batch import Batch, J, SyncBatch, enqueue_batch
from actorq.client.bulk import Bulk, Calls
from actorq.client.envelopes import EnqueueHook, JobMaker
from actorq.client.job import Job, SyncJob
from actorq.client.portal import process_lock, process_portal
from actorq.client.request import Request, Shipment
from actorq.client.session import Session
from actorq.client.sync import Blocking, in_portal, twins
from actorq.link.link import Link
from actorq.model import values
from actorq.model.envelope import Envelope
from actorq.model.errors import ConfigError, InvalidArguments, check_count
from actorq.model.names import check_name
from actorq.model.options import CallOptions, Options
from actorq.model.settings import Settings
from actorq.model.times import Duration, seconds
from actorq.telemetry import tracing

B = TypeVar("B", Batch, SyncBatch)
Hook = TypeVar("Hook", bound=EnqueueHook)
Arguments = Mapping[str, Any] | None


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
        self._enqueue_hooks: list[EnqueueHook] = []
        self._sessions: dict[int, Session] = {}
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
        encoded = values.encode_arguments(task, dict(args or {}), self.max_bytes, values.encode_finite)
        return Request(task, encoded, Options().updated(options), by_name=True)

    def session(self) -> Session:
        if (session := self._sessions.get(os.getpid())) is not None:
            return session
        from actorq.broker.rabbit import RabbitBroker  # Only now, since aio-pika is slow to import.

        with process_lock():
            if os.getpid() not in self._sessions:
                settings = self.settings
                link = Link(RabbitBroker(settings.url), settings.namespace)
                self._sessions[os.getpid()] = Session(process_portal(), link, self._timeout)
                # Unlike atexit, this also runs when a child of multiprocessing ends.
                self._at_exit = multiprocessing.util.Finalize(None, self.close_sync, exitpriority=0)
            return self._sessions[os.getpid()]

    @contextlib.contextmanager
    def using(self, session: Session, hook: EnqueueHook) -> Iterator[None]:
        """Go through another session, and one more `on_enqueue` hook, for a while, as the test harness does."""
        self._enqueue_hooks.append(hook)
        before, self._sessions = self._sessions, {os.getpid(): session}
        try:
            yield
        finally:
            self._sessions = before
            self._enqueue_hooks.remove(hook)

    def job_maker(self) -> JobMaker:
        return JobMaker(self._enqueue_hooks)

    def make_job(self, request: Request[Any]) -> Envelope:
        """The job that a call becomes here and now. It needs no connection."""
        session = self._sessions.get(os.getpid())
        return self.job_maker().make_job(request, session.link.now() if session else time.time())

    def on_enqueue(self, hook: Hook) -> Hook:
        """Call `hook(job)` for each job before it is sent, in the caller's own context, to fill in `job.meta`."""
        if inspect.iscoroutinefunction(hook) or len(inspect.signature(hook).parameters) != 1:
            raise ConfigError("An on_enqueue hook is a plain `def hook(job)`: blocking enqueues call it too.")
        self._enqueue_hooks.append(hook)
        return hook

    async def submit(self, request: Request[Any]) -> tuple[str, bool | None]:
        """Enqueue one call. Gives the id of the job that will do the work, and whether it is a duplicate."""
        session = self.session()
        with tracing.sending() as span:
            job, shipment = self.make_job(request), Shipment()
            shipment.add(job, plain=request.is_plain(job))
            if span:
                tracing.describe_send(span, job, session.producer.destination(*shipment.jobs))
            if job.unique is None and not job.by_name:
                await session.portal.call(session.producer.ship(shipment))
                return job.id, False
            admission = await session.portal.call(session.admit(shipment, job))
        return (admission.id, admission.duplicate) if admission else (job.id, None)

    async def _enqueue_many(self, calls: Calls) -> int:
        """Enqueue any number of calls, in order and in bounded memory. Returns how many there were."""
        with tracing.sending():
            count = await Bulk(self.session()).enqueue(calls, self.job_maker().make_job)
            tracing.describe_batch(count)
        return count

    async def _close(self) -> None:
        """Send what is left and disconnect. Harmless to repeat; the next use connects again."""
        session = self._sessions.get(os.getpid())
        if session is not None and session.portal is process_portal():  # A harness closes its own.
            del self._sessions[os.getpid()]
            if self._at_exit is not None:
                self._at_exit.cancel()
            await session.portal.call(session.close())

    enqueue_many, enqueue_many_sync = twins(_enqueue_many, enqueues=True)
    close, close_sync = twins(_close)
    put, put_sync = twins(admin.put, enqueues=True)
    kickall, kickall_sync = twins(admin.kickall)
    apply_to_all, apply_to_all_sync = twins(admin.apply_to_all)
    take, take_sync = twins(in_portal(manual.take))
    ack, ack_sync = twins(in_portal(admin.ack))
    delete, delete_sync = twins(in_portal(admin.delete))
    delay, delay_sync = twins(in_portal(admin.delay))
    bury, bury_sync = twins(in_portal(admin.bury))
    kick, kick_sync = twins(in_portal(admin.kick))
    cancel_tag, cancel_tag_sync = twins(in_portal(admin.cancel_tag))
    purge_tag, purge_tag_sync = twins(in_portal(admin.purge_tag))
    cancel_queue, cancel_queue_sync = twins(in_portal(clearing.cancel_queue))
    pause, pause_sync = twins(in_portal(admin.pause))
    resume, resume_sync = twins(in_portal(admin.resume))
    pause_schedule, pause_schedule_sync = twins(in_portal(admin.pause_schedule))
    resume_schedule, resume_schedule_sync = twins(in_portal(admin.resume_schedule))
    jobs, jobs_sync = twins(in_portal(queries.jobs))
    summaries, summaries_sync = twins(in_portal(queries.summaries))
    list_queues, list_queues_sync = twins(in_portal(queries.list_queues))
    workers, workers_sync = twins(in_portal(queries.workers))
    batches, batches_sync = twins(in_portal(queries.batches))
    schedules, schedules_sync = twins(in_portal(queries.schedules))
    tags, tags_sync = twins(in_portal(queries.tags))
    count_tag, count_tag_sync = twins(in_portal(queries.count_tag))
    list_tag, list_tag_sync = twins(in_portal(queries.list_tag))
    gates, gates_sync = twins(in_portal(queries.gates))
    breaker_state, breaker_state_sync = twins(in_portal(queries.breaker_state))
    stats, stats_sync = twins(in_portal(queries.stats))
    health, health_sync = twins(in_portal(doctor.health))
    doctor, doctor_sync = twins(in_portal(doctor.doctor))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close_sync()


class HandleGiver(BaseClient, Generic[J, B]):
    """The methods that give handles, which block if their client does."""

    _job_handle: type[J]
    _batch_handle: type[B]

    async def _enqueue(self, task: str, args: Arguments = None, **options: Unpack[CallOptions]) -> J:
        """Enqueue a job by its task's name. The task's own queue applies, unless `queue` is given."""
        job_id, duplicate = await self.submit(self.bind(task, args, **options))
        return self._job_handle(job_id, self.session, values.read_untyped, duplicate)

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
            group = await enqueue_batch(self.session(), self.job_maker(), calls, on_complete, on_progress, id)
        return self._batch_handle(group, self.session)

    enqueue, enqueue_sync = twins(_enqueue, enqueues=True)
    batch, batch_sync = twins(_batch, enqueues=True)

    def get_batch(self, batch_id: str) -> B:
        return self._batch_handle(check_name("batch id", batch_id), self.session)

    def job(self, job_id: str) -> J:
        return self._job_handle(check_name("job id", job_id), self.session, values.read_untyped)


class Client(HandleGiver[Job[Any], Batch]):
    """For a service that has no task code. `timeout` bounds each enqueue and each question."""

    _job_handle, _batch_handle = Job, Batch

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class SyncClient(HandleGiver[SyncJob, SyncBatch], Blocking):
    """`Client` for code without an event loop. Safe across threads and `fork`."""

    _job_handle, _batch_handle = SyncJob, SyncBatch
