"""What `actorq run` starts: a process for each actor, a worker pool, and the dashboard."""

import asyncio
import contextlib
import os
import sys
from typing import NoReturn

from actorq.broker.rabbit import RabbitBroker
from actorq.cli.dashboard import Site, keep_dashboard
from actorq.link.tasks import race, until_signalled
from actorq.model.errors import ActorqError
from actorq.model.settings import Settings
from actorq.model.words import describe_exit
from actorq.wire.addresses import ACTORS
from actorq.worker.supervisor import Supervisor


async def run_fleet(broker: Settings, environment: dict[str, str], pool: Supervisor | None, site: Site) -> None:
    await (await RabbitBroker(broker.url).connect()).close()  # One clear error, not one from each process.
    actors = [_keep_actor(actor.name, environment) for actor in ACTORS]
    await race(pool.run() if pool else until_signalled(), *actors, keep_dashboard(site, broker))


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
