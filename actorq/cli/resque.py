"""The command that takes jobs from Resque's Redis."""

from dataclasses import dataclass
from typing import Annotated

import anyio
from cyclopts import Parameter

from actorq.cli.options import BrokerOptions, ServiceOptions, checking_usage, duration
from actorq.link.tasks import in_background, until_signalled
from actorq.worker.loading import load_app
from actorq.worker.settings import QueuePlan


@Parameter(name="*", group="Redis")
@dataclass(frozen=True)
class RedisOptions:
    redis: Annotated[
        str | None, Parameter(help="Its URL. Default: the variable that REDIS_PROVIDER names, or REDIS_URL.")
    ] = None
    redis_namespace: Annotated[str, Parameter(help="The prefix of every key, with its colon.")] = "resque:"
    connections: Annotated[int, Parameter(help="The most connections to open.")] = 2
    tls_cert: Annotated[str | None, Parameter(help="A CA file to trust on top of the system's.")] = None
    insecure_tls: Annotated[bool, Parameter(help="Do not verify the server's certificate.")] = False


def resque(
    app: Annotated[str, Parameter(name="MODULE:APP", help="The App whose tasks are named as the Resque classes.")],
    /,
    *,
    queues: Annotated[str, Parameter(help="a,b in strict order, or a=3,b=1 by weight.")],
    interval: Annotated[str, Parameter(help="The pause while every queue is empty.")] = "0.1s",
    exit_when_empty: Annotated[bool, Parameter(help="Stop once the queues are empty and their jobs ended.")] = False,
    source: RedisOptions = RedisOptions(),
    where: BrokerOptions = BrokerOptions(),
    service: ServiceOptions = ServiceOptions(),
) -> None:
    from actorq.resque.bridge import Bridge
    from actorq.resque.settings import RedisSettings

    with checking_usage():
        plan = QueuePlan.parse(queues)
        redis = RedisSettings(
            source.redis,
            namespace=source.redis_namespace,
            connections=source.connections,
            tls_cert=source.tls_cert,
            insecure_tls=source.insecure_tls,
        )
    pause = duration("--interval", interval, positive=True)
    loaded = load_app(app)
    loaded.settings = where.settings(loaded)
    bridge = Bridge(loaded, redis, plan, pause, wait_for_redis=not exit_when_empty)

    async def until_stopped() -> None:
        async def stop_when_empty() -> None:
            await bridge.finished()
            scope.cancel()

        with anyio.CancelScope() as scope:
            async with in_background(*([stop_when_empty] if exit_when_empty else [])):
                await until_signalled()

    service.run("resque", lambda: bridge.run(until_stopped()), bridge)
