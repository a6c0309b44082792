"""Commands for the transactional outbox."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from actorq.cli.options import AsJson, BrokerOptions, ServiceOptions, checking_usage, duration
from actorq.cli.output import print_list, span
from actorq.link.tasks import in_background, until_signalled
from actorq.model.errors import ConfigError
from actorq.runtime.postgres_connections import explain

if TYPE_CHECKING:
    from sqlalchemy import Engine

    from actorq.outbox import Outbox

outbox = App(name="outbox", help="Publish jobs that were staged in a database transaction.")


@Parameter(name="*", group="Database")
@dataclass(frozen=True)
class OutboxOptions:
    database: Annotated[str, Parameter(env_var="ACTORQ_OUTBOX_DATABASE", help="A PostgreSQL or SQLite URL.")]
    table: Annotated[str, Parameter(help="The outbox's table.")] = "actorq_outbox"
    schema: Annotated[str | None, Parameter(help="The table's schema, if not the default one.")] = None

    @contextlib.contextmanager
    def open(
        self, where: BrokerOptions = BrokerOptions(), *, create: bool = False
    ) -> Iterator[tuple["Outbox", "Engine"]]:
        from sqlalchemy.exc import SQLAlchemyError

        from actorq.outbox import Outbox
        from actorq.outbox.database import open_engine

        with checking_usage():
            engine = open_engine(self.database, create=create)
        try:
            with where.client() as client:
                yield Outbox(client, table=self.table, schema=self.schema), engine
        except SQLAlchemyError as error:
            raise ConfigError(f"Cannot use the outbox's database: {explain(error)}") from None
        finally:
            engine.dispose()


@outbox.command
def relay(
    *,
    location: OutboxOptions,
    interval: Annotated[str, Parameter(help="The pause while the outbox is empty.")] = "0.1s",
    lease: Annotated[str, Parameter(help="How long the rows of a relay that has died wait for another.")] = "30s",
    exit_when_empty: Annotated[bool, Parameter(help="Publish what is there, then stop.")] = False,
    where: BrokerOptions = BrokerOptions(),
    service: ServiceOptions = ServiceOptions(),
) -> None:
    """Publish staged jobs as their transactions commit."""
    from actorq.outbox import Relay

    with location.open(where) as (staged, engine):
        with checking_usage():
            sender = Relay(staged, engine, interval=duration("--interval", interval), lease=duration("--lease", lease))

        async def serve() -> None:
            async with in_background(sender.run):
                await until_signalled()

        if exit_when_empty:
            service.set_up_logging()
            print(f"Published {sender.drain_sync():,}.")
        else:
            service.run("outbox", serve, sender)


@outbox.command
def create(*, location: OutboxOptions) -> None:
    """Create the outbox's table, unless it exists."""
    with location.open(create=True) as (staged, engine):
        staged.table.create(engine, checkfirst=True)


@outbox.command
def status(*, location: OutboxOptions, json: AsJson = False) -> None:
    """Show how many jobs wait for a relay, by namespace."""
    with location.open() as (staged, engine), engine.connect() as connection:
        backlogs = staged.entries.backlogs(connection)
    rows = ((name, its.waiting, its.failed, span(its.oldest_seconds), its.reason) for name, its in backlogs.items())
    header = ["namespace", "waiting", "failed", "oldest", "reason"]
    print_list(backlogs, header, rows, json=json, empty="The outbox is empty.")
