"""Where tests keep their stores. ACTORQ_TEST_STORE=postgresql moves every driver's and fleet's to PostgreSQL."""

import atexit
import contextlib
import functools
import os
import secrets
import weakref

from actorq.runtime.location import locate
from actorq.runtime.store import Store
from devkit.postgres import postgres


@functools.cache
def chosen_url():
    """None for SQLite."""
    kind = os.environ.get("ACTORQ_TEST_STORE") or "sqlite"
    assert kind in ("sqlite", "postgresql"), f"ACTORQ_TEST_STORE must be sqlite or postgresql, not {kind!r}."
    if kind == "sqlite":
        return None
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(postgres({"fsync": "off", "max_connections": "1000"}))


def new_store(actor, owner):
    """An empty store, which is closed when `owner` is collected."""
    url = chosen_url()
    store = Store(actor, url and locate(url, secrets.token_hex(6), actor.name))
    weakref.finalize(owner, store.close)
    return store
