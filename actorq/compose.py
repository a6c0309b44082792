"""Wires actors to a broker and a store."""

import contextlib

import anyio.to_thread

from actorq.actors.batches import batches
from actorq.actors.coordinator import coordinator
from actorq.actors.dispatcher import dispatcher
from actorq.actors.scheduler import scheduler
from actorq.actors.tags import tags
from actorq.broker.port import Broker
from actorq.link.link import Link
from actorq.model.errors import ActorqError, ConfigError
from actorq.model.settings import Retention
from actorq.runtime.checkpoint import Checkpoints, StoreRefused
from actorq.runtime.database import Database
from actorq.runtime.loop import serve
from actorq.runtime.status import ActorStatus
from actorq.wire.transaction import Actor


class NamespaceInUse(ConfigError):
    """The actor is already running in this namespace, with another store."""


def all_actors(retention: Retention) -> dict[str, Actor]:
    actors = (dispatcher(retention), scheduler(), coordinator(), tags(), batches(retention))
    return {actor.name: actor for actor in actors}


async def run_actor(
    actor: Actor,
    broker: Broker,
    namespace: str,
    database: Database,
    status: ActorStatus | None = None,
    after: ActorStatus | None = None,
) -> None:
    """Serve until cancelled. Stopping at any point is safe, since nothing is acked before it is committed.

    It opens its store at once, but reads no mail until the store of the actor that it comes `after` is accepted.
    Otherwise two sets of actors with different stores could each win some of a new namespace's mailboxes.
    """
    from actorq.runtime.store import Store  # Here, so that `all_actors` needs no SQL library.

    status = status or ActorStatus(actor.name)
    store = await status.await_store(lambda: anyio.to_thread.run_sync(Store, actor, database, abandon_on_cancel=True))
    link = Link(broker, namespace, wait_for_broker=True)
    with contextlib.closing(store):
        try:
            if after is not None:
                await after.store_accepted.wait()
            await serve(actor, store, link, status)
        except StoreRefused:
            if (await link.reconnector.depth(actor.mailbox)).consumers:
                raise NamespaceInUse(
                    f"Namespace {namespace!r} is in use: its {actor.name} actor is running with another store than "
                    f"{database.label}. For a standby, point ACTORQ_STORE to that one."
                ) from None
            raise
        finally:
            await link.close()


async def adopt_store(actor: Actor, broker: Broker, namespace: str, database: Database) -> bool:
    """False if the actor would have accepted this store anyway."""
    from actorq.runtime.store import Store

    link = Link(broker, namespace)
    try:
        if (await link.reconnector.depth(actor.mailbox)).consumers:
            raise ActorqError(f"The {actor.name} actor is running in namespace {namespace!r}. Stop it first.")
        with contextlib.closing(Store(actor, database)) as store:
            return await Checkpoints(link.reconnector, actor.name).adopt(store, link.now())
    finally:
        await link.close()
