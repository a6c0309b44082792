"""All five actors on stores that last, with no broker."""

import contextlib

from actorq.compose import all_actors
from actorq.model.settings import Retention
from actorq.runtime.committer import Committer
from actorq.runtime.location import locate
from actorq.runtime.store import Store
from actorq.wire.tables import RUNTIME_TABLES
from tests.support.driver import Driver

ACTORS = all_actors(Retention())


@contextlib.contextmanager
def opened(location, namespace):
    with contextlib.ExitStack() as stack:
        yield {
            name: stack.enter_context(contextlib.closing(Store(actor, locate(str(location), namespace, name))))
            for name, actor in ACTORS.items()
        }


def tables(actor):
    return {table.name: table for table in (*RUNTIME_TABLES, *ACTORS[actor].tables)}


class Actors:
    """Mail for an actor is passed on. The rest stays with its sender's driver."""

    def __init__(self, stores):
        self.drivers = {name: Driver(actor) for name, actor in ACTORS.items()}
        for name, driver in self.drivers.items():
            driver.store, driver.committer = stores[name], Committer(driver.actor, stores[name], driver.now)

    def tell(self, actor, *messages):
        driver = self.drivers[actor]
        driver.step(*messages)
        driver.step()  # Confirms what it sent.
        for other in ACTORS.values():
            if mail := driver.take(other.mailbox):
                self.tell(other.name, *mail)
