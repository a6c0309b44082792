"""`actorq dashboard`, and the dashboard of `actorq run`."""

import asyncio
import logging
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter
from cyclopts.validators import Number

from actorq.cli.options import BrokerOptions, LogOptions, checking_usage
from actorq.cli.usage import UsageError
from actorq.link.tasks import in_background, until_signalled
from actorq.model.errors import ConfigError, MissingExtra
from actorq.model.settings import Settings

if TYPE_CHECKING:
    from actorq.dashboard import Dashboard

# No option sets it, since other users can read a process's arguments.
LOGIN = "ACTORQ_DASHBOARD_LOGIN"

log = logging.getLogger("actorq.dashboard")


@Parameter(name="*", group="Dashboard")
@dataclass(frozen=True)
class DashboardOptions:
    host: Annotated[
        str, Parameter(env_var="ACTORQ_DASHBOARD_HOST", help=f"Where to listen. Beyond loopback it needs {LOGIN}.")
    ] = "127.0.0.1"
    port: Annotated[
        int, Parameter(env_var="ACTORQ_DASHBOARD_PORT", validator=Number(gte=0, lt=2**16), help="0 takes a free one.")
    ] = 7420
    read_only: Annotated[bool, Parameter(env_var="ACTORQ_DASHBOARD_READ_ONLY", help="Allow no action.")] = False

    def dashboard(self, broker: Settings) -> "Dashboard":
        from actorq.dashboard import Dashboard
        from actorq.dashboard.access import is_loopback

        login = os.environ[LOGIN].strip() if LOGIN in os.environ else None
        if login == "":  # As from a secret that is missing.
            raise UsageError(f"{LOGIN} is empty. Set it to USER:PASSWORD, or unset it.")
        if login is None and not is_loopback(self.host):
            raise UsageError(f"On {self.host!r} others could reach the dashboard. Set {LOGIN} to USER:PASSWORD.")
        with checking_usage():
            return Dashboard(broker.url, namespace=broker.namespace, login=login, read_only=self.read_only)


def dashboard(
    *,
    site: DashboardOptions = DashboardOptions(),
    where: BrokerOptions = BrokerOptions(),
    logs: LogOptions = LogOptions(),
) -> None:
    pages = site.dashboard(where.settings())
    from actorq.dashboard.server import listen, serve

    listener = listen(site.host, site.port)
    logs.set_up_logging()

    async def serve_until_signalled() -> None:
        async with in_background(lambda: serve(pages, listener)):
            await until_signalled()

    asyncio.run(serve_until_signalled())


async def keep_dashboard(site: DashboardOptions, broker: Settings) -> None:
    """Serve the dashboard for `actorq run`. A taken port or a missing library is only a warning there."""
    try:
        with MissingExtra.guard("dashboard"):
            from actorq.dashboard.server import listen, serve
    except MissingExtra as error:
        log.warning("There is no dashboard. %s", error)
        await asyncio.Event().wait()
    pages = site.dashboard(broker)
    try:
        listener = listen(site.host, site.port)
    except ConfigError as error:
        log.warning("%s It takes a free port instead.", error)
        listener = listen(site.host, 0)
    await serve(pages, listener)
