"""`actorq run`, which starts a process for each actor, a worker pool, and the dashboard."""

import asyncio
import contextlib
import os
import sys
from typing import Annotated, NoReturn

from cyclopts import Parameter

from actorq.broker.rabbit import RabbitBroker
from actorq.cli.dashboard import Site, keep_dashboard
from actorq.cli.options import Service, Where
from actorq.cli.serve import Keeping, Pool
from actorq.cli.store import StoreOption
from actorq.link.tasks import race, until_signalled
from actorq.model.errors import ActorqError
from actorq.model.settings import store_location
from actorq.model.words import describe_exit
from actorq.wire.addresses import ACTORS
from actorq.worker.supervisor import Supervisor


def run(
    app: Annotated[
        str | None, Parameter(name="MODULE:APP", help="The App to work for. Without it or --scripts, actors only.")
    ] = None,
    /,
    *,
    store: StoreOption = None,
    pool: Pool = Pool(),
    keeping: Keeping = Keeping(),
    site: Site = Site(),
    where: Where = Where(),
    service: Service = Service(),
) -> None:
    settings = pool.settings(app or "", where, service) if app or pool.scripts else None
    broker = settings.broker if settings else where.settings()
    keeping.checked()
    environment = {
        "ACTORQ_URL": broker.url,
        "ACTORQ_NAMESPACE": broker.namespace,
        "ACTORQ_STORE": store_location(store) or ".actorq",
        "ACTORQ_RETENTION": keeping.retention,
        "ACTORQ_RETENTION_JOBS": str(keeping.retention_jobs),
        "ACTORQ_LOG_LEVEL": service.log_level,
        "ACTORQ_LOG_FORMAT": service.log_format,
        "ACTORQ_HTTP": "",  # The port is this process's.
    }
    supervisor = Supervisor(settings) if settings else None

    async def serve() -> None:
        await (await RabbitBroker(broker.url).connect()).close()  # One clear error, not one from each process.
        actors = [_keep_actor(actor.name, environment) for actor in ACTORS]
        await race(supervisor.run() if supervisor else until_signalled(), *actors, keep_dashboard(site, broker))

    service.run("worker", serve, *filter(None, [supervisor]))


async def _keep_actor(name: str, environment: dict[str, str]) -> NoReturn:
    """Start it again if it is killed. If it fails by itself, it has said why, and the whole fleet stops."""
    command = [sys.executable, "-P", "-m", "actorq", "actor", name, "--until-eof"]
    while True:
        process = await asyncio.create_subprocess_exec(
            *command, env=os.environ | environment, stdin=asyncio.subprocess.PIPE
        )
        try:
            status = await process.wait()
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.terminate()
            await process.wait()
        if status > 0:
            raise ActorqError(f"The {name} {describe_exit(status)}.")
        await asyncio.sleep(1)
