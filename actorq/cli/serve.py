"""Commands that run actors and workers."""

import contextlib
import gc
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import anyio
from cyclopts import Parameter

from actorq.broker.rabbit import RabbitBroker
from actorq.cli.actor_process import errors_to_parent, stay_with_parent
from actorq.cli.options import BrokerOptions, Duration, ServiceOptions, checking_usage, duration
from actorq.cli.output import print_error
from actorq.cli.store import ActorName, StoreOption, advising_adoption, choose_stores
from actorq.cli.usage import UsageError
from actorq.link.link import Link
from actorq.link.tasks import in_background, until_signalled
from actorq.model.errors import check_count
from actorq.model.settings import DEFAULT_LEASE, Retention, store_location
from actorq.telemetry.environment import exporter_names
from actorq.worker.loading import load_app
from actorq.worker.settings import DEFAULT_CONCURRENCY, DEFAULT_GRACE, QueuePlan, WorkerSettings, parse_size

GRACE, LEASE = f"{DEFAULT_GRACE:g}s", f"{DEFAULT_LEASE:g}s"
AppName = Annotated[
    str | None,
    Parameter(name="MODULE:APP", env_var="ACTORQ_APP", help="Where the App is. The current folder is importable."),
]


@Parameter(name="*", group="Worker")
@dataclass(frozen=True)
class WorkerOptions:
    scripts: Annotated[
        tuple[str, ...], Parameter(metavar="DIR", help="A folder of scripts to run as tasks. May be repeated.")
    ] = ()
    queues: Annotated[
        str | None, Parameter(help="a,b in strict order, or a=3,b=1 by weight. Default: all, evenly.")
    ] = None
    concurrency: Annotated[int, Parameter(help="Jobs at a time in each process.")] = DEFAULT_CONCURRENCY
    processes: Annotated[int, Parameter(help="Worker processes.")] = 1
    grace: Annotated[Duration, Parameter(help="How long running jobs may take to finish on a stop.")] = GRACE
    lease: Annotated[Duration, Parameter(help="How long a silent worker keeps its jobs.")] = LEASE
    exit_when_empty: Annotated[bool, Parameter(help="Stop once no job is ready or running.")] = False
    max_jobs: Annotated[int | None, Parameter(help="Replace a process once it has run this many jobs.")] = None
    max_memory: Annotated[
        str | None, Parameter(metavar="SIZE", help="Replace a process once it has grown to this size, such as 500MB.")
    ] = None
    reload: Annotated[bool, Parameter(help="Restart the workers when source files change.")] = False

    def settings(self, reference: str, where: BrokerOptions, service: ServiceOptions) -> WorkerSettings:
        app = load_app(reference, self.scripts, print_error)
        broker = where.settings(app)
        with checking_usage():
            queues = None if self.queues is None else QueuePlan.parse(self.queues)
            grace, lease = duration("--grace", self.grace), duration("--lease", self.lease)
            return WorkerSettings(
                reference,
                broker,
                queues,
                self.concurrency,
                self.processes,
                grace,
                lease,
                self.exit_when_empty,
                service.log_level,
                self.scripts,
                service.log_format,
                measured=bool(service.http or exporter_names("metrics")),
                max_jobs=0 if self.max_jobs is None else check_count("--max-jobs", self.max_jobs, 10**12),
                max_memory=0 if self.max_memory is None else parse_size("--max-memory", self.max_memory),
                reload=self.reload,
            )


@Parameter(name="*", group="Ledger")
@dataclass(frozen=True)
class RetentionOptions:
    retention: Annotated[Duration, Parameter(env_var="ACTORQ_RETENTION", help="How long ended jobs stay.")] = "24h"
    retention_jobs: Annotated[
        int, Parameter(env_var="ACTORQ_RETENTION_JOBS", help="The most ended jobs that are kept.")
    ] = Retention().jobs

    def checked(self) -> Retention:
        if self.retention_jobs < 1:
            raise UsageError(f"--retention-jobs must be 1 or more, not {self.retention_jobs}.")
        return Retention(max(duration("ACTORQ_RETENTION", self.retention), 1), self.retention_jobs)


def worker(
    app: AppName = None,
    /,
    *,
    pool: WorkerOptions = WorkerOptions(),
    where: BrokerOptions = BrokerOptions(),
    service: ServiceOptions = ServiceOptions(),
) -> None:
    from actorq.worker.supervisor import Supervisor

    if not (app or pool.scripts):
        raise UsageError("A worker needs tasks. Give it MODULE:APP, --scripts DIR, or both.")
    supervisor = Supervisor(pool.settings(app or "", where, service))
    service.run("worker", supervisor.run, supervisor)


def actor(
    *names: ActorName,
    store: StoreOption = None,
    history: RetentionOptions = RetentionOptions(),
    where: BrokerOptions = BrokerOptions(),
    service: ServiceOptions = ServiceOptions(),
    until_eof: Annotated[bool, Parameter(show=False)] = False,  # So that it cannot outlive `actorq run`.
) -> None:
    with errors_to_parent() if until_eof else contextlib.nullcontext():
        _run_actors(names, store, history.checked(), where, service, has_parent=until_eof)


def _run_actors(
    names: Sequence[str],
    store: str | None,
    retention: Retention,
    where: BrokerOptions,
    service: ServiceOptions,
    *,
    has_parent: bool,
) -> None:
    from actorq.compose import run_actor
    from actorq.runtime.monitor import ActorMonitor

    settings = where.settings()
    chosen = choose_stores(names, store, settings.namespace, retention)
    gc.freeze()
    gc.set_threshold(20_000)  # A transaction makes thousands of rows, none of them in a cycle.
    # It connects only once somebody asks for metrics.
    link = Link(RabbitBroker(settings.url), settings.namespace, wait_for_broker=True)
    monitors = [ActorMonitor(each.mailbox, link) for each, _ in chosen]
    first = monitors[0].status

    async def run_one(index: int) -> None:
        (each, database), status = chosen[index], monitors[index].status
        after = first if index else None
        await run_actor(each, RabbitBroker(settings.url), settings.namespace, database, status, after)

    async def serve() -> None:
        actors = [partial(run_one, index) for index in range(len(chosen))]
        parent_has_gone = partial(stay_with_parent, first.store_accepted) if has_parent else anyio.sleep_forever
        try:
            async with in_background(*(monitor.run for monitor in monitors), *actors):
                await until_signalled(or_until=parent_has_gone)
        finally:
            await link.close()

    with advising_adoption(["all"] if has_parent else names, store_location(store), settings.namespace):
        service.run(monitors[0].status.name if len(chosen) == 1 else "actors", serve, *monitors)
