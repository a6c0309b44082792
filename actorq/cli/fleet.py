"""`actorq run`, which starts a process for each actor, a worker pool, and the dashboard."""

import asyncio
from functools import partial
from typing import Annotated

from cyclopts import Parameter

from actorq.broker.rabbit import RabbitBroker
from actorq.cli.actor_process import keep_actor
from actorq.cli.dashboard import DashboardOptions, keep_dashboard
from actorq.cli.options import BrokerOptions, ServiceOptions
from actorq.cli.serve import RetentionOptions, WorkerOptions
from actorq.cli.store import StoreOption
from actorq.link.tasks import in_background, until_signalled
from actorq.model.settings import store_location
from actorq.wire.addresses import ACTORS
from actorq.worker.supervisor import Supervisor


def run(
    app: Annotated[
        str | None,
        Parameter(
            name="MODULE:APP", env_var="ACTORQ_APP", help="The App to work for. Without it or --scripts, actors only."
        ),
    ] = None,
    /,
    *,
    store: StoreOption = None,
    pool: WorkerOptions = WorkerOptions(),
    history: RetentionOptions = RetentionOptions(),
    site: DashboardOptions = DashboardOptions(),
    where: BrokerOptions = BrokerOptions(),
    service: ServiceOptions = ServiceOptions(),
) -> None:
    settings = pool.settings(app or "", where, service) if app or pool.scripts else None
    broker = settings.broker if settings else where.settings()
    history.checked()
    environment = {
        "ACTORQ_URL": broker.url,
        "ACTORQ_NAMESPACE": broker.namespace,
        "ACTORQ_STORE": store_location(store) or ".actorq",
        "ACTORQ_RETENTION": history.retention,
        "ACTORQ_RETENTION_JOBS": str(history.retention_jobs),
        "ACTORQ_LOG_LEVEL": service.log_level,
        "ACTORQ_LOG_FORMAT": service.log_format,
        "ACTORQ_HTTP": "",  # The port is this process's.
    }
    supervisor = Supervisor(settings) if settings else None

    async def serve() -> None:
        await (await RabbitBroker(broker.url).connect()).close()
        first, *others = (actor.name for actor in ACTORS)
        store_accepted = asyncio.Event()
        async with in_background(partial(keep_actor, first, environment, store_accepted)):
            # If the namespace belongs to another project, no worker or other actor of ours may touch it.
            await until_signalled(or_until=store_accepted.wait)
            if store_accepted.is_set():
                actors = [partial(keep_actor, name, environment, asyncio.Event()) for name in others]
                async with in_background(*actors, partial(keep_dashboard, site, broker)):
                    await (supervisor.run() if supervisor else until_signalled())

    service.run("worker", serve, *filter(None, [supervisor]))
